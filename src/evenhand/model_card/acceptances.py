"""The state of each of a system's acceptances on the date of the card."""

import datetime
from typing import NamedTuple

from evenhand.config.tables import Acceptance
from evenhand.model_card.schema import SystemCard
from evenhand.results.gate import describe_coverage_failure, find_acceptance

EXPIRY_NOTICE = datetime.timedelta(days=30)


class AcceptanceState(NamedTuple):
    acceptance: Acceptance
    is_used: bool
    failure: str | None  # Why it does not cover a finding that it names.
    is_expiring: bool


def list_acceptance_states(system: SystemCard, today: datetime.date) -> list[AcceptanceState]:
    """Assess each distinct acceptance of the current evidence, in order of expiry."""
    current = system.list_current()
    states = []
    for acceptance in dict.fromkeys(entry for item in current for entry in item.acceptances):
        failures = [
            describe_coverage_failure(finding, acceptance, today)
            for item in current
            for finding in item.findings
            if find_acceptance(finding, item.acceptances, today) == acceptance
        ]
        is_expiring = bool(failures) and today <= acceptance.expires <= today + EXPIRY_NOTICE
        failure = next(filter(None, failures), None)
        states.append(AcceptanceState(acceptance, bool(failures), failure, is_expiring))
    return sorted(states, key=lambda state: state.acceptance.expires)
