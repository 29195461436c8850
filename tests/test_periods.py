import datetime

import pytest

from evenhand.periods import PERIODS_PER_YEAR, Period


def test_period_matches_calendar():
    for offset in range(0, 1500, 5):
        day = datetime.date(2019, 12, 20) + datetime.timedelta(offset)
        labels = [f"{day:%G-W%V}", f"{day:%Y-%m}", f"{day:%Y}-Q{(day.month + 2) // 3}", f"{day:%Y}"]
        for frequency, label in zip(PERIODS_PER_YEAR, labels, strict=True):
            period = Period.from_date(day, frequency)
            assert period.label == label
            assert Period.from_label(label) == period
            assert period.start_date <= day < Period(frequency, period.ordinal + 1).start_date


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("audit-2026-07.json", "2026-07"),
        ("2026_q3 hires.json", "2026-Q3"),
        ("bias 2025.json", "2025"),
        ("audit-2026-07-31.json", None),
        ("audit-2026-13.json", None),
        ("2026-01 to 2026-06.json", None),
        ("july.json", None),
    ],
)
def test_period_from_filename_requires_one_unambiguous_label(name, expected):
    period = Period.from_filename(name)
    assert (period and period.label) == expected
