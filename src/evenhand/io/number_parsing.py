"""Parses a column as numbers, in any locale's format and identically on every engine."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import narwhals.stable.v2 as nw
import polars as pl

from evenhand.exceptions import InputError, Parameter, format_values, quote_value
from evenhand.io.source import Source, is_text_dtype
from evenhand.preprocessing.vocabulary import is_null_number

_SPACES = " \t\r\n\xa0\u2009\u202f"
_MINUS_SIGNS = "-−–"
_UNIT = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₪%]|USD|EUR|GBP|CAD|AUD|CHF|JPY|INR)"
_FORMATTED_NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[{_MINUS_SIGNS}+])? ?(?P<prefix>{_UNIT})?"
    rf" ?(?P<inner_sign>[{_MINUS_SIGNS}(])?"
    r"(?P<digits>[0-9.,](?:[0-9.,'’ ]*[0-9.,])?(?P<exponent>[eE][+-]?[0-9]+)?)"
    rf" ?(?P<suffix>{_UNIT})?(?P<close>[)-])?"
)
_AMBIGUOUS_POINT_PATTERN = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"  # 1.234 may be thousands.
_MAX_FINITE_TEXT = "1e308"  # As text, since some engines read a literal as a decimal.
_SAMPLE_ROW_COUNT = 1_000
_MAX_SHAPE_COUNT = 5_000
_MAX_NULL_TOKEN_COUNT = 100


def _compile_digits_pattern(decimal_mark: str, thousands_mark: str) -> re.Pattern[str]:
    pairs = "(?:,[0-9]{2})*" if thousands_mark == "," else ""  # Indian grouping: 12,34,567.
    grouped = rf"[1-9][0-9]{{0,2}}(?:{pairs}[{thousands_mark}'’ ][0-9]{{3}})+"
    mantissa = rf"(?:[0-9]+|{grouped})(?:[{decimal_mark}][0-9]*)?|[{decimal_mark}][0-9]+"
    return re.compile(rf"(?:{mantissa})(?:[eE][+-]?[0-9]+)?")


_DIGITS_PATTERN_BY_MARK = {
    ".": _compile_digits_pattern(".", ","),
    ",": _compile_digits_pattern(",", "."),
}


def parse_numbers(source: Source, column: str, *, field: str, is_count: bool = False) -> nw.Expr:
    """Return `column` as Float64, with null for a null token, NaN or infinity.

    With `is_count`, the values are integers, so 1,234 and 1.234 are both thousands.
    Unparsable or ambiguous values raise an InputError for the keyword `field`, or for `decimal`.
    """
    value = source.get_column(column)
    dtype = source.get_dtype(column)
    if is_text_dtype(dtype):
        value = _TextColumnParser(source, column, field, is_count).build_expression()
    elif dtype.is_decimal() or (dtype.is_float() and dtype != nw.Float64):
        value = value.cast(nw.String)  # Through its digits, so that a float32 0.7 stays 0.7.
    elif dtype == nw.Boolean:
        value = value.cast(nw.Int32)
    elif not dtype.is_numeric() and dtype != nw.Unknown:
        raise InputError(
            f"{quote_value(column)} holds {dtype} values, not numbers.", field=field, column=column
        )
    value = value.cast(nw.Float64)
    if not (dtype.is_integer() or dtype == nw.Boolean):
        # SQLite has no test for infinity. Every engine that has NaN orders it above all numbers.
        value = nw.when(value.abs() < nw.lit(_MAX_FINITE_TEXT).cast(nw.Float64)).then(value)
    return value.alias(source.get_alias(column))


def is_number_text(text: str) -> bool:
    """Whether `text` is a number in some locale's format, or a null token."""
    return is_null_number(text) or _parse_number_parts(text) is not None


def cast_if_plain_floats(text: pl.Series) -> pl.Series:
    """Cast `text` to Float64 if its format is unambiguous, so that no later query parses it."""
    if text.dtype != pl.String or not _has_unambiguous_point(text.head(_SAMPLE_ROW_COUNT)):
        return text
    floats = text.cast(pl.Float64, strict=False)
    if floats.null_count() == text.null_count():
        return floats
    return floats if all(map(is_null_number, _select_non_floats(text).unique())) else text


def _has_unambiguous_point(text: pl.Series) -> bool:
    has_point = text.str.contains(r"[0-9]\.[0-9]")
    return (has_point & ~text.str.contains(_AMBIGUOUS_POINT_PATTERN)).any()


def _select_non_floats(text: pl.Series) -> pl.Series:
    return text.filter(text.cast(pl.Float64, strict=False).is_null()).drop_nulls()


class _NumberParts(NamedTuple):
    digits: str  # With its separators and exponent.
    unit: str


