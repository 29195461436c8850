"""The Markdown table that compares Evenhand's time or memory with a baseline's."""


def print_header():
    print("| Work | Evenhand | Against | Result | Target | Met |\n|---|---|---|---|---|---|")


def format_measurement(value, unit):
    if unit == "MB":
        return f"{value:,.0f} MB"
    return f"{value * 1000:.3g} ms" if value < 1 else f"{value:.3g} s"


def print_row(label, value, baseline_name, baseline, *, min_factor=None, max_ratio=None, unit="s"):
    """Print one comparison.

    The target is `baseline / value >= min_factor`, or else `value / baseline <= max_ratio`.
    """
    if min_factor:
        ratio = baseline / value
        is_met = ratio >= min_factor
        result = f"{ratio:,.1f}x {'faster' if unit == 's' else 'less'}"
        target = f"at least {min_factor:,}x"
    else:
        ratio = value / baseline
        is_met = ratio <= max_ratio
        result = f"{ratio:.2f}x as much"
        target = f"at most {max_ratio}x"
    cells = [
        label,
        format_measurement(value, unit),
        f"{baseline_name}: {format_measurement(baseline, unit)}",
        result,
        target,
        "yes" if is_met else "**no**",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
