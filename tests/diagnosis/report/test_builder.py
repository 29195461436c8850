import polars as pl

import evenhand
from evenhand import datasets
from tests.diagnosis.datasets import get_findings


def test_build_document_shows_a_finding_for_each_attribute():
    table = {
        "race": list("AABBCC"),
        "sex": ["Male", "Female"] * 3,
        "n": [2000] * 6,
        "k": [1400, 1000, 700, 500, 700, 500],
    }
    result = evenhand.diagnose(table, ["race", "sex"], total="n", selected="k")
    assert "Female: 2,000 of" in str(result)


def test_build_document_charts_the_severest_gap_first():
    table = {
        "race": list("AABB"),
        "sex": ["Male", "Female"] * 2,
        "n": [4000] * 4,
        "k": [2400, 1200, 2100, 1050],
    }
    rows = pl.DataFrame(table).join(pl.DataFrame({"site": ["East", "West"]}), how="cross")
    document = evenhand.diagnose(rows, ["race", "sex"], total="n", selected="k").build_document()
    (drivers,) = (section for section in document.sections if section.title == "Drivers")
    assert [chart.title for chart in drivers.blocks] == [
        "Drivers of the gap: Female against Male",
        "Drivers of the gap: race B against race A",
    ]


def test_describe_decomposition_names_a_feature_that_offsets_the_gap():
    result = evenhand.diagnose(datasets.hiring(), **datasets.DEMO_SETTINGS["hiring"])
    findings = get_findings(result, "impact_ratio")
    finding = next(finding for finding in findings if finding.attributes == ["age"])
    assert "experience_years works the other way" in finding.text
