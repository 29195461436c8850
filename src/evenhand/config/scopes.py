"""Labels of `unknown`, `known` and `exclude` that apply to one column, stored as "COL=LABEL"."""

import re
from collections.abc import Iterable

SCOPED_KEYWORDS = ("unknown", "known", "exclude")

_SCOPE = re.compile(r"([^=]*[^<>=])=")  # A label such as ">=65" has no scope.


def add_scope(column: str, label: str) -> str:
    """Restrict `label` to `column`."""
    return f"{column}={label}"


def get_scope(text: str) -> str | None:
    """Return the column that `text` appears to be restricted to, or None if it is bare."""
    match = _SCOPE.match(text)
    return match[1] if match else None


def get_column_labels(texts: Iterable[str], column: str) -> list[str]:
    """Remove the scope of `column` from `texts`. Those of other columns then match no label."""
    return [text.removeprefix(add_scope(column, "")) for text in texts]


def get_scoped_labels(texts: Iterable[str], column: str) -> list[str]:
    """Return only the labels that are restricted to `column`."""
    prefix = add_scope(column, "")
    return [text.removeprefix(prefix) for text in texts if text.startswith(prefix)]
