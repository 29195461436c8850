"""One suite for every engine: the same rows must give the same audit."""

import datetime
import functools
from decimal import Decimal

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
import pytest

import evenhand
from evenhand.io.date_parsing import parse_dates
from evenhand.io.number_parsing import parse_numbers
from evenhand.io.opening import open_source
from evenhand.io.source import Source

NAN = float("nan")
INF = float("inf")


@functools.cache
def make_people(row_count=600):
    rng = np.random.default_rng(7)

    def draw_values(*values):
        return [values[index] for index in rng.integers(len(values), size=row_count)]

    race = draw_values("White", "white ", "Black", "Asian", "O'Neil; --", "Declined", None)
    score = rng.random(row_count) - 0.2 * np.array([label == "Black" for label in race])
    screen_mask = rng.random(row_count) < 0.7
    probability = rng.random(row_count)
    frame = {
        "race": race,
        "sex": draw_values("F", "Female", "M"),
        "age": draw_values(25.0, 39.9, 40.0, 61.0, NAN, None),
        "code": draw_values(1, 2, 3, None),
        "site": draw_values("007", "7", "Oslo"),
        "status": np.where(
            score > 0.5, "Hired", np.where(probability < 0.1, "Withdrew", "Rejected")
        ),
        "flag": draw_values(True, False, None),
        "good": (rng.random(row_count) < score).astype(int),
        "score": np.where(rng.random(row_count) < 0.05, NAN, score),
        "decile": np.ceil(score * 10).astype(int),
        "pay": [f"${value:,.2f}" for value in 30_000 + 9_000 * score],
        "worth": 30_000 + 9_000 * probability,
        "weight": rng.random(row_count) + 0.5,
        "n": draw_values(0, 1, 40),
        "screen": np.where(screen_mask, "Pass", "Fail"),
        "offer": np.where(screen_mask, np.where(score > 0.4, "Pass", "Fail"), ""),
        "p": probability,
        "q": 1 - probability,
    }
    return pl.DataFrame(frame)


HIRED = {"decision": "status", "favorable": "Hired", "exclude": "Withdrew"}
SCORE = {"score": "score", "higher_is": "favorable"}
AUDITS = {
    "intersections": {"groups": ["race", "sex"], "outcome": "good", **HIRED},
    "codes and booleans": {"groups": "code", "decision": "flag", "adverse": True},
    "bands and strata": {"groups": "age", "bands": {"age": [40]}, "strata": "site", **HIRED},
    "segments and strata": {"groups": "sex", "by": ["site", "flag"], "strata": "code", **HIRED},
    "declared numbers": {
        "groups": ["sex", "age"],
        "bands": {"age": [40]},
        "unknown": {"decile": 1},
        "exclude": {"decile": 2, "age": 61},
        "score": "decile",
        "higher_is": "adverse",
    },
    "weights": {"groups": "race", "weight": "weight", **HIRED},
    "stages": {"groups": "sex", "stages": ["screen", "offer"], "favorable": "Pass"},
    "median and outcome": {"groups": "race", "outcome": "good", **SCORE},
    "cutoff with counts": {"groups": "sex", "cutoff": 0.35, "count": "n", **SCORE},
    "top with ties": {"groups": "sex", "score": "decile", "higher_is": "adverse", "top": 100},
    "amounts": {"groups": "sex", "amount": "pay", "higher_is": "favorable", "actual": "worth"},
    "probabilities": {"probabilities": {"A": "p", "B": "q"}, **HIRED},
}


def iterate_leaves(value, path=""):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from iterate_leaves(item, f"{path}/{key}")
    else:
        yield path, value


def audit_and_flatten(data, **settings):
    record = evenhand.audit(data, **settings).to_dict()
    return {path: value for path, value in iterate_leaves(record) if not path.startswith("/input")}


@pytest.fixture(scope="session")
def audit_csv_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("people") / "people.csv"
    make_people().write_csv(path)
    return functools.cache(lambda name: audit_and_flatten(path, **AUDITS[name]))


@pytest.mark.parametrize("name", AUDITS)
def test_audit_on_every_engine_matches_the_same_rows_in_a_file(name, engine, audit_csv_file):
    actual = audit_and_flatten(engine(make_people()), **AUDITS[name])
    assert actual == approximate_floats(audit_csv_file(name))


def approximate_floats(leaves):
    # Sums of floats depend on their order, so the last few digits may differ. Counts may not.
    return {
        path: pytest.approx(value, rel=1e-9, abs=1e-12) if isinstance(value, float) else value
        for path, value in leaves.items()
    }


def get_selection_counts(result):
    return {group.group[0]: (group.favorable, group.n) for group in result.tables[0].groups}


def test_audit_excludes_nan_and_infinite_scores_from_the_median(engine):
    rows = {"g": list("aaabbbbb"), "score": [1, 2, NAN, 3, 4, NAN, INF, None]}
    result = evenhand.audit(engine(pl.DataFrame(rows, {"g": str, "score": float})), "g", **SCORE)
    assert get_selection_counts(result) == {"a": (0, 2), "b": (2, 2)}
    assert result.to_dict()["rows"]["excluded"] == {"no score": 4}


