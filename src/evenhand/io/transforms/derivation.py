"""Replaces derived columns with their inputs when reading, and computes them afterwards."""

from collections.abc import Mapping

from evenhand.config.derived_columns import AGE_COLUMN
from evenhand.config.groups import ReadSettings
from evenhand.config.scopes import get_scope
from evenhand.exceptions import InputError, Parameter
from evenhand.io.headers import ColumnSelection
from evenhand.io.source import Source
from evenhand.io.transforms.age import add_age, parse_as_of
from evenhand.io.transforms.stages import add_stages, exclude_by_status

_MODEL_INPUT_KEYWORDS = ("controls", "features")


def get_stored_columns(selection: ColumnSelection, settings: ReadSettings) -> dict[str, str]:
    """Map each column that must be read to the keyword that names it."""
    derived_names = set()
    inputs = {}
    if settings.birth_date and settings.as_of:
        if AGE_COLUMN not in selection.columns and not selection.include_all_columns:
            raise InputError(
                t"{Parameter('birth_date')} makes the column {AGE_COLUMN!r}, which is not used."
            )
        derived_names.add(AGE_COLUMN)
        inputs[settings.birth_date] = "birth_date"
        if isinstance(as_of := parse_as_of(settings.as_of), str):
            inputs[as_of] = "as_of"
    for column, stages in _get_furthest_stage(settings).items():
        derived_names.update(stages[1:])
        inputs[column] = "furthest_stage"
        inputs |= dict.fromkeys(_list_status_columns(selection, settings), "exclude")
    stored = {name: key for name, key in selection.columns.items() if name not in derived_names}
    return stored | {name: key for name, key in inputs.items() if name not in stored}


def derive_columns(source: Source, selection: ColumnSelection, settings: ReadSettings) -> None:
    """Add the age and the stages to `source`."""
    input_names = set()
    if settings.birth_date and settings.as_of:
        add_age(source, settings.birth_date, parse_as_of(settings.as_of))
        input_names.add(settings.birth_date)
    for column, stages in _get_furthest_stage(settings).items():
        merge = getattr(settings, "merge", {}).get(column, {})
        exclude = getattr(settings, "exclude", ())
        add_stages(source, column, stages, exclude, merge)
        input_names.add(column)
        for status_column in _list_status_columns(selection, settings):
            exclude_by_status(source, status_column, stages, exclude)
            input_names.add(status_column)
    # As default features, the inputs would reveal the attribute or the decision.
    if unused_names := input_names - selection.columns.keys():
        source.frame = source.frame.drop(map(source.get_alias, unused_names))


def _list_status_columns(selection: ColumnSelection, settings: ReadSettings) -> list[str]:
    """List the columns that `exclude` names, except those to which the loaders apply it."""
    scopes = dict.fromkeys(map(get_scope, getattr(settings, "exclude", ())))
    used_names = {
        name for name, keyword in selection.columns.items() if keyword not in _MODEL_INPUT_KEYWORDS
    }
    used_names.update(_get_furthest_stage(settings))
    return [scope for scope in scopes if scope and scope not in used_names]


def _get_furthest_stage(settings: ReadSettings) -> Mapping[str, tuple[str, ...]]:
    return getattr(settings, "furthest_stage", {})
