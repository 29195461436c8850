"""Write docs/audit.schema.json: python -m tests.storage.regenerate"""

import json
from pathlib import Path

import msgspec

from evenhand.auditing.schema import AuditRecord

SCHEMA_PATH = Path(__file__).parents[2] / "docs" / "audit.schema.json"


def render_schema():
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Evenhand record"}
    schema = header | msgspec.json.schema(AuditRecord)
    return json.dumps(schema, indent=1, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    SCHEMA_PATH.write_text(render_schema(), encoding="utf-8")
