"""Inputs and accessors that the Local Law 144 tests share."""

import polars as pl

import evenhand
from evenhand.preprocessing.races import RACES
from evenhand.reporting.document import DefinitionList

HISPANIC, WHITE, BLACK, PACIFIC, ASIAN, NATIVE, MULTIRACIAL = RACES
LARGE_GROUPS = [("M", "White", 500, 1000), ("F", "White", 500, 1000), ("M", "Black", 480, 1000)]


def run_ll144_on_counts(*rows, **settings):
    """Run `ll144` on rows of (sex, race, selected, total)."""
    frame = pl.DataFrame(list(rows), ["sex", "race", "k", "n"], orient="row")
    return evenhand.ll144(frame, sex="sex", race="race", total="n", selected="k", **settings)


def get_disclosures(result):
    blocks = (block for section in result.build_document().sections for block in section.blocks)
    return dict(next(block for block in blocks if isinstance(block, DefinitionList)).items)
