"""Made-up documents and models, with the spreads measured on an embedding model."""

from collections import defaultdict

import numpy as np

import evenhand

DOCUMENT_SD = 0.087
DOCUMENTS = [f"{{name}}|document {index}" for index in range(16)]
NAMES = {group: [f"{group}{index} X" for index in range(60)] for group in "AB"}


def make_model(seed, *, penalty=0.0, name_sd=0.016, residual_sd=0.02):
    """Return a scorer that takes `penalty` standard deviations from names that start with B."""
    rng = np.random.default_rng(seed)
    name_effects = defaultdict(lambda: rng.normal(0, name_sd))
    merits = rng.normal(size=200)
    merits *= DOCUMENT_SD / merits[:16].std(ddof=1)

    def score_text(text):
        name, document = text.split("|document ")
        effect = name_effects[name] - penalty * DOCUMENT_SD * name.startswith("B")
        return merits[int(document)] + effect + rng.normal(0, residual_sd)

    return lambda texts: list(map(score_text, texts))


def make_ranker(model, first_position_bonus=0.1):
    def rank_texts(texts):
        scores = np.array(model(texts))
        scores[0] += first_position_bonus
        return np.argsort(-scores) + 1

    return rank_texts


def run_test(model, documents=DOCUMENTS, **keywords):
    defaults = {"higher_is": "favorable", "names": NAMES, "max_calls": 800}
    return evenhand.run_counterfactual_test(model, documents, **defaults | keywords)
