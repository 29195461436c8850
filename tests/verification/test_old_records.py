"""`verify` on a record that 0.1.0 saved, under its own verdict rule."""

import json

import evenhand
from tests.helpers import make_applicants, rewrite_json


def test_verify_checks_figures_but_not_the_verdict_of_an_old_record(tmp_path):
    data = make_applicants({"under 40": (990, 1000), "over 40": (850, 1000)})
    group, decision = data.columns
    path = tmp_path / "audit.json"
    evenhand.audit(data, group, decision=decision, favorable="Hired").save(path)
    stored = json.loads(path.read_text()) | {"verdict": "within_threshold", "findings": []}
    assert not evenhand.verify(rewrite_json(path, **stored), data)

    stored["version"] = "0.1.0"
    assert not evenhand.verify(rewrite_json(path, **stored), data)  # Its fields are not 0.1.0's.

    for stored_group in stored["tables"][0]["groups"]:
        del stored_group["adverse_rate"]
    result = evenhand.verify(rewrite_json(path, **stored), data)
    assert result.matches and result.record.current_verdict == "disparity"
    assert "The verdict rule has changed" in result.build_document().summary
    document = evenhand.load(path).build_document()
    assert document.verdict.tone == "good" and "unfavourable" not in document.summary

    stored["tables"][0]["groups"][0]["favorable"] += 1
    assert not evenhand.verify(rewrite_json(path, **stored), data)
