"""The policy file and the command line that reproduce an audit made in the page."""

import json
import os
import re
import shlex
from collections.abc import Mapping
from typing import Any

from evenhand.config.command_line import format_option_values
from evenhand.config.groups import get_flag

POLICY_FILENAME = "evenhand.toml"
_IS_WINDOWS = os.name == "nt"


def format_policy(settings: Mapping[str, Any]) -> str:
    """Serialize `settings` as TOML."""
    return "".join(f"{keyword} = {_format_toml(value)}\n" for keyword, value in settings.items())


def format_command(command: str, filename: str, settings: Mapping[str, Any]) -> str | None:
    """Return the command line with `settings` as options, or None if one requires a policy."""
    arguments = ["evenhand", command, _format_path(filename)]
    for keyword, value in settings.items():
        flag = get_flag(keyword)
        for text in format_option_values(value):
            if text is None or not text.isprintable():
                return None
            arguments += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    # cmd.exe and PowerShell agree only on double quotes around these characters.
    if _IS_WINDOWS and not all(re.fullmatch(r"[\w .,=:/()+-]+", text) for text in arguments):
        return None
    return " ".join(map(_quote_argument, arguments))


def format_policy_command(command: str, filename: str) -> str:
    """Return the command line that reads its settings from POLICY_FILENAME."""
    path = _quote_argument(_format_path(filename))
    return f"evenhand {command} {path} --policy {POLICY_FILENAME}"


def _format_path(filename: str) -> str:
    return f"./{filename}" if filename.startswith(("-", "~")) else filename


def _quote_argument(argument: str) -> str:
    if not _IS_WINDOWS:
        return shlex.quote(argument)
    return argument if re.fullmatch(r"[\w./-]+", argument) else f'"{argument}"'


def _format_toml(value: Any) -> str:
    if isinstance(value, Mapping):
        entries = (f"{_format_toml(key)} = {_format_toml(item)}" for key, item in value.items())
        return "{ " + ", ".join(entries) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_format_toml, value)) + "]"
    # JSON strings and numbers are valid TOML, except that JSON leaves DEL unescaped.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
