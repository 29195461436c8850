"""The comparison of selection rates, from a binary decision to tables and findings."""

from dataclasses import dataclass

import numpy as np

from evenhand.comparison.group_index import GroupIndex
from evenhand.comparison.pass_test import run_pass_test
from evenhand.comparison.rate_test import SelectionRateTest
from evenhand.comparison.schema import GroupTable
from evenhand.comparison.stratum_gaps import find_hidden_stratum_gaps
from evenhand.comparison.tables import build_group_tables
from evenhand.config.groups import SignificanceSettings
from evenhand.results.schema import Finding
from evenhand.results.verdict import is_material
from evenhand.stats.arrays import BoolArray, IntArray


@dataclass(frozen=True)
class RateComparison:
    tables: list[GroupTable]
    findings: list[Finding]


def compare_selection_rates(
    groups: GroupIndex,
    favorable: IntArray,
    settings: SignificanceSettings,
    alpha: float,
    step: str | None = None,
    *,
    undecided_mask: BoolArray | None = None,
    pending_mask: BoolArray | None = None,
    parent_decision: IntArray | None = None,
) -> RateComparison:
    """Compare the groups' rates of `favorable`, with `alpha` for this family of tests.

    `step` names the stage or class in each finding.

    The cells in `undecided_mask` should have a decision and have none. A pass must hold with all
    of them refused, and with all of them through.

    Those in `pending_mask` have passed part of a funnel. Omitting them understates their groups'
    rates, so a finding must also hold with all of them through.

    A class is part of `parent_decision`. A gap that the other classes offset is not a finding.
    """
    test = SelectionRateTest(groups, favorable, settings, alpha)
    findings = test.find_disparities(step, parent_decision)
    if findings and pending_mask is not None and pending_mask.any():
        imputed = np.where(pending_mask, 1, favorable)
        imputed_findings = SelectionRateTest(groups, imputed, settings, alpha).find_disparities(
            step
        )
        findings = {
            group: finding
            for group, finding in findings.items()
            if group in imputed_findings
            and (not is_material(finding) or is_material(imputed_findings[group]))
        }
    if not groups.needs_tables:
        hidden_gaps = find_hidden_stratum_gaps(test, step, undecided_mask)
        return RateComparison([], [*findings.values(), *hidden_gaps])
    pass_result = run_pass_test(test, findings, undecided_mask)
    return RateComparison(build_group_tables(test, findings, pass_result), list(findings.values()))
