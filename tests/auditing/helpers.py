"""Data and settings that the audit's tests share."""

import numpy as np

ROW_COUNT = 4_000
TWO_GROUPS = np.repeat(["A", "B"], ROW_COUNT // 2)
FAVORABLE_SCORE = {"score": "score", "higher_is": "favorable"}


def get_report_text(result):
    """Return the terminal report on one line."""
    return " ".join(str(result).split())
