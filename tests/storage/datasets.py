"""Seeded generators of the synthetic inputs. The frozen records hold their SHA-256."""

from functools import cache

import numpy as np
import polars as pl


@cache
def make_people(row_count=1500):
    """Generate applicants. Women score lower, and far fewer of them are hired at one site."""
    rng = np.random.default_rng(0)
    female_probability = rng.beta(0.5, 0.5, row_count)
    is_female = rng.random(row_count) < female_probability
    site = rng.choice(["East", "North", "South", "West"], row_count)
    score = np.clip(np.round(rng.normal(0.55 - 0.1 * is_female, 0.2) * 5) / 5, 0, 1)
    is_hired = rng.random(row_count) < np.where(is_female & (site == "West"), 0.03, 0.5)
    passes_screen = rng.random(row_count) < 0.8 - 0.3 * is_female
    sex = np.where(is_female, "Female", "Male")
    status = np.where(is_hired, "Hired", "Rejected")
    races = {"White": 0.5, "Black": 0.25, "Asian": 0.19, "Pacific Islander": 0.01, "": 0.05}
    return pl.DataFrame(
        {
            "sex": sex,
            "gender": np.where(rng.random(row_count) < 0.02, "Non-binary", sex),
            "race": rng.choice(list(races), row_count, p=list(races.values())),
            "hispanic": rng.choice(["Yes", "No", ""], row_count, p=[0.15, 0.8, 0.05]),
            "age": np.where(rng.random(row_count) < 0.04, np.nan, rng.integers(20, 65, row_count)),
            "site": site,
            "status": np.where(np.arange(row_count) < 3, "", status),
            "score": score,
            "new_score": score + 0.2 * is_female,
            "stayed": np.where(rng.random(row_count) < score + 0.15 * is_female, "yes", "no"),
            "screen": np.where(passes_screen, "Pass", "Fail"),
            "offer": np.where(passes_screen, np.where(is_hired, "Pass", "Fail"), ""),
            "pay": 40_000 + 20_000 * score,
            "worth": np.round(rng.normal(50_000, 4_000, row_count)),
            "p": female_probability,
            "q": 1 - female_probability,
        }
    )


@cache
def make_loans(row_count=3000):
    """Generate 2026's loan applications, with several sources of bias against group B."""
    rng = np.random.default_rng(1)
    is_group_b = rng.random(row_count) < 0.4
    month = rng.integers(1, 13, row_count)
    skill = rng.normal(size=row_count).round(2)
    savings = (rng.normal(size=row_count) - is_group_b).round(2)
    trade = rng.choice(["nurse", "cook", "driver"], row_count)
    log_odds = 1.5 * skill + 0.6 * savings + 0.5 * (trade == "nurse")

    def sample_labels(offset):
        return log_odds + offset + rng.logistic(size=row_count) > 0

    is_approved = sample_labels(-2.5 * is_group_b * (month > 6))
    is_approved &= ~(is_group_b & (trade == "cook"))
    is_overridden = rng.random(row_count) < 0.05 + 0.2 * (is_group_b & is_approved)
    return pl.DataFrame(
        {
            "applicant_id": [f"{index:05}" for index in range(row_count)],
            "date": [f"2026-{number:02}-15" for number in month],
            "group": np.where(is_group_b, "B", "A"),
            "skill": skill,
            "savings": savings,
            "trade": trade,
            "test": (skill + rng.normal(-0.4 * is_group_b, 0.5)).round(2),
            "score": log_odds.round(3),
            "repaid": sample_labels(-0.8 * skill * is_group_b).astype(int),
            "past": np.where(sample_labels(0), "Approved", "Denied"),
            "decision": np.where(is_approved, "Approved", "Denied"),
            "final": np.where(is_approved ^ is_overridden, "Approved", "Denied"),
        }
    )


def write_inputs(directory):
    """Write every generated input file that the frozen commands read."""
    make_people().write_csv(directory / "people.csv")
    make_people()[10:].write_csv(directory / "people_truncated.csv")
    make_loans().write_csv(directory / "loans.csv")
    for quarter in (1, 3):
        in_quarter = pl.col("date").str.to_date().dt.quarter() == quarter
        make_loans().filter(in_quarter).write_csv(directory / f"loans_q{quarter}.csv")
    (directory / "population.csv").write_text("group,share\nA,0.45\nB,0.55\n", encoding="utf-8")
