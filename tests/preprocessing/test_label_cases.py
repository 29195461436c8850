"""The shared cases on labels, which 0.1.0 misread or refused."""

import json

import pytest

from evenhand.cli import main
from tests.conftest import get_shared_directory

APPROVALS = "--decision approved --favorable 1 --count n"


@pytest.fixture
def run_case(capsys):
    def run_command(command_line, expected_status=0):
        command, name, *options = command_line.split()
        path = get_shared_directory("cases") / name
        assert main([command, str(path), *options, "--format", "json"]) == expected_status
        output = capsys.readouterr()
        return output.err if expected_status else json.loads(output.out)

    return run_command


def get_groups(record, table_index=0):
    return {group["group"][0]: group for group in record["tables"][table_index]["groups"]}


def test_audit_counts_every_variant_of_not_stated_as_unknown(run_case):
    record = run_case(f"audit not_provided.csv --group race {APPROVALS}")
    assert set(get_groups(record)) == {"White", "Black"}
    assert record["tables"][0]["unknown"] == 800
    assert record["findings"] == []


def test_audit_rejects_a_shared_code_and_accepts_it_scoped(run_case):
    command_line = f"audit shared_codes.csv --group race --group sex {APPROVALS} --unknown"
    assert "'race', 'sex'" in run_case(f"{command_line} 3", 2)
    record = run_case(f"{command_line} sex=3")
    finding = record["findings"][0]
    assert (finding["group"], finding["severity"], finding["value"]) == (["3"], "HIGH", 0.5)
    assert set(get_groups(record, 1)) == {"1", "2"}


@pytest.mark.parametrize("attribute", ["sex", "race"])
def test_audit_drops_subtotal_rows(run_case, attribute):
    options = f"--group {attribute} --decision job --favorable Manager --count n"
    record = run_case(f"audit subtotals.csv {options}")
    assert record["people"] == 3_000
    assert len(get_groups(record)) == 2


def test_audit_counts_a_placeholder_age_as_unknown(run_case):
    record = run_case(f"audit placeholder_age.csv --group age --band age=62 {APPROVALS}")
    assert record["tables"][0]["unknown"] == 600
    assert get_groups(record)["62 and over"]["impact_ratio"] == 0.5


def test_audit_excludes_a_label_in_amounts(run_case):
    options = "--group sex --amount rate --higher-is adverse --exclude Exempt"
    record = run_case(f"audit exempt_rates.csv {options}")
    assert record["rows"]["excluded"] == {"excluded Exempt": 24}


def test_ll144_maps_tracker_labels(run_case):
    options = "--sex sex --race race --total applicants --selected passed"
    groups = get_groups(run_case(f"ll144 tracker_labels.csv {options}"), 1)
    assert {name: group["n"] for name, group in groups.items() if group["n"]} == dict.fromkeys(
        ["White", "Black or African American", "Hispanic or Latino"], 200
    )


def test_audit_keeps_a_person_named_sum(run_case):
    record = run_case("audit surname_sum.csv --group race --decision hired --favorable 1")
    assert (record["people"], record["tables"][0]["unknown"]) == (61, 1)
