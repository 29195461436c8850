"""A feature's settings, from keywords laid over a policy file."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any
lazy import tomllib

from evenhand.config.columns import ROLE_KEYWORDS, list_columns
from evenhand.config.conversion import convert_settings
from evenhand.config.derived_columns import add_implied_settings
from evenhand.config.groups import FeatureSettings
from evenhand.config.options import Settings, get_setting_specs
from evenhand.config.types import PathLike
from evenhand.exceptions import InputError, quote_path

# A keyword for either member of a pair replaces the policy's value for both.
_EXCLUSIVE_PAIRS = (("favorable", "adverse"), ("cutoff", "top"), ("min_ratio", "max_gap"))
_PER_ATTRIBUTE_KEYS = ("bands", "reference", "merge")
# These merge key by key, or setting one limit would remove the others.
_MERGED_TABLE_KEYS = ("limits", "report", "leave_out", "monotone", *_PER_ATTRIBUTE_KEYS)


def build_settings[T: Settings](
    settings_type: type[T],
    arguments: Mapping[str, Any],
    *,
    ignored_policy_keys: Collection[str] = (),
) -> T:
    """Build `settings_type` from a public function's `locals()`.

    Arguments that are None, or are not settings (such as `data`), are skipped. The rest override
    the file named by the argument `policy`, of which only this feature's settings are used.
    """
    specs = get_setting_specs(settings_type)
    keywords = {key: value for key in specs if (value := arguments.get(key)) is not None}
    if arguments.get("policy") is None:
        return settings_type(**add_implied_settings(convert_settings(keywords), specs))
    policy = read_policy(arguments["policy"])
    policy = {key: value for key, value in policy.items() if key not in ignored_policy_keys}
    values = convert_settings(_merge_policy(policy, keywords))
    return settings_type(
        **add_implied_settings(_select_feature_values(settings_type, values), specs)
    )


def read_policy(path: PathLike) -> dict[str, Any]:
    """Read a TOML policy and validate every key in it, whichever feature it belongs to."""
    try:
        policy = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, TypeError, RecursionError) as error:
        reason = getattr(error, "strerror", None) or error
        reason = "it is not saved as UTF-8" if isinstance(error, UnicodeError) else reason
        cause = f"Cannot read the policy {quote_path(path)}: {reason}."
        raise InputError(cause, field="policy") from None
    convert_settings(policy)
    return policy


def _merge_policy(policy: dict[str, Any], keywords: dict[str, Any]) -> dict[str, Any]:
    for pair in _EXCLUSIVE_PAIRS:
        if keywords.keys() & pair:
            policy = {key: value for key, value in policy.items() if key not in pair}
    if "groups" in keywords:
        removed = _get_groups(policy) - _get_groups(keywords)
        for key in policy.keys() & _PER_ATTRIBUTE_KEYS:
            policy[key] = {name: item for name, item in policy[key].items() if name not in removed}
    tables = {
        key: {**policy[key], **keywords[key]}
        for key in policy.keys() & _MERGED_TABLE_KEYS
        if isinstance(keywords.get(key), Mapping)
    }
    return policy | keywords | tables


def _get_groups(values: Mapping[str, Any]) -> set[str]:
    return set(convert_settings({"groups": values.get("groups", ())})["groups"])


def _select_feature_values(settings_type: type[Settings], values: dict[str, Any]) -> dict[str, Any]:
    specs = get_setting_specs(settings_type)
    selected = {key: value for key, value in values.items() if key in specs}
    unused = {key: value for key, value in values.items() if key not in specs and value}
    for key in settings_type.rejected_policy_keys:
        if key in unused:
            raise InputError(
                f"The policy sets {key}, which this command does not support.",
                hint="Use a policy without it.",
                field=key,
            )
    if "classes" in unused and "otherwise" in specs:
        selected["otherwise"] = selected.get("otherwise") or ("*",)
    # The policy's decision or outcome column would leak into a model as a default feature.
    unused_columns = [*list_columns(unused.get(key)) for key in ROLE_KEYWORDS]
    if issubclass(settings_type, FeatureSettings) and not selected.get("features"):
        selected["ignore"] = (*selected.get("ignore", ()), *unused_columns)
    return selected
