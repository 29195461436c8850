"""Small made-up inputs, and accessors for results."""

import json

import numpy as np
import polars as pl

import evenhand

HIRED = {"decision": "status", "favorable": "Hired"}


def audit_counts(counts_by_group, **settings):
    """Audit {group: (selected, total)} as a table of counts."""
    selected, total = zip(*counts_by_group.values(), strict=True)
    frame = pl.DataFrame({"race": list(counts_by_group), "k": selected, "n": total})
    return evenhand.audit(frame, "race", total="n", selected="k", **settings)


def make_applicants(counts_by_group):
    """Expand {group: (selected, total)} to one row per person."""
    rows = [
        (group, "Hired" if index < selected else "Rejected")
        for group, (selected, total) in counts_by_group.items()
        for index in range(total)
    ]
    return pl.DataFrame(rows, ["race", "status"], orient="row")


def get_groups_by_label(tables):
    """Return the groups of a result's first table, or of the first in a list, by label."""
    table = getattr(tables, "tables", tables)[0]
    return {" ".join(group.group): group for group in table.groups}


def get_simulation_tolerance(share, run_count):
    """Return three standard errors of a simulated share."""
    return 3 * np.sqrt(share * (1 - share) / run_count)


def rewrite_json(path, **changes):
    """Replace top-level keys of a JSON file, and return its path."""
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return path
