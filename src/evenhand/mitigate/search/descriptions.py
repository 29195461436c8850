"""The sentences of a search's report."""

from collections import Counter
from typing import NamedTuple

from evenhand.config.groups import get_flag
from evenhand.mitigate.bound import MIN_MEASURABLE_SIZE, Bound
from evenhand.mitigate.search.schema import ModelAssessment, SearchRecord, SearchVerdict
from evenhand.preprocessing.memberships import list_attribute_names
from evenhand.reporting.document import Status, Unit
from evenhand.reporting.number_format import format_number
from evenhand.reporting.phrases import format_group_name, format_intersection, join_words

SEARCH_HEADLINES: dict[SearchVerdict, Status] = {
    "certified": Status("A less discriminatory model was found, and it meets the bound", "good"),
    "improved": Status("A less discriminatory model was found, but it is not certified", "unsure"),
    "none_found": Status("No less discriminatory model was found", "bad"),
    "not_needed": Status("The baseline already meets the bound", "good"),
}


class DisparityMetric(NamedTuple):
    name: str
    unit: Unit
    limit: float


def get_disparity_metric(bound: Bound) -> DisparityMetric:
    """Return how a report shows the disparity that `bound` limits."""
    if bound.min_ratio is None:
        return DisparityMetric("Largest gap", "percent", bound.max_gap or 0)
    return DisparityMetric("Lowest ratio", "ratio", bound.min_ratio)


def list_small_groups(assessment: ModelAssessment) -> list[str]:
    """Return the names of the groups with too few test rows to measure."""
    rates = assessment.certificate.rates
    names = (format_intersection(rate.group) for rate in rates if rate.n < MIN_MEASURABLE_SIZE)
    return list(dict.fromkeys(names))


def build_headline(record: SearchRecord) -> Status:
    """Name the verdict, the group that gains most, and the gaps that widen."""
    text = SEARCH_HEADLINES[record.verdict].text
    tone = SEARCH_HEADLINES[record.verdict].tone
    if not record.is_baseline_replaced:
        return Status(text, tone)
    gains = {
        swaps.group: (swaps.rate_after or 0) - (swaps.rate_before or 0)
        for swaps in record.swaps
        if swaps.group and swaps.n >= MIN_MEASURABLE_SIZE
    }
    if gains and max(gains.values()) > 0:
        name = format_group_name(
            list_attribute_names(record.settings), max(gains, key=gains.__getitem__)
        )
        text += f". Selection rises most for {name}"
    else:
        text += ". No group is selected more often"
    widened = [gap for gap in record.gaps if gap.is_significantly_widened]
    if attributes := list(dict.fromkeys(gap.attribute for gap in widened)):
        measures = {gap.measure for gap in widened}
        text += f". The gap widens by {join_words(attributes)}"
        text += f" in {measures.pop()}s" if len(measures) == 1 else " in several rates"
    return Status(text, tone)


def build_summary(record: SearchRecord) -> str:
    text = _describe_result(record)
    model = record.final_model
    if model.certificate.met and model.audit.verdict == "disparity":
        text += " On another measure, its audit below still finds a disparity."
    return text


def _describe_result(record: SearchRecord) -> str:
    baseline = record.baseline
    alternative = record.alternative
    cost = record.auc_cost if record.metric == "auc" else record.accuracy_cost
    if record.verdict == "not_needed":
        return baseline.certificate.reason
    if alternative is None or cost is None:
        return (
            f"None of {len(record.candidates) - 1:,} candidates did better on validation rows for "
            f"at most {_format_cost(record, record.max_cost)}.{_describe_rejections(record)} "
            f"For the baseline: {_describe_certificate(baseline)}"
        )
    metric = get_disparity_metric(record.bound)
    before = format_number(baseline.disparity, metric.unit, metric.limit)
    after = format_number(alternative.disparity, metric.unit, metric.limit)
    sign = 1 if cost.value >= 0 else -1
    verb = "costs" if sign > 0 else "gains"
    low, high = map(_format_points, sorted(sign * end for end in cost.interval))
    text = (
        f"On untouched rows, the alternative takes the {metric.name.lower()} from {before} to "
        f"{after}, and {verb} {_format_cost(record, abs(cost.value))} ({low} to {high})."
    )
    if alternative.beats_constant is False:
        return f"{text} But they do not show that it beats deciding alike for everyone."
    if record.verdict == "none_found":
        text += " It looked best on validation rows, but these do not show that it is better."
    text += _describe_lead_over_constant(record, alternative)
    if names := [
        format_group_name(list_attribute_names(record.settings), swaps.group)
        for swaps in record.swaps
        if swaps.group and swaps.is_lowered and swaps.n >= MIN_MEASURABLE_SIZE
    ]:
        text += f" The rate goes down for {join_words(names)}."
    return f"{text} {_describe_certificate(alternative)}"


