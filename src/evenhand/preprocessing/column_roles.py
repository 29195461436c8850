"""Heuristics for a column's role: ID, date, code, protected attribute or model output."""

import re
from collections.abc import Iterable, Mapping
from enum import Enum, auto

import numpy as np
import polars as pl

from evenhand.stats.arrays import FloatArray


class ProtectedKind(Enum):
    """The kind of protected attribute that a column's name suggests."""

    SEX = auto()
    RACE = auto()
    ETHNICITY = auto()
    HISPANIC = auto()
    AGE = auto()
    BIRTH = auto()
    OTHER = auto()


_MIN_DISTINCT_ID_COUNT = 20
_MIN_SERIAL_ROW_COUNT = 50
_MAX_PERSON_ID_NAME_COUNT = 3

# Name patterns match the words from `split_column_name`, joined by spaces.
_ID_NAME = re.compile(
    r"\b(id|uuid|guid|key|row|ssn|phone|unnamed|ref)\b|(^| )(number|no|nr|num|#|e ?mail)$"
)
_PERSON_NAME = re.compile(
    r"\b(person|individual|candidate|applicant|employee|emp|worker|staff|customer|client|borrower"
    r"|patient|student|member|user|subject|respondent|participant|defendant|tenant|claimant)"
    r" ?(id|uuid|guid|key|ref|number|no|nr|num|#|e ?mail)\b|^(e ?mail( address)?|ssn)$"
)
_OTHER_ENTITY_NAME = re.compile(
    r"\b(job|req|requisition|position|posting|role|grade|site|store|branch|office|location|plant"
    r"|department|dept|team|unit|school|product|model|batch|group|company|employer|lender|dealer"
    r"|manager|supervisor|recruiter|reviewer|interviewer|officer|agent|judge|row|unnamed"
    r"|race|sex|gender|ethnicity|zip|tract|county|state|region)\b"
)
_CODE_NAME = re.compile(r"\bzip\b|\b(id|zipcode|postcode|postal|code|fips|tract)$")
_DATE_NAME = re.compile(r"\bdate$")
_MODEL_OUTPUT_NAME = re.compile(r"decision|predict|probab|model")
_RESULT_NAME = re.compile(
    r"\b(outcome|verdict|pred|decile|approved|hired|rejected|denied)\b|decision|predict|probab"
    r"|^(risk )?(score|proba?)( text| band)?$|^risk (rank|label)$|model (score|output|risk|rank)"
)
# A checking account has a status, a professor a rank and a car a model.
_AMBIGUOUS_RESULT_NAME = re.compile(r"^(status|result|rank|label|target)( text| band)?$|model")
_PROTECTED_NAMES = {
    ProtectedKind.SEX: r"sex|gender|sexe|geschlecht|sexo",
    ProtectedKind.RACE: r"race|racial",
    ProtectedKind.ETHNICITY: r"ethnic\w*",
    ProtectedKind.HISPANIC: r"hispanic|latin[oax]",
    ProtectedKind.AGE: r"age",
    ProtectedKind.BIRTH: r"\w*birth\w*|dob",
    ProtectedKind.OTHER: (
        r"colou?r|religio\w*|disab\w*|marital|married|marriage|spouse|pregnan\w*|nationality|citizen\w*"
        r"|(national|of) origin|^origin( country)?$|veteran|orientation|caste"
    ),
}

_OPEN_CATEGORY_NAME = re.compile(
    r"\b(religio\w*|faith|belief|nationality|citizen\w*|country|origin|ancestry|tribe|caste"
    r"|language|disab\w*|marital|orientation)\b"
)

# A share or probability of a race, and the names from which one is estimated.
_RACE_ESTIMATE_NAME = re.compile(
    r"\b(p|pr|prob|probability|pct|percent|share) ?"
    r"(white|black|hispanic|asian|api|aian|multiracial|minority)\b"
    r"|\b(bif?sg|surname|(last|first|family|given) ?name)\b"
)

_AGE_OF_THING = re.compile(
    r"\b(?:(?:account|loan|credit|file|trade ?line|vehicle|car|property|building|business) age"
    r"|age of (?:oldest |newest )?(?:account|loan|credit|file|trade|vehicle|car|property))\b"
)

# Value patterns match the words of a whole label.
_PROTECTED_VALUE = re.compile(
    r"\b(male|female|m[ae]n|wom[ae]n|husband|wife|spouse|(un)?married|divorced|widow(ed|er)?"
    r"|asian|hispanic|latin[oa]|caucasian|african american|native american|pacific islander"
    r"|christian|muslim|jewish|hindu|catholic|protestant|buddhist|sikh|pregnant)\b|^(mr|mrs|ms)$"
)
_DECISION_VALUE = re.compile(
    r"^(not )?(approved?|denied|deny|declined?|reject(ed)?|hired|accept(ed)?)$"
)
_MIN_MATCHING_ROW_SHARE = 0.2

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE_TEXT_PATTERN = (
    r"(?i)^\s*(?:[a-z]+day,? )?(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?"
    rf"|\d\d?\w{{0,2}}[ -]{_MONTH}[ ,-]+\d{{2,4}}|{_MONTH}\.? \d\d?\w{{0,2}},? \d{{4}})"
    r"(?:[T, ].*)?$"
)


