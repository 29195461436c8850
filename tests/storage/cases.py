"""The call or command line that produced each record in format_1/records.

Release 0.1.0 wrote the files under format_1. They represent users' files: never rewrite them.
"""

from pathlib import Path

import evenhand

FORMAT_1_DIRECTORY = Path(__file__).with_name("format_1")
RECORD_PATHS = sorted(FORMAT_1_DIRECTORY.glob("records/*.json"))

_DECISION = {"decision": "status", "favorable": "Hired"}
_SCORE = {"score": "score", "higher_is": "favorable"}
_CATEGORIES = {"sex": "gender", "race": "race", "ethnicity": "hispanic"}
_ACCEPTANCE = {
    "attributes": "sex",
    "group": "Female",
    "reason": "The test is being replaced.",
    "approver": "General counsel",
    "expires": "2027-06-30",
}
_REPORT = {"system": "Screening model", "owner": "Talent team", "reviewer": "Internal audit"}
_SUMMARY = {
    "audit_date": "2026-12-01",
    "in_use_since": "2025-03-01",
    "auditor": "Outside auditor",
    "data_source": "Made-up applications.",
}

# Record name -> (function, keywords). The data is people.csv.
API_CALLS = {
    "errors_and_scores": (
        evenhand.audit,
        {"groups": "sex", **_SCORE, "cutoff": 0.5, "outcome": "stayed", "compare": "new_score"}
        | {"limits": {"calibration": 0.01}, "accept": [_ACCEPTANCE], "report": _REPORT},
    ),
    "strata": (
        evenhand.audit,
        {"groups": ["sex", "age"], "bands": {"age": [40]}, **_DECISION, "strata": "site"},
    ),
    "stages": (
        evenhand.audit,
        {"groups": "sex", "stages": ["screen", "offer"], "favorable": "Pass"},
    ),
    "amounts": (
        evenhand.audit,
        {"groups": "sex", "amount": "pay", "higher_is": "favorable", "actual": "worth"},
    ),
    "estimated": (evenhand.audit, {"probabilities": {"Female": "p", "Male": "q"}, **_DECISION}),
    "hidden": (evenhand.audit, {"groups": ["sex", "race"], **_DECISION, "min_cell": 10}),
    "ll144_scoring": (
        evenhand.ll144,
        {**_CATEGORIES, **_SCORE, **_SUMMARY, "leave_out": {"Pacific Islander": "Too few."}},
    ),
    "ll144_classes": (evenhand.ll144, {**_CATEGORIES, **_DECISION, "classes": True}),
}

_LOAN_DECISION = "--group group --decision decision --favorable Approved"
_LOAN_TARGET = "--group group --target repaid --favorable 1"
_LOAN_FEATURES = "--feature skill --feature savings --feature trade"

# Record name -> arguments of `evenhand`.
COMMAND_LINES = {
    "demo_hiring": "demo hiring",
    "demo_lending": "demo lending",
    "audit_q1": f"audit loans_q1.csv {_LOAN_DECISION} --outcome repaid --period 2026-Q1",
    "audit_q3": f"audit loans_q3.csv {_LOAN_DECISION} --outcome repaid --period 2026-Q3",
    "diagnose": (
        f"diagnose loans.csv {_LOAN_DECISION} {_LOAN_FEATURES} --outcome repaid --control skill "
        "--past past --final final --score score --higher-is favorable --merit test "
        "--measurement test=skill --population population.csv"
    ),
    "mitigate": f"mitigate loans.csv {_LOAN_TARGET} {_LOAN_FEATURES} --max-cost 0.1",
    "mitigate_not_needed": (
        f"mitigate loans.csv {_LOAN_TARGET} {_LOAN_FEATURES} --min-ratio 0.3 "
        "--score score --higher-is favorable --cutoff 0"
    ),
    "predict": "predict models/trees.json models/applicants.csv",
    "monitor_rows": f"monitor loans.csv {_LOAN_DECISION} --time date",
    "monitor_records": "monitor records/audit_q1.json records/audit_q3.json",
    "verify_match": "verify records/stages.json people.csv",
    "verify_mismatch": "verify records/stages.json people_truncated.csv",
    "policy_audit": "audit people.csv --policy policies/audit.toml",
    "policy_ll144": "ll144 people.csv --policy policies/ll144.toml",
    "shared_policy_audit": "audit loans.csv --policy policies/shared.toml",
    "shared_policy_diagnose": "diagnose loans.csv --policy policies/shared.toml",
    "shared_policy_monitor": "monitor loans.csv --policy policies/shared.toml",
    "shared_policy_mitigate": (
        "mitigate loans.csv --policy policies/shared.toml --target past --max-cost 0.1"
    ),
}
