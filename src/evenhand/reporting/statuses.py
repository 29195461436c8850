"""The text and tone of each verdict and severity."""

from collections.abc import Sequence

from evenhand.reporting.document import Status, Tone
from evenhand.results.schema import Finding, GroupVerdict, Severity, Verdict

VERDICT_HEADLINES: dict[Verdict, Status] = {
    "disparity": Status("Disparity found", "bad"),
    "inconclusive": Status("Inconclusive: not enough evidence either way", "unsure"),
    "within_threshold": Status("Within the threshold", "good"),
}
VERDICT_NAMES: dict[Verdict, str] = {
    "disparity": "disparity",
    "inconclusive": "inconclusive",
    "within_threshold": "within the threshold",
}
GROUP_STATUSES: dict[GroupVerdict, Status] = {
    "disparity": Status("disparity", "bad"),
    "inconclusive": Status("inconclusive", "unsure"),
    "within_threshold": Status("within", "good"),
    "reference": Status("reference", "neutral"),
}
SEVERITY_TONES: dict[Severity, Tone] = {"HIGH": "bad", "MEDIUM": "bad", "LOW": "unsure"}


def get_headline(verdict: Verdict, findings: Sequence[Finding]) -> Status:
    """Return the status of `verdict`. A pass that has a LOW finding is amber, never green."""
    if verdict == "within_threshold" and findings:
        return Status("Within the threshold, with a small but real gap", "unsure")
    return VERDICT_HEADLINES[verdict]


def get_group_status(verdict: GroupVerdict, severity: Severity | None) -> Status:
    """Return the status of a group. One that has a LOW finding is amber, never green."""
    if verdict == "within_threshold" and severity:
        return Status("small gap", "unsure")
    return GROUP_STATUSES[verdict]
