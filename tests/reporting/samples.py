"""Documents that use every kind of block, with the labels that a test supplies."""

from evenhand.reporting.document import (
    BarChart,
    BulletList,
    Callout,
    Column,
    DefinitionList,
    Document,
    Estimate,
    HeatMap,
    LineChart,
    Paragraph,
    ReferenceLine,
    Section,
    Series,
    Status,
    Table,
)

PLAIN_LABELS = [
    "White",
    "Black or African American",
    "Hispanic or Latino",
    "Asian",
    "Two or more races",
]
NON_LATIN_LABELS = [
    "日本人の応募者",
    "한국어 지원자",
    "متقدمون عرب",
    "עברית",
    "हिन्दी भाषी",
    "ผู้สมัครไทย",
    "Ελληνικά",
]
LONG_LABELS = [
    "Native Hawaiian or Other Pacific Islander (not Hispanic or Latino) × Female × 55 and over",
    "W" * 120,
    "応募者" * 30,
]
MARKUP_LABELS = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "$50k_{a}^$ to $\\bad{$",
    '#panic("x") *b* _i_ @ref',
    "=HYPERLINK(1)",
    "{=1+1}",
    "https://example.com/a",
    "[red]a[/red] | `b` ![c](d)",
    "\x1b[31mred\x07",
    "\u202eesrever",
    "_hidden",
    "1. item &amp;",
    "<r><t>x</t></r>",
    "@team #12 :smile:",
]
STATUSES = [Status("Within limit", "good"), Status("Disparity", "bad"), Status("Unsure", "unsure")]


def make_labels(count):
    return [f"Group {number}" for number in range(count)]


def make_document(labels=PLAIN_LABELS):
    values = [0.6 - 0.1 * (index % 5) for index in range(len(labels))]
    rates = [Estimate(value, value - 0.06, value + 0.07) for value in values]
    ratios = [Estimate(*(bound / 0.6 for bound in rate)) for rate in rates]
    statuses = [STATUSES[index % 3] for index in range(len(labels))]
    tones = [status.tone for status in statuses]
    table = Table(
        f"Selection by {labels[0]}",
        [
            Column("Group"),
            Column("People", "count"),
            Column("Selected", "count"),
            Column("Rate", "percent"),
            Column("Impact ratio", "ratio", threshold=0.8),
            Column("Fisher p", "p_value", is_detail=True),
            Column("Verdict"),
        ],
        [
            [label, 12_000, round(12_000 * rate.value), rate.value, ratio, None, status]
            for label, rate, ratio, status in zip(labels, rates, ratios, statuses, strict=True)
        ],
        note="Intervals hold together at 95%.",
    )
    steps = [0.1, 0.3, 0.5, 0.7, 0.9]
    curves = [
        Series(label, [Estimate(*(bound * step / 0.7 for bound in rate)) for step in steps], steps)
        for label, rate in zip(labels, rates, strict=True)
    ]
    charts = [
        BarChart(
            "Selection rates",
            f"Rates, led by {labels[0]}.",
            labels,
            [Series("Rate", rates, tones=tones)],
            "Share selected",
            reference_line=ReferenceLine(0.48, f"Four-fifths of {labels[0]}"),
        ),
        BarChart(
            "Error rates",
            "Both kinds of error.",
            labels,
            [Series("Wrongly rejected", rates), Series("Wrongly selected", rates[::-1])],
            "Share of people",
        ),
        LineChart(
            "Calibration",
            "Outcomes by score.",
            curves,
            labels[0],
            "Share who repaid",
            has_diagonal=True,
            x_reference_line=ReferenceLine(0.5, "Cutoff"),
            y_reference_line=ReferenceLine(0.8, "Limit"),
        ),
        HeatMap(
            "Intersections",
            "Ratios of crossed groups.",
            labels,
            labels[:3],
            [[ratio.value, None, 0.7996][: len(labels)] for ratio in ratios],
            [[tone, "neutral", "unsure"][: len(labels)] for tone in tones],
        ),
    ]
    findings = [
        Callout("HIGH", "bad", f"{label} applicants were selected less often.", "About 8 people.")
        for label in labels[:2]
    ]
    return Document(
        "Bias audit",
        f"{labels[0]}.csv",
        Status("Disparity found", "bad"),
        f"Of 1,200 people, those in {labels[-1]} were selected least often.",
        [
            Section("Findings", findings),
            Section(f"By {labels[0]}", [*charts, table]),
            Section(
                "Method",
                [
                    *map(Paragraph, labels[:12]),
                    BulletList(labels[:12]),
                    DefinitionList([(labels[0], labels[-1])]),
                ],
                is_appendix=True,
            ),
        ],
        next_steps=[f"Review {labels[-1]}.", "Audit again."],
        details=[("System", labels[0]), ("Reviewer", None)],
        footer=f"Made from {labels[0]}",
    )


def wrap_in_document(*blocks):
    """Build a minimal document with one section that holds `blocks`."""
    return Document("Title", "", Status("Verdict", "neutral"), "Summary", [Section("Part", blocks)])


def make_wide_table(column_count=14):
    """Build a table of distinct numbers that is wider than any page."""
    columns = [Column(f"Measure {index}", "count") for index in range(column_count)]
    rows = [
        [label, *(10**8 * row + index for index in range(column_count))]
        for row, label in ((1, "A"), (2, "B"))
    ]
    return Table("Wide", [Column("Group"), *columns], rows)
