"""Values as users write them, such as a bare label for a list, converted to declared types."""

import datetime
from collections.abc import Iterable, Mapping
from typing import Any, Literal, get_args, get_origin

import msgspec

from evenhand.config.options import SETTING_SPECS, get_base_types, iterate_union
from evenhand.config.scopes import SCOPED_KEYWORDS, add_scope
from evenhand.config.tables import Acceptance, PolicyTable
from evenhand.exceptions import (
    InputError,
    Message,
    Parameter,
    format_values,
    quote_value,
    suggest_match,
)


def convert_settings(values: Mapping[str, Any]) -> dict[str, Any]:
    """Convert and validate each value. Raises InputError for an unknown key or an invalid value."""
    converted = {}
    for key, value in values.items():
        if key not in SETTING_SPECS:
            raise _build_unknown_key_error(key, SETTING_SPECS)
        converted[key] = _convert_value(value, SETTING_SPECS[key].annotation, Parameter(key), key)
    return converted


def _convert_value(value: Any, annotation: Any, subject: Parameter | str, keyword: str) -> Any:
    try:
        return msgspec.convert(
            _normalize_value(value, annotation, keyword), annotation, strict=False
        )
    except msgspec.ValidationError as error:
        reason = _describe_expected_value(annotation, error)
        cause = t"{subject} cannot be {quote_value(value)}: {reason}."
        raise InputError(cause, field=keyword) from None


def _describe_expected_value(annotation: Any, error: msgspec.ValidationError) -> str:
    members = list(iterate_union(annotation))
    if get_origin(members[0]) is Literal:
        return f"the choices are {format_values(get_args(members[0]), 99)}"
    if datetime.date in members:
        return "expected a date such as 2026-03-31"
    description = str(error).replace("`", "")
    return description[:1].lower() + description[1:]


def _normalize_value(value: Any, annotation: Any, keyword: str) -> Any:
    """Wrap a bare value in a list, turn labels into strings and unwrap NumPy scalars."""
    if value is None:
        return None
    if isinstance(value, bool) and get_base_types(annotation) == {str, bool}:
        if value:
            raise InputError(t"{Parameter(keyword)} takes a column name or False; got True.")
        return value
    member = next(iterate_union(annotation))
    origin = get_origin(member)
    if isinstance(member, type) and issubclass(member, PolicyTable):
        return _convert_table(value, member, keyword)
    if origin is tuple:
        item_type = get_args(member)[0]
        if isinstance(value, Mapping) and keyword in SCOPED_KEYWORDS:
            return [
                add_scope(str(column), label)
                for column, labels in value.items()
                for label in _convert_value(labels, annotation, Parameter(keyword), keyword)
            ]
        if isinstance(value, Mapping) and item_type is not Acceptance:
            return value
        items = list(value) if _is_collection(value) and not isinstance(value, Mapping) else [value]
        items = [_normalize_item(item, item_type, keyword) for item in items]
        if len(items) < 2 and str in get_base_types(annotation):
            return next(iter(items), None)
        return items
    if origin is dict and isinstance(value, Mapping):
        item_type = get_args(member)[1]
        return {str(key): _normalize_item(item, item_type, keyword) for key, item in value.items()}
    if member is str and not isinstance(value, Mapping):
        if _is_collection(value):
            cause = t"{Parameter(keyword)} takes a name or a label; got a {type(value).__name__}."
            raise InputError(cause)
        return str(value)
    return value.item() if getattr(value, "shape", None) == () else value


def _normalize_item(item: Any, annotation: Any, keyword: str) -> Any:
    # Inside a collection, None is a label like any other.
    if item is None and get_base_types(annotation) == {str}:
        return str(item)
    return _normalize_value(item, annotation, keyword)


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _convert_table(table: Any, table_type: type[PolicyTable], keyword: str) -> PolicyTable:
    if isinstance(table, table_type):
        table = msgspec.structs.asdict(table)
    if not isinstance(table, Mapping):
        raise InputError(t"{Parameter(keyword)} must be a table; got {quote_value(table)}.")
    fields = {field.name: field for field in msgspec.structs.fields(table_type)}
    values = {}
    for key, value in table.items():
        if key not in fields:
            raise _build_unknown_key_error(key, fields, keyword)
        values[key] = _convert_value(value, fields[key].type, key, keyword)
    if missing := [name for name, field in fields.items() if field.required and name not in values]:
        raise InputError(f"An [[{keyword}]] entry lacks {format_values(missing)}.", field=keyword)
    converted = table_type(**values)
    if isinstance(converted, Acceptance):
        _validate_acceptance(converted)
    return converted


def _validate_acceptance(acceptance: Acceptance) -> None:
    if not acceptance.group or len(acceptance.group) != len(acceptance.attributes):
        raise InputError(
            "An acceptance requires one group label for each attribute; got attributes "
            f"[{format_values(acceptance.attributes)}] and group "
            f"[{format_values(acceptance.group)}].",
            field="accept",
        )
    size = acceptance.size
    if size is not None and acceptance.measure == "impact_ratio" and size > 1:
        raise InputError(
            f"The size of an acceptance of impact_ratio must be at most 1; got {size:.12g}.",
            hint='For a ratio of unfavourable rates, set measure = "adverse_ratio".',
            field="accept",
        )


def _build_unknown_key_error(key: object, choices: Iterable[str], table: str = "") -> InputError:
    hint: Message = suggest_match(str(key), choices).strip()
    hint = hint or f"The settings are {format_values(sorted(choices), 199)}."
    if table and key in SETTING_SPECS:
        hint = "In a policy file, move it above the first [table]."
    location = f" under [{table}]" if table else ""
    return InputError(
        f"There is no setting {quote_value(key)}{location}.", hint=hint, field="policy"
    )
