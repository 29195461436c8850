"""Rejects a column that labels only each group's first row, as a pivot table does."""

import polars as pl

from evenhand.exceptions import InputError, quote_value


def reject_merged_labels(labels: pl.Series, *, is_count_table: bool) -> None:
    """Raise InputError if the nulls in `labels` seem to stand for the label above them."""
    if not labels.has_nulls() or labels[0] is None or (not is_count_table and len(labels) < 20):
        return
    non_null = labels.drop_nulls()
    null_run_count = (labels.is_not_null() & labels.is_null().shift(-1)).sum()
    evidence = [
        null_run_count == len(non_null),  # A blank follows every label.
        len(non_null) <= 1_000 and non_null.is_unique().all(),
    ]
    if null_run_count >= 2 and (any(evidence) if is_count_table else all(evidence)):
        raise InputError(
            f"Column {quote_value(labels.name)} is blank below each of its labels, as merged "
            "cells and pivot tables leave it.",
            hint="Repeat the label on every row, and write Unknown where it is not known.",
            field="groups",
        )
