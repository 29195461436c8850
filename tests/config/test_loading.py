import datetime
import json
import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evenhand
from evenhand import GateError, InputError
from evenhand.cli import main
from evenhand.config.features import AuditSettings, SearchSettings
from evenhand.config.loading import build_settings
from evenhand.config.options import SETTING_SPECS, get_setting_specs
from evenhand.config.tables import Acceptance, Limits, ReportDetails
from tests.helpers import HIRED, audit_counts, make_applicants

ROOT = Path(__file__).parents[2]
TODAY = datetime.date.today()
BASE_POLICY = 'groups = ["race"]\ndecision = "status"\nfavorable = "Hired"\n'
COUNTS_BY_RACE = {"White": (480, 800), "Black": (120, 400)}


def make_acceptance(group="Black", days=30, **overrides):
    terms = {"reason": "Under review.", "approver": "General counsel", "size": 0.5}
    expires = TODAY + datetime.timedelta(days)
    return {"attributes": "race", "group": group, "expires": expires, **terms, **overrides}


@pytest.fixture(scope="module")
def write_policy(tmp_path_factory):
    def write_text(text, encoding="utf-8"):
        path.write_text(text, encoding=encoding)
        return path

    path = tmp_path_factory.mktemp("policy") / "evenhand.toml"
    return write_text


@pytest.mark.parametrize(
    ("table", "passes"),
    [
        (COUNTS_BY_RACE, []),
        ({"White": (3, 20), "Black": (1, 10)}, ["disparity"]),
        ({"White": (480, 800), "Black": (470, 800)}, ["disparity", "inconclusive"]),
    ],
)
@pytest.mark.parametrize("fail_on", ["disparity", "inconclusive"])
def test_gate_from_a_policy_sets_the_exit_status(write_policy, tmp_path, table, passes, fail_on):
    make_applicants(table).write_csv(data := tmp_path / "hires.csv")
    path = write_policy(f'{BASE_POLICY}fail_on = "{fail_on}"'.replace("\n", "\r\n"), "utf-8-sig")
    assert main(["audit", str(data), "--policy", str(path)]) == (fail_on not in passes)


def test_acceptance_holds_through_its_last_day_and_changes_no_verdict():
    result = audit_counts(COUNTS_BY_RACE, accept=make_acceptance(" black", days=0))
    result.check("inconclusive")
    assert result.verdict == "disparity" and "Accepted by General counsel" in str(result)
    expired = audit_counts(COUNTS_BY_RACE, accept=make_acceptance(days=-1))
    with pytest.raises(GateError, match="acceptance expired on"):
        expired.check()
    assert "No longer accepted" in str(expired)


@pytest.mark.parametrize(
    "entry",
    [
        make_acceptance("Blak"),
        make_acceptance(measure="calibration"),
        make_acceptance(step="screen"),
    ],
)
def test_acceptance_that_names_no_finding_accepts_nothing_and_is_shown(entry):
    result = audit_counts(COUNTS_BY_RACE, accept=entry)
    assert result.list_gate_failures("disparity") and "UNUSED" in str(result)


def test_acceptance_of_one_group_leaves_the_others_to_the_gate():
    with pytest.raises(GateError, match=r"failed\.\nAsian[^\n]*$"):
        audit_counts(COUNTS_BY_RACE | {"Asian": (100, 400)}, accept=make_acceptance()).check()
    undecided = audit_counts(COUNTS_BY_RACE | {"Asian": (4, 10)}, accept=make_acceptance())
    assert not undecided.list_gate_failures("disparity") and undecided.list_gate_failures(
        "inconclusive"
    )
    with pytest.raises(evenhand.GateError, match="too little evidence"):
        undecided.check()


@pytest.mark.parametrize(("qualified", "passes"), [(2000, True), (4, False)])
def test_acceptance_of_an_error_gap_leaves_other_groups_undecided(qualified, passes):
    cells = {"White": (1600, 400, 1400, 1600), "Black": (1000, 1000, 2000, 1000)}
    true_positives = qualified * 4 // 5
    cells["Asian"] = (
        true_positives,
        qualified - true_positives,
        3000 - true_positives,
        2000 - qualified + true_positives,
    )
    kinds = [("Hired", 1), ("Rejected", 1), ("Hired", 0), ("Rejected", 0)]
    rows = [(race, *kind, n) for race in cells for kind, n in zip(kinds, cells[race], strict=True)]
    frame = pl.DataFrame(rows, ["race", "status", "good", "n"], orient="row")
    options = {**HIRED, "count": "n", "outcome": "good", "limits": {"equal_opportunity": 0.1}}
    findings = evenhand.audit(frame, "race", **options).findings
    accept = [make_acceptance(f.group, measure=f.measure, size=abs(f.value)) for f in findings]
    result = evenhand.audit(frame, "race", **options, accept=accept)
    assert ("Black", "equal_opportunity") in [(*f.group, f.measure) for f in findings]
    assert (not result.list_gate_failures("inconclusive")) == passes