def split_column_name(column: str) -> list[str]:
    """Split a name such as ApplicantAge or applicant_age into lower-case words."""
    spaced_name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column)
    return re.findall(r"[^\W\d_]+|#", spaced_name.casefold())


def _matches_name(pattern: re.Pattern[str] | str, column: str) -> bool:
    return re.search(pattern, " ".join(split_column_name(column))) is not None


def is_id_name(column: str) -> bool:
    """Return whether the name suggests an identifier, such as applicant_id, SSN or Email."""
    return _matches_name(_ID_NAME, column)


def is_person_name(column: str) -> bool:
    """Return whether the name says that it identifies a person, as candidate_id or Email does."""
    is_other_entity = _matches_name(_OTHER_ENTITY_NAME, column)
    return _matches_name(_PERSON_NAME, column) and not is_other_entity


def select_person_id_names(columns: Iterable[str]) -> list[str]:
    """Select the few `columns` whose names best suggest the ID of a person, best first."""
    candidates = [
        column
        for column in columns
        if is_person_name(column)
        or (is_id_name(column) and not _matches_name(_OTHER_ENTITY_NAME, column))
    ]
    candidates.sort(key=lambda column: not is_person_name(column))
    return candidates[:_MAX_PERSON_ID_NAME_COUNT]


def is_record_id_name(column: str) -> bool:
    """Return whether the name ends in "id". Other identifiers may be personal data."""
    return split_column_name(column)[-1:] == ["id"]


def has_id_cardinality(distinct_count: int, row_count: int) -> bool:
    """Return whether most rows have a value of their own."""
    return distinct_count >= _MIN_DISTINCT_ID_COUNT and 2 * distinct_count > row_count


def is_integer_id(column: str, values: FloatArray) -> bool:
    """Return whether the non-null integers `values` identify rows.

    IDs are often issued in batches, so as a feature they would reveal the group.
    """
    distinct_count = len(np.unique(values))
    if is_id_name(column):
        return has_id_cardinality(distinct_count, len(values))
    if len(values) < _MIN_SERIAL_ROW_COUNT or distinct_count < 0.98 * len(values):
        return False
    is_dense = np.ptp(values) < 3 * len(values)
    is_long = values.min() >= 1e7
    return bool(is_dense or is_long)


def is_code_name(column: str) -> bool:
    """Return whether the name suggests that integers are categories, as ZIP codes are."""
    return _matches_name(_CODE_NAME, column)


def is_integer_date(column: str, values: FloatArray) -> bool:
    """Return whether the non-null integers `values` are dates, such as 20260331 or 46112."""
    return _matches_name(_DATE_NAME, column) and bool(values.min() > 10_000)


def is_date_text(texts: pl.Series) -> bool:
    """Return whether over 80% of the non-null `texts` are dates."""
    return texts.str.contains(DATE_TEXT_PATTERN).sum() > 0.8 * len(texts)


def get_protected_kinds(column: str) -> set[ProtectedKind]:
    """Return the kinds of protected attribute that the name suggests, if any."""
    column = _AGE_OF_THING.sub("", " ".join(split_column_name(column)))
    return {
        kind
        for kind, pattern in _PROTECTED_NAMES.items()
        if _matches_name(rf"\b({pattern})\b", column)
    }


def is_open_category_name(column: str) -> bool:
    """Return whether the name suggests categories too many to list, as religions are."""
    return _matches_name(_OPEN_CATEGORY_NAME, column)


def is_race_estimate_name(column: str) -> bool:
    """Return whether the name suggests an estimate of race, as "p_black" and "surname" do."""
    return _matches_name(_RACE_ESTIMATE_NAME, column)


def is_model_output_name(column: str) -> bool:
    """Return whether the name suggests a decision or a prediction."""
    return _matches_name(_MODEL_OUTPUT_NAME, column)


def is_result_name(column: str) -> bool:
    """Return whether the name alone marks a result of the process, as "hired" does."""
    return _matches_name(_RESULT_NAME, column)


def is_ambiguous_result_name(column: str) -> bool:
    """Return whether the name, such as "status", marks a result only if the values agree."""
    return _matches_name(_AMBIGUOUS_RESULT_NAME, column)


def has_protected_values(counts: Mapping[str, float]) -> bool:
    """Return whether labels with these row `counts` name protected groups, as Husband does."""
    is_sex_code = {label.casefold() for label in counts} == {"m", "f"}
    return is_sex_code or _matches_values(_PROTECTED_VALUE, counts)


def has_decision_values(counts: Mapping[str, float]) -> bool:
    """Return whether labels with these row `counts` are decisions, as Approved is."""
    return _matches_values(_DECISION_VALUE, counts)


def _matches_values(pattern: re.Pattern[str], counts: Mapping[str, float]) -> bool:
    matching_count = sum(count for label, count in counts.items() if _matches_name(pattern, label))
    return matching_count > _MIN_MATCHING_ROW_SHARE * sum(counts.values())
