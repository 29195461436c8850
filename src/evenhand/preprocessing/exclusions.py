"""The reasons why a column is not a feature."""

from enum import Enum
from typing import NamedTuple


class ExclusionReason(Enum):
    """Each value is report text that completes "It was left out, as ...". {} is the detail."""

    DATE = "it holds dates"
    ID = "it looks like an ID"
    ID_OR_TEXT = "it looks like an ID or free text"
    EMPTY = "it is empty"
    CONSTANT = "it has only one value"
    UNSUPPORTED_TYPE = "it holds neither numbers nor labels"
    UNPARSABLE = "it mixes numbers with text, or with other units or formats"
    OTHER_ROLE = "it is given as {}"
    COUNT_TABLE_FIGURE = "it is a figure for each row of counts"
    PROTECTED_NAME = "its name suggests a protected attribute"
    PROTECTED_COPY = "it follows from {} alone"
    PROTECTED_VALUES = "its values name a protected attribute"
    PROTECTED_NEAR_COPY = "it nearly is {}"
    DECISION_NAME = "its name suggests a decision or a model's output"
    DECISION_COPY = "it alone reproduces the decision"
    DECISION_DEPENDENT_NULLS = "it is filled in after one of the decisions only"
    MODEL_OUTPUT = "it looks like a model's score or another decision"
    TARGET_LEAKAGE = "it gives the target away, so it was probably recorded afterwards"


class Exclusion(NamedTuple):
    reason: ExclusionReason
    detail: str = ""

    @property
    def description(self) -> str:
        return self.reason.value.format(self.detail)
