"""The datasets and metrics that the mitigation benchmark shares with its peers' environments."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

lazy from evenhand import datasets  # The peers' environments do not have it.

DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared" / "data"
ACS_PROTECTED_COLUMNS = ["birthplace", "age", "marital"]
COMPAS_FEATURES = [
    "age",
    "juv_fel_count",
    "juv_misd_count",
    "juv_other_count",
    "priors_count",
    "felony",
]
LENDING_FEATURES = ["income", "debt_ratio", "credit_history_years", "prior_defaults"]


class Sample(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    groups: pd.Series
    weight: np.ndarray | None = None

    def take_rows(self, indices):
        return Sample(self.X.iloc[indices], self.y[indices], self.groups.iloc[indices])


@cache
def load_acs(partition, attribute):
    frame = pd.read_parquet(DATA_DIRECTORY / f"acs_income_{partition}.parquet")
    X = frame.drop(columns=["race", "sex", "high_income"])
    return Sample(X, frame["high_income"].to_numpy(), frame[attribute])


@cache
def load_acs_test(attribute):
    """Load up to 30,000 test rows per group, weighted to represent the full file."""
    population = load_acs("test", attribute)
    by_group = population.groups.groupby(population.groups)
    indices = np.flatnonzero(by_group.cumcount() < 30_000)
    sizes = by_group.transform("size").to_numpy()[indices]
    return population.take_rows(indices)._replace(weight=np.maximum(sizes / 30_000, 1))


@cache
def load_compas():
    frame = pd.read_csv(DATA_DIRECTORY / "compas.csv").query(
        "race in ['African-American', 'Caucasian']"
    )
    frame["felony"] = (frame["c_charge_degree"] == "F").astype(int)
    return Sample(frame[COMPAS_FEATURES], 1 - frame["two_year_recid"].to_numpy(), frame["race"])


@cache
def make_lending(row_count, seed):
    frame = datasets.lending(row_count, seed).to_pandas()
    return Sample(frame[LENDING_FEATURES], frame["repaid"].to_numpy(), frame["group"])


def add_spouse_codes(sample):
    """Give husbands and wives their own codes, as UCI Adult does, which makes a strong proxy."""
    spouse_codes = np.where(sample.groups == "Male", -1, -2)
    relationship = sample.X["relationship"].mask(sample.X["marital"] == 1, spouse_codes)
    return sample._replace(X=sample.X.assign(relationship=relationship))


def split_dataset(name, seed=0):
    """Return the training and test samples of the dataset `name`."""
    rng = np.random.default_rng(seed)
    if name == "lending":
        return make_lending(10_000, seed), make_lending(50_000, 1_000_000)
    if name == "COMPAS":
        order = rng.permutation(len(load_compas().y))
        return load_compas().take_rows(order[:4_300]), load_compas().take_rows(order[4_300:])
    if name == "COMPAS, resampled":  # The file is the population, so the truth is exact.
        return load_compas().take_rows(rng.integers(0, len(load_compas().y), 6_150)), load_compas()
    if name == "ACS sex, strong proxy":
        train, test = map(add_spouse_codes, split_dataset("ACS sex", seed))
        return train.take_rows(np.arange(30_000)), test
    if name == "ACS race, without birthplace, age and marital status":
        samples = split_dataset("ACS race", seed)
        return [each._replace(X=each.X.drop(columns=ACS_PROTECTED_COLUMNS)) for each in samples]
    attribute = "sex" if "sex" in name else "race"
    population = load_acs("train", attribute)
    indices = rng.choice(len(population.y), 100_000, replace=False)
    return population.take_rows(indices), load_acs_test(attribute)


def compute_metrics(selected, test):
    """Compute test metrics. `selected` may hold probabilities, for a randomized classifier."""
    selected = np.asarray(selected, dtype=float)
    groups = test.groups.to_numpy()
    rates = pd.Series(selected).groupby(groups).mean()
    correct = np.where(test.y == 1, selected, 1 - selected)
    return {
        "accuracy": float(np.average(correct, weights=test.weight)),
        "ratio": float(rates.min() / rates.max()),
    }
