"""The jobs that the page offers, and the questions that each one asks."""

from dataclasses import dataclass
from typing import Literal

type DecisionType = Literal["decision", "furthest_stage", "stages", "score", "total", "amount"]


@dataclass(frozen=True)
class Job:
    """`optional_keywords` are the optional columns that it asks for, in order."""

    title: str
    summary: str
    requirement: str  # What its file must hold.
    decision_types: tuple[DecisionType, ...]
    optional_keywords: tuple[str, ...]
    command: str = "audit"
    function_name: str = "audit"
    decision_example: str = "Hired or Rejected"
    segment_example: str = "job group"
    control_example: str = "years of experience"
    age_band_edge: int = 40


DEFAULT_JOB_NAME = "other"
JOBS = {
    "hiring": Job(
        "Hiring or promotion",
        "Who was selected, overall or at each step",
        "A row for each applicant, with their group (such as race, sex or age) and the decision, "
        "the steps passed or a score. A table of counts works too.",
        ("decision", "score", "furthest_stage", "stages", "total"),
        ("by", "strata", "count", "person_id", "controls"),
    ),
    "layoffs": Job(
        "Layoffs",
        "Who is on the list, by unit and by age",
        "A row for everyone who was considered, not only those let go, with their group or date "
        "of birth and the decision. A table of counts works too.",
        ("decision", "total"),
        ("by", "count", "controls"),
        decision_example="Laid off or Retained",
        segment_example="department or decisional unit",
        control_example="performance rating",
    ),
    "pay": Job(
        "Pay equity",
        "The gap among people alike, and the cost of closing it",
        "A row for each worker, with their group and pay. Add what should explain pay, such as "
        "job, grade and tenure.",
        (),
        ("by", "controls"),
        command="pay",
        function_name="audit_pay",
        segment_example="department or category of worker",
        control_example="job, grade and tenure",
    ),
    "lending": Job(
        "Lending",
        "Approvals, scores and prices",
        "A row for each application, with the applicant's group and the decision, score or price. "
        "Add whether the loan was repaid to see who bears the mistakes.",
        ("decision", "score", "amount", "total"),
        ("outcome", "score", "by", "count", "person_id", "controls"),
        decision_example="Approved or Denied",
        segment_example="product",
        control_example="income and debt",
        age_band_edge=62,
    ),
    "ll144": Job(
        "NYC Local Law 144",
        "The tables by sex and race that the rule asks for",
        "A row for each person whom the tool assessed, with their sex, race and its decision or "
        "score. A table of counts works too.",
        ("decision", "score", "total"),
        ("count",),
        command="ll144",
        function_name="ll144",
    ),
    DEFAULT_JOB_NAME: Job(
        "Something else",
        "Any decision, score or amount, with every question",
        "A row for each person, with their group (such as race, sex or age) and the decision or "
        "score. A table of counts works too.",
        ("decision", "score", "furthest_stage", "stages", "total", "amount"),
        ("outcome", "score", "by", "strata", "count", "person_id", "weight", "controls"),
        segment_example="unit or product",
    ),
}
