"""Number formatting for every table, chart and sentence."""

import math

from evenhand.reporting.document import Cell, Column, Estimate, Status, Unit

UNDEFINED_TEXT = "n/a"

# Readers compare values with these, so a value below one must not be rounded up to it.
_CONVENTIONAL_THRESHOLDS: dict[Unit, tuple[float, ...]] = {
    "ratio": (0.6, 0.8),
    "p_value": (0.01, 0.05),
}
_DEFAULT_DECIMAL_COUNTS: dict[Unit, int] = {
    "percent": 1,
    "points": 1,
    "ratio": 2,
    "number": 2,
    "p_value": 3,
}
_MAX_SMALL_NUMBER_DECIMALS = 8


def format_number(value: float | None, unit: Unit, threshold: float | None = None) -> str:
    """Format `value` in `unit`. A value below `threshold` is never rounded up to it."""
    if value is None or math.isnan(value):
        return UNDEFINED_TEXT
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    decimal_count = count_decimals(value, unit, threshold)
    match unit:
        case "percent" if 0 < value < 0.0005:
            return "<0.1%"
        case "percent" if 0.9995 <= value < 1:
            return ">99.9%"
        case "percent":
            return f"{_round_half_away(value * 100, decimal_count):,.{decimal_count}f}%"
        case "points":
            points = _round_half_away(value * 100, decimal_count)
            sign = "+" if points else ""
            return f"{points:{sign},.{decimal_count}f} pts"
        case "p_value" if value < 0.001:
            return "<0.001"
        case "ratio" if 0 < value < 0.005:
            return "<0.01"
        case "text":
            return str(value)
    return f"{_round_half_away(value, decimal_count):,.{decimal_count}f}"


def count_decimals(value: float, unit: Unit, threshold: float | None = None) -> int:
    """Return the number of digits that `format_number` writes after the decimal point."""
    if unit == "count" or (unit == "number" and isinstance(value, int)):
        return 0 if value == round(value) else 1  # Weights and shortfalls can be fractions.
    decimal_count = _DEFAULT_DECIMAL_COUNTS.get(unit, 0)
    if unit == "number" and 0 < abs(value) < 1:
        exponent = math.floor(math.log10(abs(value)))
        decimal_count = min(max(3, 1 - exponent), _MAX_SMALL_NUMBER_DECIMALS)
    shift = 2 if unit in ("percent", "points") else 0
    # In floating point, (60 / 100) / (75 / 100) is just under 0.8, which is not truly below it.
    exact = round(value, 12)
    for limit in (*_CONVENTIONAL_THRESHOLDS.get(unit, ()), threshold):
        while limit is not None and exact < limit <= _round_half_away(exact, decimal_count + shift):
            decimal_count += 1
    return decimal_count


def _round_half_away(value: float, decimal_count: int) -> float:
    """Round halves away from zero, as a spreadsheet does, and never return negative zero."""
    return round(value * (1 + 1e-14), decimal_count) + 0.0


def format_interval(estimate: Estimate, unit: Unit, threshold: float | None = None) -> str:
    """Format the interval of `estimate`, or return "" if it has no bounds or no width."""
    if estimate.low == estimate.high and estimate.low in (None, estimate.value):
        return ""
    low = format_number(estimate.low, unit, threshold).removesuffix(" pts")
    high = format_number(estimate.high, unit, threshold).removesuffix(" pts")
    if estimate.high is None:
        return f"≥{low}"
    if estimate.low is None:
        return f"≤{high}"
    if unit == "points" or estimate.low < 0:
        return f"{low} to {high}"
    return f"{low.removesuffix('%')}–{high}"


def format_cell(cell: Cell, column: Column) -> tuple[str, str]:
    """Return the text of `cell` and of its interval, which is "" if it has none."""
    match cell:
        case str():
            return cell, ""
        case Status():
            return cell.text, ""
        case Estimate():
            text = format_number(cell.value, column.unit, column.threshold)
            return text, format_interval(cell, column.unit, column.threshold)
    return format_number(cell, column.unit, column.threshold), ""
