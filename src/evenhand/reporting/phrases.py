"""Plain-language phrases that the reports of several features share."""

from collections.abc import Iterable, Sequence

from evenhand.config.features import AggregationSettings
from evenhand.config.groups import AlphaSettings, SignificanceSettings, WeightSettings
from evenhand.config.types import Measure
from evenhand.reporting.document import Estimate, ReferenceLine, Unit
from evenhand.reporting.number_format import format_interval
from evenhand.results.schema import RepeatedPeople

MEASURE_NAMES: dict[Measure, str] = {
    "impact_ratio": "favourable rate",
    "adverse_ratio": "unfavourable rate",
    "equal_opportunity": "true positive rate",
    "equalized_odds": "false positive rate",
    "predictive_parity": "precision",
    "calibration": "calibration",
    "mean_gap": "mean",
    "mean_error": "mean error",
    "adjusted_gap": "gap after controls",
    "error_size": "size of errors",
}
DIAGNOSIS_NEXT_STEP = (
    "Have an analyst find where the gap comes from (evenhand diagnose) and, for a model, look for "
    "a less discriminatory one (evenhand mitigate)."
)
_GENERIC_LABELS = frozenset({"yes", "no", "true", "false", "none", "other"})


def join_words(words: Sequence[str], conjunction: str | None = "and", max_count: int = 4) -> str:
    """Join `words` with commas and `conjunction`, or with semicolons if that is None.

    Two or more words past `max_count` are replaced by their count.
    """
    if len(words) > max_count + 1:
        words = [*words[:max_count], f"{len(words) - max_count:,} more"]
    if conjunction is None:
        return "; ".join(words)
    leading_words = ", ".join(words[:-1])
    return f" {conjunction} ".join(filter(None, (leading_words, *words[-1:])))


def format_people(count: float) -> str:
    """Format `count` as "1 person" or "1,200 people"."""
    return "1 person" if round(count) == 1 else f"{count:,.0f} people"


def format_sample_size(row_count: int, repeated: RepeatedPeople | None) -> str:
    """Format the size of the data as "800 people" or "200 people on 800 rows"."""
    if repeated is None:
        return format_people(row_count)
    people = f"{'about ' if repeated.estimated else ''}{format_people(repeated.people)}"
    return f"{people} on {repeated.rows:,} rows"


def describe_repeated_people(repeated: RepeatedPeople | None) -> list[str]:
    """Return the note on people who have several rows, or no note if nobody has."""
    if repeated is None:
        return []
    reason = ", which looks like a person's ID" if repeated.detected else ""
    return [
        f"By {repeated.column}{reason}, there are {format_sample_size(repeated.rows, repeated)}. "
        "Counts, rates and shortfalls are of rows. Tests and intervals allow for one person's rows "
        "being alike (the Rao-Scott correction)."
    ]


def describe_ties(count: int) -> str:
    """Return the clause that says that `count` people are exactly at a median or cutoff."""
    return f"with {format_people(count) if count else 'nobody'} exactly at it"


def format_intersection(names: Sequence[str]) -> str:
    """Join the attributes or the labels of an intersection."""
    return " × ".join(names)


def format_segment(columns: Sequence[str], label: str) -> str:
    """Name a segment or stratum. A single column's label, such as 12, may not stand alone."""
    return f"{columns[0]} {label}" if len(columns) == 1 else label


def format_group_name(attributes: Sequence[str], labels: Sequence[str]) -> str:
    """Join a group's `labels`, each prefixed with its attribute if it is ambiguous alone."""
    names = [
        _qualify_label(attribute, label) if _is_ambiguous_label(label) else label
        for attribute, label in zip(attributes, labels, strict=True)
    ]
    return format_intersection(names)


def _is_ambiguous_label(label: str) -> bool:
    is_generic = len(label) < 3 or label.casefold() in _GENERIC_LABELS
    return is_generic or not label[0].isalpha() or label.startswith("under ")


def _qualify_label(attribute: str, label: str) -> str:
    is_phrase = " " in label or (len(label) == 1 and label.isalpha())  # "age under 40", "group B"
    return f"{attribute} {label}" if is_phrase else f"{attribute} = {label}"


def format_threshold(settings: SignificanceSettings) -> str:
    return "four-fifths" if settings.threshold == 0.8 else f"{settings.threshold:g}"


def format_multiple(ratio: float, settings: SignificanceSettings) -> str:
    """Format `ratio` as "15 times". One past `max_adverse_ratio` is never rounded down to it."""
    decimal_count = 0 if ratio >= 10 else 1 if ratio >= 3 else 2
    while round(ratio, decimal_count) <= settings.max_adverse_ratio < round(ratio, 12):
        decimal_count += 1
    return f"{round(ratio, decimal_count):,.12g} times"


