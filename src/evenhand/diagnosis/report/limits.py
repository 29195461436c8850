"""How much of each source's evidence the report shows."""

MAX_ROW_COUNT = 30
MAX_BAR_COUNT = 10
MAX_CHART_COUNT = 3
