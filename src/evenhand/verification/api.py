"""`verify`, from a record and data to a result."""

import os
from pathlib import Path
from typing import Any

from evenhand.auditing.api import audit
from evenhand.auditing.result import AuditResult
from evenhand.config.features import AuditSettings, LocalLaw144Settings
from evenhand.config.options import get_setting_specs
from evenhand.config.types import PathLike
from evenhand.exceptions import InputError, Parameter, quote_value
from evenhand.local_law_144.api import ll144
from evenhand.records import load_audit
from evenhand.verification.coverage import (
    find_text_differences,
    is_earlier_release,
    list_unchecked_parts,
)
from evenhand.verification.differences import find_differences
from evenhand.verification.result import VerifyResult
from evenhand.verification.schema import VerificationRecord


def verify(record: AuditResult | PathLike, data: Any, *, join: Any = None) -> VerifyResult:
    """Run a saved audit again with its own settings, and list what differs.

    Args:
        record: The JSON file that `audit` or `ll144` saved, or the result itself.
        data: The files or the frame to audit again.
        join: The second table, if the audit joined one. By default, the file of the recorded name
            in the directory of `data`.

    Returns:
        A result that is true only if every figure agrees to within rounding and, where both sides
        have a hash, the file is the same byte for byte. For a record from 0.1, whose rule was
        different, the verdict and the findings are not compared.

    Example:
        >>> import evenhand
        >>> hiring = evenhand.datasets.hiring()
        >>> result = evenhand.audit(hiring, "sex", decision="model_decision", favorable="Advance")
        >>> evenhand.verify(result, hiring).matches
        True
    """
    saved = record if isinstance(record, AuditResult) else load_audit(record)
    current = _repeat_audit(saved, data, _find_joined_table(saved, data) if join is None else join)
    hashes = {saved.record.input.sha256, current.record.input.sha256}
    is_same_file = None if None in hashes else len(hashes) == 1
    join_hashes = {saved.record.input.join_sha256, current.record.input.join_sha256}
    if len(join_hashes - {None}) > 1:
        is_same_file = False
    # A later release may describe the same figures in other words.
    compare_text = not is_earlier_release(saved.record)
    differences = find_differences(
        saved.to_dict(),
        current.to_dict(),
        compare_text=compare_text,
        compare_verdicts=compare_text or saved.record.has_current_rule,
    )
    if is_same_file is not False:
        differences += find_text_differences(saved.record, current.record)
    verification = VerificationRecord(
        saved_version=saved.record.version,
        saved_input=saved.record.input,
        input=current.record.input,
        matches=is_same_file is not False and not differences,
        same_file=is_same_file,
        differences=differences,
        rule_changed=not (compare_text or saved.record.has_current_rule),
        saved_verdict=saved.verdict,
        current_verdict=current.verdict,
        unchecked=list_unchecked_parts(saved.record, current.record),
    )
    return VerifyResult(verification, [*saved.input_paths, *current.input_paths])


def _find_joined_table(saved: AuditResult, data: Any) -> Path | None:
    name = saved.record.settings.join
    if name is None:
        return None
    if (
        isinstance(data, str | os.PathLike)
        and (path := Path(data).parent / Path(name).name).exists()
    ):
        return path
    raise InputError(
        f"The audit joined {quote_value(name)}, which is not beside the data.",
        hint=t"Give it with {Parameter('join')}.",
    )


def _repeat_audit(saved: AuditResult, data: Any, join: Any) -> AuditResult:
    is_local_law = saved.record.kind == "ll144"
    names = get_setting_specs(LocalLaw144Settings if is_local_law else AuditSettings)
    keywords = {name: getattr(saved.record.settings, name) for name in names} | {"join": join}
    if saved.record.adjustment is None:  # 0.1.0 stored a shared policy's controls, unused.
        keywords.pop("controls", None)
    if "person_id" in keywords and not saved.record.has_current_rule:
        keywords["person_id"] = False  # 0.1 took every row as a person.
    return ll144(data, **keywords) if is_local_law else audit(data, **keywords)
