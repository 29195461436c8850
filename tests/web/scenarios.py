"""One file for each job and each layout, with the page's answers and the equivalent command."""

import io
import json
import shlex
from dataclasses import dataclass, field

import numpy as np
import polars as pl
import xlsxwriter

from evenhand import cli, datasets
from tests.web.driver import DECISION_ANSWERS, make_csv


@dataclass
class Scenario:
    job: str
    content: bytes
    column_answers: dict
    value_answers: dict
    command: str  # Without the file, which is people.csv.
    second_file: bytes = b""  # It is groups.csv.
    header_answer: str = ""
    join_answers: dict = field(default_factory=dict)  # Each of these reloads the form.


def write_csv(frame):
    stream = io.BytesIO()
    frame.write_csv(stream)
    return stream.getvalue()


def make_workbook(**sheets):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as workbook:
        for name, content in sheets.items():
            sheet = workbook.add_worksheet(name)
            for row_index, line in enumerate(content.decode().splitlines()):
                sheet.write_row(row_index, 0, line.split(","))
    return stream.getvalue()


def make_funnel_files():
    """The larger sheet of demographics is another year's, with every race swapped."""
    stages = ["Applied", "Interview", "Interview", "Rejected after interview", "Hired"]
    rows = [(f"C{i},{stages[i % 5 if i % 2 or i % 3 else 0]}", 1) for i in range(300)]
    races = [(f"C{i},{('Black', 'White')[i % 2]},Web", 1) for i in range(300)]
    swapped_races = [(f"C{i},{('White', 'Black')[i % 2]},Web", 1) for i in range(400)]
    return make_csv("Candidate ID,Current Stage", *rows), make_workbook(
        Last=make_csv("Applicant #,Race,Source", *swapped_races),
        This=make_csv("Survey,all sites,2026\nApplicant #,Race,Source", *races),
    )


def make_loan_file(row_count=800):
    generator = np.random.default_rng(0)
    is_black = generator.random(row_count) < 0.3
    credit_scores = generator.integers(580, 820, row_count)
    is_approved = generator.logistic(size=row_count) < (credit_scores - 670) / 40 - is_black
    columns = {
        "Race": np.where(is_black, "Black", "White"),
        "Credit Score": credit_scores,
        "Branch": generator.integers(1, 4, row_count),
        "Credit Limit": [f"${limit:,}" for limit in credit_scores * 120 - is_black * 9000],
        "Action Taken": np.where(is_approved, "Approved", "Denied"),
    }
    return write_csv(pl.DataFrame(columns))


def make_layoff_files():
    rows = pl.DataFrame({"employee_id": range(1000, 1400)})
    index = pl.col("employee_id")
    is_older = index % 2 == 0
    is_laid_off = (index % 7 == 0) | (is_older & (index % 5 == 0) & (index % 3 != 0))
    decisions = rows.with_columns(
        unit=pl.when(index % 3 == 0).then(pl.lit("Plant")).otherwise(pl.lit("Office")),
        status=pl.when(is_laid_off).then(pl.lit("Laid off")).otherwise(pl.lit("Retained")),
    )
    people = rows.select(
        ID=index,
        sex=pl.when(index % 4 < 2).then(pl.lit("Female")).otherwise(pl.lit("Male")),
        dob=pl.when(is_older).then(pl.lit("03/04/1970")).otherwise(pl.lit("04/03/1995")),
    )
    return write_csv(decisions), write_csv(people.reverse())


