"""The peers' accuracy and CPU time."""

import json
import subprocess
import time
from functools import cache
from pathlib import Path

from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from lightgbm import LGBMClassifier
from mitigation_data import compute_metrics, split_dataset
from peer_environments import install_peer

CONSTRAINTS = {
    "ratio": lambda: DemographicParity(ratio_bound=0.9),
    "parity": lambda: DemographicParity(difference_bound=0.005),
}


def make_lightgbm():
    return LGBMClassifier(n_jobs=1, verbose=-1)


def fit_model(model, sample):
    return model.fit(sample.X, sample.y, sensitive_features=sample.groups)


@cache
def evaluate_unconstrained(name, seed):
    train, test = split_dataset(name, seed)
    return compute_metrics(make_lightgbm().fit(train.X, train.y).predict(test.X), test)


@cache
def evaluate_exponentiated_gradient(name, seed, constraint):
    train, test = split_dataset(name, seed)
    start = time.process_time()
    model = fit_model(ExponentiatedGradient(make_lightgbm(), CONSTRAINTS[constraint]()), train)
    seconds = time.process_time() - start
    # Expected decisions exclude the sampling noise of its randomized predictions.
    weighted_predictions = (
        weight * model.predictors_[index].predict(test.X)
        for index, weight in model.weights_.items()
        if weight > 0
    )
    return compute_metrics(sum(weighted_predictions), test) | {"seconds": seconds}


def evaluate_oxonfair(name, seed):
    python = install_peer("oxonfair") / "python"
    script = Path(__file__).with_name("mitigation_oxonfair.py")
    return json.loads(subprocess.check_output([python, script, name, str(seed)]).splitlines()[-1])
