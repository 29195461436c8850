import polars as pl
import pytest

import evenhand
from tests.helpers import HIRED


def test_intersection_gets_a_finding_where_each_attribute_is_at_parity():
    rows = [("B", "F", 100), ("B", "M", 300), ("W", "F", 300), ("W", "M", 100)]
    frame = pl.DataFrame(rows, ["race", "sex", "k"], orient="row").with_columns(n=1000)
    result = evenhand.audit(frame, ["sex", "race"], total="n", selected="k")
    assert {tuple(finding.group) for finding in result.findings} == {("F", "B"), ("M", "W")}


@pytest.mark.parametrize(("attribute_count", "table_count"), [(1, 1), (2, 3), (3, 7), (4, 10)])
def test_group_index_crosses_all_pairs_and_exactly_three_attributes(attribute_count, table_count):
    columns = {f"c{index}": ["Other", "x", "x", "Other"] for index in range(attribute_count)}
    result = evenhand.audit(columns | {"status": ["Hired", "No"] * 2}, list(columns), **HIRED)
    assert len(result.tables) == table_count
    assert all(sum(group.n for group in table.groups) == 4 for table in result.tables)