def _parse_number_parts(text: str) -> _NumberParts | None:
    """Split a number with either decimal mark into digits and unit. Other text gives None."""
    match = _FORMATTED_NUMBER.fullmatch(re.sub(f"[{_SPACES}]", " ", text).strip(" "))
    if match is None:
        return None
    if not any(pattern.fullmatch(match["digits"]) for pattern in _DIGITS_PATTERN_BY_MARK.values()):
        return None
    signs = "".join(match[name] or "" for name in ("open", "sign", "inner_sign", "close"))
    if signs not in ("", "+", "()", *_MINUS_SIGNS):
        return None
    unit = match["prefix"] or match["suffix"] or ""
    if (match["prefix"] and match["suffix"]) or (unit and match["exponent"]):
        return None
    return _NumberParts(match["digits"], unit)


def _build_shape() -> nw.Expr:
    return nw.col("text").str.replace_all("[0-9]", "9")


def _count_shapes(source: Source, text: nw.Expr) -> dict[str, int]:
    """Map one example of each shape, such as "9,999.99", to its row count.

    The example is the minimum, so it has a leading zero if any value does: 0.125 is not thousands.
    """
    query = (
        source.frame.select(text=text)
        .drop_nulls()
        .with_columns(shape=_build_shape())
        .group_by("shape")
        .agg(example=nw.col("text").min(), size=nw.len())
        .sort("size", "example", descending=[True, False])
        .head(_MAX_SHAPE_COUNT)
    )
    return dict(source.collect(query).select("example", "size").iter_rows())


def _replace_with_null(text: nw.Expr, null_tokens: list[str]) -> nw.Expr:
    return nw.when(~text.is_in(null_tokens)).then(text) if null_tokens else text


