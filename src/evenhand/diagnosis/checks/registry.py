"""Every check, with the inputs that it requires."""

from collections.abc import Callable
from typing import NamedTuple

from evenhand.diagnosis.checks import (
    aggregation,
    deployment,
    drivers,
    evaluation,
    history,
    measurement,
    proxies,
    representation,
    subgroups,
)
from evenhand.diagnosis.context import MAX_GROUP_COUNT, CheckContext
from evenhand.diagnosis.evidence import Evidence
from evenhand.results.schema import BiasSource


class Check(NamedTuple):
    source: BiasSource
    name: str
    inputs: tuple[str, ...]  # Of those that `list_available_inputs` can return.
    run: Callable[[CheckContext, float], Evidence]  # Takes the check's share of alpha.
    max_group_count: int | None = None  # It examines this many of an attribute's largest groups.
    uses_alpha: bool = True


CHECKS = (
    Check("drivers", "gap", ("decision",), drivers.check_gaps),
    Check("drivers", "controls", ("decision", "controls"), drivers.check_adjusted_gaps),
    Check("proxies", "proxies", ("features",), proxies.check_proxies, proxies.MAX_GROUP_COUNT),
    Check("subgroups", "treatment", ("decision", "features"), subgroups.check_subgroup_rates),
    Check(
        "subgroups", "errors", ("decision", "features", "outcome"), subgroups.check_subgroup_errors
    ),
    Check("history", "past", ("past",), history.check_past_gaps),
    Check(
        "history",
        "amplification",
        ("decision", "past"),
        history.check_amplification,
        MAX_GROUP_COUNT,
    ),
    Check("history", "merit", ("score", "merit"), history.check_merit_gaps, MAX_GROUP_COUNT),
    Check("representation", "population", ("population",), representation.check_representation),
    Check("measurement", "missing", ("features",), measurement.check_missing_values),
    Check(
        "measurement",
        "accuracy",
        ("measurements",),
        measurement.check_measurement_errors,
        MAX_GROUP_COUNT,
    ),
    Check(
        "aggregation",
        "slopes",
        ("features", "outcome"),
        aggregation.check_slopes,
        aggregation.MAX_GROUP_COUNT,
    ),
    Check("deployment", "overrides", ("decision", "final"), deployment.check_overrides),
    Check("evaluation", "power", ("decision",), evaluation.check_power, uses_alpha=False),
)


def list_checks(context: CheckContext) -> list[Check]:
    """List the checks that apply. An amount has no rate whose power could be computed."""
    is_amount = context.aggregation_settings.uses_mean_gaps
    return [check for check in CHECKS if not (is_amount and check.name == "power")]


def list_available_inputs(context: CheckContext) -> set[str]:
    """Return the inputs that `context` has, each named after the keyword that supplies it."""
    settings = context.settings
    inputs = {
        "decision": (context.cube.favorable >= 0).any(),
        "score": context.aggregation_settings.numeric_column,
        "outcome": settings.outcome,
        "past": settings.past or settings.outcome,
        "features": context.dataset.features,
        "population": context.benchmarks,
        "controls": settings.controls,
        "merit": settings.merit,
        "measurements": settings.measurements,
        "final": settings.final,
    }
    return {keyword for keyword, value in inputs.items() if value}
