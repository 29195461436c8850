import itertools
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass

import duckdb
import pandas as pd
import polars as pl
import pytest


@dataclass(frozen=True)
class Engine:
    """Call it with a polars frame, or a dict of columns, to put those rows in the engine."""

    name: str
    load_frame: Callable

    def __call__(self, rows):
        return self.load_frame(pl.DataFrame(rows))


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """Two executor processes, so that partial aggregates are merged."""
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    session = (
        SparkSession.builder.master("local-cluster[2,1,1024]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.sql.session.timeZone", "UTC")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        .getOrCreate()
    )
    yield session
    session.stop()


def to_object_pandas(frame):
    """Convert to pandas with object columns for text, the default before version 3."""
    converted = frame.to_pandas()
    text_columns = [
        name for name, dtype in converted.dtypes.items() if isinstance(dtype, pd.StringDtype)
    ]
    return converted.astype(dict.fromkeys(text_columns, object))


IN_PROCESS_LOADERS = {
    "pandas": lambda frame: frame.to_pandas(),
    "pandas-objects": to_object_pandas,
    "polars": lambda frame: frame,
    "polars-lazy": lambda frame: frame.lazy(),
    "pyarrow": lambda frame: frame.to_arrow(),
    "duckdb": lambda frame: duckdb.from_arrow(frame.to_arrow()),
}
ENGINES = [
    *IN_PROCESS_LOADERS,
    *(pytest.param(name, marks=pytest.mark.slow) for name in ("ibis", "postgres", "spark")),
]


@pytest.fixture(scope="session")
def postgres_url():
    """The server that .ci/run starts. The tests create only temporary tables in it."""
    url = os.environ.get("EVENHAND_TEST_POSTGRES")
    if not url:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("EVENHAND_TEST_POSTGRES is not set")
    return url


def to_arrow_with_safe_names(frame):
    """Loaders reject some names that an audit must accept, so those are restored after loading."""
    return frame.to_arrow().rename_columns([f"c{index}" for index in range(frame.width)])


def make_ibis_loader(url):
    """With no URL, tables are in Ibis's own DuckDB."""
    import ibis

    database = url and ibis.connect(url)
    table_names = (f"t{index}" for index in itertools.count())

    def load_frame(frame):
        table = ibis.memtable(to_arrow_with_safe_names(frame))
        if database:
            table = database.create_table(next(table_names), table, temp=True)
        return table.rename(dict(zip(frame.columns, table.columns, strict=True)))

    return load_frame


def make_spark_loader(session):
    def load_frame(frame):
        return (
            session.createDataFrame(to_arrow_with_safe_names(frame))
            .repartition(2)
            .toDF(*frame.columns)
        )

    return load_frame


@pytest.fixture(scope="session", params=ENGINES)
def engine(request):
    if request.param == "spark":
        return Engine("spark", make_spark_loader(request.getfixturevalue("spark")))
    if request.param in ("ibis", "postgres"):
        url = None if request.param == "ibis" else request.getfixturevalue("postgres_url")
        return Engine("ibis", make_ibis_loader(url))
    return Engine(request.param, IN_PROCESS_LOADERS[request.param])