@dataclass
class _TextColumnParser:
    """Infers the one number format of a text column, without fetching its rows."""

    source: Source
    column: str
    field: str
    is_count: bool

    def build_expression(self) -> nw.Expr:
        """Return an expression for the column that any engine can cast to Float64."""
        text = self.source.get_column(self.column).cast(nw.String)
        for mark in self.source.decimal or ".,":
            null_tokens = self._find_null_tokens_if_plain(mark)
            if null_tokens is not None:
                text = _replace_with_null(text, null_tokens)
                return text if mark == "." else text.str.replace(",", ".", literal=True)
        return self._build_general_expression(text)

    def _find_null_tokens_if_plain(self, decimal_mark: str) -> list[str] | None:
        """Return the column's null tokens if every other value is a plain float, or else None.

        This is a fast path for polars.
        """
        frame = self.source.frame.to_native()
        if not isinstance(frame, pl.LazyFrame):
            return None
        text = pl.col(self.source.get_alias(self.column)).cast(pl.String)
        normalized = text
        if decimal_mark == ",":  # A point then separates thousands, so the number is not plain.
            normalized = (
                pl.when(text.str.contains(".", literal=True))
                .then(pl.lit(""))
                .otherwise(text.str.replace(",", ".", literal=True))
            )
        frame = frame.select(text=text, normalized=normalized).drop_nulls()
        sample = frame.head(_SAMPLE_ROW_COUNT).collect()["normalized"]
        if not all(map(is_null_number, _select_non_floats(sample))):
            return None
        is_irregular = pl.col("normalized").cast(pl.Float64, strict=False).is_null()
        if not _has_unambiguous_point(sample):
            is_irregular |= pl.col("normalized").str.contains(_AMBIGUOUS_POINT_PATTERN)
        query = frame.filter(is_irregular).unique().head(_MAX_NULL_TOKEN_COUNT)
        tokens = query.collect(engine="streaming")["text"].to_list()
        is_plain = len(tokens) < _MAX_NULL_TOKEN_COUNT and all(map(is_null_number, tokens))
        return tokens if is_plain else None

    def _build_general_expression(self, text: nw.Expr) -> nw.Expr:
        counts = _count_shapes(self.source, text)
        parts = self._parse_examples(counts)
        mark = self._infer_decimal_mark(parts)
        unit = self._infer_unit(parts)
        text = _replace_with_null(text, [example for example in counts if example not in parts])
        digits = (
            text.str.replace_all(f"[A-Z]{{3}}|[A-Z]+[$]|^[^0-9{mark}]+", "")
            .str.replace_all(f"[^-+0-9eE{mark}]", "")
            .str.replace_all("-$", "")
        )
        if mark == ",":
            digits = digits.str.replace_all(",", ".", literal=True)
        if unit == "%":  # An exponent, since 54.1 / 100 != 0.541 in floating point.
            digits = nw.concat_str(digits, nw.lit("e-2"))
            self.source.add_note(
                f"{quote_value(self.column)} has percent signs: 70% is read as 0.7."
            )
        magnitude = digits.cast(nw.Float64)
        is_negative = text.str.contains(f"^[^0-9]*[{_MINUS_SIGNS}(]|-[{_SPACES}]*$")
        return nw.when(is_negative).then(0 - magnitude).otherwise(magnitude)

    def _parse_examples(self, counts: dict[str, int]) -> dict[str, _NumberParts]:
        """Parse each example that is not a null token."""
        parts_by_example = {}
        invalid_examples = []
        for example in counts:
            if parts := _parse_number_parts(example):
                parts_by_example[example] = parts
            elif not is_null_number(example):
                invalid_examples.append(example)
        if invalid_examples:
            label_hint = t"Correct or blank them."
            if self.field in ("score", "amount"):
                label_hint = t"Correct or blank them, or name them with {Parameter('exclude')}."
            raise InputError(
                f"{quote_value(self.column)} should hold numbers, but has "
                f"{self._format_examples(invalid_examples, 6)}."
                f"{self.source.describe_first_row(self.column, invalid_examples)}",
                hint="Each count must be exact." if self.is_count else label_hint,
                field=self.field,
                column=self.column,
            )
        return parts_by_example

    def _format_examples(self, examples: Iterable[str], max_count: int) -> str:
        """Quote the most frequent values that have the shapes of `examples`, with their counts."""
        text = self.source.get_column(self.column).cast(nw.String)
        shapes = [re.sub("[0-9]", "9", example) for example in examples]
        rows = self.source.frame.select(text=text).filter(_build_shape().is_in(shapes))
        values = rows.group_by("text").agg(size=nw.len())
        frequent = values.sort("size", "text", descending=[True, False]).head(_SAMPLE_ROW_COUNT)
        total_count = self.source.collect(values.select(nw.len())).item()
        return format_values(
            dict(self.source.collect(frequent).iter_rows()), max_count, total_count
        )

    def _infer_decimal_mark(self, parts: dict[str, _NumberParts]) -> str:
        """Return the one decimal mark under which every value is valid."""
        invalid_by_mark = {
            mark: [example for example in parts if not pattern.fullmatch(parts[example].digits)]
            for mark, pattern in _DIGITS_PATTERN_BY_MARK.items()
        }
        column = quote_value(self.column)
        if given_mark := self.source.decimal:
            if invalid := invalid_by_mark[given_mark]:
                raise InputError(
                    t"Column {column} has {self._format_examples(invalid, 4)}, "
                    t"which {Parameter('decimal', given_mark)} cannot read.",
                    column=self.column,
                )
            if not self.is_count:
                return given_mark
        if invalid_by_mark["."] and invalid_by_mark[","]:
            raise InputError(
                f"{column} mixes decimal points, as in "
                f"{self._format_examples(invalid_by_mark[','], 3)}, "
                "with decimal commas, as in "
                f"{self._format_examples(invalid_by_mark['.'], 3)}.",
                hint="Write all its numbers one way.",
                field=self.field,
                column=self.column,
            )
        if invalid_by_mark["."] or invalid_by_mark[","]:
            return "," if invalid_by_mark["."] else "."
        return self._resolve_ambiguous_mark(list(parts))

    def _resolve_ambiguous_mark(self, examples: list[str]) -> str:
        """Choose the decimal mark for `examples`, which are all valid under both."""
        with_point = [example for example in examples if "." in example]
        with_comma = [example for example in examples if "," in example]
        if not with_point and not with_comma:
            return "."
        if self.is_count and not (with_point and with_comma):
            return "," if with_point else "."
        if not with_point and all(re.search("[$£]", example) for example in with_comma):
            return "."
        # Numbers printed to three decimals never occur beside bare integers; thousands do.
        if len(with_point) == len(examples) and not self.source.may_have_decimal_comma:
            return "."
        example = quote_value((with_comma or with_point)[0])
        raise InputError(
            f"Column {quote_value(self.column)} has values such as {example}, in which the "
            "separator may mark thousands or decimals.",
            hint=t"Give the decimal mark: {Parameter('decimal', '.')} or "
            t"{Parameter('decimal', ',')}",
            column=self.column,
        )

    def _infer_unit(self, parts: dict[str, _NumberParts]) -> str:
        """Return the column's one unit. Some values may omit a currency, but not a percent sign."""
        example_by_unit: dict[str, str] = {}
        for example, (_, unit) in parts.items():
            example_by_unit.setdefault(unit, example)
        units = example_by_unit.keys() - {""}
        if len(units) > 1 or (units == {"%"} and "" in example_by_unit):
            examples = self._format_examples(example_by_unit.values(), 12)
            raise InputError(
                f"{quote_value(self.column)} mixes units, as in {examples}.",
                hint="Write all its numbers in one.",
                field=self.field,
                column=self.column,
            )
        return next(iter(units), "")