LAYOFFS_CSV, PEOPLE_CSV = make_layoff_files()
FUNNEL_CSV, SURVEY_WORKBOOK = make_funnel_files()
DATES = [f"2026-{month:02}-{day:02}" for month in range(1, 5) for day in range(1, 21)]
LOANS_CSV = make_loan_file()
NO_SEGMENT_ANSWERS = {"Analyse separately by": "None"}
ACTUAL_PAY_ANSWERS = {"For someone who works half time, 'salary' holds": "What they are paid"}
PAY_CSV = write_csv(
    datasets.pay().with_columns(
        pl.col("salary").map_elements("${:,}".format, return_dtype=pl.String)
    )
)
LAST_STEP_COUNTS = {
    "White": {"Applied": 20, "Interview": 20, "Offer": 60, "Withdrew": 3},
    "Black": {"Applied": 60, "Interview": 10, "Offer": 30, "Withdrew": 2},
}
SHARED_LABEL_LINES = [
    (f"{race},{decision},{repaid}", 4 + (race == "White") * (decision == "Approved") * 9)
    for race in ("White", "Black")
    for decision in ("Approved", "Denied", "Closed")
    for repaid in ("Closed", "Default")
]

SCENARIOS = {
    "hiring_with_segments_and_controls": Scenario(
        "hiring",
        write_csv(datasets.hiring()),
        {
            "Protected attributes": ["sex", "age"],
            "Decision": "model_decision",
            "Analyse separately by": "degree",
            "Allow for differences in": ["model_score"],
        },
        {"Advance": "Good", "Reject": "Bad"},
        "audit --group age --group sex --band age=40 --decision model_decision "
        "--favorable Advance --by degree --control model_score",
    ),
    "hiring_funnel_in_one_column": Scenario(
        "hiring",
        make_csv(
            "race,stage",
            *(
                (f"{race},{stage}", count)
                for race, counts in LAST_STEP_COUNTS.items()
                for stage, count in counts.items()
            ),
        ),
        {},
        {"Applied": "Step 1", "Interview": "Step 2", "Offer": "Step 3", "Withdrew": "Leave out"},
        "audit --group race --furthest-stage stage=Applied,Interview,Offer --exclude Withdrew",
    ),
    "hiring_funnel_with_a_status_column": Scenario(
        "hiring",
        make_csv(
            "race,stage,Status",
            *[("White,Applied,Closed", 50), ("White,Offer,Closed", 50), ("White,Applied,", 3)],
            *[("Black,Applied,Closed", 70), ("Black,Offer,Closed", 30), ("Black,Applied,Gone", 9)],
        ),
        {"The file records": "The last step reached", "Status": "Status"},
        {"Applied": "Step 1", "Offer": "Step 2", "Closed": "Keep", "Gone": "Leave out"},
        "audit --group race --furthest-stage stage=Applied,Offer --exclude Status=Gone",
    ),
    "hiring_funnel_in_several_columns": Scenario(
        "hiring",
        make_csv(
            "race,offer,screen",
            *[("White,,Fail", 20), ("White,Fail,Pass", 20), ("White,Made,Pass", 60)],
            *[("Black,,Fail", 60), ("Black,Fail,Pass", 10), ("Black,Made,Pass", 30)],
        ),
        {"The file records": "A result for each step", "Step 1": "screen", "Step 2": "offer"},
        {"Pass": "Good", "Made": "Good", "Fail": "Bad"},
        "audit --group race --stage screen --stage offer --favorable Pass --favorable Made",
    ),
    "hiring_funnel_with_second_workbook": Scenario(
        "hiring",
        FUNNEL_CSV,
        {},
        {
            "Applied": "Step 1",
            "Interview": "Step 2",
            "Rejected after interview": "Step 2",
            "Hired": "Step 3",
        },
        "audit --join groups.csv --join-sheet This --on 'Candidate ID=Applicant #' --group Race "
        "--furthest-stage 'Current Stage=Applied,Interview,Hired' "
        "--merge 'Current Stage:Rejected after interview=Interview'",
        second_file=SURVEY_WORKBOOK,
        join_answers={
            "Sheet of the second file": "This",
            "Row with the second file's column names": "Row 2",
        },
    ),
    "layoffs_ticked_in_two_segment_columns": Scenario(
        "layoffs",
        make_csv(
            "Sex,Unit,Site,Employment Status,Impacted",
            *(
                (f"{sex},{unit},{site},Active,{tick}", 5 if tick and sex == "M" else 30)
                for sex in "FM"
                for unit in ("Plant", "Office")
                for site in ("East", "West")
                for tick in ("X", "")
            ),
        ),
        {"Analyse separately by": "Unit", "Analyse separately by (second column)": "Site"},
        {"X": "Bad", "(blank)": "Good"},
        "audit --group Sex --by Unit --by Site --decision Impacted --adverse X --otherwise ''",
    ),
    "layoffs_from_termination_dates": Scenario(
        "layoffs",
        make_csv(
            "sex,Termination Date",
            *((f"F,{date}", 1) for date in DATES),
            ("F,", 50),
            ("M,", 150),
            ("M,2026-01-01", 9),
        ),
        {"Decision": "Termination Date"},
        {"(any date)": "Bad", "(blank)": "Good"},
        "audit --group sex --decision 'Termination Date' --favorable '' --otherwise '*'",
    ),
    "hiring_funnel_from_dates": Scenario(
        "hiring",
        make_csv(
            "sex,Interviewed,Offered",
            *((f"M,{date},{date}", 1) for date in DATES),
            *((f"F,{date},", 1) for date in DATES),
            *[("F,2026-01-01,2026-02-01", 20), ("F,,", 100), ("M,,", 90)],
        ),
        {
            "The file records": "A result for each step",
            "Step 1": "Interviewed",
            "Step 2": "Offered",
        },
        {"(any date)": "Good", "(blank)": "Bad"},
        "audit --group sex --stage Interviewed --stage Offered --adverse '' --otherwise '*'",
    ),
    "hiring_scores_with_words_and_repeated_people": Scenario(
        "hiring",
        make_csv(
            "Candidate,sex,score",
            *((f"n{index},{'FM'[index % 2]},{index % 10}", 3) for index in range(100)),
            ("n100,F,Incomplete", 4),
        ),
        {"Column that names the person": "Candidate"},
        {
            "For the person, a higher number is": "Better",
            "Cutoff (optional)": "5",
            "Incomplete": "Leave these rows out",
        },
        "audit --group sex --score score --higher-is favorable --cutoff 5 "
        "--exclude score=Incomplete --person-id Candidate",
    ),
    "layoffs_as_counts_without_a_total": Scenario(
        "layoffs",
        b"race,retained,laid off\nWhite,180,20\nBlack,70,30\n",
        {"Number selected": "laid off", "Or the number not selected": "retained"},
        {"The people counted in 'laid off' got": "The bad result"},
        "audit --group race --selected retained --not-selected 'laid off'",
    ),
    "pay_at_full_time_rates": Scenario(
        "pay",
        PAY_CSV,
        NO_SEGMENT_ANSWERS
        | {"Protected attributes": ["sex"], "Allow for differences in": ["grade"]},
        dict.fromkeys(ACTUAL_PAY_ANSWERS, "The full-time or hourly rate"),
        "pay --group sex --pay salary --bonus bonus --control grade",
    ),
    "lending_with_controls": Scenario(
        "lending",
        LOANS_CSV,
        NO_SEGMENT_ANSWERS | {"Allow for differences in": ["Credit Score", "Branch"]},
        {"Approved": "Good", "Denied": "Bad", "Branch": "A code"},
        "audit --group Race --decision 'Action Taken' --favorable Approved "
        "--control 'Credit Score' --control Branch --category Branch",
    ),
    "layoffs_with_second_file_and_birth_dates": Scenario(
        "layoffs",
        LAYOFFS_CSV,
        {"Age on this date": "2026-03-31", "Analyse separately by": "unit"},
        {
            "Retained": "Good",
            "Laid off": "Bad",
            "Order of dates in the file": "Day first, as in 31/12/1980",
        },
        "audit --join groups.csv --on employee_id=ID --group sex --birth-date dob "
        "--as-of 2026-03-31 --date-order dmy --band age=40 --by unit --decision status "
        "--favorable Retained",
        second_file=PEOPLE_CSV,
    ),
    "layoffs_as_counts_of_the_bad_result": Scenario(
        "layoffs",
        b"race,employees,laid off\nWhite,200,20\nBlack,100,30\n",
        {},
        {"The people counted in 'laid off' got": "The bad result"},
        "audit --group race --total employees --not-selected 'laid off'",
    ),
    "pay_with_currency_symbols": Scenario(
        "pay",
        PAY_CSV,
        {
            "Protected attributes": ["sex"],
            "Analyse separately by": "department",
            "Allow for differences in": ["grade", "tenure_years"],
        },
        ACTUAL_PAY_ANSWERS | {"Budget for raises": "$50,000"},
        "pay --group sex --pay salary --bonus bonus --fte fte --by department --control grade "
        "--control tenure_years --budget 50000",
    ),
    "lending_with_one_label_in_two_meanings": Scenario(
        "lending",
        make_csv("race,decision,repaid", *SHARED_LABEL_LINES),
        {"What happened later": "repaid"},
        {
            "Approved": "Good",
            "Denied": "Bad",
            ("Which decisions", "Closed"): "Leave out",
            ("How did", "Closed"): "Went well",
            "Default": "Went badly",
            "What does the decision try to pick out?": "People who will do well",
        },
        "audit --group race --decision decision --favorable Approved --exclude decision=Closed "
        "--outcome repaid --outcome-positive Closed",
    ),
    "local_law_144": Scenario(
        "ll144",
        make_csv(
            "sex,race,status",
            *(
                (f"{sex},{race},{status}", 40 if (race, status) == ("White", "Hired") else 15)
                for sex in ("Female", "Male")
                for race in ("White", "Asian")
                for status in DECISION_ANSWERS
            ),
        ),
        {},
        DECISION_ANSWERS,
        "ll144 --sex sex --race race --decision status --favorable Hired",
    ),
    "title_above_header": Scenario(
        "hiring",
        make_csv(
            "Hiring,all sites,2026\nbatch,race,status,site",
            *[("1,White,Hired,A", 48), ("2,White,Rejected,A", 32)],
            *[("3,Black,Hired,A", 12), ("4,Black,Rejected,A", 28)],
        ),
        NO_SEGMENT_ANSWERS,
        DECISION_ANSWERS,
        "audit --group race --decision status --favorable Hired",
        header_answer="Row 2",
    ),
    "two_row_header": Scenario(
        "hiring",
        b"Group,Spring,Spring\nrace,applicants,hired\nWhite,80,48\nBlack,40,12\n",
        {},
        {"The people counted in 'hired' got": "The good result"},
        "audit --group race --total applicants --selected hired",
        header_answer="Row 2",
    ),
    "no_header": Scenario(
        "hiring",
        b"White,80,48\nBlack,40,12\n",
        {
            "Protected attributes": ["column 1"],
            "The file records": "A table of counts",
            "Number considered": "column 2",
            "Number selected": "column 3",
        },
        {"The people counted in 'column 3' got": "The good result"},
        "audit --header 'column 1,column 2,column 3' --group 'column 1' --total 'column 2' "
        "--selected 'column 3'",
        header_answer="No row has the names",
    ),
    "repeated_and_unnamed_columns": Scenario(
        "hiring",
        make_csv(
            ",race,race,status",
            *[("F,x,White,Hired", 48), ("M,x,White,Rejected", 32)],
            *[("M,y,Black,Hired", 12), ("F,y,Black,Rejected", 28)],
        ),
        {"Protected attributes": ["column 1", "race (2)"]},
        DECISION_ANSWERS,
        "audit --group 'column 1' --group 'race (2)' --decision status --favorable Hired",
    ),
}


def write_files(scenario, directory):
    (directory / "people.csv").write_bytes(scenario.content)
    (directory / "groups.csv").write_bytes(scenario.second_file)


def assert_record_matches_command(record, scenario, capsys):
    """Compare all but the spelling of the settings. The files must be in the working directory."""
    command, *options = shlex.split(scenario.command)
    assert cli.main([command, "people.csv", *options, "--format=json"]) == 0
    expected = json.loads(capsys.readouterr().out)
    assert record.get("tables") or record["adjusted"]
    for part in expected.keys() - {"created", "settings", "notes"}:
        assert record[part] == expected[part], part
