"""Every engine finds the same repeated people."""

import pytest

import evenhand
from evenhand.preprocessing import repeated_people
from tests.preprocessing.test_repeated_people import PASSED, make_rows


def test_audit_corrects_for_repeated_people(engine):
    result = evenhand.audit(engine(make_rows()), "sex", **PASSED)
    expected = evenhand.audit(make_rows(repeat_count=1), "sex", **PASSED)
    assert result.record.repeated_people.people == 200
    for group, expected_group in zip(
        *(r.tables[0].groups for r in (result, expected)), strict=True
    ):
        assert group.rate_interval == pytest.approx(expected_group.rate_interval)
        assert group.p_value == pytest.approx(expected_group.p_value)


def test_audit_samples_whole_people_past_the_row_limit(engine, monkeypatch):
    for limit in ("MAX_DETECTION_ROW_COUNT", "MAX_LOCAL_ROW_COUNT", "MAX_FETCHED_ROW_COUNT"):
        monkeypatch.setattr(repeated_people, limit, 8000)
    result = evenhand.audit(engine(make_rows(person_count=8000)), "sex", **PASSED)
    expected = evenhand.audit(make_rows(person_count=8000, repeat_count=1), "sex", **PASSED)
    assert result.record.repeated_people.estimated
    assert result.record.repeated_people.people == pytest.approx(8000, rel=0.15)
    low, high = result.tables[0].groups[0].rate_interval
    expected_low, expected_high = expected.tables[0].groups[0].rate_interval
    assert high - low == pytest.approx(expected_high - expected_low, rel=0.1)
