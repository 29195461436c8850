"""Lets a caller that reads one unchanging workbook several times parse each sheet only once."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import polars as pl

type SheetCache = dict[Hashable, pl.DataFrame]

_active_cache: ContextVar[SheetCache | None] = ContextVar("sheet_cache", default=None)


@contextmanager
def use_sheet_cache(cache: SheetCache) -> Iterator[None]:
    """Keep the sheets that are parsed in this context in `cache`, and reuse those already in it."""
    with _active_cache.set(cache):
        yield


def get_or_parse_sheet(key: Hashable, parse: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    """Return the active cache's cells for `key`, or else those that `parse` returns."""
    cache = _active_cache.get()
    if cache is None:
        return parse()
    if key not in cache:
        cache[key] = parse()
    return cache[key]
