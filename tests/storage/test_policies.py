"""Every policy written for 0.1.0 loads, in each command that it serves."""

import json
import tomllib
from pathlib import Path

import pytest

from evenhand.cli import main
from tests.storage.cases import COMMAND_LINES
from tests.storage.json_comparison import find_differences

SHARED_KEYS = ["groups", "favorable", "fail_on", "report"]
DECISION_KEYS = [*SHARED_KEYS, "decision", "outcome", "accept"]

# Record name -> the policy keys that its command uses, or None for all of them.
USED_KEYS = {
    "policy_audit": None,
    "policy_ll144": None,
    "shared_policy_audit": [*DECISION_KEYS, "limits"],
    "shared_policy_diagnose": [*DECISION_KEYS, "features", "controls"],
    "shared_policy_monitor": [*DECISION_KEYS, "limits", "time", "every"],
    "shared_policy_mitigate": [*SHARED_KEYS, "features"],
}


@pytest.mark.usefixtures("input_directory")
@pytest.mark.parametrize("name", USED_KEYS)
def test_policy_resolves_to_stored_settings(name, capsys):
    arguments = COMMAND_LINES[name].split()
    exit_status = main([*arguments, "--format", "json"])
    output = capsys.readouterr()
    assert exit_status in (0, 1), output.err

    policy_path = Path(arguments[arguments.index("--policy") + 1])
    keys = USED_KEYS[name] or tomllib.loads(policy_path.read_text(encoding="utf-8"))
    stored_settings = json.loads(Path(f"records/{name}.json").read_bytes())["settings"]
    expected = {key: stored_settings[key] for key in keys}
    assert list(find_differences(expected, json.loads(output.out)["settings"])) == []
