"""Candidate columns for each keyword, from their names and first values. Never their direction.

A wrong column can pass an unfair process, so only a keyword's sole candidate is its default.
"""

import re
from collections.abc import Callable, Collection
from functools import cached_property

import polars as pl

from evenhand.io.number_parsing import is_number_text
from evenhand.preprocessing.column_roles import (
    ProtectedKind,
    get_protected_kinds,
    is_id_name,
    split_column_name,
)
from evenhand.preprocessing.labels import get_label_key, parse_number
from evenhand.preprocessing.vocabulary import NULL_LABELS

NO_COLUMN = ""
"""The candidate that stands for no column, beside one whose name is weak evidence."""

# The subject of a name comes last: "Accepted Privacy Notice" and "Hire Type" are no decisions.
_DECISION_NAME = (
    r"(decision|disposition|hired?|selected|approved|admitted|(?<!offer )accepted|promoted"
    r"|offer(ed)?|laid off|layoff|terminated|rif|impacted)"
    r"( (flag|status|code|ind|indicator|y ?n|made|extended)| for \w+)?$"
)
_WEAK_DECISION_NAME = (
    r"^((application|applicant|candidate|loan|final|tool|model|screen\w*|selection|hiring) )?"
    r"(status|result|outcome|action( taken)?|flag(ged)?)$"
    r"|recommend\w*|predict\w*|(score|risk) \w+"
)
_SCORE_NAME = r"score|rating|probability|risk"
_PAY_NAME = r"salary|pay|wages?|compensation|earnings|hourly rate"
# These describe a job or another time, and not what the person is paid.
_NOT_PAID_NAME = (
    r"grade|band|level|range|mid(point)?|min(imum)?|max(imum)?|market|target|ratio|pct|percent"
    r"|prior|previous|starting|expected|desired|period|frequency|eligible"
)
_AMOUNT_NAME = rf"{_PAY_NAME}|amount|bonus|price|limit|apr|interest|rate"
_STAGE_NAME = r"(furthest|last|final|highest|current) (stage|step)|(stage|step) reached|^stage$"
_BIRTH_DATE_NAME = r"dob|birth ?date|date of birth|birthday"
_OTHER_PERSON_NAME = (
    r"manager|mgr|supervisor|interviewer|recruiter|reviewer|officer|co ?(applicant|borrower)"
    r"|dependent|child|at hire"
)
_COPY_NUMBER = re.compile(r" \(\d+\)$")
_TOTAL_NAME = (
    r"applicants|applied|applications|total|candidates|considered|assessed"
    r"|employees|staff|headcount"
)
_SELECTED_NAME = (
    r"hired|hires|selected|selections|approved|admitted|accepted|promoted|offers|passed"
    r"|laid off|layoffs|terminated|let go|denied|rejected|retained|impacted"
)
_COUNT_NAME = r"^(n|(head ?)?count|people|freq|frequency)$"
_WEAK_COUNT_NAME = (
    rf"^((number|no|num|#|total) (of )?)?(people|{_TOTAL_NAME})$|^(number|qty|quantity|hc)$"
    r"|^count of|(applicant|application|candidate|employee|staff|person|people|record|of) count$"
)
_PARTIAL_COUNT_NAME = r"remaining|after|not|unsuccessful"
_WEIGHT_NAME = r"^((sample|sampling|survey|person|final) )?(weight|wt|wgt)$"
_SEGMENT_NAME = (
    r"(department|dept|division|unit|team|cost cent(er|re)|site|location|region|plant|facility"
    r"|store|branch|product|req(uisition)?|position|role|job( group| family| category| profile)?)"
    r"( (id|code|name|number|no|#|title|desc(ription)?))?$"
)
_DECISION_LABEL = re.compile(
    r"(not )?(hire|reject|select|approve|den(y|ie)|accept|admit|advance|pass|fail|offer|retain"
    r"|laid off|terminate)\w{0,3}"
)
_RACE_LABELS = {"white", "black", "asian", "hispanic", "caucasian", "african american"}
_MAX_GROUP_LABEL_COUNT = 30
_MAX_DECISION_LABEL_COUNT = 12


