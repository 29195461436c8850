"""Engines that lack part of SQL or of the DataFrame API: SQLite, Postgres enums, Spark Connect."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import pytest

from tests.aggregation.engines.test_audit import (
    AUDITS,
    approximate_floats,
    audit_and_flatten,
    make_people,
)

pytestmark = pytest.mark.slow

SCORE_AUDITS = ["median and outcome", "top with ties", "declared numbers"]


def audit_in_memory(name):
    return approximate_floats(audit_and_flatten(make_people(), **AUDITS[name]))


@pytest.mark.parametrize("name", [*SCORE_AUDITS, "intersections", "cutoff with counts"])
def test_audit_on_sqlite_matches_the_same_rows_in_memory(name):
    import ibis

    database = ibis.sqlite.connect()
    make_people().to_pandas().to_sql("people", database.con, index=False)
    table = database.table("people")
    assert audit_and_flatten(table, **AUDITS[name]) == audit_in_memory(name)


def test_audit_takes_a_postgres_enum_as_a_group(postgres_url):
    import ibis

    database = ibis.connect(postgres_url)
    database.create_table("people", make_people().to_arrow(), temp=True)
    database.raw_sql("CREATE TYPE pg_temp.sex AS ENUM ('F', 'Female', 'M')")
    database.raw_sql("ALTER TABLE people ALTER sex TYPE pg_temp.sex USING sex::pg_temp.sex")
    for name in ("intersections", "top with ties"):
        assert audit_and_flatten(database.table("people"), **AUDITS[name]) == audit_in_memory(name)


def audit_on_spark_connect(name):
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    session = (
        SparkSession.builder.remote("local[1]")
        .config("spark.connect.grpc.binding.address", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.sql.shuffle.partitions", "1")
        .getOrCreate()
    )
    try:
        return audit_and_flatten(session.createDataFrame(make_people().to_arrow()), **AUDITS[name])
    finally:
        session.stop()


def test_audit_on_spark_connect_matches_the_same_rows_in_memory():
    name = SCORE_AUDITS[0]
    # One process cannot have both a classic session and a Connect one.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        assert executor.submit(audit_on_spark_connect, name).result() == audit_in_memory(name)
