"""Deployment bias: whose decisions reviewers override, in each direction."""

from evenhand.diagnosis.context import CheckContext
from evenhand.diagnosis.evidence import Evidence, merge_evidence
from evenhand.diagnosis.group_gaps import AdverseDirection, GapSpec, compare_rates

GAP_LIMIT = 0.05


def check_overrides(context: CheckContext, alpha: float) -> Evidence:
    """Compare override rates between groups, for favourable and unfavourable decisions.

    The two are tested separately: a group with more rejections has more that can be reversed.
    """
    assert context.settings.final
    columns = [context.settings.final]
    final = context.dataset.decisions["final"]
    spec_by_decision = {
        1: GapSpec("deployment", "override_against", columns, GAP_LIMIT, AdverseDirection.HIGHER),
        0: GapSpec("deployment", "override_for", columns, GAP_LIMIT, AdverseDirection.LOWER),
    }
    parts = []
    for decision, spec in spec_by_decision.items():
        reviewed_mask = (context.cube.favorable == decision) & (final >= 0)
        parts.append(compare_rates(context, final != decision, reviewed_mask, spec, alpha / 2))
    return merge_evidence(parts)