def format_standard_deviations(z: float) -> str:
    return f"{abs(z):,.{2 if abs(z) < 10 else 1}f} standard deviations"


def build_threshold_line(settings: SignificanceSettings) -> ReferenceLine:
    """Build the labelled line that marks the threshold on a chart of impact ratios."""
    return ReferenceLine(settings.threshold, format_threshold(settings))


def format_confidence_level(settings: AlphaSettings) -> str:
    return f"{100 * (1 - settings.alpha):.10g}%"


def format_alpha(settings: AlphaSettings) -> str:
    return f"{100 * settings.alpha:.10g}%"


def format_interval_suffix(
    estimate: Estimate, unit: Unit, settings: AlphaSettings, threshold: float | None = None
) -> str:
    """Return " (95% interval -2.1 to -0.4)", or "" if `estimate` has no interval."""
    interval = format_interval(estimate, unit, threshold)
    return f" ({format_confidence_level(settings)} interval {interval})" if interval else ""


def describe_decision(
    settings: AggregationSettings, *, is_positive: bool = False, step: str | None = None
) -> str:
    """Return a verb phrase for the favorable decision, such as "were marked Hired".

    With `is_positive`, the phrase is for the positive decision, even if that is adverse.
    `step` names one stage or class.
    """
    is_adverse = settings.positive_side == "adverse" and is_positive
    return _describe_side(settings, step, is_adverse=is_adverse)


def describe_adverse_decision(settings: AggregationSettings, *, step: str | None = None) -> str:
    """Return a verb phrase for the unfavorable decision, such as "were marked Laid off"."""
    return _describe_side(settings, step, is_adverse=True)


def _describe_side(settings: AggregationSettings, step: str | None, *, is_adverse: bool) -> str:
    is_negated = is_adverse != (settings.positive_side == "adverse")
    if settings.furthest_stage:  # Its steps are named for the stage that they lead to.
        if step and step not in settings.stages:
            return f"{'did not advance' if is_adverse else 'advanced'} through {step}"
        return f"{'were stopped before' if is_adverse else 'reached'} {step or settings.stages[-1]}"
    if settings.stages:
        if is_adverse:
            return f"were stopped at {step or 'some stage'}"
        return f"passed {step or 'every stage'}"
    if settings.decision:
        values = [step] if step else settings.favorable or settings.adverse
        return _describe_decision_values(settings.decision, values, is_negated=is_negated)
    if settings.not_selected:  # Those "not selected" may be the people selected for a layoff.
        return f"were {'' if is_adverse else 'not '}counted in {settings.not_selected}"
    if settings.has_count_columns:
        return "were not selected" if is_adverse else "were selected"
    if settings.top:
        return f"were {'outside' if is_negated else 'in'} the top {settings.top:,}"
    if settings.cutoff is not None:
        cutoff = f"{settings.cutoff:.15g}"
        condition = f"under {cutoff}" if is_negated else f"of {cutoff} or more"
        return f"had {settings.numeric_column} {condition}"
    sides = (
        ("at or above", "below") if settings.higher_is == "adverse" else ("above", "at or below")
    )
    side = sides[is_negated]
    return f"had {settings.numeric_column} {side} the median"


def _describe_decision_values(column: str, values: Sequence[str], *, is_negated: bool) -> str:
    if list(values) == [""]:
        return f"had a value in {column}" if is_negated else f"had no {column}"
    alternatives = join_words([value or "(blank)" for value in values], "or")
    if any(map(_is_ambiguous_label, values)):
        return f"{'did not have' if is_negated else 'had'} {column} = {alternatives}"
    return f"were {'not ' if is_negated else ''}marked {alternatives}"


def describe_undecided_gaps(measures: Iterable[Measure]) -> list[str]:
    """Return a summary's sentence on undecided `measures`, or no sentence if there are none."""
    names = [MEASURE_NAMES[measure] for measure in measures]
    if not names:
        return []
    return [f"The gap in {join_words(names)} is not shown to be within its limit."]


def describe_undecided_measures(measures: Iterable[Measure]) -> list[str]:
    """Return a gate failure for each of the undecided `measures`."""
    return [
        f"Inconclusive: too little evidence on the {MEASURE_NAMES[measure]}."
        for measure in measures
    ]


def describe_weighting(settings: WeightSettings, subject: str = "Rates") -> list[str]:
    """Return the method note on sampling weights, or no note if there are none."""
    if not settings.weight:
        return []
    return [f"{subject} are weighted. Tests and intervals use the effective sample size."]
