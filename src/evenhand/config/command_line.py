"""Conversion between a setting's value and the text of its command-line options."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args, get_origin

from evenhand.config.options import SettingSpec, get_base_types, iterate_union
from evenhand.config.tables import PolicyTable
from evenhand.exceptions import InputError, Parameter, quote_value


def is_repeatable(spec: SettingSpec) -> bool:
    """Return whether the option may be given several times."""
    return tuple in spec.base_types or _is_mapping(spec)


def parse_option_values(spec: SettingSpec, texts: Sequence[str]) -> Any:
    """Convert the text of each occurrence of an option to the value of its keyword."""
    if _is_mapping(spec):
        return _parse_mapping(spec, texts)
    if tuple in spec.base_types:
        return list(texts)
    if len(set(texts)) > 1:
        raise InputError(t"Give {Parameter(spec.name)} only once.")
    return _parse_float(texts[0]) if float in spec.base_types else texts[0]


def format_option_values(value: Any) -> Iterator[str | None]:
    """Yield the text of each occurrence of an option, or None where no text would parse back."""
    if not isinstance(value, Mapping):
        yield from map(str, value if isinstance(value, list | tuple) else [value])
        return
    for name, item in value.items():
        if isinstance(item, Mapping):
            for old, new in item.items():
                yield None if ":" in name or "=" in name + old else f"{name}:{old}={new}"
        else:
            is_list = isinstance(item, list | tuple)
            text = ",".join(map(str, item)) if is_list else item
            has_comma = is_list and any("," in str(entry) for entry in item)
            yield None if "=" in name or has_comma else f"{name}={text}"


def _is_mapping(spec: SettingSpec) -> bool:
    return any(
        isinstance(base, type) and issubclass(base, dict | PolicyTable) for base in spec.base_types
    )


def _parse_mapping(spec: SettingSpec, texts: Sequence[str]) -> dict[str, Any]:
    assert spec.option
    member = next(iterate_union(spec.annotation))
    item_types = get_base_types(get_args(member)[1]) if get_origin(member) is dict else {str}
    mapping: dict[str, Any] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        column, colon, inner_name = name.partition(":")
        if not equals or (dict in item_types and not colon):
            raise InputError(
                t"{Parameter(spec.name)} must be written {spec.option.metavar}; "
                t"got {quote_value(text)}."
            )
        if dict in item_types:
            mapping.setdefault(column, {})[inner_name] = value
        elif tuple in item_types:
            parse_item = _parse_float if float in get_args(get_args(member)[1]) else str.strip
            mapping.setdefault(name, []).extend(map(parse_item, value.split(",")))
        else:
            mapping[name] = value
    return mapping


def _parse_float(text: str) -> float | str:
    """Leave invalid text as it is, for `convert_settings` to reject under its keyword."""
    try:
        return float(text)
    except ValueError:
        return text