def test_build_settings_merges_keywords_into_policy_tables(write_policy):
    path = write_policy(
        'groups = ["race", "age"]\nfavorable = "Hired"\nbands = {age = 40}\n'
        '[limits]\ncalibration = 0.02\nequalized_odds = 0.05\n[report]\nowner = "Talent team"'
    )
    loaded = build_settings(
        AuditSettings,
        {"policy": path, "groups": "race", "adverse": "Flagged", "limits": {"calibration": 0.1}}
        | {"report": {"system": "Screen"}},
    )
    assert (loaded.groups, loaded.bands, loaded.favorable) == (("race",), {}, ())
    assert loaded.limits == Limits(calibration=0.1, equalized_odds=0.05)
    assert loaded.report == ReportDetails(system="Screen", owner="Talent team")


ACCEPT_ENTRY = '[[accept]]\nattributes = "race"\nreason = "x"\napprover = "y"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('fail-on = "disparity"', "Did you mean 'fail_on'"),
        ('[report]\nfail_on = "disparity"', r"under \[report\].*move it above"),
        ("[limits]\nequal_oportunity = 0.1", "Did you mean 'equal_opportunity'"),
        ("[limits]\nmean_gap = inf", "mean_gap cannot be"),
        ("zzz = 1", "no setting 'zzz'. The settings are 'accept', 'actual', .*'groups'"),
        ("threshold = 80", "threshold cannot be"),
        ("threshold = nan", "threshold cannot be"),
        ('fail_on = "never"', "fail_on cannot be"),
        ("ignore = {a = 1}", "ignore cannot be"),
        ("threshold = 0,8", "line 4"),
        (ACCEPT_ENTRY + 'group = "Black"', "lacks 'expires'"),
        (ACCEPT_ENTRY + 'group = "Black"\nexpires = "soon"', "expires cannot be"),
        (ACCEPT_ENTRY + 'group = ["Black", "F"]\nexpires = 2030-01-01', "one group label for each"),
        (
            ACCEPT_ENTRY.replace('"x"', '" "') + 'group = "Black"\nexpires = 2030-01-01',
            "reason cannot",
        ),
    ],
)
def test_build_settings_names_the_fault_in_a_policy(write_policy, text, message):
    with pytest.raises(InputError, match=message):
        build_settings(AuditSettings, {"policy": write_policy(BASE_POLICY + text)})


def test_audit_rejects_a_merge_in_an_unused_column():
    with pytest.raises(InputError, match="Did you mean 'race'"):
        audit_counts(COUNTS_BY_RACE, merge={"rase": {"Blk": "Black"}})


def test_read_policy_rejects_an_unreadable_file(write_policy, tmp_path):
    for path in (tmp_path, tmp_path / "absent.toml", write_policy(BASE_POLICY, "utf-16"), 3):
        with pytest.raises(InputError, match="Cannot read the policy"):
            build_settings(AuditSettings, {"policy": path})


def format_toml(value):
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{json.dumps(k)} = {format_toml(v)}" for k, v in value.items()) + "}"
        )
    if isinstance(value, list):
        return "[" + ", ".join(map(format_toml, value)) + "]"
    return str(value) if isinstance(value, float | datetime.date) else json.dumps(value)


KEYS = [name for kind in (Limits, ReportDetails, Acceptance) for name in kind.__struct_fields__]
WORDS = ["race", "status", "score", "Hired", "White", "favorable", "disparity", "", " ", "*", "0.5"]
SCALARS = st.sampled_from(
    [*WORDS, 0, 1, 5, -1, 10**18, 0.5, 1e-300, float("nan"), float("inf"), True, False, TODAY]
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(WORDS[:5] + KEYS), inner, max_size=2)
    ),
    max_leaves=3,
)
PEOPLE = make_applicants({"White": (12, 20), "Black": (3, 10)}).with_row_index("score")


def audit_by_policy_and_keywords(write_policy, extra):
    """Assert that both ways agree, and return whether the settings were accepted."""
    keywords = {"groups": ["race"], **HIRED} | extra
    lines = (f"{key} = {format_toml(value)}" for key, value in keywords.items())
    path = write_policy("\n".join(lines))
    results = []
    for arguments in ({"policy": path}, keywords):
        try:
            results.append(evenhand.audit(PEOPLE, **arguments))
        except InputError:
            results.append(None)
    from_file, from_keywords = results
    assert (from_file is None) == (from_keywords is None)
    if from_file:
        loaded = evenhand.load(from_file.save(path.with_suffix(".json")))
        assert from_keywords.record == from_file.record == loaded.record
    return from_file is not None


