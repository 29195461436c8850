"""Cell suppression: hiding counts under `min_cell` so that nothing published reveals them."""

lazy from evenhand.auditing.suppression.redaction import (
    HIDDEN_REFERENCE_REASON,
    suppress_small_cells,
)

__all__ = ["HIDDEN_REFERENCE_REASON", "suppress_small_cells"]
