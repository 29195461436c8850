import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.exceptions import InputError
from evenhand.io.date_parsing import parse_dates
from tests.io.helpers import parse_column


def to_dates(data, **read_settings):
    return parse_column(parse_dates, data, read_settings)


ORDER_BY_FORMAT = {
    "%Y-%m-%d": None,
    "%Y/%m/%d %H:%M": None,
    "%Y-%m-%dT23:30:00.123-05:00": None,
    "%Y%m%d": None,
    "%d %b %Y": None,
    "%d-%b-%y": None,
    "%A, %B %d, %Y at 1:05 PM": None,
    "%d/%m/%Y": "dmy",
    "%d.%m.%y": "dmy",
    "%m/%d/%Y %I:%M:%S %p": "mdy",
}


@given(
    days=st.lists(
        st.dates(datetime.date(1990, 1, 1), datetime.date(2060, 1, 1)), min_size=1, max_size=4
    ),
    date_format=st.sampled_from(list(ORDER_BY_FORMAT)),
)
def test_parse_dates_is_exact_and_rejects_only_an_ambiguous_order(days, date_format):
    texts = [day.strftime(date_format) for day in days]
    order = ORDER_BY_FORMAT[date_format]
    assert to_dates([*texts, "", "n/a"], date_order=order) == [*days, None, None]
    if order and all(day.day <= 12 for day in days) and any(day.day != day.month for day in days):
        with pytest.raises(InputError, match="day first or month first") as caught:
            to_dates(texts)
        assert caught.value.field == "date_order"
    else:
        assert to_dates(texts) == days


@pytest.mark.parametrize(
    "value",
    ["2026-03", "March 2026", "03/2026", "1st March 2026", "46082", 46082.75, 20260301, 202603],
)
def test_parse_dates_accepts_months_serials_and_compact_digits(value):
    assert to_dates([value]) == [datetime.date(2026, 3, 1)]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["13/01/2026", "01/13/2026"], "mixes day-first"),
        (["2026-02-30", "soon", "2026-01-01"], r"'2026-02-30' \(1\), 'soon' \(1\)"),
        ([1, 2], "not dates"),
        ([True], "not dates"),
        ([""], "does not hold dates"),
    ],
)
def test_parse_dates_rejects_other_values(values, message):
    with pytest.raises(InputError, match=message):
        to_dates(values)


def test_parse_dates_yields_the_count_and_the_first_row_of_an_invalid_value():
    with pytest.raises(InputError, match=r"'soon' \(12\)\. See data row 3\."):
        parse_column(parse_dates, ["2026-01-31"] * 2 + ["soon"] * 12, {})
