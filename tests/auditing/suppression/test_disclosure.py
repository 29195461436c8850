"""An integer solver that is given the published JSON must fail to show that any count is small."""

import itertools
import re

import numpy as np
import polars as pl
import pytest
from scipy.optimize import LinearConstraint, milp

import evenhand
from evenhand.auditing.suppression import redaction
from evenhand.auditing.suppression.grid import SuppressionGrid
from evenhand.local_law_144.categories import SEXES
from evenhand.preprocessing.races import RACES
from tests.helpers import HIRED

MIN_CELL = 5
UNKNOWN_LABEL = "Declined"
LABELS_BY_SHAPE = {
    "one": {"race": ["Aa", "Bb", "Cc", "Dd"]},
    "two": {"sex": ["Female", "Male"], "race": ["Aa", "Bb", "Cc", "Dd"]},
    "three": {"sex": ["Female", "Male"], "race": ["Aa", "Bb", "Cc"], "veteran": ["Yes", "No"]},
    "four": {
        "sex": ["Female", "Male"],
        "race": ["Aa", "Bb", "Cc"],
        "veteran": ["Yes", "No"],
        "disabled": ["Yes", "No"],
    },
    "ll144": {"sex": [*SEXES, "Non-binary"], "race": RACES[:4]},
    "classes": {"sex": SEXES, "race": RACES[:3]},
}


class CountTable:
    """Every combination of groups and decision, with a seeded number of people in each."""

    def __init__(self, shape, seed):
        rng = np.random.default_rng(seed)
        self.shape = shape
        self.labels = LABELS_BY_SHAPE[shape]
        self.decisions = ["Hired", "Rejected", *(["Held"] if shape == "classes" else [])]
        levels = [[*labels, UNKNOWN_LABEL] for labels in self.labels.values()]
        rows = itertools.product(*levels, self.decisions)
        self.cells = pl.DataFrame(list(rows), [*self.labels, "status"], orient="row")
        shares = [rng.dirichlet(np.ones(len(labels))) for labels in levels]
        for share in shares:
            share[-1] *= rng.choice([0, 0.1, 1])
        shares.append(rng.dirichlet(np.full(len(self.decisions), 5)))
        expected = np.prod(list(itertools.product(*shares)), axis=1)
        self.counts = rng.poisson(expected / expected.sum() * rng.choice([60, 400, 4000]))

    def publish_record(self, counts):
        frame = self.cells.with_columns(n=counts)
        settings = {**HIRED, "count": "n", "min_cell": MIN_CELL, "classes": self.shape == "classes"}
        if self.shape in ("ll144", "classes"):
            return evenhand.ll144(frame, "sex", "race", **settings).to_dict()
        return evenhand.audit(frame, list(self.labels), **settings).to_dict()

    def get_mask(self, columns, values):
        pairs = zip(columns, values, strict=True)
        return np.all([(self.cells[column] == value).to_numpy() for column, value in pairs], 0)

    def iterate_small_masks(self, record):
        """Yield the cells of each small count in any table, or left by subtracting tables."""
        for table in list_layers(record)[0][1]:
            attributes = table["attributes"]
            for labels in self.cells.select(attributes).unique(maintain_order=True).iter_rows():
                group_mask = self.get_mask(attributes, labels)
                for decision in self.decisions if self.counts @ group_mask else []:
                    mask = group_mask & self.get_mask(["status"], [decision])
                    if self.counts @ mask < MIN_CELL:
                        yield mask

    def build_constraints(self, record):
        """Express every published count as a linear constraint on the cells."""
        rows = [(np.ones(len(self.counts), bool), record["people"], record["people"])]
        for decision, tables, total in list_layers(record):
            decision_mask = self.get_mask(["status"], [decision])
            if total is not None:
                rows.append((decision_mask, total, total))
            for table in tables:
                if table["groups"] or table["hidden"] or table["outside"]:
                    rows += self.iterate_table_constraints(table, decision_mask)
        masks, low, high = zip(*rows, strict=True)
        return LinearConstraint(np.array(masks, float), low, high)

    def iterate_table_constraints(self, table, decision_mask):
        attributes = table["attributes"]
        visible = {tuple(group["group"]): group for group in table["groups"] + table["outside"]}
        known_mask = np.zeros_like(decision_mask)
        for labels in itertools.product(*(self.labels[name] for name in attributes)):
            group_mask = self.get_mask(attributes, labels)
            known_mask |= group_mask
            if group := visible.get(labels):
                yield group_mask, group["n"], group["n"]
                yield group_mask & decision_mask, group["favorable"], group["favorable"]
            elif list(labels) in table["hidden"]:
                yield group_mask, 1, np.inf
            else:
                yield group_mask, 0, 0
        if table["unknown"] is not None:
            yield ~known_mask, table["unknown"], table["unknown"]