class _ColumnProfile:
    """A column's name and first distinct values, which are parsed only on demand."""

    def __init__(self, name: str, values: list[str]) -> None:
        self.name = name
        self.values = values
        self.words = split_column_name(name)
        self.protected_kinds = get_protected_kinds(name)

    def matches_name(self, pattern: str) -> bool:
        return bool(re.search(rf"(?<!\w)(?:{pattern})(?!\w)", " ".join(self.words)))

    def is_attribute(self, *kinds: ProtectedKind) -> bool:
        if self.protected_kinds.isdisjoint(kinds):
            return False
        # Race may be blank in a sorted file's first rows, or list many combinations.
        is_race_or_sex = not {ProtectedKind.RACE, ProtectedKind.SEX}.isdisjoint(kinds)
        return self.is_categorical or (is_race_or_sex and not self.numbers)

    @cached_property
    def label_keys(self) -> set[str]:
        return set(map(get_label_key, self.values)) - NULL_LABELS

    @cached_property
    def numbers(self) -> list[float]:
        """The values as numbers, or none unless at least 80% of them are."""
        numbers = [value for value in map(_parse_magnitude, self.label_keys) if value is not None]
        return numbers if len(numbers) >= 0.8 * len(self.label_keys) else []

    @property
    def is_categorical(self) -> bool:
        return 0 < len(self.label_keys) <= _MAX_GROUP_LABEL_COUNT

    @property
    def is_continuous(self) -> bool:
        return len(self.numbers) > 2

    @property
    def may_be_count(self) -> bool:
        has_unit = any(re.search(r"[$€£%]", value) for value in self.values)
        return max(self.numbers, default=0) > 1 and not has_unit

    @property
    def may_be_decision(self) -> bool:
        has_few_labels = 0 < len(self.label_keys) <= _MAX_DECISION_LABEL_COUNT
        return has_few_labels and max(self.numbers, default=0) <= 1


def get_sample_values(sample: pl.DataFrame) -> dict[str, list[str]]:
    """Return each column's first distinct values, enough to tell whether it is categorical."""
    distinct = pl.all().drop_nulls().unique(maintain_order=True).head(2 * _MAX_GROUP_LABEL_COUNT)
    return sample.select(distinct.implode()).row(0, named=True)


def suggest_columns(sample_values: dict[str, list[str]]) -> dict[str, list[str]]:
    """Return the candidate columns of each keyword. All those of `groups` are its default."""
    # Only the user knows which of two columns with one name is meant.
    repeated_names = {name.removesuffix(" (1)") for name in sample_values if name.endswith(" (1)")}
    profiles = [
        _ColumnProfile(name, values)
        for name, values in sample_values.items()
        if _COPY_NUMBER.sub("", name) not in repeated_names
    ]
    attributes = _suggest_attributes(profiles)
    stage = _find_columns(
        profiles, lambda column: column.matches_name(_STAGE_NAME) and column.may_be_decision
    )
    decision = _find_columns(
        [column for column in profiles if column.may_be_decision],
        lambda column: (
            column.matches_name(_DECISION_NAME)
            or any(map(_DECISION_LABEL.fullmatch, column.label_keys))
        ),
        lambda column: column.matches_name(_WEAK_DECISION_NAME),
        excluded=[*attributes["groups"], *stage],
    )
    score = _find_columns(
        profiles, lambda column: column.matches_name(_SCORE_NAME) and column.is_continuous
    )
    decisions = {"decision": decision, "score": score, "furthest_stage": stage}
    # Each of these can hide a gap if it is overlooked, so the user must choose it or decline it.
    segments = _find_columns(profiles, lambda column: column.matches_name(_SEGMENT_NAME))
    weights = _find_columns(
        profiles, lambda column: column.matches_name(_WEIGHT_NAME) and bool(column.numbers)
    )
    options = {"by": _add_no_column(segments), "weight": _add_no_column(weights)}
    return attributes | decisions | options | _suggest_amounts(profiles) | _suggest_counts(profiles)


def is_numeric_sample(values: list[str]) -> bool:
    """Return whether a column with these first distinct `values` holds numbers."""
    return bool(_ColumnProfile("", values).numbers)


