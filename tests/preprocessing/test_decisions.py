import polars as pl
import pytest

import evenhand
from tests.helpers import HIRED
from tests.preprocessing.samples import APPLICANTS, get_selection_counts


def test_classify_labels_rejects_a_ticked_or_blank_column_until_blank_is_declared():
    ticked = APPLICANTS.with_columns(status=pl.when(pl.col("status") == "Hired").then("status"))
    with pytest.raises(evenhand.InputError, match="otherwise=''") as error:
        evenhand.audit(ticked, "race", **HIRED)
    assert error.value.field == "otherwise"
    result = evenhand.audit(ticked, "race", otherwise="", **HIRED)
    assert get_selection_counts(result)["Black"] == (12, 40)


def test_classify_labels_accepts_a_column_with_only_rejections():
    rejected = APPLICANTS.with_columns(status=pl.lit("Rejected"))
    assert evenhand.audit(rejected, "race", **HIRED).verdict == "inconclusive"


def test_classify_labels_separates_a_named_null_label_from_blanks():
    rows = pl.DataFrame({"race": ["Black", "White"] * 3, "status": ["Hired", None, "N/A"] * 2})
    result = evenhand.audit(rows, "race", otherwise="", exclude="N/A", **HIRED)
    assert get_selection_counts(result) == {"Black": (1, 2), "White": (1, 2)}
