"""A made-up workforce export, with the columns that every feature needs and many that none does."""

import numpy as np
import polars as pl

import evenhand

RACE_SHARES = {
    "White": 0.55,
    "Hispanic or Latino": 0.18,
    "Black or African American": 0.12,
    "Asian": 0.07,
    "Two or More Races": 0.03,
    "Native American or Alaska Native": 0.01,
    "Decline to self-identify": 0.04,
}
STAGES = ["Applied", "Screened", "Interviewed", "Hired"]


def make_workforce(row_count, seed):
    """Generate `row_count` people. Women are paid 3% less, and one race is scored lower."""
    rng = np.random.default_rng(seed)
    surnames, areas = evenhand.datasets.bisg_tables()
    race_index = rng.choice(len(RACE_SHARES), row_count, p=list(RACE_SHARES.values()))
    is_female = rng.random(row_count) < 0.47
    job_index = (rng.random(row_count) ** 2 * min(600, row_count // 40)).astype(int)
    tenure = rng.gamma(2, 3, row_count).round(1)
    rating = rng.integers(1, 6, row_count)
    test_score = rng.normal(70 - 4 * (race_index == 2), 10).round()
    merit = 0.08 * (test_score - 70) + 0.3 * (rating - 3) + 0.05 * (tenure - 6)
    score = 1 / (1 + np.exp(-merit - rng.normal(0, 0.4, row_count)))
    log_salary = 10.6 + job_index % 13 / 12 + 0.01 * tenure - 0.03 * is_female
    salary = np.exp(log_salary + rng.normal(0, 0.1, row_count)).round(-1)
    stage_index = np.digitize(score + rng.normal(0, 0.1, row_count), [0.35, 0.55, 0.7])

    def sample_dates(start, day_count):
        return np.datetime64(start) + rng.integers(0, day_count, row_count).astype("timedelta64[D]")

    def sample_values(values):
        return pl.Series(values)[rng.integers(0, len(values), row_count)]

    return pl.DataFrame(
        {
            "employee_id": "E" + pl.Series(rng.permutation(row_count) + 10**7).cast(pl.String),
            "last_name": sample_values(surnames["name"]),
            "zip": sample_values(areas["ZCTA5"]),
            "race": pl.Series(list(RACE_SHARES))[race_index],
            "sex": pl.Series(["Male", "Female"])[is_female.astype(np.int8)],
            "birth_date": sample_dates("1960-01-01", 16_000),
            "date": sample_dates("2025-01-01", 730),
            "department": "Department " + pl.Series(job_index % 24).cast(pl.String),
            "job": "Job " + pl.Series(job_index).cast(pl.String),
            "site": sample_values([f"Site {index}" for index in range(30)]),
            "tenure": tenure,
            "rating": rating,
            "test_score": test_score,
            "salary": salary,
            "bonus": (salary * 0.02 * rating * (rng.random(row_count) < 0.6)).round(),
            "score": score.round(4),
            "stage": pl.Series(STAGES)[stage_index],
            "decision": pl.Series(["Reject", "Advance"])[(score > 0.5).astype(np.int8)],
            "succeeded": (merit + rng.logistic(size=row_count) > 0).astype(np.int8),
        }
    )
