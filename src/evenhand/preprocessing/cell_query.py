"""The keys that assign rows to cells, and the values that are summed in each cell."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import NamedTuple

import narwhals.stable.v2 as nw
import polars as pl

from evenhand.config.features import AggregationSettings
from evenhand.exceptions import InputError, Message, Parameter, format_values, quote_value
from evenhand.io.number_parsing import parse_numbers
from evenhand.io.source import Frame, Source
from evenhand.preprocessing.bands import build_band_keys, build_float_literal
from evenhand.preprocessing.labels import get_label_key
from evenhand.preprocessing.numeric_labels import get_marker_columns, mask_numeric_labels
from evenhand.preprocessing.vocabulary import is_total_label
from evenhand.stats.arrays import FloatArray

_MAX_COUNT = 1e12
_MIN_PROBABILITY_SUM_TOLERANCE = 0.02
_PROBABILITY_ROUNDING_ERROR = 0.005  # Of each value, at two decimals.


def get_marker_key(key: str) -> str:
    """Return the key that holds, as text, those values of the numeric `key` that need a check."""
    return f"{key}_marker"


@dataclass(frozen=True)
class RawCells:
    """The result of a `CellQuery`: one row per distinct combination of its keys."""

    frame: pl.DataFrame
    notes: tuple[str, ...] = ()

    def __contains__(self, name: str) -> bool:
        return name in self.frame.columns

    def get_values(self, name: str) -> list[object]:
        return self.frame.get_column(name).to_list()

    def get_floats(self, name: str) -> FloatArray:
        return self.frame.get_column(name).to_numpy().astype(float)


def _is_pivot_total(column: str) -> bool:
    """Return whether `column` has a name that pivot tables give their margin: "Grand Total"."""
    key = get_label_key(column)
    return key != "total" and is_total_label(key, (), is_count_table=True)


class _Constraint(NamedTuple):
    keyword: str
    column: str
    requirement: Message


class CellQuery:
    """The keys and sums that `settings` require, under internal names, for any engine."""

    def __init__(
        self,
        source: Source,
        settings: AggregationSettings,
        extra_keys: Mapping[str, nw.Expr] | None = None,
    ) -> None:
        self.source = mask_numeric_labels(source, settings)
        self.settings = settings
        self.is_local = source.frame.implementation.is_polars()
        self.is_count_table = bool(settings.count or settings.has_count_columns)
        self.keys = dict(extra_keys or {})
        self.sums: dict[str, nw.Expr] = {}
        self.weights: dict[str, nw.Expr] = {}  # The sums that measure people or their weights.
        self.label_columns: dict[str, str] = {}  # The source column of each key that holds labels.
        self.marker_columns = get_marker_columns(self.source, settings)
        self.keys |= {key: nw.col(key) for key in self.marker_columns}
        self._pivot_keywords: list[str] = []  # The counts in which a blank may be zero.
        self._constraints: dict[str, _Constraint] = {}  # By the key that marks their violations.
        self._add_label_keys()
        self._add_counts()
        if settings.weight:
            self._add_sampling_weights()
        self.sums |= self.weights
        if settings.numeric_column:
            self._add_scores()
        if settings.probabilities:
            self._add_probabilities()

    def set_cutoff(self, cutoff: float) -> None:
        """Add keys for whether the score, and any compared score, is >= `cutoff`."""
        literal = build_float_literal(cutoff)
        self.keys["meets_cutoff"] = self.score >= literal
        if self.settings.compare:
            self.keys["compare_meets_cutoff"] = self._parse_column("compare") >= literal

    def select_rows(self, **extra_columns: nw.Expr) -> Frame:
        """Select each row's keys and summands, and `extra_columns`."""
        return self.source.frame.select(**self.keys, **self.sums, **extra_columns)

    def collect_cells(self, *, max_rows: int | None = None) -> RawCells:
        """Group the first `max_rows` rows (default: all). Raises InputError for invalid numbers."""
        rows = self.select_rows() if max_rows is None else self.select_rows().head(max_rows)
        sums = [nw.col(name).sum() for name in self.sums]
        query = rows.group_by(list(self.keys)).agg(nw.len().alias("rows"), *sums)
        frame = self.source.collect(query)
        if self.sums:
            frame = frame.with_columns(pl.col(list(self.sums)).fill_null(0))
        cells = RawCells(frame)
        for name in self._constraints:
            if cells.get_floats(name).any():
                raise self._build_constraint_error(name)
        return RawCells(frame, tuple(self._describe_blank_counts(cells)))

    def _parse_column(self, keyword: str, *, is_count: bool = False) -> nw.Expr:
        column = getattr(self.settings, keyword)
        return parse_numbers(self.source, column, field=keyword, is_count=is_count)

    def _add_label_keys(self) -> None:
        settings = self.settings
        columns = {f"group{index}": column for index, column in enumerate(settings.groups)}
        columns |= {f"stage{index}": column for index, column in enumerate(settings.stages)}
        columns |= {f"strata{index}": name for index, name in enumerate(settings.strata_columns)}
        keywords = ["decision", "outcome", *(["compare"] if settings.decision else [])]
        columns |= {name: column for name in keywords if (column := getattr(settings, name))}
        for name, column in columns.items():
            if column in settings.bands and self.source.get_dtype(column).is_numeric():
                marker_key = get_marker_key(name)
                self.keys[name], self.keys[marker_key] = build_band_keys(
                    self.source, column, settings
                )
                self.marker_columns[marker_key] = column
                continue
            self.label_columns[name] = column
            value = self.source.get_column(column)
            # As text, other engines' values can be matched again in a later query.
            self.keys[name] = value if self.is_local else value.cast(nw.String).fill_null("")

    def _add_counts(self) -> None:
        if not self.is_count_table:
            return
        count = self._parse_count("count") if self.settings.count else self._add_count_columns()
        self.weights["people"] = count
        self.keys["has_count"] = ~count.is_null()

    def _add_count_columns(self) -> nw.Expr:
        """Add the number selected, and return the total, from any two of the three counts."""
        settings = self.settings
        keywords = [name for name in ("selected", "not_selected") if getattr(settings, name)]
        parts = {keyword: self._parse_count(keyword) for keyword in keywords}
        total = self._parse_count("total") if settings.total else None
        has_people = nw.any_horizontal(
            *(count > 0 for count in (*parts.values(), total) if count is not None),
            ignore_nulls=True,
        )
        if len(parts) == 2 or _is_pivot_total(str(settings.total)):
            self._pivot_keywords = keywords
        for keyword in self._pivot_keywords:
            text = self.source.get_column(getattr(settings, keyword)).cast(nw.String)
            is_blank = (text.fill_null("").str.strip_chars().is_in(["", "NaN"])) & has_people
            self.keys[f"{keyword}_is_blank"] = is_blank
            self.keys[f"{keyword}_is_zero"] = (parts[keyword] == 0).fill_null(False)
            parts[keyword] = nw.when(is_blank).then(0.0).otherwise(parts[keyword])
        if total is not None:
            is_invalid = total.is_null() & has_people
            self._add_constraint(
                "total_is_blank", is_invalid, "total", "each value must be filled in"
            )
        for keyword, part in parts.items():
            is_invalid = part.is_null() & has_people
            requirement = "each value must be filled in"
            if total is not None:
                is_invalid |= (part > total).fill_null(False)
                requirement += f" and at most {quote_value(settings.total)}"
            self._add_constraint(f"{keyword}_exceeds_total", is_invalid, keyword, requirement)
        if total is None:
            total = parts["selected"] + parts["not_selected"]
        elif len(parts) == 2:
            self._add_constraint(
                "counts_differ_from_total",
                parts["selected"] + parts["not_selected"] != total,
                "total",
                f"it must be the sum of {quote_value(settings.selected)} and "
                f"{quote_value(settings.not_selected)}",
            )
        self.sums["selected"] = (
            parts["selected"] if settings.selected else total - parts["not_selected"]
        )
        return total

    def _describe_blank_counts(self, cells: RawCells) -> Iterator[str]:
        """Note each blank that is read as zero. A pivot table leaves blanks, but writes no 0."""
        has_zero = any(cells.get_floats(f"{name}_is_zero").any() for name in self._pivot_keywords)
        for keyword in self._pivot_keywords:
            blank_count = cells.get_floats(f"{keyword}_is_blank") @ cells.get_floats("rows")
            if not blank_count:
                continue
            column = quote_value(getattr(self.settings, keyword))
            # With all three counts, the total has confirmed each zero.
            if has_zero and "counts_differ_from_total" not in self.keys:
                raise InputError(
                    f"Column {column} is blank in {blank_count:,.0f} of the rows. Other counts "
                    "are written as 0, so a blank may be a withheld count.",
                    hint="Fill in each one.",
                    field=keyword,
                )
            yield f"Blanks in {column} read as 0, as in a pivot table: {blank_count:,.0f}."

    def _parse_count(self, keyword: str) -> nw.Expr:
        count = self._parse_column(keyword, is_count=True)
        self._add_constraint(
            f"invalid_{keyword}",
            (count < 0) | (count != count.floor()) | (count > _MAX_COUNT),
            keyword,
            t"counts of people must be whole numbers from 0 to {_MAX_COUNT:,.0f}. "
            t"For sampling weights, use {Parameter('weight')}",
        )
        return count

    def _add_sampling_weights(self) -> None:
        weight = self._parse_column("weight")
        self._add_constraint("invalid_weight", weight < 0, "weight", "weights cannot be negative")
        self.keys["has_weight"] = (weight > 0).fill_null(False)
        self.weights["weight"] = weight * self.weights["people"] if self.settings.count else weight
        self.weights["weight_squared"] = self.weights["weight"] * weight

    def _add_weighted_sum(self, name: str, value: nw.Expr) -> None:
        weight = self.weights.get("weight", self.weights.get("people"))
        self.sums[name] = value if weight is None else value * weight

    def _add_moments(self, name: str, value: nw.Expr) -> None:
        self._add_weighted_sum(name, value)
        self._add_weighted_sum(f"{name}_squared", value * value)
        if self.settings.amount and self.settings.weight:  # A robust variance squares the weights.
            self.sums[f"{name}_reweighted"] = value * self.weights["weight_squared"]
            self.sums[f"{name}_squared_reweighted"] = value * value * self.weights["weight_squared"]

    def _add_scores(self) -> None:
        self.score = self._parse_column("score" if self.settings.score else "amount")
        self.keys["has_score"] = ~self.score.is_null()
        self._add_moments("score", self.score)
        if self.settings.amount:
            self._add_moments("log_score", nw.when(self.score > 0).then(self.score).log())
            self.keys["is_nonpositive"] = (self.score <= 0).fill_null(False)
            self.keys["is_negative"] = (self.score < 0).fill_null(False)
        if self.settings.actual:
            error = self.score - self._parse_column("actual")
            self.keys["has_error"] = ~error.is_null()
            self._add_moments("error", error)
            self._add_moments("absolute_error", error.abs())
        if self.settings.cutoff is not None:
            self.set_cutoff(self.settings.cutoff)

    def _add_probabilities(self) -> None:
        columns = list(self.settings.probabilities.values())
        values = [parse_numbers(self.source, column, field="probabilities") for column in columns]
        total = sum(values[1:], values[0])
        self.keys["has_probabilities"] = (total > 0).fill_null(False)
        tolerance = max(_MIN_PROBABILITY_SUM_TOLERANCE, _PROBABILITY_ROUNDING_ERROR * len(values))
        has_invalid_total = (total > 0) & ((total - 1).abs() > tolerance + 1e-9)
        for index, column in enumerate(columns):
            self._add_constraint(
                f"invalid_probability{index}",
                (values[index] < 0) | has_invalid_total,
                "probabilities",
                "each row's probabilities must be from 0 to 1 and add up to 1",
                column,
            )
        for i, j in combinations_with_replacement(range(len(values)), 2):
            product = nw.when(total > 0).then(values[i] * values[j] / (total * total))
            self._add_weighted_sum(f"probability{i}_{j}", product)

    def _add_constraint(
        self, name: str, is_violated: nw.Expr, keyword: str, requirement: Message, column: str = ""
    ) -> None:
        # As a key, a constraint is checked without another pass over the rows.
        self.keys[name] = is_violated.fill_null(False)
        column = column or getattr(self.settings, keyword)
        self._constraints[name] = _Constraint(keyword, column, requirement)

    def _build_constraint_error(self, name: str) -> InputError:
        keyword, column, requirement = self._constraints[name]
        invalid_rows = self.source.frame.filter(self.keys[name])
        values = invalid_rows.select(value=self.source.get_column(column))
        examples = self.source.collect(values.group_by("value").agg(nw.len()).head(5))
        counts = {
            "(blank)" if value is None else str(value): count
            for value, count in examples.iter_rows()
        }
        location = ""
        if self.is_local:  # Only polars keeps rows in order.
            mask = self.source.collect(self.source.frame.select(is_invalid=self.keys[name]))
            location = f" See data row {mask.to_series().arg_true()[0] + 1}."
        return InputError(
            t"Column {quote_value(column)} holds {format_values(counts)}, but {requirement}."
            t"{location}",
            field=keyword,
        )
