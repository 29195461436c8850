"""No output of any command holds a row's name, email, ID or free text, or an absolute path."""

import re
import shlex
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import evenhand
from evenhand.cli import main
from tests.conftest import get_shared_directory

MARKER = "zq7"  # In every private cell, and in the name of the input directory.
LEAK_PATTERN = re.compile(f".{{0,80}}{MARKER}.{{0,20}}", re.IGNORECASE)
ROW_COUNT = 600
HIRED = "--decision status --favorable Hired"
COMMAND_LINES = [
    f"audit {{data}} --group race --group sex --outcome good {HIRED}",
    f"audit {{data}} --group gender --strata site {HIRED}",
    "audit {data} --group race --decision reason --favorable Hired --otherwise *",
    f"audit {{data}} --join {{joined}} --on id --group veteran {HIRED}",
    f"ll144 {{data}} --sex sex --race race {HIRED}",
    f"diagnose {{data}} --group race --population {{population}} {HIRED}",
    f"monitor {{data}} --group race --time date {HIRED}",
    "pay {data} --group sex --pay salary --control site --control good",
    "counterfactual --log {data} --item date --stimulus name --group race --score income "
    "--higher-is favorable",
    "model-card {record}",
    "model-card {record} --template annex-iv",
    "verify {record} {data}",
    "report {record}",
]
PRIVATE_COLUMNS = ["name", "email", "id", "comment"]
MISUSES = [
    f"audit {{data}} --group {{column}} {HIRED}",
    f"audit {{data}} --group {{column}} --band {{column}}=40 {HIRED}",
    "audit {data} --group race --decision {column} --favorable Hired",
    "audit {data} --group race --score {column} --higher-is favorable",
    f"audit {{data}} --group race --outcome {{column}} {HIRED}",
    f"audit {{data}} --group race --count {{column}} {HIRED}",
    f"audit {{data}} --group race --strata {{column}} {HIRED}",
    f"audit {{data}} --group race --by {{column}} {HIRED}",
    "audit {data} --group race --decision {column} --classes --favorable ok",
    f"audit {{data}} --group race --birth-date {{column}} --as-of 2026-01-01 {HIRED}",
    f"ll144 {{data}} --sex sex --race {{column}} {HIRED}",
    f"monitor {{data}} --group race --time {{column}} {HIRED}",
    f"audit {{data}} --group race --control {{column}} {HIRED}",
    "pay {data} --group sex --pay {column}",
    "pay {data} --group sex --pay salary --control {column}",
    "counterfactual --log {data} --item {column} --group race --score income --higher-is favorable",
]


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    directory = tmp_path_factory.mktemp(MARKER)
    rng = np.random.default_rng(0)
    indices = range(ROW_COUNT)
    race = rng.choice(["White", "Black"], ROW_COUNT)
    income = rng.normal(50, 10, ROW_COUNT).round(1) + 8 * (race == "White")
    is_hired = income + rng.normal(0, 8, ROW_COUNT) > 54
    comments = [f"{MARKER} note {index}" if index % 4 == 0 else "ok" for index in indices]
    sex = rng.choice(["Male", "Female"], ROW_COUNT)
    rows = pl.DataFrame(
        {
            "id": [f"{MARKER}-{index}" for index in indices],
            "name": [f"Ann {MARKER}{index}" for index in indices],
            "email": [f"{MARKER}{index}@example.com" for index in indices],
            "comment": comments,
            "race": race,
            "sex": sex,
            "gender": [f"please write to {MARKER}@example.com", *sex[1:]],
            "site": rng.choice(["North", "South"], ROW_COUNT),
            "date": [f"2026-{1 + index % 6:02}-15" for index in indices],
            "income": income,
            "salary": income * 1_000,
            "tenure": [f"ask {MARKER}", *map(str, rng.integers(30, size=ROW_COUNT - 1))],
            "good": rng.integers(2, size=ROW_COUNT),
            "status": np.where(is_hired, "Hired", "Rejected"),
            "reason": np.where(is_hired, "Hired", comments),
        }
    )
    paths = {name: directory / f"{name}.csv" for name in ("data", "joined", "population")}
    footer = f"Total {MARKER}{',' * (rows.width - 1)}\n\nExported by {MARKER} Smith\n"
    paths["data"].write_text(rows.write_csv() + footer)
    rows.select("id", veteran=pl.col("good"))[5:].write_csv(paths["joined"])
    paths["population"].write_text("race,count\nWhite,500\nBlack,500\n")
    result = evenhand.audit(paths["data"], "race", decision="status", favorable="Hired")
    return paths | {"record": result.save(directory / "record.json")}


