from pathlib import Path

from decisions import make_decisions

import evenhand


def test_model_meets_policy():
    policy_path = Path(__file__).with_name("evenhand.toml")
    evenhand.audit(make_decisions(), policy=policy_path).check()
