"""The names of sources and checks, and the phrases that several parts of the report share."""

from evenhand.config.features import AggregationSettings, RecordSettings
from evenhand.config.groups import get_flag
from evenhand.diagnosis.schema import CheckResult, CheckStatus
from evenhand.reporting.document import Status
from evenhand.reporting.phrases import join_words
from evenhand.results.schema import BiasSource, Finding

# In the order of the report's sections.
SOURCE_TITLES: dict[BiasSource, str] = {
    "drivers": "Drivers",
    "proxies": "Proxies",
    "subgroups": "Hidden subgroups",
    "history": "History and labels",
    "representation": "Representation",
    "measurement": "Measurement",
    "aggregation": "Aggregation",
    "deployment": "Deployment",
    "evaluation": "Evaluation",
}
CHECK_TITLES = {
    "gap": "Gaps, split by feature",
    "controls": "Gap left after controls",
    "proxies": "Proxies",
    "treatment": "Subgroups treated worse",
    "errors": "Subgroups with more errors",
    "past": "Gaps in past decisions or labels",
    "amplification": "Amplification of those gaps",
    "merit": "Merit at the same score",
    "population": "Shares against a population",
    "missing": "Missing values",
    "accuracy": "Measurement error",
    "slopes": "Features that differ by group",
    "overrides": "Overrides by people",
    "power": "Groups too small to judge",
}
CHECK_STATUSES: dict[CheckStatus, Status] = {
    "found": Status("found", "bad"),
    "nothing_found": Status("nothing found", "neutral"),
    "too_few": Status("inconclusive", "unsure"),
    "not_checked": Status("not checked", "unsure"),
}
_INPUT_DESCRIPTIONS = {
    "decision": f"{get_flag('decision')} or {get_flag('score')}",
    "score": get_flag("score"),
    "features": f"{get_flag('features')} columns",
    "outcome": get_flag("outcome"),
    "controls": f"{get_flag('controls')} columns",
    "past": f"{get_flag('past')} or {get_flag('outcome')}",
    "merit": f"a {get_flag('merit')} column",
    "population": f"a {get_flag('population')} file",
    "measurements": f"{get_flag('measurements')} COL=TRUE",
    "final": f"a {get_flag('final')} decision",
}


def get_source_title(finding: Finding) -> str:
    """Return the title of the source of bias that `finding` is evidence of."""
    return SOURCE_TITLES[finding.source] if finding.source else ""


def describe_undecided_check(check: CheckResult) -> str:
    """Return why `check` did not run or is incomplete, or "" if it is complete."""
    if check.needs:
        return f"Needs {join_words([_INPUT_DESCRIPTIONS[key] for key in check.needs])}."
    if check.reason:
        return f"{check.reason[:1].upper()}{check.reason[1:]}."
    return "More data is needed." if check.status == "too_few" else ""


def describe_outcome(settings: AggregationSettings, *, is_negated: bool = False) -> str:
    """Return a predicate such as "had repaid = 1"."""
    values = join_words(settings.outcome_positive or ["yes"], "or")
    return f"{'did not have' if is_negated else 'had'} {settings.outcome} = {values}"


def describe_past_decision(settings: RecordSettings) -> str:
    """Return a predicate for those favoured by `past` or, without it, by the outcome."""
    if settings.past:
        return f"were favoured in {settings.past}"
    return describe_outcome(settings, is_negated=settings.positive_side == "adverse")


def format_subgroup_name(columns: list[str], values: list[str]) -> str:
    """Format a subgroup's conditions, as in "sex = Female, age 40 and over"."""
    return ", ".join(map(_format_condition, columns, values, strict=True))


def _format_condition(column: str, value: str) -> str:
    # Format 1 stores a condition as its label alone.
    is_range = "under " in value or value.endswith(" and over")
    return f"{column} {value}" if is_range else f"{column} = {value}"
