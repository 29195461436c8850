"""Today's code computes the counts and figures that 0.1.0 stored, from the same inputs.

The verdict rule has changed since, so whatever follows from the rule is not compared.
"""

import json
import re
from pathlib import Path

import pytest

from evenhand.cli import main
from tests.storage.cases import API_CALLS, COMMAND_LINES
from tests.storage.json_comparison import find_differences

pytestmark = pytest.mark.usefixtures("input_directory")

# The order of summation depends on the processor and the thread count.
RELATIVE_TOLERANCE = 1e-6
GATE_FAILURES = {
    "verify_mismatch",
    "shared_policy_audit",
    "shared_policy_diagnose",
    "shared_policy_monitor",
}
RULE_KEYS = {"verdict", "severity", "undecided", "decided_share", "people_needed", "alarms"}
RULE_DIFFERENCE_PATTERN = re.compile(
    r"^findings|(verdict|severity|undecided|decided share|people needed|reason)$"
)
FINDING_IDENTITY_KEYS = ("attributes", "group", "against", "measure", "step", "source", "since")
FINDING_FIGURE_KEYS = ("value", "p_value", "own", "other", "people")


def remove_rule_keys(json_object):
    return {key: value for key, value in json_object.items() if key not in {"version", *RULE_KEYS}}


def get_finding_identity(finding):
    return [finding.get(key) for key in (*FINDING_IDENTITY_KEYS, "columns")]


def align_findings(expected, actual):
    """Keep the figures of the findings that both rules give, at every level of the two records."""
    if not (isinstance(expected, dict) and isinstance(actual, dict)):
        return
    if "findings" in expected:
        pairs = [
            ({key: stored[key] for key in FINDING_FIGURE_KEYS if key in stored}, current)
            for stored in expected["findings"]
            for current in actual["findings"]
            if get_finding_identity(stored) == get_finding_identity(current)
        ]
        expected["findings"] = [stored for stored, _ in pairs]
        actual["findings"] = [current for _, current in pairs]
    for key, value in expected.items():
        align_findings(value, actual.get(key))


def remove_settings(record):
    """0.1.0 also stored other commands' policy keys. test_policies.py checks the used ones."""
    searches = filter(None, (record.get("baseline"), record.get("alternative")))
    for part in (record, *(search["audit"] for search in searches)):
        del part["settings"]


def remove_candidates(record):
    """Candidates are now monotone. The split, the baseline and the verdict must not change."""
    for key in ("alternative", "accuracy_cost", "cost_to_meet", "importances", "swaps"):
        del record[key]
    record["candidates"] = record["candidates"][:1]


def pop_adjusted_gaps(record):
    """A logistic model has replaced the linear one, so these gaps agree only approximately."""
    gaps = {
        (*item["group"], *item["against"]): item["value"]
        for item in record["findings"]
        if item["measure"] == "adjusted_gap"
    }
    for key in ("findings", "comparisons"):
        record[key] = [item for item in record[key] if item["measure"] != "adjusted_gap"]
    return gaps


def assert_matches_record(name, actual):
    # The hook also reaches the audits nested in a search's record.
    expected = json.loads(Path(f"records/{name}.json").read_bytes(), object_hook=remove_rule_keys)
    if name.startswith("shared_policy"):
        remove_settings(expected)
    if expected["kind"] == "diagnosis":
        assert pop_adjusted_gaps(actual) == pytest.approx(pop_adjusted_gaps(expected), abs=0.005)
    if expected["kind"] == "mitigate":
        remove_candidates(expected)
        remove_candidates(actual)
    if expected["kind"] == "verify":
        differences = expected["differences"]
        expected["differences"] = [
            d for d in differences if not RULE_DIFFERENCE_PATTERN.search(d["where"])
        ]
    align_findings(expected, actual)
    assert list(find_differences(expected, actual, RELATIVE_TOLERANCE)) == []


@pytest.mark.parametrize("name", API_CALLS)
def test_api_call_reproduces_record(name):
    function, keywords = API_CALLS[name]
    assert_matches_record(name, function("people.csv", **keywords).to_dict())


@pytest.mark.parametrize("name", COMMAND_LINES)
def test_command_reproduces_record(name, capsys, tmp_path):
    arguments = COMMAND_LINES[name].split()
    if name == "shared_policy_audit":  # The upgrade step for controls that audit ignored.
        policy = Path(arguments.pop()).read_text().replace('controls = ["skill"]\n', "")
        (tmp_path / "audit.toml").write_text(policy)
        arguments.append(str(tmp_path / "audit.toml"))
    exit_status = main([*arguments, "--format", "json"])
    output = capsys.readouterr()
    assert exit_status == (1 if name in GATE_FAILURES else 0), output.err
    assert_matches_record(name, json.loads(output.out))
