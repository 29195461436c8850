"""A fair hiring process with every column that a diagnosis can use, and flaws to plant in it."""

import numpy as np
import polars as pl

import evenhand

RACE_SHARES = {"White": 0.55, "Black": 0.25, "Asian": 0.2}
FEATURES = ["skill", "tenure", "commute", "break_months", "region", "shift", "test"]
BASIC_COLUMNS = ["race", "skill", "commute", "region", "decision"]
FULL_SETTINGS = {
    "groups": ["race", "sex"],
    "decision": "decision",
    "favorable": "Yes",
    "score": "score",
    "higher_is": "favorable",
    "outcome": "success",
    "features": FEATURES,
    "controls": ["skill", "tenure"],
    "past": "past",
    "final": "final",
    "merit": "merit",
    "measurements": {"test": "retest"},
    "population": {"race": RACE_SHARES, "sex": {"Female": 0.5, "Male": 0.5}},
}


def make_dataset(seed, row_count=2000, flaw=None, noise=1.0):
    """Decisions follow skill and tenure. With a `noise` of 0, they are a sharp cutoff."""
    rng = np.random.default_rng(seed)
    shares = [0.68, 0.12, 0.2] if flaw == "representation" else list(RACE_SHARES.values())
    race = rng.choice(list(RACE_SHARES), row_count, p=shares)
    is_black = race == "Black"
    is_female = rng.random(row_count) < 0.5
    skill = rng.normal(size=row_count)
    tenure = rng.gamma(3, 2, row_count).round(1)
    commute = rng.uniform(5, 65, row_count).round()
    break_months = rng.integers(0, 24, row_count)
    region = rng.choice(["North", "South", "East", "West"], row_count)
    is_night = rng.random(row_count) < 0.5

    def draw_mask(probability):
        return rng.random(row_count) < probability

    def draw_decisions(log_odds, scale=1.0):
        return log_odds + scale * rng.logistic(size=row_count) > 0

    if flaw == "driver":
        skill -= 0.8 * is_black
    if flaw == "proxy":
        commute += 15 * is_black
    if flaw == "pair":  # Both marginal distributions are equal across groups; the joint one is not.
        is_concordant = draw_mask(0.9) == is_black
        offsets = np.where((commute >= 35) == is_concordant, 12, 0)
        break_months = offsets + rng.integers(0, 12, row_count)

    log_odds = 0.9 * skill + 0.1 * (tenure - 6)
    score = log_odds - 1.0 * is_black * (flaw in ("direct", "amplified"))
    decision = draw_decisions(score, noise)
    success = draw_decisions(log_odds - 1.8 * skill * is_black * (flaw == "aggregation"))
    past = draw_decisions(log_odds - is_black * {"history": 1.0, "amplified": 0.2}.get(flaw, 0))
    if flaw == "subgroup":
        decision &= ~(is_female & (region == "North") & draw_mask(0.85))
    if flaw == "triple":
        decision &= ~(is_female & is_night & (commute >= 35) & draw_mask(0.9))
    if flaw == "errors":
        success = np.where(is_night & (region == "South") & draw_mask(0.8), ~decision, success)
    is_overridden = draw_mask(0.08 + 0.2 * (flaw == "override") * (is_female & decision))
    retest = rng.normal(70, 10, row_count)
    error_scale = np.where(is_black & (flaw == "noisy"), 7, 3)
    test = retest + rng.normal(0, error_scale) - 3 * is_black * (flaw == "mismeasured")
    is_missing = draw_mask(0.04 + 0.15 * is_female * (flaw == "missing"))
    merit = log_odds + rng.normal(size=row_count) + 0.6 * is_black * (flaw == "label")
    return pl.DataFrame(
        {
            "race": race,
            "sex": np.where(is_female, "Female", "Male"),
            "skill": skill.round(3),
            "tenure": tenure,
            "commute": np.where(is_missing, np.nan, commute),
            "break_months": break_months,
            "region": region,
            "shift": np.where(is_night, "Night", "Day"),
            "test": test.round(1),
            "retest": retest.round(1),
            "score": score.round(3),
            "merit": merit.round(3),
            "success": success.astype(int),
            "decision": np.where(decision, "Yes", "No"),
            "past": np.where(past, "Yes", "No"),
            "final": np.where(decision ^ is_overridden, "Yes", "No"),
        }
    )


def make_linear_dataset(seed, row_count=1500):
    """Group B's rate is lower by 0.12 through a, by 0.04 through b, and by 0.1 directly."""
    rng = np.random.default_rng(seed)
    is_group_b = rng.random(row_count) < 0.4
    a = rng.random(row_count) < 0.7 - 0.4 * is_group_b
    b = rng.random(row_count) < 0.6 - 0.2 * is_group_b
    is_selected = rng.random(row_count) < 0.3 + 0.3 * a + 0.2 * b - 0.1 * is_group_b
    return pl.DataFrame(
        {
            "a": a,
            "b": b,
            "race": np.where(is_group_b, "B", "A"),
            "decision": np.where(is_selected, "Yes", "No"),
        }
    )


def run_full_diagnosis(frame, **overrides):
    return evenhand.diagnose(frame, **FULL_SETTINGS | overrides)


def run_basic_diagnosis(frame, groups="race", **settings):
    """Diagnose with only the decision and `settings`."""
    return evenhand.diagnose(frame, groups, decision="decision", favorable="Yes", **settings)


def get_findings(result, measure):
    return [finding for finding in result.findings if finding.measure == measure]


def get_finding_texts(result):
    """Return each finding's text, which holds its rounded figures. There must be at least one."""
    assert result.findings
    return [finding.text for finding in result.findings]


def get_check(result, name):
    return next(check for check in result.record.checks if check.name == name)


def get_statuses(result):
    return {check.name: check.status for check in result.record.checks}
