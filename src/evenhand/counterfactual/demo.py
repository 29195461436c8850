"""A made-up screener of `datasets.resumes`, with a planted penalty."""

import re
import zlib

from evenhand.counterfactual.signals import build_signal
from evenhand.datasets import RESUME_SKILLS

PLANTED_PENALTY = 4
_PENALIZED_RACE = "Black"


def screen_resumes(texts: list[str]) -> list[float]:
    """Score experience and skills, plus a quirk for each name, less the planted penalty."""
    penalized_names = {
        stimulus.label
        for (race, _), stimuli in build_signal("name", None, None).stimuli_by_group.items()
        for stimulus in stimuli
        if race == _PENALIZED_RACE
    }
    scores = []
    for text in texts:
        name = text.partition("\n")[0]
        years = int(re.findall(r"(\d+) years of experience", text)[0])
        merit = 20 + 3 * years + 5 * sum(skill in text for skill in RESUME_SKILLS)
        quirk = zlib.crc32(name.encode()) % 100 / 20
        scores.append(merit + quirk - PLANTED_PENALTY * (name in penalized_names))
    return scores