def list_layers(record):
    """Return (decision, tables, total) for the audit's decision and for each class."""
    classes = [(entry["name"], entry["tables"], entry["n"]) for entry in record["classes"]]
    return [("Hired", record["tables"], record["favorable"]), *classes]


def list_references(record):
    return [table["reference"] for _, tables, _ in list_layers(record) for table in tables]


def find_alternative_counts(constraints, mask):
    """Find counts that satisfy `constraints` and have at least MIN_CELL people in `mask`."""
    not_small = LinearConstraint(mask.astype(float), MIN_CELL)
    solution = milp(
        np.zeros(len(mask)), constraints=[constraints, not_small], integrality=np.ones(len(mask))
    )
    return solution.x.round().astype(int) if solution.success else None


def assert_no_disclosure(shape, seeds):
    checked_count = 0
    for seed in seeds:
        table = CountTable(shape, seed)
        record = table.publish_record(table.counts)
        constraints = table.build_constraints(record)
        assert (constraints.lb <= constraints.A @ table.counts).all()
        assert (constraints.ub >= constraints.A @ table.counts).all()
        alternatives = []
        for mask in table.iterate_small_masks(record):
            if not any(counts @ mask >= MIN_CELL for counts in alternatives):
                alternatives.append(find_alternative_counts(constraints, mask))
                assert alternatives[-1] is not None, ("disclosed", seed, table.cells.filter(mask))
            checked_count += 1
    assert checked_count >= 10


@pytest.mark.parametrize("shape", LABELS_BY_SHAPE)
def test_suppression_discloses_no_small_count(shape):
    assert_no_disclosure(shape, range({"one": 15, "three": 2, "four": 1}.get(shape, 4)))


@pytest.mark.slow
@pytest.mark.parametrize("shape", LABELS_BY_SHAPE)
def test_suppression_discloses_no_small_count_over_many_seeds(shape):
    assert_no_disclosure(shape, range(5, 155))


def test_solver_recovers_counts_without_complementary_suppression(monkeypatch):
    monkeypatch.setattr(SuppressionGrid, "protect_small_cells", lambda grid: True)
    with pytest.raises(AssertionError, match="disclosed"):
        assert_no_disclosure("two", range(5))


def iterate_numeric_values(value, path=()):
    """Yield (path, value) for every number, and every string that contains a digit."""
    if isinstance(value, dict):
        identity = [str(value.get(key)) for key in ("attributes", "group", "against", "name")]
        for key, item in value.items():
            yield from iterate_numeric_values(item, (*path, *identity, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            item_path = path if isinstance(item, dict) else (*path, index)
            yield from iterate_numeric_values(item, item_path)
    elif re.search(r"\d", str(value)):
        yield path, value


def freeze_first_result(function):
    """Wrap `function` so that every call returns the result of the first."""
    results = []

    def get_first_result(*arguments):
        if not results:
            results.append(function(*arguments))
        return results[0]

    return get_first_result


@pytest.mark.parametrize("shape", LABELS_BY_SHAPE)
def test_suppression_publishes_no_value_that_depends_on_a_hidden_count(shape, monkeypatch):
    """Other data that agrees on the visible counts must agree on every other number too."""
    plan_suppression = redaction.plan_suppression
    compared_count = 0
    for seed in range(8):
        monkeypatch.setattr(redaction, "plan_suppression", freeze_first_result(plan_suppression))
        table = CountTable(shape, seed)
        record = table.publish_record(table.counts)
        mask = next(table.iterate_small_masks(record), None)
        if mask is None or record["favorable"] is None:
            continue
        alternative_counts = find_alternative_counts(table.build_constraints(record), mask)
        alternative = table.publish_record(alternative_counts)
        if list_references(record) != list_references(alternative):
            continue  # The labels alone would tell the two apart.
        alternative_values = dict(iterate_numeric_values(alternative))
        for path, value in dict(iterate_numeric_values(record)).items():
            if path in alternative_values or "findings" not in path:
                # A group's verdict depends on all comparisons, and this share sums the verdicts.
                assert "decided_share" in path or value == alternative_values.get(path), (
                    seed,
                    path,
                )
        compared_count += 1
    assert compared_count >= 2
