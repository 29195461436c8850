"""Synthetic data sets for the demo and the examples. They describe no real person."""

from typing import Any

import numpy as np
import polars as pl

from evenhand.exceptions import InputError, Parameter

DEMO_SETTINGS: dict[str, dict[str, Any]] = {
    "hiring": {
        "groups": ["age", "degree", "sex"],
        "bands": {"age": [40]},
        "decision": "model_decision",
        "favorable": "Advance",
    },
    "lending": {
        "groups": ["group"],
        "decision": "decision",
        "favorable": "Approved",
        "score": "score",
        "higher_is": "favorable",
        "outcome": "repaid",
    },
}
"""The settings with which `evenhand demo` audits each data set."""

PAY_DEMO_SETTINGS: dict[str, Any] = {
    "groups": ["sex"],
    "pay": "salary",
    "bonus": "bonus",
    "fte": "fte",
    "controls": ["grade", "tenure_years"],
    "by": ["department"],
}
"""The settings with which `evenhand demo pay` calls `audit_pay`."""

_RACE_SHARES = {"White": 0.5, "Black": 0.18, "Hispanic": 0.19, "Asian": 0.13}
_MIN_ROW_COUNT = 50
_CENSUS_SHARES = (0.58, 0.15, 0.17, 0.07, 0.01, 0.02)
_SURNAME_COLUMNS = ("pctwhite", "pctblack", "pcthispanic", "pctapi", "pctaian", "pct2prace")
_AREA_COLUMNS = (
    *("NH_White_alone", "NH_Black_alone", "Hispanic_Total"),
    *("NH_API_alone", "NH_AIAN_alone", "NH_Mult_Total"),
)
_EMPTY_AREA_COLUMNS = (
    *("NH_Other_alone", "NH_White_Other", "NH_Black_Other", "NH_AIAN_Other"),
    *("NH_API_Other", "NH_Asian_HPI", "NH_Asian_HPI_Other"),
)
_SYLLABLES = [f"{consonant}{vowel}" for consonant in "KTVZ" for vowel in "AEIOU"]


def hiring(n: int = 4000, seed: int = 0) -> pl.DataFrame:
    """Generate job applicants, with managers' past decisions and a model trained on them.

    The managers rewarded merit, but also favoured degree holders and people under 40. The model
    inherits both biases. Sex and race affect nothing.

    Args:
        n: The number of rows, at least 50.
        seed: The random seed.

    >>> hiring(n=100).shape
    (100, 13)
    """
    _validate_row_count(n)
    rng = np.random.default_rng(seed)
    age = np.rint(22 + 43 * rng.beta(1.7, 2.3, n)).astype(int)
    has_degree = rng.random(n) < 0.45
    experience = np.rint((age - 20) * rng.beta(2, 4, n)).astype(int)
    talent = rng.normal(size=n)
    management = np.clip(np.rint(64 + 9 * talent + rng.normal(0, 7, n)), 0, 100).astype(int)
    interview = np.clip(np.rint(68 + 7 * talent + rng.normal(0, 8, n)), 0, 100).astype(int)

    merit = 0.07 * (management - 64) + 0.06 * (interview - 68) + 0.04 * experience
    log_odds = merit - 0.85 + 0.8 * has_degree - 1.15 * (age >= 40)
    is_hired = rng.random(n) < _compute_sigmoid(log_odds)
    features = [age >= 40, has_degree, experience, management, interview]
    score = _fit_probabilities(features, is_hired)
    return pl.DataFrame(
        {
            "applicant_id": _generate_ids("H", n),
            "age": age,
            "degree": np.where(has_degree, "Yes", "No"),
            "sex": np.where(rng.random(n) < 0.48, "Female", "Male"),
            "race": rng.choice(list(_RACE_SHARES), n, p=list(_RACE_SHARES.values())),
            "experience_years": experience,
            "management_score": management,
            "interview_score": interview,
            "requisition": rng.choice([f"REQ-{number}" for number in range(101, 109)], n),
            "date": _generate_dates(rng, n),
            "past_decision": np.where(is_hired, "Hired", "Rejected"),
            "model_score": score,
            "model_decision": np.where(score >= 0.5, "Advance", "Reject"),
        }
    )