@pytest.mark.parametrize(
    "scores",
    [
        pl.Series([0.7, 0.6], dtype=pl.Float32),
        pl.Series([0.7, np.nextafter(0.7, 0)]),
        pl.Series([Decimal("0.70"), Decimal("0.69")]),
        pl.Series(["70 %", "69,9 %"]),
    ],
    ids=["float32", "float64", "decimal", "text"],
)
def test_audit_selects_a_score_equal_to_the_cutoff(scores, engine):
    result = evenhand.audit(engine({"g": ["a", "b"], "score": scores}), "g", cutoff=0.7, **SCORE)
    assert get_selection_counts(result) == {"a": (1, 1), "b": (0, 1)}


def test_audit_rejects_a_fractional_count(engine):
    data = engine({"g": ["a", "b"], "y": [1, 0], "n": [1.7, 2.0]})
    with pytest.raises(evenhand.InputError, match=r"1\.7"):
        evenhand.audit(data, "g", decision="y", favorable=1, count="n")


def test_audit_sums_int32_counts_without_overflow(engine):
    counts = pl.Series([2_000_000_000] * 5, dtype=pl.Int32)
    data = engine({"g": list("aaabb"), "y": [1, 1, 0, 1, 0], "n": counts})
    result = evenhand.audit(data, "g", decision="y", favorable=1, count="n")
    assert get_selection_counts(result) == {
        "a": (4 * 10**9, 6 * 10**9),
        "b": (2 * 10**9, 4 * 10**9),
    }
    assert result.verdict == "disparity"


@pytest.mark.parametrize(
    "names",
    [
        ("*", "^x$", "a.b"),
        ('a"; DROP TABLE t; --', "`it's`", "50% {x} \\ é"),
        ("score", "group0", "value"),
    ],
    ids=["patterns", "quotes", "internal names"],
)
def test_audit_treats_any_column_name_literally(names, engine):
    group, score, age = names
    rows = {group: list("aabb"), score: ["1", "2,5", "3", "4"], age: [30, 50, 30, 50], "x": [0] * 4}
    result = evenhand.audit(
        engine(rows), [group, age], bands={age: [40]}, score=score, higher_is="favorable", cutoff=3
    )
    assert get_selection_counts(result) == {"a": (0, 2), "b": (2, 2)}


def test_audit_rejects_a_missing_column_or_no_rows(engine):
    with pytest.raises(evenhand.InputError, match="Did you mean 'race'"):
        evenhand.audit(engine(make_people()), "rase", **HIRED)
    with pytest.raises(evenhand.InputError, match="no rows"):
        evenhand.audit(engine(make_people().select("race", "status").clear()), "race", **HIRED)


def parse_values(engine, parser, values):
    with open_source(
        engine({"x": values, "n": range(len(values))}), {"x": "x", "n": "n"}
    ) as source:
        query = source.frame.select(nw.col("n"), parser(source, "x", field="x"))
        return source.collect(query).sort("n")["x"].to_list()


def test_parse_numbers_is_identical_on_every_engine(engine):
    texts = ["1\xa0234,5 €", "(2,5)", "−3", "n/a", "NaN", "", None]
    assert parse_values(engine, parse_numbers, texts) == [1234.5, -2.5, -3, None, None, None, None]
    with pytest.raises(evenhand.InputError, match=r"'high' \(2\)"):
        parse_values(engine, parse_numbers, ["1", "high", "high"])


@pytest.mark.parametrize(
    "value",
    [
        datetime.date(2026, 3, 31),
        datetime.datetime(2026, 3, 31, 23, 59),
        "3/31/26 11:59 PM",
        20260331,
        "2026-03-31T23:59:00-05:00",
    ],
    ids=str,
)
def test_parse_dates_is_identical_on_every_engine(value, engine):
    assert parse_values(engine, parse_dates, [value, None]) == [datetime.date(2026, 3, 31), None]


def test_audit_fetches_only_aggregates_from_the_engine(engine, monkeypatch):
    if engine.name not in ("duckdb", "ibis", "spark"):
        pytest.skip("these rows are already in this process")
    fetched_row_counts = []
    collect = nw.LazyFrame.collect

    def collect_and_count(*arguments, **options):
        frame = collect(*arguments, **options)
        fetched_row_counts.append(len(frame))
        return frame

    def collect_outside_polars(source, query, collect_query=Source.collect):
        assert not source.frame.implementation.is_polars()
        return collect_query(source, query)

    monkeypatch.setattr(nw.LazyFrame, "collect", collect_and_count)
    monkeypatch.setattr(Source, "collect", collect_outside_polars)
    result = evenhand.audit(engine(make_people(20_000)), "sex", outcome="good", **SCORE)
    assert sum(size for _, size in get_selection_counts(result).values()) > 18_000
    assert 0 < sum(fetched_row_counts) < 1_000


def test_audit_leaves_out_a_rollup_in_an_unused_column(engine):
    rows = {
        "g": ["a", "a", "a", "b", "b", "b", None],
        "site": ["x", "y", None, "x", "y", None, None],
        "n": [10, 20, 30, 15, 25, 40, 70],
        "k": [5, 10, 15, 3, 5, 8, 23],
    }
    result = evenhand.audit(engine(rows), "g", total="n", selected="k")
    assert get_selection_counts(result) == {"a": (15, 30), "b": (8, 40)}
    assert result.record.rows.excluded == {"total row": 3}
