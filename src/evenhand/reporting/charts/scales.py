"""Axis ranges, and ticks at round numbers."""

import math
from collections.abc import Iterable, Sequence
from typing import TypeGuard

from evenhand.reporting.charts.marks import TICK_FONT_SIZE, Range, Tick
from evenhand.reporting.document import Estimate, Unit
from evenhand.reporting.text_metrics import estimate_text_width

_STEP_MULTIPLES = (1, 2, 5, 10, 20, 50)
_MIN_VERTICAL_TICK_SPACING = 22


def is_finite(value: float | None) -> TypeGuard[float]:
    return value is not None and math.isfinite(value)


def compute_axis_range(estimates: Sequence[Estimate], required_values: Iterable[float]) -> Range:
    """Return a range that covers the values of `estimates`, and `required_values`.

    Intervals extend it only so far, so that one very wide interval cannot compress the rest.
    """
    values = [*required_values, *(value for value, _, _ in estimates if is_finite(value))]
    bounds = [bound for estimate in estimates for bound in estimate[1:] if is_finite(bound)]
    min_value = min(values)
    max_value = max(values)
    scale = max(max_value - min_value, abs(max_value), abs(min_value)) or 1
    low = max(min([min_value, *bounds]), min_value - scale)
    high = min(max([max_value, *bounds]), max_value + scale)
    if high - low > 1e-8 * max(scale, 1):
        return low, high
    if scale > 1e-6 and low:
        return low - scale / 10, high + scale / 10
    return 0, 1


def clip_interval(estimate: Estimate, axis_range: Range) -> Range | None:
    """Return the interval of `estimate` within `axis_range`. An unbounded end is at the edge."""
    if not is_finite(estimate.value) or not (is_finite(estimate.low) or is_finite(estimate.high)):
        return None
    start, end = axis_range
    low = min(max(estimate.low, start), end) if is_finite(estimate.low) else start
    high = min(max(estimate.high, start), end) if is_finite(estimate.high) else end
    return low, high


def compute_ticks(
    axis_range: Range, unit: Unit, axis_length: float, *, is_horizontal: bool
) -> list[Tick]:
    """Return the densest round ticks whose labels fit along `axis_length` pixels."""
    low, high = axis_range
    base_step = 10.0 ** math.floor(math.log10((high - low) / 10))
    ticks: list[Tick] = []
    for multiple in _STEP_MULTIPLES:
        step = max(base_step * multiple, 1) if unit == "count" else base_step * multiple
        indices = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
        if ticks and len(indices) < 2:  # A single tick shows no scale.
            break
        ticks = _build_ticks(indices, step, unit)
        min_spacing: float = _MIN_VERTICAL_TICK_SPACING
        if is_horizontal:
            label_widths = (estimate_text_width(label, TICK_FONT_SIZE) for _, (label,) in ticks)
            min_spacing = max(label_widths, default=0) + min(6 + axis_length / 20, 30)
        if axis_length * step / (high - low) >= min_spacing:
            return ticks
    return [ticks[0], ticks[-1]] if len(ticks) > 2 else ticks


def _build_ticks(indices: range, step: float, unit: Unit) -> list[Tick]:
    scale = 100 if unit in ("percent", "points") else 1
    decimal_count = max(0, -math.floor(math.log10(step * scale) + 1e-9))
    suffix = "%" if unit == "percent" else ""
    return [
        (index * step, [f"{index * step * scale:,.{decimal_count}f}{suffix}"]) for index in indices
    ]
