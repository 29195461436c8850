"""Hashes of IDs, which are compact to hold, and sample all of a person's rows or none."""

import narwhals.stable.v2 as nw
import polars as pl

from evenhand.io.source import Frame
from evenhand.preprocessing.vocabulary import NULL_LABELS

HASH_DTYPE = nw.UInt64
NULL_IDS = sorted(
    {
        spelling
        for label in (*NULL_LABELS, "none", "unknown", "missing")
        for spelling in (label, label.upper(), label.title())
    }
    | {"NaN"}
)
MAX_SAMPLED_ID_COUNT = 40_000
_MAX_HASH = 2**64 - 1


def hash_ids(ids: pl.Series) -> pl.Series:
    """Hash the text of each of `ids`. A null has a hash too."""
    return ids.cast(pl.String).hash()


def list_null_hashes() -> list[int]:
    """List the hashes of the values that stand for no ID."""
    return hash_ids(pl.Series([None, *NULL_IDS])).to_list()


class IdSampler:
    """The rows of a bounded sample of each column's IDs, collected across batches."""

    def __init__(self) -> None:
        self._hashes: dict[str, pl.Series] = {}
        self._max_hashes: dict[str, int] = {}

    def add_ids(self, ids: pl.Series) -> None:
        max_hash = self._max_hashes.get(ids.name, _MAX_HASH)
        hashes = hash_ids(ids)
        hashes = hashes.filter(hashes <= max_hash)
        hashes = hashes.filter(~hashes.is_in(list_null_hashes()))
        if ids.name in self._hashes:
            hashes = pl.concat([self._hashes[ids.name], hashes])
        if len(hashes) > MAX_SAMPLED_ID_COUNT:
            max_hash = max_hash * MAX_SAMPLED_ID_COUNT // (2 * len(hashes))
            hashes = hashes.filter(hashes <= max_hash)
        self._hashes[ids.name] = hashes
        self._max_hashes[ids.name] = max_hash

    def has_repeats(self) -> bool:
        return any(hashes.n_unique() < len(hashes) for hashes in self._hashes.values())


def sample_by_id(frame: Frame, interval: int) -> Frame:
    """Keep all the rows of about one in `interval` values of the column "id"."""
    if interval == 1:
        return frame
    native = frame.to_native()
    if frame.implementation.is_polars():
        native = native.filter(pl.col("id").hash() <= _MAX_HASH // interval)
    elif frame.implementation.is_ibis():
        native = native.filter(native["id"].hash() % interval == 0)
    else:  # DuckDB and Spark take the same SQL.
        native = native.filter(f"hash(id) % {interval} = 0")
    sample: Frame = nw.from_native(native)
    return sample
