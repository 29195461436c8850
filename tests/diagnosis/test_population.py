import polars as pl
import pytest
from scipy.stats import binomtest

import evenhand
from evenhand import InputError
from tests.diagnosis.datasets import get_check

JURORS = pl.DataFrame({"origin": ["Mexican-American", "Other"], "n": [339, 531]})
STAFF = pl.DataFrame({"sex": ["Female", "Male"], "age": [30, 50], "n": [200, 600]})


def diagnose_counts(frame, groups, population, **settings):
    rows = frame.select(*groups, "n")
    return evenhand.diagnose(rows, groups, count="n", population=population, **settings)


def get_shares_by_group(result):
    return {share.group: share for share in result.record.representation}


@pytest.mark.parametrize(
    "text",
    [
        "origin,share\nMexican-American,0.791\nOther,0.209\n",
        "Origin,Percent\nmexican-american ,79.1\nOTHER,20.9\nTotal,100\n",
        "origin,share\nMexican-American,79.1%\n",
        "origin,percent\nMexican-American,79.1\n",
        'origin,people\nMexican-American,"79,100"\nOther,"20,900"\nUnknown,"5,000"\n',
        "origin;share\nMexican-American;0,791\nOther;0,209\n",
        "group,2020\nMexican-American,791\nOther,209\n",
        "attribute,group,share\norigin,Mexican-American,.791\norigin,Other,.209\nsex,Male,.5\n",
        "origin,sex,count\nMexican-American,F,400\nMexican-American,M,391\nOther,F,209\n",
        "origin,town\n" + "Mexican-American,Edinburg\n" * 791 + "Other,Mission\n" * 209,
    ],
    ids=map(str, range(10)),
)
def test_load_benchmarks_reproduces_castaneda_from_every_layout(tmp_path, text):
    path = tmp_path / "county.csv"
    path.write_text(text)
    result = diagnose_counts(JURORS, ["origin"], path)
    share = get_shares_by_group(result)["Mexican-American"]
    assert share.benchmark == pytest.approx(0.791)
    assert round(share.z, 1) == -29.1
    (finding,) = result.findings
    assert (finding.group, finding.severity) == (["Mexican-American"], "HIGH")
    assert "339 of 870" in finding.text


@pytest.mark.parametrize(
    "population",
    [
        {"F": 0.28, "M": 0.72},
        {"sex": {"Female": 28, "Male": 72}},
        {"sex": ["Female", "Male"], "count": [28, 72]},
        pl.DataFrame({"sex": ["Female", "Male"], "share": [0.28, 0.72]}),
    ],
)
def test_load_benchmarks_reads_mappings_and_frames(population):
    share = get_shares_by_group(diagnose_counts(STAFF, ["sex"], population))["Female"]
    one_sided_p_value = binomtest(200, 800, 0.28, alternative="less").pvalue
    assert share.p_value == pytest.approx(2 * one_sided_p_value)
    assert share.expected == pytest.approx(224)


def test_load_benchmarks_cuts_single_years_of_age_into_bands():
    result = diagnose_counts(STAFF, ["age"], {"age": {25: 10, 39: 20, 40: 70}}, bands={"age": 40})
    assert get_shares_by_group(result)["under 40"].benchmark == pytest.approx(0.3)


def test_load_benchmarks_requires_merge_for_a_renamed_group():
    population = {"sex": {"Women": 25, "Male": 75}}
    merge = {"sex": {"Women": "Female"}}
    with pytest.raises(InputError) as error:
        diagnose_counts(STAFF, ["sex"], population)
    assert f"merge={merge}" in str(error.value)
    result = diagnose_counts(STAFF, ["sex"], population, merge=merge)
    assert result.findings == []
    assert get_shares_by_group(result)["Female"].z == 0


def test_load_benchmarks_rescales_incomplete_shares_with_a_note():
    result = diagnose_counts(STAFF, ["sex"], {"sex": {"Female": 0.15, "Male": 0.45}})
    assert get_shares_by_group(result)["Female"].benchmark == pytest.approx(0.25)
    assert "sum to 60%" in " ".join(result.record.notes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("colour,count\nRed,1\nBlue,2\n", "a column named after one of groups"),
        ("sex,count\nFemale,-1\nMale,2\n", "0 or more"),
        ("sex,count\nFemale,\nMale,2\n", "0 or more"),
        ("sex\nFemale\nMale\n", "counts or shares"),
        ("sex,count\nFemale,500\n", "two or more groups"),
        ("sex,count\nFemale,many\nMale,2\n", "should hold numbers"),
        ("sex,count 2010,count 2020\nFemale,1,3\nMale,2,1\n", "Keep one"),
    ],
)
def test_load_benchmarks_rejects_an_invalid_table(tmp_path, text, message):
    path = tmp_path / "population.csv"
    path.write_text(text)
    with pytest.raises(InputError, match=f"^In the population: .*{message}") as error:
        diagnose_counts(STAFF, ["sex"], path)
    assert error.value.field == "population"


def test_check_representation_reports_an_absent_group_only_if_significant():
    population = {"Female": 240, "Male": 720, "Non-binary": 39, "Intersex": 1}
    result = diagnose_counts(STAFF, ["sex"], population)
    shares = get_shares_by_group(result)
    assert shares["Non-binary"].absent
    assert shares["Intersex"].absent
    assert [finding.group for finding in result.findings] == [["Non-binary"]]
    assert "absent from the data" in result.findings[0].text


def test_check_representation_does_not_clear_an_attribute_without_a_benchmark():
    result = diagnose_counts(STAFF, ["sex", "age"], {"sex": {"Female": 25, "Male": 75}})
    check = get_check(result, "population")
    assert check.status == "not_checked"
    assert "age" in check.reason
