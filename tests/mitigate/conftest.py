import numpy as np
import pytest

from tests.mitigate.datasets import make_mixed_sample


@pytest.fixture(scope="module")
def sample():
    """A sample with numeric, text and boolean features."""
    sample = make_mixed_sample(1_500)
    sample.X["owner"] = np.random.default_rng(0).random(1_500) < 0.3 + 0.3 * sample.y
    return sample


@pytest.fixture
def applicants_path(sample, tmp_path):
    path = tmp_path / "applicants.csv"
    ids = [f"{index:05}" for index in range(len(sample.y))]
    sample.X.assign(applicant_id=ids).to_csv(path, index=False)
    return path