def _suggest_amounts(profiles: list[_ColumnProfile]) -> dict[str, list[str]]:
    amounts = [
        column
        for column in profiles
        if column.matches_name(_AMOUNT_NAME)
        and not (is_id_name(column.name) or column.matches_name(_NOT_PAID_NAME))
        and column.numbers
    ]
    sums = [column for column in amounts if "%" not in column.name + "".join(column.values)]
    bonus = _find_columns(sums, lambda column: column.matches_name("bonus"))
    wages = [column for column in sums if column.matches_name(_PAY_NAME)]
    pay = _find_columns(
        [column for column in wages if column.is_continuous],
        lambda column: column.matches_name("base|basic"),
        lambda column: True,
        excluded=bonus,
    )
    amount = _find_columns(amounts, lambda column: column.is_continuous)
    fte = _find_columns(
        profiles,
        lambda column: column.matches_name("fte") and bool(column.numbers),
        excluded=[column.name for column in wages],
    )
    return {"amount": amount, "pay": pay, "bonus": bonus, "fte": fte}


def _suggest_attributes(profiles: list[_ColumnProfile]) -> dict[str, list[str]]:
    profiles = [column for column in profiles if not column.matches_name(_OTHER_PERSON_NAME)]
    # The plainest name is the likeliest: "Gender" precedes "Gender Source".
    ranked = sorted(profiles, key=lambda column: len(column.words))
    sex = _find_columns(
        ranked,
        lambda column: column.is_attribute(ProtectedKind.SEX),
        lambda column: {"male", "female"} <= column.label_keys,
    )[:1]
    race = _find_columns(
        ranked,
        lambda column: column.is_attribute(ProtectedKind.RACE),
        lambda column: column.is_attribute(ProtectedKind.ETHNICITY),
        lambda column: column.is_categorical and len(_RACE_LABELS & column.label_keys) > 1,
    )[:1]
    ethnicity = _find_columns(
        ranked,
        lambda column: column.is_attribute(ProtectedKind.HISPANIC, ProtectedKind.ETHNICITY),
        excluded=race,
    )[:1]
    age = _find_columns(
        ranked,
        lambda column: ProtectedKind.AGE in column.protected_kinds and bool(column.numbers),
        lambda column: column.is_attribute(ProtectedKind.AGE),
    )[:1]
    others = _find_columns(profiles, lambda column: column.is_attribute(ProtectedKind.OTHER))
    groups = [*sex, *race, *ethnicity, *age, *others]
    birth_date = _find_columns(profiles, lambda column: column.matches_name(_BIRTH_DATE_NAME))
    return {
        "groups": [name for name in groups if name not in birth_date],
        "sex": sex,
        "race": race,
        "ethnicity": ethnicity,
        "birth_date": [] if set(age) - set(birth_date) else birth_date,
    }


def _suggest_counts(profiles: list[_ColumnProfile]) -> dict[str, list[str]]:
    def find_counts(pattern: str, excluded: Collection[str] = ()) -> list[str]:
        return _find_columns(
            profiles,
            lambda column: (
                column.matches_name(pattern)
                and not column.matches_name(f"{_AMOUNT_NAME}|score|date|pct|percent")
                and column.may_be_count
            ),
            excluded=excluded,
        )

    selected = find_counts(_SELECTED_NAME)
    parts = [*selected, *find_counts(_PARTIAL_COUNT_NAME)]
    total = [name for name in find_counts(_TOTAL_NAME, parts) if not is_id_name(name)]
    count = find_counts(_COUNT_NAME) or _add_no_column(find_counts(_WEAK_COUNT_NAME))
    return {"total": total, "selected": selected, "count": count}


def _add_no_column(candidates: list[str]) -> list[str]:
    return [*candidates, NO_COLUMN] if candidates else []


def _find_columns(
    profiles: list[_ColumnProfile],
    *predicates: Callable[[_ColumnProfile], bool],
    excluded: Collection[str] = (),
) -> list[str]:
    """Return the names that match the first of `predicates` that any column matches."""
    profiles = [column for column in profiles if column.name not in excluded]
    for predicate in predicates:
        if names := [column.name for column in profiles if predicate(column)]:
            return names
    return []


def _parse_magnitude(text: str) -> float | None:
    """Parse `text` roughly. Only the audit can tell what the marks in "$82,000" mean."""
    if is_number_text(text):
        text = re.sub(r"[^\d.,]|[.,](?=.*[.,])", "", text)
    return parse_number(text)
