"""Command-line options, generated from the declarations of the settings."""

import argparse
import shlex
from typing import Any

from evenhand.config.command_line import format_option_values, is_repeatable, parse_option_values
from evenhand.config.groups import get_flag
from evenhand.config.options import Settings, SettingSpec, get_setting_specs
from evenhand.exceptions import Parameter

_ARGUMENT_NAMES = {"data": "FILE", "record": "RECORD", "records": "RECORD", "trusted": "--trust"}


def format_flag(parameter: Parameter) -> str:
    """Format a parameter of an error message as it is written on the command line."""
    flag = _ARGUMENT_NAMES.get(parameter.name) or get_flag(parameter.name)
    if parameter.value is None or parameter.value is True:
        return flag
    if parameter.value is False:
        return _get_negated_flag(flag)
    texts = format_option_values(parameter.value)
    return " ".join(f"{flag} {shlex.quote(text)}" for text in texts if text is not None) or flag


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="CSV, Excel, Parquet, JSON Lines or a database; several with the same columns; or -",
    )
    parser.usage = "%(prog)s FILE [options]"


def add_setting_options(
    parser: argparse.ArgumentParser, *settings_types: type[Settings], has_policy: bool = True
) -> None:
    """Add an option for each setting of `settings_types`, grouped by section."""
    specs = [
        spec
        for settings_type in settings_types
        for spec in get_setting_specs(settings_type).values()
        if spec.option
    ]
    if has_policy:
        parser.add_argument(
            "--policy",
            action="append",
            metavar="FILE",
            help="read settings from a TOML file; options override it",
        )
    titles = dict.fromkeys(spec.section for spec in specs)
    sections = {title: parser.add_argument_group(title) for title in titles}
    for spec in specs:
        if spec.base_types == {str, bool}:
            _add_negatable_option(sections[spec.section], spec)
        else:
            sections[spec.section].add_argument(
                spec.flag, dest=spec.name, **_get_argument_options(spec)
            )
    policy_specs = [SettingSpec("policy", str, None, "")] if has_policy else []
    parser.set_defaults(setting_specs=[*specs, *policy_specs])


def _add_negatable_option(section: argparse._ArgumentGroup, spec: SettingSpec) -> None:
    alternatives = section.add_mutually_exclusive_group()
    alternatives.add_argument(spec.flag, dest=spec.name, **_get_argument_options(spec))
    alternatives.add_argument(
        _get_negated_flag(spec.flag),
        dest=spec.name,
        action="store_const",
        const=False,
        help="turn that off",
    )


def _get_negated_flag(flag: str) -> str:
    return f"--no-{flag.removeprefix('--')}"


def _get_argument_options(spec: SettingSpec) -> dict[str, Any]:
    assert spec.option
    help_text = spec.option.help.replace("%", "%%")
    if not spec.option.metavar:
        return {"action": "store_const", "const": True, "help": help_text}
    help_text += " (repeat for more)" if is_repeatable(spec) else ""
    return {"action": "append", "metavar": spec.option.metavar, "help": help_text}


def get_data(arguments: argparse.Namespace) -> str | list[str]:
    """Return the file arguments as the `data` of a public function."""
    files: list[str] = arguments.files
    return files[0] if len(files) == 1 else files


def get_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the options that were given, as the keywords of a public function."""
    keywords = {}
    for spec in arguments.setting_specs:
        value = getattr(arguments, spec.name)
        if value is not None:
            keywords[spec.name] = (
                value if isinstance(value, bool) else parse_option_values(spec, value)
            )
    return keywords