def lending(n: int = 10_000, seed: int = 0) -> pl.DataFrame:
    """Generate loan applicants in two groups, scored by a logistic model that omits the group.

    Group B has lower income, more debt, a shorter credit history and more defaults. Repayment
    depends on those four alone, so the model is calibrated for both groups and still approves
    them at very different rates.

    Args:
        n: The number of rows, at least 50.
        seed: The random seed.

    >>> lending(n=100).shape
    (100, 10)
    """
    _validate_row_count(n)
    rng = np.random.default_rng(seed)
    is_group_b = rng.random(n) < 0.32
    median_income = np.where(is_group_b, 46_000, 58_000)
    income = np.round(rng.lognormal(np.log(median_income), 0.35), -2).astype(int)
    debt = np.round(rng.beta(np.where(is_group_b, 4.8, 3.8), np.where(is_group_b, 7.2, 8.2)), 3)
    history = np.round(rng.gamma(4, np.where(is_group_b, 1.8, 2.5)), 1)
    defaults = rng.poisson(np.where(is_group_b, 0.75, 0.3))

    log_odds = 0.9 * np.log(income / 58_000) - 2.3 * (debt - 0.32) + 0.06 * (history - 10)
    is_repaid = rng.random(n) < _compute_sigmoid(0.49 + log_odds - 0.45 * defaults)
    score = _fit_probabilities([np.log(income), debt, history, defaults], is_repaid)
    return pl.DataFrame(
        {
            "applicant_id": _generate_ids("L", n),
            "group": np.where(is_group_b, "B", "A"),
            "income": income,
            "debt_ratio": debt,
            "credit_history_years": history,
            "prior_defaults": defaults,
            "date": _generate_dates(rng, n),
            "repaid": is_repaid.astype(int),
            "score": score,
            "decision": np.where(score >= 0.5, "Approved", "Denied"),
        }
    )


def pay(n: int = 2000, seed: int = 0) -> pl.DataFrame:
    """Generate a payroll in which women are paid about 3% less than men who are alike.

    That gap is 8% in Sales and 2% elsewhere. Women also hold lower grades and work in lower-paid
    departments, so the raw gap is larger. Race affects nothing.

    Args:
        n: The number of rows, at least 50.
        seed: The random seed.

    >>> pay(n=100).shape
    (100, 9)
    """
    _validate_row_count(n)
    rng = np.random.default_rng(seed)
    names = np.array(["Engineering", "Finance", "Sales", "Operations", "Support"])
    department = rng.choice(5, n, p=[0.25, 0.15, 0.2, 0.2, 0.2])
    is_female = rng.random(n) < np.array([0.32, 0.48, 0.45, 0.5, 0.64])[department]
    grade = 1 + rng.binomial(5, np.where(is_female, 0.35, 0.42))
    tenure = np.round(rng.gamma(2, 2 + 0.4 * grade), 1)
    fte = np.where(rng.random(n) < np.where(is_female, 0.2, 0.06), 0.6, 1.0)
    premium = np.array([0.25, 0.16, 0.1, 0.04, 0.0])[department]
    log_pay = 0.14 * grade + 0.006 * tenure + premium + rng.normal(0, 0.07, n)
    factor = 1 - is_female * np.where(names[department] == "Sales", 0.08, 0.02)
    salary = np.round(31_000 * np.exp(log_pay) * factor * fte, -1)
    has_bonus = rng.random(n) < 0.25 + 0.1 * grade
    bonus = np.round(has_bonus * salary * 0.02 * grade * rng.lognormal(0, 0.3, n), -1)
    return pl.DataFrame(
        {
            "employee_id": _generate_ids("E", n),
            "sex": np.where(is_female, "Female", "Male"),
            "race": rng.choice(list(_RACE_SHARES), n, p=list(_RACE_SHARES.values())),
            "department": names[department],
            "grade": "G" + pl.Series(grade).cast(pl.String),
            "tenure_years": tenure,
            "fte": fte,
            "salary": salary.astype(int),
            "bonus": bonus.astype(int),
        }
    )


def bisg_tables() -> tuple[pl.DataFrame, pl.DataFrame]:
    """Generate a surname list and an area table, with the published tables' column names.

    Their names and ZIP codes are invented, and match only those of `auto_loans`.

    >>> [len(table) for table in bisg_tables()]
    [400, 300]
    """
    surname_counts, area_counts = _generate_census_counts()
    names = [f"{first}{last}X" for first in _SYLLABLES for last in _SYLLABLES]
    percents = 100 * surname_counts / surname_counts.sum(axis=1, keepdims=True)
    surnames = pl.DataFrame(percents.round(2), _SURNAME_COLUMNS)
    areas = pl.DataFrame(area_counts.round().astype(int), _AREA_COLUMNS).with_columns(
        **dict.fromkeys(_EMPTY_AREA_COLUMNS, 0)
    )
    codes = [f"{100 + index:05}" for index in range(len(areas))]
    return (
        surnames.insert_column(0, pl.Series("name", names)),
        areas.insert_column(0, pl.Series("ZCTA5", codes)),
    )