KEYWORDS = st.sampled_from(list(get_setting_specs(AuditSettings)))
VALID_SETTINGS = st.fixed_dictionaries(
    {},
    optional={
        "threshold": st.floats(0.1, 1),
        "alpha": st.floats(0.001, 0.5),
        "reference": st.just({"race": "White"}),
        "unknown": st.sampled_from(["Black", ["Black"]]),
        "classes": st.booleans(),
        "fail_on": st.sampled_from(["disparity", "inconclusive"]),
        "limits": st.fixed_dictionaries({"calibration": st.floats(0.01, 1)}),
        "report": st.fixed_dictionaries({"owner": st.sampled_from(WORDS)}),
        "accept": st.just([make_acceptance()]),
    },
)


@given(VALID_SETTINGS)
def test_valid_policy_is_accepted_and_equals_its_keywords(write_policy, extra):
    assert audit_by_policy_and_keywords(write_policy, extra)


@pytest.mark.parametrize("example_count", [100, pytest.param(4000, marks=pytest.mark.slow)])
def test_arbitrary_policy_is_rejected_or_equals_its_keywords(write_policy, example_count):
    outcomes = set()

    @given(st.dictionaries(KEYWORDS, VALUES, min_size=1, max_size=2))
    @settings(max_examples=example_count)
    def check_example(extra):
        outcomes.add(audit_by_policy_and_keywords(write_policy, extra))

    check_example()
    assert outcomes == {True, False}


def test_build_settings_uses_only_the_policy_keys_of_its_feature(write_policy):
    path = write_policy(f'{BASE_POLICY}outcome = "stayed"\ntime = "date"')
    search = build_settings(SearchSettings, {"policy": path})
    assert (search.groups, search.ignore) == (("race",), ("status", "stayed"))
    assert evenhand.audit(PEOPLE, policy=write_policy(f'{BASE_POLICY}time = "date"')).record.people


def test_build_settings_rejects_a_policy_key_that_cannot_be_ignored(write_policy):
    with pytest.raises(InputError) as raised:
        build_settings(SearchSettings, {"policy": write_policy(f"{BASE_POLICY}min_cell = 10")})
    assert raised.value.field == "min_cell"


def test_read_policy_rejects_damaged_bytes_or_audits_identically(tmp_path):
    acceptance = f'{ACCEPT_ENTRY}group = "Black"\nexpires = 2030-01-01\n'
    content = f"{BASE_POLICY}threshold = 0.8\n{acceptance}".encode()
    rng = random.Random(0)
    path = tmp_path / "evenhand.toml"
    rejected_count = 0
    for _ in range(300):
        offset = rng.randrange(len(content))
        noise = rng.choice([b"", b"\n", rng.randbytes(1)])
        path.write_bytes(
            content[:offset] + noise + content[offset + rng.choice([0, 1, 9, len(content)]) :]
        )
        try:
            result = evenhand.audit(PEOPLE, policy=path)
        except InputError:
            rejected_count += 1
            continue
        assert [(g.favorable, g.n) for g in result.tables[0].groups] == [(3, 10), (12, 20)]
    assert 0 < rejected_count < 300


def test_policy_page_lists_every_setting():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "policy.md").read_text(encoding="utf-8")))
    assert {*SETTING_SPECS, *KEYS} - listed == set()


@pytest.mark.parametrize(
    ("biased", "days", "status"), [(False, None, 0), (True, 1, 0), (True, -1, 1)]
)
@pytest.mark.slow
def test_ci_example_passes_a_fair_model_and_a_biased_one_until_expiry(
    tmp_path, biased, days, status
):
    directory = shutil.copytree(ROOT / "examples" / "ci", tmp_path / "ci")
    if biased:  # The demo's own model, by age alone, with the example's acceptance switched on.
        model = directory / "decisions.py"
        policy = directory / "evenhand.toml"
        model.write_text(model.read_text().replace("model_decision=", "unused="))
        settings, entry = policy.read_text().replace('"sex", ', "").split("# [[accept]]")
        expires = f"expires = {TODAY + datetime.timedelta(days)}"
        entry = re.sub(r"expires = \S+", expires, entry.replace("# ", ""))
        policy.write_text(f"{settings}[[accept]]{entry}")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "GITHUB_STEP_SUMMARY": "summary.md"}

    def run_shell(command):
        return subprocess.run(command, shell=True, cwd=directory, env=environment).returncode

    steps = re.findall(r"run: (?!pip)(.+)", (directory / "fairness.yml").read_text())
    assert list(map(run_shell, [*steps, "pytest -q"])) == [0, status, 0, status]
    summary = (directory / "summary.md").read_text()
    assert ("General counsel" in summary) == biased and "UNUSED" not in summary
