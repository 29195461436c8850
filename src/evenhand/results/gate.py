"""Which findings stop a pipeline, and which a policy has accepted."""

import datetime
from collections.abc import Iterable, Sequence

from evenhand.config.tables import Acceptance
from evenhand.preprocessing.labels import get_label_key
from evenhand.results.finding_size import format_size, get_finding_size, is_worse
from evenhand.results.schema import Finding
from evenhand.results.verdict import SELECTION_MEASURES, is_material


def _get_match_key(entry: Acceptance | Finding) -> tuple[object, ...]:
    attributes = map(get_label_key, entry.attributes)
    labels = map(get_label_key, entry.group)
    pairs = sorted(zip(attributes, labels, strict=False))
    # An entry on the other ratio covers nothing, but the gate can then say how to correct it.
    measure = "impact_ratio" if entry.measure in SELECTION_MEASURES else entry.measure
    scope = (get_label_key(entry.step or ""), get_label_key(entry.segment or ""))
    return *pairs, len(entry.group), measure, *scope


def find_acceptance(
    finding: Finding, acceptances: Iterable[Acceptance], today: datetime.date | None = None
) -> Acceptance | None:
    """Return the matching acceptance: one that covers `finding`, on its measure, expiring last."""
    matches = (entry for entry in acceptances if _get_match_key(entry) == _get_match_key(finding))
    return max(
        matches,
        key=lambda entry: (
            describe_coverage_failure(finding, entry, today) is None,
            entry.measure == finding.measure,
            entry.expires,
        ),
        default=None,
    )


def find_unused_acceptances(
    findings: Iterable[Finding], acceptances: Sequence[Acceptance]
) -> list[Acceptance]:
    """Return the acceptances that match no finding: a typo, or a gap that has since closed."""
    keys = set(map(_get_match_key, findings)) if acceptances else set()
    return [entry for entry in acceptances if _get_match_key(entry) not in keys]


def describe_coverage_failure(
    finding: Finding, acceptance: Acceptance, today: datetime.date | None = None
) -> str | None:
    """Return why the matching `acceptance` does not cover `finding`, or None if it does."""
    if (today or datetime.date.today()) > acceptance.expires:
        return f"Its acceptance expired on {acceptance.expires}."
    measure, size = get_finding_size(finding)
    if size is None:
        return "The size of this finding is undefined, so it cannot be accepted."
    if acceptance.size is None:
        change = "" if measure == acceptance.measure else f'set measure = "{measure}" and '
        return (
            f"Its acceptance has no size. To accept it as it is now, {change}add this line to its "
            f"[[accept]] entry: size = {format_size(size, measure)}"
        )
    if measure != acceptance.measure:
        return (
            f"The accepted size is of {acceptance.measure}, which does not limit its {measure}. To "
            f'accept it as it is now, set measure = "{measure}" and replace the size in its '
            f"[[accept]] entry: size = {format_size(size, measure)}"
        )
    if is_worse(size, acceptance.size, measure):
        return (
            f"Its {measure} is {format_size(size, measure)}, which is worse than the accepted "
            f"size, {acceptance.size:.12g}."
        )
    return None


def describe_blocking_findings(
    findings: Iterable[Finding], acceptances: Sequence[Acceptance]
) -> list[str]:
    """Return a sentence for each material finding that no acceptance covers."""
    failures = []
    for finding in filter(is_material, findings):
        acceptance = find_acceptance(finding, acceptances)
        if acceptance is None:
            failures.append(finding.text)
        elif failure := describe_coverage_failure(finding, acceptance):
            failures.append(f"{finding.text} {failure}")
    return failures
