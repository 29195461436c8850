import os
from pathlib import Path

import pytest
from hypothesis import settings

import evenhand
from tests.helpers import HIRED, make_applicants

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def get_shared_directory(name):
    """Outside data is never committed. Tests that need it skip without it, except in CI."""
    directory = SHARED / name
    if not directory.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{directory} is absent")
    return directory


@pytest.fixture(scope="session")
def real_data():
    return get_shared_directory("data")


@pytest.fixture(scope="session")
def saved_inputs():
    return get_shared_directory("inputs")


@pytest.fixture
def hires_path(tmp_path):
    path = tmp_path / "hires.csv"
    make_applicants({"White": (48, 80), "Black": (12, 40), "Asian": (1, 3)}).write_csv(path)
    return path


@pytest.fixture
def record_path(hires_path):
    result = evenhand.audit(hires_path, "race", **HIRED, fail_on="disparity")
    return result.save(hires_path.with_name("audit.json"))