@pytest.fixture
def run_command(paths, tmp_path, monkeypatch, capsys):
    """Run a command line, and return its exit status and each line of output with the marker."""
    monkeypatch.chdir(tmp_path)

    def run_and_search(command_line, suffixes=("json", "html", "md", "xlsx"), **values):
        arguments = [word.format(**paths, **values) for word in shlex.split(command_line)]
        exit_status = main([*arguments, *(f"--out=out.{suffix}" for suffix in suffixes)])
        texts = [*capsys.readouterr(), *map(read_text, tmp_path.iterdir())]
        return exit_status, LEAK_PATTERN.findall("\n".join(texts))

    return run_and_search


def read_text(path):
    if path.suffix != ".xlsx":
        return path.read_text()
    with zipfile.ZipFile(path) as archive:
        return "".join(archive.read(name).decode(errors="replace") for name in archive.namelist())


@pytest.mark.parametrize("command_line", COMMAND_LINES)
def test_command_quotes_no_private_cell(command_line, run_command):
    assert run_command(command_line) == (0, [])


@pytest.mark.parametrize("column", PRIVATE_COLUMNS)
@pytest.mark.parametrize("command_line", MISUSES)
def test_command_quotes_no_private_cell_of_a_misused_column(command_line, column, run_command):
    exit_status, leaks = run_command(command_line, ["json"], column=column)
    assert exit_status in (0, 2)
    assert leaks == []


@pytest.mark.parametrize(
    "command_line",
    [
        "audit {data}.absent --group race --decision status --favorable Hired",
        "audit {data} --policy {data}.absent",
        "report {data}",
        "predict {record} {data}",
        "model-card {data}",
        "bisg {data} --surname name --geography site --surname-table {data} "
        "--geography-table {data}.absent --out out.csv",
        "report {record} --out {data}/absent/out.html",
    ],
)
def test_error_names_no_absolute_path(command_line, run_command):
    assert run_command(command_line, []) == (2, [])


def test_bisg_writes_private_cells_only_to_its_rows(run_command, paths):
    directory = paths["data"].parent
    for name, table in zip(("surnames", "areas"), evenhand.datasets.bisg_tables(), strict=True):
        table.write_csv(directory / f"{name}.csv")
    loans = evenhand.datasets.auto_loans().head(200).with_row_index()
    unlisted = pl.format(f"{MARKER}{{}}", "index")
    loans.with_columns(
        pl.when(pl.col("index") < 3).then(unlisted).otherwise(column).alias(column)
        for column in ("surname", "zip")
    ).write_csv(directory / "loans.csv")
    exit_status, leaks = run_command(
        f"bisg {directory}/loans.csv --surname surname --geography zip --out out.csv "
        f"--surname-table {directory}/surnames.csv --geography-table {directory}/areas.csv",
        [],
    )
    assert exit_status == 0
    assert leaks == LEAK_PATTERN.findall(Path("out.csv").read_text())
    assert len(leaks) >= 3


@pytest.mark.slow
def test_model_and_predictions_hold_only_kept_columns(run_command):
    search = "mitigate {data} --group race --target status --favorable Hired --ignore reason"
    assert run_command(f"{search} --min-ratio 0.5 --max-cost 0.3 --save model.json") == (0, [])
    assert run_command("predict model.json {data} --keep site") == (0, [])
    assert run_command("predict model.json {data} --keep name")[1]


