"""Synthetic histories of decisions."""

import datetime

import numpy as np
import polars as pl

import evenhand

BASE_SETTINGS = {"time": "date", "decision": "status", "favorable": "Hired", "count": "n"}
SCORE_SETTINGS = {"score": "score", "higher_is": "favorable", "outcome": "good"}
# A ratio of 1 for a year, then a linear fall to 0.5 over two years.
RAMP = np.concatenate([np.ones(12), np.linspace(1, 0.5, 24)])


def get_month_date(index):
    return datetime.date(2024 + index // 12, index % 12 + 1, 15)


def get_month_label(index):
    return f"{get_month_date(index):%Y-%m}"


def make_step_series(before, after, change_index, month_count=36):
    return np.where(np.arange(month_count) < change_index, before, after)


def make_history(
    ratios, seed=0, *, size=1000, rate=0.3, shares=(0.7, 0.3), month_count=36, get_date=None
):
    """Return counts by month, group and decision, for `size` people a month.

    `ratios` gives each group's rate as a multiple of `rate`, or only B's against A's 1. Each of
    `ratios`, `size`, `rate` and `shares` may vary by month.
    """
    generator = np.random.default_rng(seed)
    ratios = ratios if isinstance(ratios, dict) else {"A": 1, "B": ratios}
    group_sizes = generator.multinomial(
        np.broadcast_to(size, month_count).astype(int),
        np.broadcast_to(shares, (month_count, len(ratios))),
    )
    rates = [np.broadcast_to(ratio * np.asarray(rate), month_count) for ratio in ratios.values()]
    hired_counts = generator.binomial(group_sizes, np.array(rates).T)
    dates = map(get_date or get_month_date, range(month_count))
    return pl.DataFrame(
        {
            "date": [date for date in dates for _ in ratios] * 2,
            "race": list(ratios) * month_count * 2,
            "status": ["Hired"] * group_sizes.size + ["Rejected"] * group_sizes.size,
            "n": np.concatenate([hired_counts.ravel(), (group_sizes - hired_counts).ravel()]),
        }
    ).filter(pl.col("n") > 0)


def make_scored_rows(
    seed=0, *, month_count=24, rows_per_month=2000, underrated_from=None, merit_shift=0.0
):
    """Return rows with a calibrated score, which underrates B from month `underrated_from`."""
    generator = np.random.default_rng(seed)
    months = np.repeat(np.arange(month_count), rows_per_month)
    is_b = generator.random(len(months)) < 0.4
    merit = generator.normal(size=len(months)) + np.broadcast_to(merit_shift, month_count)[months]
    is_good = generator.random(len(months)) < 1 / (1 + np.exp(-2 * merit))
    if underrated_from is not None:
        merit = merit - 0.7 * (is_b & (months >= underrated_from))
    return pl.DataFrame(
        {
            "date": pl.Series([get_month_date(index) for index in range(month_count)])[months],
            "race": np.where(is_b, "B", "A"),
            "sex": generator.choice(["Female", "Male"], len(months)),
            "score": (1 / (1 + np.exp(-2 * merit))).round(4),
            "status": np.where(merit > 0, "Hired", "Rejected"),
            "good": is_good.astype(int),
            "n": 1,
        }
    )


def run_monitor(data, groups="race", **settings):
    return evenhand.monitor(data, groups, **BASE_SETTINGS | settings)


def list_alarm_kinds(result, group="B"):
    return [alarm.kind for alarm in result.alarms if alarm.group == [group]]
