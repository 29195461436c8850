"""The record of a verification."""

from typing import Any, Literal

from msgspec import Struct

from evenhand.results.schema import InputIdentity, Record, Verdict


class Difference(Struct, frozen=True):
    where: str
    saved: Any
    now: Any
    text: str


class VerificationRecord(Record, frozen=True, kw_only=True):
    kind: Literal["verify"] = "verify"
    saved_version: str
    saved_input: InputIdentity
    matches: bool
    same_file: bool | None  # None where either side has no hash, as a frame has none.
    differences: list[Difference]
    rule_changed: bool = False  # If so, verdicts and findings were not compared.
    saved_verdict: Verdict | None = None
    current_verdict: Verdict | None = None
    unchecked: list[str] = []  # The parts of the record that the data cannot confirm.
