"""How a setting is declared: its type, and the `Option` that generates its command-line flag."""

import dataclasses
from collections.abc import Callable, Iterator
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, NamedTuple, dataclass_transform, get_args, get_origin


class Option(NamedTuple):
    """A setting's command-line form. Lists and mappings repeat, and a boolean is a switch."""

    metavar: str
    help: str
    flag: str | None = None  # Defaults to the keyword, with hyphens.


class SettingSpec(NamedTuple):
    name: str
    annotation: Any
    option: Option | None  # None if only a keyword or a policy can set it.
    section: str

    @property
    def flag(self) -> str:
        return (self.option and self.option.flag) or "--" + self.name.replace("_", "-")

    @property
    def base_types(self) -> set[Any]:
        return get_base_types(self.annotation)


@dataclass_transform(frozen_default=True, kw_only_default=True)
def compose_settings[T](settings_type: type[T]) -> type[T]:
    """Collect the fields of a `Settings` class and of its bases.

    It generates no methods: `Settings` has them, and generating each class's would add a tenth to
    the run time of a small command.
    """
    return dataclasses.dataclass(settings_type, init=False, repr=False, eq=False, kw_only=True)


@compose_settings
class Settings:
    """The immutable base of every group of settings and of every composition of groups."""

    # Settings of other features that would change this feature's result if it ignored them.
    rejected_policy_keys: ClassVar[tuple[str, ...]] = ()

    def __init__(self, **values: Any) -> None:
        for field in dataclasses.fields(self):
            if field.name in values:
                vars(self)[field.name] = values.pop(field.name)
            elif callable(field.default_factory):
                vars(self)[field.name] = field.default_factory()
            else:
                vars(self)[field.name] = field.default
        if values:
            raise TypeError(f"{type(self).__name__} has no setting {next(iter(values))!r}")

    def __setattr__(self, name: str, value: object) -> None:
        raise dataclasses.FrozenInstanceError(f"cannot assign to setting {name!r}")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({arguments})"


SETTING_SPECS: dict[str, SettingSpec] = {}
"""Every setting by keyword, in the order of declaration."""


@dataclass_transform(frozen_default=True, kw_only_default=True)
def declare_settings[T: Settings](section: str) -> Callable[[type[T]], type[T]]:
    """Declare a group of settings, listed under `section` in the command's help."""

    def register_group(group: type[T]) -> type[T]:
        for name, annotation in group.__annotations__.items():
            metadata = getattr(annotation, "__metadata__", ())
            option = next((item for item in metadata if isinstance(item, Option)), None)
            SETTING_SPECS[name] = SettingSpec(name, annotation, option, section)
        return compose_settings(group)

    return register_group


def get_setting_specs(settings_type: type[Settings]) -> dict[str, SettingSpec]:
    """Return the settings of `settings_type` by keyword, in the order of declaration."""
    names = settings_type.__dataclass_fields__
    return {name: spec for name, spec in SETTING_SPECS.items() if name in names}


def project_settings[T: Settings](settings: Settings, target_type: type[T], **overrides: Any) -> T:
    """Copy the settings that `target_type` also has. Its others keep their defaults."""
    names = get_setting_specs(target_type).keys() & get_setting_specs(type(settings)).keys()
    return target_type(**{name: getattr(settings, name) for name in names} | overrides)


def get_base_types(annotation: Any) -> set[Any]:
    """Return the members of a union, without None, metadata or type arguments."""
    return {get_origin(member) or member for member in iterate_union(annotation)}


def iterate_union(annotation: Any) -> Iterator[Any]:
    """Yield the members of a union, without None or `Annotated` metadata."""
    origin = get_origin(annotation)
    if origin is Annotated:
        yield from iterate_union(get_args(annotation)[0])
    elif origin is UnionType:
        for member in get_args(annotation):
            yield from iterate_union(member)
    elif annotation is not NoneType:
        yield annotation
