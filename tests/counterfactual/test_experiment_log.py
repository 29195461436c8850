import json

import polars as pl
import pytest

import evenhand
from evenhand.cli import main

KEYWORDS = {"item": "trial", "stimulus": "name", "score": "rank", "higher_is": "adverse"}


@pytest.fixture(scope="module")
def rankings(real_data):
    """Bloomberg's 2024 test of GPT as a recruiter."""
    return pl.read_parquet(real_data / "gpt_resume_rankings.parquet").filter(model="gpt-3.5-turbo")


def test_top_rank_counts_match_bloombergs_published_ratio(rankings):
    log = rankings.filter(job="financial analyst")
    result = evenhand.analyze_counterfactual_log(log, ["race", "sex"], **KEYWORDS)
    groups = {tuple(group.group): group for group in result.record.segments[0].groups}
    assert groups["Asian", "Female"].first_count == 172
    assert groups["Black", "Male"].first_count == 76
    assert groups["Black", "Male"].first_ratio == pytest.approx(0.44, abs=0.005)


def test_ranks_show_the_software_engineer_gap(rankings):
    result = evenhand.analyze_counterfactual_log(
        rankings.filter(job="software engineer"),
        ["race", "sex"],
        controls="position",
        reference={"race": "White", "sex": "Female"},
        **KEYWORDS,
    )
    (effect,) = [effect for effect in result.effects if effect.group == ["Black", "Female"]]
    # The published 0.46 has no effect for each list, which matters where a name was left out.
    assert effect.gap.value == pytest.approx(0.46, abs=0.01)
    assert effect.z == pytest.approx(4.9, abs=0.5)
    assert result.verdict == "disparity"
    assert ["Black", "Female"] in [finding.group for finding in result.findings]


def test_command_analyses_a_field_study_by_segment(tmp_path, capsys):
    rows = [
        (f"{city}{vacancy}", city, sex, "Yes" if vacancy < 40 - 20 * is_penalized else "No")
        for city in ("North", "South")
        for vacancy in range(100)
        for sex, is_penalized in (("Female", city == "North"), ("Male", False))
    ]
    path = tmp_path / "study.csv"
    pl.DataFrame(rows, ["vacancy", "city", "sex", "call"], orient="row").write_csv(path)
    options = "--group sex --item vacancy --by city --decision call --favorable Yes --format json"
    assert main(["counterfactual", "--log", str(path), *options.split()]) == 0
    (finding,) = json.loads(capsys.readouterr().out)["findings"]
    assert (finding["segment"], finding["value"]) == ("North", pytest.approx(-0.2))
    assert main(["counterfactual", "--log", str(path), *options.split(), "--seed", "1"]) == 2


def test_groups_that_share_no_item_do_not_pass():
    log = {"item": [index // 2 for index in range(80)], "sex": list("FFMM") * 20, "s": range(80)}
    result = evenhand.analyze_counterfactual_log(
        pl.DataFrame(log), "sex", item="item", score="s", higher_is="favorable"
    )
    assert result.verdict == "inconclusive" and result.effects[0].gap.value is None


def test_one_name_per_group_is_not_reported_as_a_sample_of_names():
    log = {"item": [index // 2 for index in range(80)], "sex": list("FM") * 40, "s": range(80)}
    log["name"] = ["Ann", "Bob"] * 40
    record = evenhand.analyze_counterfactual_log(
        pl.DataFrame(log), "sex", item="item", stimulus="name", score="s", higher_is="favorable"
    ).record
    assert not record.has_sampled_stimuli and "only one known name" in record.notes[-1]


@pytest.mark.parametrize(
    ("side", "expected"),
    [
        ({"favorable": "Yes"}, "favourable rate is 20.0% against 50.0%"),
        ({"adverse": "No"}, "adverse rate is 80.0% against 50.0%"),
    ],
)
def test_field_study_reports_its_rates_and_blank_results(side, expected):
    rows = [
        (vacancy, sex, "" if vacancy == 100 else "Yes" if vacancy < call_count else "No")
        for vacancy in range(101)
        for sex, call_count in (("Female", 20), ("Male", 50))
    ]
    log = pl.DataFrame(rows, ["vacancy", "sex", "call"], orient="row")
    result = evenhand.analyze_counterfactual_log(
        log, "sex", item="vacancy", decision="call", **side
    )
    assert result.findings[0].group == ["Female"] and expected in result.findings[0].text
    assert "no usable decision: 2." in str(result)
