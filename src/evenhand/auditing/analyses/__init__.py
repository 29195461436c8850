"""The audit's analyses. To add one, write a module that satisfies `Analysis` and list it here."""

from typing import Any

from evenhand.auditing.analyses import (
    adjusted_gaps,
    amounts,
    classes,
    decision_comparison,
    error_rates,
    estimated_groups,
    scores,
    selection_rates,
    stages,
    strata,
)
from evenhand.auditing.analyses.protocol import Analysis
from evenhand.config.features import AggregationSettings
from evenhand.results.verdict import allocate_alpha

ANALYSES: tuple[Analysis[Any], ...] = (
    adjusted_gaps,
    selection_rates,
    amounts,
    strata,
    stages,
    classes,
    error_rates,
    scores,
    estimated_groups,
    decision_comparison,
)
"""In the order in which they run and appear in the report."""

SEGMENT_ANALYSES: tuple[Analysis[Any], ...] = (
    selection_rates,
    amounts,
    stages,
    classes,
    error_rates,
    estimated_groups,
)
"""Those that are repeated in each segment, and in each stratum."""


def allocate_audit_alpha(settings: AggregationSettings, alpha: float) -> dict[Analysis[Any], float]:
    """Return each analysis's share of `alpha`, or 0. Adjusted gaps, or else rates, are primary."""
    families = [
        analysis
        for analysis in ANALYSES
        if analysis.is_enabled(settings) and analysis.spends_alpha(settings)
    ]
    allocation = dict.fromkeys(ANALYSES, 0.0)
    if adjusted_gaps in families:
        # Raw gaps give no finding, so they are tested as they would be alone.
        is_raw_amount = settings.amount and not settings.actual
        raw_families = [selection_rates, stages, classes, *([amounts] if is_raw_amount else [])]
        allocation |= dict.fromkeys(raw_families, alpha)
        families = [analysis for analysis in families if analysis not in raw_families]
    candidates = (adjusted_gaps, selection_rates, amounts)
    primary = next((item for item in candidates if item in families), None)
    secondary = [analysis for analysis in families if analysis is not primary]
    return allocation | allocate_alpha(alpha, primary, secondary)
