"""Placeholder for your own step that scores a holdout set with the release candidate."""

import polars as pl

import evenhand


def make_decisions():
    is_advanced = pl.col("management_score") + pl.col("interview_score") >= 135
    decision = pl.when(is_advanced).then(pl.lit("Advance")).otherwise(pl.lit("Reject"))
    return evenhand.datasets.hiring(n=20_000).with_columns(model_decision=decision)


if __name__ == "__main__":
    make_decisions().write_csv("decisions.csv")
