"""From a payroll to its record, and to the per-person adjustments that stay out of it."""

import dataclasses

import numpy as np
import polars as pl
from msgspec.structs import replace

from evenhand.comparison.adjusted.gaps import compare_adjusted
from evenhand.comparison.adjusted.model import MIN_GROUP_SIZE
from evenhand.comparison.adjusted.table import GroupTableSample
from evenhand.comparison.rule import get_finding_sort_key
from evenhand.config.features import PaySettings
from evenhand.pay.indicators import compute_quartile_shares, iterate_raw_gaps
from evenhand.pay.loading import Payroll
from evenhand.pay.remediation import RaisePlan, plan_raises
from evenhand.pay.schema import PayRecord, QuartileShares, RawGap
from evenhand.pay.statement import build_statement
from evenhand.reporting.adjusted.statements import describe_adjusted_finding
from evenhand.reporting.phrases import format_group_name
from evenhand.results.schema import Finding, InputIdentity
from evenhand.results.verdict import compute_verdict

_RAW_GAP_LIMIT = 0.05


def analyze_payroll(
    payroll: Payroll, settings: PaySettings, input_identity: InputIdentity
) -> tuple[PayRecord, pl.DataFrame | None]:
    """Return the record, and the adjustments if there are controls to base them on."""
    sample = payroll.sample
    if not (sample.controls or settings.limits.adjusted_gap):
        # The 1% limit assumes that every legitimate factor has been named.
        limits = replace(settings.limits, adjusted_gap=_RAW_GAP_LIMIT)
        settings = dataclasses.replace(settings, limits=limits)
    statement = build_statement(payroll, settings.statement) if settings.statement else None
    comparison = compare_adjusted(sample, settings, settings.alpha)
    findings = [_add_text(finding, settings) for finding in comparison.findings]
    findings.sort(key=lambda finding: (finding.segment is not None, get_finding_sort_key(finding)))
    plan = None
    if sample.controls:
        plan = plan_raises(payroll, findings, settings.budget, settings.alpha)
    raw, categories, quartiles = _compute_raw_indicators(payroll)
    is_decided = comparison.is_decided and not payroll.blockers
    record = PayRecord(
        input=input_identity,
        settings=settings,
        rows=payroll.row_counts,
        verdict=compute_verdict(findings, is_undecided=not is_decided),
        findings=findings,
        undecided=[] if is_decided else ["adjusted_gap"],
        raw=raw,
        categories=categories,
        quartiles=quartiles,
        adjusted=[gap for gap in comparison.gaps if gap.segment is None or gap.raw_gap is not None],
        adjustment=comparison.adjustment,
        remediation=plan.summary if plan else None,
        statement=statement,
        notes=payroll.notes,
        blockers=payroll.blockers,
        repeated_people=payroll.repeated_people,
    )
    return record, _build_adjustments(payroll, plan) if plan else None


def _add_text(finding: Finding, settings: PaySettings) -> Finding:
    name = format_group_name(finding.attributes, finding.group)
    text = describe_adjusted_finding(finding, settings.pay_name, settings)
    return replace(finding, text=f"{name}: {text}")


def _compute_raw_indicators(
    payroll: Payroll,
) -> tuple[list[RawGap], list[RawGap], list[QuartileShares]]:
    sample = payroll.sample
    workers = payroll.workers
    raw: list[RawGap] = []
    categories: list[RawGap] = []
    quartiles = []
    for index, attribute in enumerate(workers.attributes):
        table = GroupTableSample(sample, (index,))
        if len(table.labels) < 2:
            continue
        codes = np.array([attribute.labels.index(label) for (label,) in table.labels])
        reference = int(codes[table.reference])
        groups = codes[codes != reference].tolist()
        raw += iterate_raw_gaps(attribute, groups, reference, (workers.rates, workers.bonus))
        if split := payroll.category_workers:
            amounts = split.rates, split.bonus
            categories += iterate_raw_gaps(
                split.attributes[index], groups, reference, amounts, split.segments
            )
        paid_codes, sizes = np.unique_counts(attribute.codes[~np.isnan(workers.rates)])
        shown_groups = paid_codes[(sizes >= MIN_GROUP_SIZE) & (paid_codes >= 0)].tolist()
        quartiles += compute_quartile_shares(attribute, sorted(shown_groups), workers.rates)
    return raw, categories, quartiles


def _build_adjustments(payroll: Payroll, plan: RaisePlan) -> pl.DataFrame:
    rows = np.flatnonzero(np.isfinite(plan.expected_pay))
    indices = payroll.source_indices[rows]
    figures = pl.DataFrame(
        {
            "row": indices + 1,
            "current_pay": payroll.pay[rows],
            "expected_pay": plan.expected_pay[rows].round(2),
            "adjustment": plan.raises[rows].round(2),
            "new_pay": payroll.pay[rows] + plan.raises[rows].round(2),
        }
    ).fill_nan(None)
    inputs = payroll.source_rows[indices]
    inputs = inputs.rename({name: f"{name} (input)" for name in figures.columns}, strict=False)
    return inputs.hstack(figures).sort("adjustment", descending=True, maintain_order=True)
