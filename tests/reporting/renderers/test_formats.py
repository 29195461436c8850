import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from evenhand.exceptions import InputError
from evenhand.reporting.document import Column, Estimate, Table
from evenhand.reporting.renderers.formats import REPORT_SUFFIXES, render_document
from tests.reporting.samples import make_document, wrap_in_document


@pytest.mark.parametrize("suffix", REPORT_SUFFIXES)
def test_render_document_is_deterministic_across_threads(suffix):
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(render_document, [make_document()] * 3, [suffix] * 3))) == 1


@pytest.mark.parametrize("suffix", REPORT_SUFFIXES)
def test_render_document_accepts_numpy_scalars_and_empty_tables(suffix):
    def make_report(int_type, float_type):
        columns = [Column("Group"), Column("People", "count"), Column("Ratio", "ratio", 0.8)]
        rows = [["A", int_type(5), Estimate(float_type(0.5), float_type(0.25), float_type("inf"))]]
        return wrap_in_document(Table("Some", columns, rows), Table("None", columns, []))

    assert render_document(make_report(np.int64, np.float64), suffix) == render_document(
        make_report(int, float), suffix
    )


def test_render_document_rejects_an_unknown_suffix():
    with pytest.raises(InputError, match=r"'\.html'.*'\.docx'"):
        render_document(make_document(), ".docx")


def test_renderers_import_no_slow_library():
    code = "import sys, evenhand.reporting.renderers.{}; sys.exit({!r} in sys.modules)"
    for renderer, library in [("terminal", "rich.console"), ("html", "matplotlib")]:
        assert (
            subprocess.run([sys.executable, "-c", code.format(renderer, library)]).returncode == 0
        )