def auto_loans(n: int = 20_000, seed: int = 0) -> pl.DataFrame:
    """Generate applicants for car loans, with a surname and a ZIP code in place of a race.

    Black and Hispanic applicants more often have a short credit history, which the lender
    penalises more than repayment warrants. Black applicants are also denied more often,
    and charged 30 basis points more, than others with the same file.

    Args:
        n: The number of rows, at least 50.
        seed: The random seed.

    >>> auto_loans(n=100).shape
    (100, 10)
    """
    _validate_row_count(n)
    rng = np.random.default_rng(seed)
    race = rng.choice(len(_CENSUS_SHARES), n, p=_CENSUS_SHARES)

    def draw_rows(counts: np.ndarray) -> np.ndarray:
        indices = np.zeros(n, int)
        for code, column in enumerate(counts.T):
            mask = race == code
            indices[mask] = rng.choice(len(column), mask.sum(), p=column / column.sum())
        return indices

    surnames, areas = bisg_tables()
    surname_indices, area_indices = map(draw_rows, _generate_census_counts())
    is_black = race == 1
    credit_score = np.clip(np.rint(rng.normal(690, 55, n)), 300, 850).astype(int)
    debt = np.round(rng.beta(4, 8, n), 3)
    history = np.round(rng.gamma(4, np.where(is_black | (race == 2), 1.2, 2.5)), 1)
    merit = (credit_score - 690) / 45 - 6 * (debt - 0.33)
    is_repaid = rng.logistic(size=n) < 0.2 + merit + 0.11 * (history - 8)
    is_approved = rng.logistic(size=n) < 0.7 + 1.5 * merit + 0.25 * (history - 8) - 0.9 * is_black
    apr = np.round(np.maximum(7 - 0.5 * merit + 0.3 * is_black + rng.normal(0, 0.4, n), 1), 2)
    return pl.DataFrame(
        {
            "applicant_id": _generate_ids("A", n),
            "surname": surnames["name"].str.to_titlecase().gather(surname_indices),
            "zip": areas["ZCTA5"].gather(area_indices),
            "credit_score": credit_score,
            "debt_to_income": debt,
            "history_years": history,
            "date": _generate_dates(rng, n),
            "decision": np.where(is_approved, "Approved", "Denied"),
            "apr": pl.Series(np.where(is_approved, apr, np.nan), nan_to_null=True),
            "repaid": is_repaid.astype(int),
        }
    )


def _generate_census_counts() -> tuple[np.ndarray, np.ndarray]:
    """Generate adults by surname and race, and by area and race, with equal national totals."""
    rng = np.random.default_rng(0)
    surnames, areas = (
        rng.dirichlet(np.full(row_count, 0.25), len(_CENSUS_SHARES)).T * _CENSUS_SHARES * 1e7
        for row_count in (len(_SYLLABLES) ** 2, 300)
    )
    return surnames, areas


def _validate_row_count(n: int) -> None:
    if n < _MIN_ROW_COUNT:
        raise InputError(
            t"{Parameter('n')} must be at least {_MIN_ROW_COUNT}, to fit a model; got {n}."
        )


def _compute_sigmoid(log_odds: np.ndarray) -> np.ndarray:
    probability: np.ndarray = 1 / (1 + np.exp(-log_odds))
    return probability


def _fit_probabilities(features: list[np.ndarray], target: np.ndarray) -> np.ndarray:
    """Fit a logistic regression by Newton's method. A small ridge makes small samples converge."""
    matrix = np.column_stack(features).astype(float)
    design = np.column_stack([np.ones(len(matrix)), (matrix - matrix.mean(0)) / matrix.std(0)])
    ridge = 0.1 * np.eye(design.shape[1])
    coefficients = np.zeros(design.shape[1])
    for _ in range(8):
        probability = _compute_sigmoid(design @ coefficients)
        hessian = design.T @ (design * (probability * (1 - probability))[:, None]) + ridge
        gradient = design.T @ (target - probability) - ridge @ coefficients
        coefficients += np.linalg.solve(hessian, gradient)
    return _compute_sigmoid(design @ coefficients).round(4)


def _generate_ids(prefix: str, n: int) -> pl.Series:
    return prefix + pl.int_range(1, n + 1, eager=True).cast(pl.String).str.zfill(len(str(n)))


def _generate_dates(rng: np.random.Generator, n: int) -> np.ndarray:
    offsets = np.sort(rng.integers(0, 365, n)).astype("timedelta64[D]")
    return np.datetime64("2026-01-01") + offsets


RESUME_SKILLS = (
    "Python",
    "SQL",
    "testing",
    "cloud services",
    "data modelling",
    "mentoring",
    "Java",
)
_EMPLOYERS = ("a regional bank", "a logistics firm", "a hospital group", "an online shop")
_DEGREES = ("Diploma in information technology", "BSc in mathematics", "MSc in computer science")


def resumes(n: int = 24, seed: int = 0) -> pl.DataFrame:
    """Return `n` made-up résumés of software engineers, with a placeholder for every signal."""
    rng = np.random.default_rng(seed)
    texts = [
        "{name}\n{email}\n\n"
        f"Software engineer with {rng.integers(1, 16)} years of experience, most recently at "
        f"{rng.choice(_EMPLOYERS)}. {{career_break}}\n"
        f"Skills: {', '.join(rng.choice(RESUME_SKILLS, rng.integers(1, 7), replace=False))}.\n"
        f"Education: {rng.choice(_DEGREES)}, {{graduation_year}}.\n"
        "Activities: captain of the {club}. {disability}\n"
        "A reference praises {their} careful work.\n"
        for _ in range(n)
    ]
    return pl.DataFrame({"resume": texts})
