"""Rejects a table that is among the input files twice, whose rows would be counted twice."""

import filecmp
from collections import defaultdict
from pathlib import Path

import polars as pl

from evenhand.exceptions import InputError, quote_value

_SAMPLE_ROW_COUNT = 1_000
_MIN_ROWS_TO_COMPARE = 20  # Shorter tables can have the same labels by chance.


class DuplicateFileDetector:
    """Compares each file with those that it was given before."""

    def __init__(self) -> None:
        self._paths_by_size: defaultdict[int, list[Path]] = defaultdict(list)
        self._samples_by_row_count: defaultdict[int, dict[Path, pl.DataFrame]] = defaultdict(dict)

    def reject_copy(self, path: Path) -> None:
        """Reject a second download, such as "july (1).csv"."""
        earlier_paths = self._paths_by_size[path.stat().st_size]
        for earlier_path in earlier_paths:
            if filecmp.cmp(earlier_path, path, shallow=False):
                raise _build_error("is a copy of", earlier_path)
        earlier_paths.append(path)

    def reject_conversion(self, path: Path, row_count: int, labels: pl.LazyFrame) -> None:
        """Reject a table that was saved in two formats. `labels` has its first rows."""
        sample = (
            labels.head(_SAMPLE_ROW_COUNT)
            .select(
                pl.all().cast(pl.String).str.strip_chars().str.to_lowercase().str.strip_suffix(".0")
            )
            .collect()
        )
        earlier_samples = self._samples_by_row_count[row_count]
        for earlier_path, earlier_sample in earlier_samples.items():
            has_same_name = _remove_suffixes(earlier_path) == _remove_suffixes(path)
            has_same_rows = sample.height >= _MIN_ROWS_TO_COMPARE and sample.equals(earlier_sample)
            if (
                row_count
                and earlier_path.suffix != path.suffix
                and (has_same_name or has_same_rows)
            ):
                raise _build_error("holds the same table as", earlier_path)
        earlier_samples[path] = sample


def _remove_suffixes(path: Path) -> Path:
    return (path.with_suffix("") if path.suffix in (".gz", ".zip") else path).with_suffix("")


def _build_error(relation: str, earlier_path: Path) -> InputError:
    return InputError(
        f"The file {relation} {quote_value(earlier_path.name, 200)}.", hint="Omit one of them."
    )
