from string import ascii_letters

import polars as pl
import pytest

from evenhand.web.suggestions import NO_COLUMN, get_sample_values, suggest_columns


def test_suggest_columns_on_applicant_tracking_export():
    columns = {
        "Candidate ID": ["1", "2", "3"],
        "Hiring Manager": ["A", "B", "A"],
        "Stage": ["Phone", "Site", "Phone"],
        "Wage": ["20", "30", "25"],
        "EEO 1": ["Male", "Female", "Male"],
        "Race/Ethnicity": ["W", "B", "A"],
        "ApplicantAge": ["31", "45", "52"],
        "Veteran Status": ["Yes", "No", "No"],
        "Decision Date": ["2026-01-01"] * 3,
        "Final": ["Hired", "Not hired", "Withdrew"],
    }
    suggested = suggest_columns(get_sample_values(pl.DataFrame(columns)))
    assert suggested["groups"] == ["EEO 1", "Race/Ethnicity", "ApplicantAge", "Veteran Status"]
    assert suggested["decision"] == ["Final"]
    assert suggested["ethnicity"] == suggested["total"] == suggested["count"] == []


def test_suggest_columns_returns_nothing_for_uninformative_columns():
    assert not any(
        suggest_columns(
            get_sample_values(pl.DataFrame({"a": ["x", "y"], "b": ["1", None]}))
        ).values()
    )


YES_NO = ["Yes", "No"]
NUMBERS = ["52000", "61000", "75000"]
SEXES = ["Male", "Female"]


@pytest.mark.parametrize(
    ("keyword", "columns", "expected"),
    [
        ("decision", {"Accepted Privacy Notice": YES_NO, "Status": ["Hired", "No"]}, ["Status"]),
        ("decision", {"Offer Accepted": YES_NO, "Hire Type": ["New", "Rehire"]}, []),
        ("decision", {"Employment Status": ["Active", "Leave"], "Impacted": ["X"]}, ["Impacted"]),
        ("decision", {"Selected for RIF": YES_NO, "Hired": YES_NO}, ["Selected for RIF", "Hired"]),
        ("pay", {"Salary Range Midpoint": NUMBERS, "Annual Salary": NUMBERS}, ["Annual Salary"]),
        ("pay", {"Total Compensation": NUMBERS, "Base Pay": NUMBERS}, ["Base Pay"]),
        ("pay", {"Starting Salary": NUMBERS, "Pay Grade": ["1", "2", "3"]}, []),
        ("bonus", {"Target Bonus": NUMBERS, "Bonus Paid": NUMBERS}, ["Bonus Paid"]),
        ("bonus", {"Bonus": ["5%", "10%"]}, []),
        ("fte", {"FTE Salary": NUMBERS}, []),
        ("amount", {"Loan Amount": NUMBERS, "APR": ["7%", "8%", "9%"]}, ["Loan Amount", "APR"]),
        ("groups", {"Manager Gender": SEXES, "Employee Gender": SEXES}, ["Employee Gender"]),
        ("groups", {"Co-Applicant Sex": SEXES, "Age at Hire": ["21", "35", "40"]}, []),
        ("selected", {"Amount Approved": NUMBERS, "Approved": ["$5,000", "$900"]}, []),
        ("total", {"Remaining Employees": NUMBERS, "Laid off": NUMBERS}, []),
        *(("by", {name: YES_NO}, [name, NO_COLUMN]) for name in ("Job Title", "Req #", "Team")),
        ("count", {"Employee Count": ["4", "9"]}, ["Employee Count", NO_COLUMN]),
        ("count", {"Total Applicants": ["4", "9"]}, ["Total Applicants", NO_COLUMN]),
        ("count", {"Count of ID": ["4", "9"]}, ["Count of ID", NO_COLUMN]),
    ],
)
def test_suggest_columns_omits_columns_with_misleading_names(keyword, columns, expected):
    assert suggest_columns(columns)[keyword] == expected


@pytest.mark.parametrize("races", [[], [f"White; Other {letter}" for letter in ascii_letters]])
def test_suggest_columns_does_not_rely_on_the_first_rows_of_a_sorted_file(races):
    suggested = suggest_columns({"Race": races, "Sex": ["F"], "Department": ["Sales"]})
    assert suggested["groups"] == ["Sex", "Race"]
    assert suggested["by"] == ["Department", NO_COLUMN]
