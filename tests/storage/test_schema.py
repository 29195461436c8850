"""The published JSON Schema is current, and accepts the audit records that 0.1.0 wrote."""

import json

import jsonschema

from tests.storage.cases import RECORD_PATHS
from tests.storage.regenerate import SCHEMA_PATH, render_schema


def test_published_schema_is_current():
    published_schema = SCHEMA_PATH.read_text(encoding="utf-8")
    assert published_schema == render_schema(), "Run: python -m tests.storage.regenerate"


def test_schema_accepts_frozen_audit_records():
    validator = jsonschema.Draft202012Validator(json.loads(render_schema()))
    records = [json.loads(path.read_bytes()) for path in RECORD_PATHS]
    audit_records = [record for record in records if record["kind"] in ("audit", "ll144")]
    assert audit_records
    for record in audit_records:
        validator.validate(record)
