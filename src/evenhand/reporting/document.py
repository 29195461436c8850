"""The format-independent model of a report. Every string is plain text: renderers escape it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

from msgspec import Struct

from evenhand.config.types import PaperSize
from evenhand.results.schema import Interval, IntervalEstimate

MAX_TABLE_ROWS = 60

type Tone = Literal["bad", "unsure", "good", "neutral"]
type Unit = Literal["text", "count", "percent", "points", "ratio", "number", "p_value"]
"""`percent` and `points` hold fractions: 0.25 is formatted as 25.0% and as +25.0 pts."""


class Estimate(NamedTuple):
    """A value with its interval. None is an undefined value, or an unbounded end."""

    value: float | None
    low: float | None = None
    high: float | None = None

    @classmethod
    def from_interval(cls, value: float | None, interval: Interval | None) -> Self:
        return cls(value, *interval or ())

    @classmethod
    def from_record(cls, estimate: IntervalEstimate) -> Self:
        return cls.from_interval(estimate.value, estimate.interval)


class Status(NamedTuple):
    """A verdict. `text` carries the meaning, and `tone` only adds color."""

    text: str
    tone: Tone


type Cell = str | int | float | Estimate | Status | None


class Column(Struct, frozen=True):
    header: str
    unit: Unit = "text"
    threshold: float | None = None  # Draws each Estimate as an interval bar with a line here.
    is_detail: bool = False  # Omitted in the terminal and on a phone.


class Table(Struct, frozen=True):
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    max_rows: int | None = None  # Every format but xlsx truncates here, and says so.


class Paragraph(Struct, frozen=True):
    text: str


class BulletList(Struct, frozen=True):
    items: Sequence[str]
    is_numbered: bool = False


class Callout(Struct, frozen=True):
    """One finding: a short tag such as HIGH, its sentence, and a note."""

    tag: str
    tone: Tone
    text: str
    note: str = ""
    lead: str = ""  # A prefix of `text`, which HTML and PDF set in bold.


class DefinitionList(Struct, frozen=True):
    """Labelled values. None is a required value that is missing, and is rendered as such."""

    items: Sequence[tuple[str, str | None]]


class SignOff(Struct, frozen=True):
    """A blank signature and date for each (role, name). None is a name that was not given."""

    signers: Sequence[tuple[str, str | None]]

    def to_definition_list(self) -> DefinitionList:
        """Return the form for formats that cannot draw a line to sign on."""
        blanks = "Signature: ____________________ Date: __________"
        return DefinitionList(
            [(role, f"{name or 'Name: ______________'} · {blanks}") for role, name in self.signers]
        )


class ReferenceLine(NamedTuple):
    """A labelled straight line on a chart, such as four-fifths."""

    value: float
    label: str


class Series(Struct, frozen=True):
    name: str
    values: Sequence[Estimate]
    x: Sequence[float] = ()  # Line charts only.
    is_connected: bool = True  # False draws a line chart's points without the line.
    tones: Sequence[Tone] = ()  # One per value, if the values have verdicts.
    starts: Sequence[float] = ()  # Where each bar starts, if not at 0, as in a waterfall.


class BarChart(Struct, frozen=True):
    """A horizontal bar per label, and a panel per series."""

    title: str
    description: str  # The alternative text.
    labels: Sequence[str]
    series: Sequence[Series]
    axis_title: str
    unit: Unit = "percent"
    reference_line: ReferenceLine | None = None


class LineChart(Struct, frozen=True):
    """Series over a shared x axis, with intervals as bands."""

    title: str
    description: str
    series: Sequence[Series]
    x_title: str
    y_title: str
    x_unit: Unit = "number"
    y_unit: Unit = "percent"
    x_labels: Sequence[str] = ()  # Names for x = 0, 1, 2 and so on, such as periods.
    x_reference_line: ReferenceLine | None = None
    y_reference_line: ReferenceLine | None = None
    has_diagonal: bool = False  # Draws y = x.
    is_zero_based: bool = False  # Extends the y axis to 0.


class HeatMap(Struct, frozen=True):
    """A grid of impact ratios, such as those of the intersections of two attributes."""

    title: str
    description: str
    rows: Sequence[str]
    columns: Sequence[str]
    values: Sequence[Sequence[float | None]]
    tones: Sequence[Sequence[Tone]]
    threshold: float | None = None  # No ratio is rounded up to it.
    is_transposable: bool = True  # Whether rows and columns may swap to fit the page.


# Plain assignments: `isinstance` rejects a `type` alias.
Chart = BarChart | LineChart | HeatMap
Block = Paragraph | BulletList | Callout | DefinitionList | SignOff | Table | Chart


class Section(Struct, frozen=True):
    title: str
    blocks: Sequence[Block]
    is_appendix: bool = False  # Omitted in the terminal.


class Document(Struct, frozen=True):
    title: str
    subtitle: str
    verdict: Status
    summary: str
    sections: Sequence[Section]
    next_steps: Sequence[str] = ()  # After the first section in files, and last in the terminal.
    details: Sequence[tuple[str, str | None]] = ()  # Such as the system, owner and reviewer.
    footer: str = ""
    signature_label: str = ""  # If set, the PDF ends with signature lines.
    legend: str = ""  # A confidentiality notice, at the top of every page.
    paper: PaperSize = "a4"