def _describe_certificate(model: ModelAssessment) -> str:
    """Give the certificate's reason, unless it would quote the rates of a few people."""
    if model.certificate.met or not (small_groups := list_small_groups(model)):
        return model.certificate.reason
    count = "1 group has" if len(small_groups) == 1 else f"{len(small_groups)} groups have"
    return f"The bound is not shown, and {count} under {MIN_MEASURABLE_SIZE} test rows."


def _describe_lead_over_constant(record: SearchRecord, model: ModelAssessment) -> str:
    """Say at what costs of the two errors `model` beats a more accurate constant decision."""
    accuracy = model.certificate.accuracy
    constant_accuracy = record.constant_accuracy
    bad_rate = record.constant_bad_rate
    if constant_accuracy is None or bad_rate is None or model.bad_rate is None:
        return ""
    if accuracy > constant_accuracy:
        return ""  # The tables give both accuracies.
    text = (
        f" Of those whom it selects, {model.bad_rate:.1%} have the bad outcome, against "
        f"{bad_rate:.1%} of everyone. It is less accurate than selecting "
    )
    rate = model.certificate.selection_rate
    if bad_rate > 0.5:
        ratio = model.bad_rate / (1 - model.bad_rate)
        return (
            f"{text}no one, and beats that if a good outcome gains over {ratio:.1f} times what a "
            "bad one loses."
        )
    ratio = (1 - rate) / (bad_rate - rate * model.bad_rate) - 1
    return (
        f"{text}everyone, and beats that if a bad outcome loses over {ratio:.1f} times what a "
        "good one gains."
    )


def _describe_rejections(record: SearchRecord) -> str:
    counts = Counter(trial.rejection for trial in record.candidates)
    text = ""
    if counts["constant"]:
        text += f" {counts['constant']:,} were not shown to beat deciding alike for everyone."
        if _is_baseline_less_accurate_than_constant(record):
            text += (
                " The baseline is less accurate than that too, so accuracy cannot judge these "
                "models, and a search by AUC may find an alternative."
            )
    if counts["proxy"]:
        text += f" {counts['proxy']:,} leaned on a proxy more than the baseline does."
    return text


def _is_baseline_less_accurate_than_constant(record: SearchRecord) -> bool:
    accuracy = record.baseline.certificate.accuracy
    return record.metric == "accuracy" and accuracy <= (record.constant_accuracy or 0)


def list_method_points(record: SearchRecord) -> list[str]:
    counts = ", ".join(f"{count:,} for {role}" for role, count in record.split.items())
    split = f"Rows were split at random with seed {record.seed}: {counts}."
    if record.repeated_people:
        split += " Each person's rows stayed together, and count as one in the test of the bound."
    return [
        split,
        "Every candidate has one score and one cutoff, set on training rows to select "
        f"{record.selection_rate:.1%}. None reads a protected attribute when deciding.",
        f"Among candidates that lose at most {_format_cost(record, record.max_cost)} "
        "on validation rows, the choice is the best that clears the bound there with room "
        "to spare or, failing that, the nearest to it.",
        "Only that choice and the baseline met the test rows, so the number of candidates does not "
        "weaken the test. The bound is shown if a one-sided score test passes for every pair of "
        "groups. The people are taken to be drawn as future people will be.",
        "Accuracy is agreement with the target. If the target records past bias, so does accuracy.",
    ]


def list_next_steps(record: SearchRecord) -> list[str]:
    steps = []
    if record.monotone and record.is_baseline_replaced:
        steps.append(f"Check each feature's direction. Set one with {get_flag('monotone')}.")
    if not record.settings.features:
        steps.append(
            "Check that every feature is known when the decision is made, and fit to use. Choose "
            f"them with {get_flag('features')}, or leave one out with {get_flag('ignore')}."
        )
    if not record.final_model.certificate.met:
        cost = record.cost_to_meet
        if cost is not None and cost > record.max_cost:
            steps.append(
                f"Meeting the bound would cost about {_format_cost(record, cost)}. "
                f"To allow that, add {get_flag('max_cost')} {cost + 0.005:.3f}."
            )
        is_constant_better = any(trial.rejection == "constant" for trial in record.candidates)
        if record.verdict == "none_found" and record.metric == "accuracy" and is_constant_better:
            steps.append(
                "Where one outcome is rare, accuracy says little about a model. To preserve its "
                f"ranking of people, add {get_flag('metric')} auc."
            )
        if small_groups := list_small_groups(record.final_model):
            steps.append(
                f"The test rows hold too few people to judge {join_words(small_groups)}. "
                f"Gather more rows, or join groups with {get_flag('merge')}."
            )
    if record.is_baseline_replaced:
        steps.append(
            "Have counsel review the alternative. "
            f"evenhand predict applies what {get_flag('save')} keeps."
        )
    if record.verdict == "none_found":
        steps.append("Keep this report as a record of the search. Other features may do better.")
    return [*steps, "Watch whichever model goes live with evenhand monitor."]


def _format_cost(record: SearchRecord, cost: float) -> str:
    return f"{_format_points(cost)} points of {'AUC' if record.metric == 'auc' else 'accuracy'}"


def _format_points(fraction: float) -> str:
    return f"{100 * fraction:.1f}"
