"""The base of every result: a record that can be printed, saved, plotted and gated."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

import msgspec
import polars as pl
lazy from matplotlib.figure import Figure

from evenhand.config.types import FailOn, PathLike
from evenhand.exceptions import (
    GateError,
    InputError,
    Parameter,
    format_values,
    import_optional,
    quote_value,
    suggest_match,
)
from evenhand.io.atomic_write import write_atomically
from evenhand.reporting.document import Chart, Document
from evenhand.reporting.renderers.formats import REPORT_SUFFIXES, render_document
from evenhand.reporting.renderers.terminal import render_terminal
from evenhand.results.schema import Record
lazy from evenhand.reporting.charts.figure import draw_figure
lazy from evenhand.reporting.renderers.html import render_html_fragment

OUTPUT_SUFFIXES = (*REPORT_SUFFIXES, ".json")
_MAX_LISTED_FAILURES = 5


def validate_output_suffix(path: PathLike) -> str:
    """Return the lowercase suffix of `path`, or raise InputError if it is not an output format."""
    suffix = Path(path).suffix.lower()
    if suffix not in OUTPUT_SUFFIXES:
        raise InputError(
            f"Cannot save {quote_value(Path(path).name)}: its suffix is not an output format.",
            hint=f"The name must end in one of {format_values(OUTPUT_SUFFIXES)}.",
            field="out",
        )
    return suffix


class Result[R: Record](ABC):
    """A command's `record`. `save` refuses to overwrite any of `input_paths`."""

    def __init__(self, record: R, input_paths: Iterable[Path] = ()) -> None:
        self.record = record
        self.input_paths = tuple(path.absolute() for path in input_paths)

    @abstractmethod
    def build_document(self) -> Document:
        """Build the format-independent report."""

    @abstractmethod
    def to_polars(self) -> pl.DataFrame:
        """Return the main figures as one table."""

    @abstractmethod
    def list_gate_failures(self, fail_on: FailOn) -> list[str]:
        """Return a sentence for each reason why the gate fails at level `fail_on`."""

    @property
    def fail_on(self) -> FailOn | None:
        """The gate level in the record's settings, if it has one."""
        settings = getattr(self.record, "settings", None)
        return getattr(settings, "fail_on", None)

    def check(self, fail_on: FailOn | None = None) -> None:
        """Raise GateError, an AssertionError, unless the result passes.

        `fail_on` defaults to the setting of that name, and then to "inconclusive", under which
        too little evidence fails too. "disparity" fails only on a finding past its limit.
        """
        levels = get_args(FailOn)
        if fail_on is not None and fail_on not in levels:
            raise InputError(
                t"{Parameter('fail_on')} must be one of {format_values(levels)}; "
                t"got {quote_value(fail_on)}."
            )
        failures = self.list_gate_failures(fail_on or self.fail_on or "inconclusive")
        if not failures:
            return
        lines = ["The gate failed.", *failures[:_MAX_LISTED_FAILURES]]
        if len(failures) > _MAX_LISTED_FAILURES:
            lines.append(f"And {len(failures) - _MAX_LISTED_FAILURES:,} more.")
        raise GateError("\n".join(lines))

    def to_json(self) -> str:
        """Return the record as strict, unrounded JSON, with null for undefined values."""
        return msgspec.json.format(msgspec.json.encode(self.record)).decode() + "\n"

    def to_dict(self) -> dict[str, Any]:
        """Return the record as the built-in types that its JSON decodes to."""
        return msgspec.json.decode(msgspec.json.encode(self.record), type=dict[str, Any])

    def to_pandas(self) -> Any:
        """Return `to_polars()` as a pandas DataFrame."""
        pandas = import_optional("pandas", "pandas")
        return pandas.DataFrame(self.to_polars().to_dict(as_series=False))

    def to_bytes(self, suffix: str) -> bytes:
        """Return the content of a file with `suffix`, such as ".pdf"."""
        if suffix == ".json":
            return self.to_json().encode()
        return render_document(self.build_document(), suffix)

    def save(self, path: PathLike) -> Path:
        """Write a .html, .pdf, .xlsx, .md or .json file atomically, and return its `path`."""
        content = self.to_bytes(validate_output_suffix(path))
        write_atomically(Path(path), content, input_paths=self.input_paths)
        return Path(path)

    def charts(self) -> list[str]:
        """Return the titles of the report's charts, which `plot` takes."""
        return list(self._build_charts())

    def _build_charts(self) -> dict[str, Chart]:
        return {
            block.title: block
            for section in self.build_document().sections
            for block in section.blocks
            if isinstance(block, Chart)
        }

    def plot(self, title: str = "") -> Figure:
        """Draw the report's first chart whose title contains every word of `title`."""
        chart_by_title = self._build_charts()
        if title in chart_by_title:  # Its words may all be in an earlier, longer title.
            return draw_figure(chart_by_title[title])
        words = title.casefold().split()
        for chart_title, chart in chart_by_title.items():
            if all(word in chart_title.casefold() for word in words):
                return draw_figure(chart)
        titles = list(chart_by_title)
        hint = suggest_match(title, titles).strip()
        raise InputError(
            f"No chart matches title {quote_value(title)}.",
            hint=hint or f"The charts are: {format_values(titles) or 'none'}.",
        )

    def __str__(self) -> str:
        return render_terminal(self.build_document())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return render_html_fragment(self.build_document())
