"""From audit to diagnosis, on the defendants of ProPublica's "Machine Bias".

Usage: python compas.py compas-scores-two-years.csv   (from propublica/compas-analysis)
"""

import sys

import evenhand

path = sys.argv[1]
decision_settings = {
    "decision": "score_text",
    "adverse": ["Medium", "High"],
    "outcome": "two_year_recid",
}

# Compare favorable rates, error rates and the calibration of the decile score by group.
audit_result = evenhand.audit(
    path,
    ["race", "sex"],
    reference={"race": "Caucasian"},
    score="decile_score",
    higher_is="adverse",
    **decision_settings,
)
for finding in audit_result.findings[:3]:
    print(finding.text)
audit_result.save("audit.html")

# Decompose the gap by feature, and estimate what remains after controlling for all of them.
features = ["age", "priors_count", "c_charge_degree", "juv_fel_count", "juv_misd_count"]
diagnosis = evenhand.diagnose(
    path,
    "race",
    reference={"race": "Caucasian"},
    features=features,
    controls=features,
    **decision_settings,
)
print(diagnosis)
diagnosis.save("diagnosis.html")
