"""The columns that settings assign a role to."""

from collections.abc import Mapping

from evenhand.config.options import Settings

ROLE_KEYWORDS = (
    *("groups", "stages", "probabilities", "decision", "compare", "score", "amount", "outcome"),
    *(
        "actual",
        "count",
        "total",
        "selected",
        "not_selected",
        "weight",
        "person_id",
        "by",
        "strata",
    ),
)


def get_column_roles(settings: Settings) -> list[tuple[str, str]]:
    """Return (column, keyword) for each column that the group-by reads, duplicates included."""
    return [
        (column, keyword)
        for keyword in ROLE_KEYWORDS
        for column in list_columns(getattr(settings, keyword, None))
    ]


def get_columns(settings: Settings) -> dict[str, str]:
    """Map each column that the group-by reads to the keyword that names it."""
    return dict(get_column_roles(settings))


def list_columns(value: str | tuple[str, ...] | Mapping[str, str] | None) -> list[str]:
    """Return the column names in the value of a setting."""
    if isinstance(value, Mapping):
        return list(value.values())
    return [value] if value and isinstance(value, str) else list(value or ())
