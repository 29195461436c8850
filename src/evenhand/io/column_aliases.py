"""Aliases for column names that an engine would misinterpret."""

import re
from collections import Counter
from collections.abc import Collection

_UNSAFE_IN_POLARS = re.compile(r"\*|\^.*\$", re.DOTALL)
_UNSAFE_IN_SQL = re.compile(r"|.*[^\w ].*", re.DOTALL)


def build_column_aliases(columns: Collection[str], *, is_polars: bool) -> dict[str, str]:
    """Map each name that the engine would parse as a pattern or a path to a plain alias.

    SQL engines also need aliases for names that differ only in case.
    """
    unsafe_pattern = _UNSAFE_IN_POLARS if is_polars else _UNSAFE_IN_SQL
    lowercase_counts = Counter(name.lower() for name in columns)
    return {
        name: f"column_{name.encode().hex()}"
        for name in columns
        if unsafe_pattern.fullmatch(name) or (not is_polars and lowercase_counts[name.lower()] > 1)
    }
