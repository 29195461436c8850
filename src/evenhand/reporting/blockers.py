"""Why a group prevents a pass, as a label to put before its name."""

from evenhand.comparison.schema import PassBlocker

BLOCKER_LABELS: dict[PassBlocker, str] = {
    "suspected_gap": "past a limit, but too few to be sure",
    "no_comparator": "mostly compared with nobody",
    "unknown_group": "people of unknown group could hide a gap",
    "blank_stratum": "people with a blank stratum could hide a gap",
    "missing_decisions": "missing decisions could hide a gap",
    "failing_stratum": "past a limit in one stratum",
    "small_favored_group": "too small to be a comparator, but favoured past a limit",
    "sample_size": "too few people to rule out a gap",
}
