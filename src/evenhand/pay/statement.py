"""The indicators of Directive (EU) 2023/970, Article 9(1), and of the UK's 2017 regulations."""

from dataclasses import replace

import numpy as np

from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.pay.indicators import compute_quartile_shares, iterate_raw_gaps
from evenhand.pay.loading import Payroll
from evenhand.pay.schema import (
    CategoryGaps,
    PayRecord,
    Statement,
    StatementRecord,
    StatementSettings,
)
from evenhand.pay.workers import Workers
from evenhand.preprocessing.attributes import Attribute
from evenhand.preprocessing.labels import get_label_key

_FEMALE_KEYS = frozenset({"f", "female", "w", "woman", "women"})
_MALE_KEYS = frozenset({"m", "male", "man", "men"})


def build_statement(payroll: Payroll, jurisdiction: str) -> Statement:
    """Compare women with men. The EU's pay includes the bonus, and it adds categories."""
    workers = payroll.workers
    attribute, women, men = _find_sex_attribute(workers.attributes)
    rates = workers.total_rates if jurisdiction == "eu" else workers.rates
    (overall,) = iterate_raw_gaps(attribute, [women], men, (rates, workers.bonus))
    category_workers = payroll.category_workers if jurisdiction == "eu" else None
    return Statement(
        mean_pay_gap=_reverse_gap(overall.mean_gap),
        median_pay_gap=_reverse_gap(overall.median_gap),
        mean_bonus_gap=_reverse_gap(overall.mean_bonus_gap),
        median_bonus_gap=_reverse_gap(overall.median_bonus_gap),
        women_bonus_share=overall.bonus_share,
        men_bonus_share=overall.reference_bonus_share,
        quartiles=compute_quartile_shares(attribute, [women, men], rates),
        categories=_compare_categories(category_workers) if category_workers else [],
        warnings=payroll.basis_warnings,
    )


def build_statement_record(record: PayRecord) -> StatementRecord | None:
    """Return the publishable part of `record`, or None if it has no statement."""
    settings = record.settings
    if not (record.statement and settings.statement):
        return None
    return StatementRecord(
        input=record.input,
        settings=StatementSettings(
            statement=settings.statement,
            pay_name=settings.pay_name,
            has_bonus=bool(settings.bonus),
            period=settings.period,
            report=settings.report,
        ),
        indicators=record.statement,
    )


def _reverse_gap(gap: float | None) -> float | None:
    return None if gap is None else 0 - gap  # Negation would turn 0 into -0.


def _compare_categories(workers: Workers) -> list[CategoryGaps]:
    attribute, women, men = _find_sex_attribute(workers.attributes)
    basic_gaps, total_gaps = (
        iterate_raw_gaps(attribute, [women], men, amounts, workers.segments)
        for amounts in ((workers.rates, workers.bonus), (workers.total_rates, None))
    )
    return [
        CategoryGaps(
            category=str(basic.segment),
            basic_pay_gap=_reverse_gap(basic.mean_gap),
            bonus_gap=_reverse_gap(basic.mean_bonus_gap),
            total_pay_gap=_reverse_gap(total.mean_gap),
            reaches_five_percent=total.reaches_five_percent,
        )
        for basic, total in zip(basic_gaps, total_gaps, strict=True)
    ]


def _find_sex_attribute(attributes: list[Attribute]) -> tuple[Attribute, int, int]:
    """Return the first attribute that has women and men, and their codes."""
    for attribute in attributes:
        codes = attribute.codes.copy()
        found = []
        for keys in (_FEMALE_KEYS, _MALE_KEYS):
            matches = [
                code for code, label in enumerate(attribute.labels) if get_label_key(label) in keys
            ]
            row_mask = np.isin(codes, matches)
            if row_mask.any():
                codes[row_mask] = matches[0]
                found.append(matches[0])
        if len(found) == 2:
            return replace(attribute, codes=codes), found[0], found[1]
    raise InputError(
        t"{Parameter('statement')} compares women with men, but {quote_value(attributes[0].name)} "
        t"does not have both the labels 'Female' and 'Male'.",
        hint=t"Rename its labels with {Parameter('merge')}.",
    )