@pytest.mark.slow
def test_saved_model_holds_no_private_note(tmp_path):
    data_path = get_shared_directory("cases") / "comments.csv"
    model_path = tmp_path / "model.json"
    options = ["--group=group", "--target=repaid", "--favorable=1", f"--save={model_path}"]
    assert main(["mitigate", str(data_path), *options]) == 0
    assert "Private note" not in model_path.read_text()


@pytest.mark.parametrize("name", ["Ann Zq7", "ZQ7, ANN", "Ann de la Zq7", "Élise M. Zq7"])
@pytest.mark.parametrize(
    "options",
    [
        "--decision value --favorable 1",
        "--decision value --favorable 1 --otherwise *",
        "--score value --higher-is favorable",
    ],
)
def test_one_stray_name_is_not_quoted(name, options, run_command, paths):
    path = paths["data"].with_name("stray.csv")
    pl.DataFrame({"race": [*"WB" * 20, "W"], "value": [*"0011" * 10, name]}).write_csv(path)
    exit_status, leaks = run_command(f"audit {path} --group race {options}", ["json"])
    assert exit_status == (0 if "otherwise" in options else 2)
    assert leaks == []


@pytest.mark.parametrize("stray", ["Okafor", "Ahmed", "OKAFOR", "Ada Okafor", "E1042", "8812734"])
@pytest.mark.parametrize(
    ("column", "command_line"),
    [
        ("race", f"audit {{}} --group race {HIRED}"),
        ("race", f"audit {{}} --group race --reference race=Green {HIRED}"),
        ("race", f"ll144 {{}} --sex sex --race race {HIRED}"),
        ("sex", f"ll144 {{}} --sex sex --race race {HIRED}"),
        ("sex", "pay {} --group sex --pay salary"),
        ("site", f"audit {{}} --group race --by site {HIRED}"),
        ("status", f"audit {{}} --group race {HIRED}"),
        ("status", f"audit {{}} --group race {HIRED} --otherwise * --classes"),
        ("status", "audit {} --group race --furthest-stage status=Rejected,Hired"),
    ],
)
def test_command_quotes_no_name_from_a_shifted_row(column, command_line, stray, tmp_path, capsys):
    rows = pl.DataFrame(
        {
            "race": ["White", "Black"] * 60,
            "sex": ["Male", "Male", "Female"] * 40,
            "site": ["North"] * 60 + ["South"] * 60,
            "status": ["Hired", "Hired", "Rejected", "Rejected", "Rejected"] * 24,
            "salary": range(50_000, 50_120),
        }
    )
    rows[7, column] = stray
    rows.write_csv(tmp_path / "a.csv")
    exit_status = main([*command_line.format(tmp_path / "a.csv").split(), "--format=json"])
    output = capsys.readouterr()
    assert stray not in output.out + output.err
    assert exit_status == 0 or re.search("data row 8|write-in", output.err)


@pytest.mark.parametrize(
    ("settings", "known_count"),
    [({"merge": {"sex": {"Other (write-in)": "Male"}}}, 61), ({"unknown": "Other (write-in)"}, 60)],
)
def test_write_in_label_can_be_named_in_settings(settings, known_count):
    data = {"sex": ["Male", "Female"] * 30 + ["Okafor"], "y": [0, 0, 1] * 20 + [0]}
    groups = evenhand.audit(data, "sex", decision="y", favorable=1, **settings).tables[0].groups
    assert (len(groups), sum(group.n for group in groups)) == (2, known_count)


def test_rare_category_and_misspelling_stay_groups():
    labels = ["Male", "Female"] * 30 + ["Femal", "Nonbinary"]
    result = evenhand.audit(
        {"sex": labels, "y": [0, 0, 1] * 20 + [0, 1]}, "sex", decision="y", favorable=1
    )
    assert {group.group[0] for group in result.tables[0].groups} == set(labels)


def test_saved_line_reports_the_path_as_typed(paths, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main(["report", str(paths["record"]), "--out", "out.md"])
    assert capsys.readouterr().err == "Saved out.md\n"
