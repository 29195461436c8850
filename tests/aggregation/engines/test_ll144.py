import pytest

import evenhand
from tests.storage.cases import API_CALLS
from tests.storage.datasets import make_people


@pytest.mark.parametrize("name", ["ll144_scoring", "ll144_classes"])
def test_ll144_summary_is_identical_on_every_engine(engine, name):
    _, keywords = API_CALLS[name]
    expected = evenhand.ll144(make_people(), **keywords)
    assert evenhand.verify(expected, engine(make_people())).differences == []
