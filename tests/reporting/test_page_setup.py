import io
import zipfile

import pytest

from evenhand import InputError
from evenhand.cli import main
from tests.helpers import audit_counts

COUNTS = {"White": (600, 1000), "Asian": (600, 1000), "Black": (300, 1000)}


def test_legend_is_in_every_format():
    result = audit_counts(COUNTS, report={"legend": "Privileged & private", "paper": "letter"})
    assert str(result).startswith("Privileged & private\n")
    assert result.to_bytes(".md").startswith(rb"**Privileged \& private**")
    assert b"Privileged &amp; private" in result.to_bytes(".html")
    sheet = zipfile.ZipFile(io.BytesIO(result.to_bytes(".xlsx"))).read("xl/worksheets/sheet2.xml")
    assert b"Privileged &amp;&amp; private" in sheet and b'paperSize="1"' in sheet


def test_unknown_paper_is_rejected():
    with pytest.raises(InputError, match="paper"):
        audit_counts(COUNTS, report={"paper": "legal"})


def test_only_rows_with_a_disparity_are_flagged():
    rows = audit_counts(COUNTS).to_bytes(".html").decode().split('<tr class="flagged">')[1:]
    assert rows and all("Black" in row.partition("</tr>")[0] for row in rows)


def test_charts_lists_the_titles_that_plot_takes():
    result = audit_counts(COUNTS)
    titles = result.charts()
    assert isinstance(titles, list) and "race" in titles[0]
    assert result.plot(titles[0]).axes


def test_report_command_adds_a_legend_and_keeps_the_saved_details(tmp_path, capsys):
    path = audit_counts(COUNTS, report={"owner": "Talent"}).save(tmp_path / "audit.json")
    assert main(["report", str(path), "--report", "legend=Privileged"]) == 0
    text = capsys.readouterr().out
    assert text.startswith("Privileged\n") and "Owner: Talent" in text
