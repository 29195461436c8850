"""Calendar periods, each with a consecutive ordinal and a label such as 2026-07."""

import re
from datetime import date, timedelta
from typing import NamedTuple, Self

from evenhand.config.types import Frequency
from evenhand.exceptions import InputError, Parameter, quote_value

PERIODS_PER_YEAR: dict[Frequency, int] = {"week": 52, "month": 12, "quarter": 4, "year": 1}
PERIOD_LABEL_EXAMPLES = "2026-07, 2026-Q3, 2026-W27 or 2026"

_LABEL = re.compile(
    r"(?P<year>(?:19|20)[0-9]{2})"
    r"(?:[-_ ]?(?P<unit>[QW])(?P<number>[0-9]{1,2})|[-_](?P<month>[0-9]{2}))?",
    re.IGNORECASE,
)
_LABEL_IN_FILENAME = re.compile(rf"(?<![0-9]){_LABEL.pattern}(?![-_]?[0-9])", re.IGNORECASE)


class Period(NamedTuple):
    """A week, month, quarter or year. Adjacent periods differ by 1 in `ordinal`."""

    frequency: Frequency
    ordinal: int

    @classmethod
    def from_date(cls, day: date, frequency: Frequency) -> Self:
        """Return the period of `frequency` that contains `day`."""
        if frequency == "week":  # Day 1 of the calendar is a Monday, which starts an ISO week.
            return cls(frequency, (day.toordinal() - 1) // 7)
        month_ordinal = day.year * 12 + day.month - 1
        return cls(frequency, month_ordinal * PERIODS_PER_YEAR[frequency] // 12)

    @classmethod
    def from_label(cls, label: str) -> Self | None:
        """Parse `label`, or return None if it is not a valid period."""
        match = _LABEL.fullmatch(label.strip())
        if not match:
            return None
        year = int(match["year"])
        unit = (match["unit"] or "").upper()
        number = int(match["number"] or match["month"] or 1)
        try:
            if unit == "W":
                return cls.from_date(date.fromisocalendar(year, number, 1), "week")
            if unit == "Q":
                return cls.from_date(date(year, 3 * number, 1), "quarter")
            return cls.from_date(date(year, number, 1), "month" if match["month"] else "year")
        except ValueError:
            return None

    @classmethod
    def from_filename(cls, name: str) -> Self | None:
        """Return the only period in `name`, or None. A full date is an export date, so ignored."""
        periods = {cls.from_label(match[0]) for match in _LABEL_IN_FILENAME.finditer(name)}
        return periods.pop() if len(periods) == 1 else None

    @property
    def start_date(self) -> date:
        if self.frequency == "week":
            return date.fromordinal(7 * self.ordinal + 1)
        year, month_index = divmod(self.ordinal * 12 // PERIODS_PER_YEAR[self.frequency], 12)
        return date(year, month_index + 1, 1)

    @property
    def end_date(self) -> date:
        return self._replace(ordinal=self.ordinal + 1).start_date - timedelta(days=1)

    @property
    def label(self) -> str:
        start = self.start_date
        return {
            "week": "{}-W{:02}".format(*start.isocalendar()),
            "month": f"{start.year}-{start.month:02}",
            "quarter": f"{start.year}-Q{(start.month + 2) // 3}",
            "year": str(start.year),
        }[self.frequency]


def parse_period(label: str) -> Period:
    """Parse the value of the `period` setting, or raise InputError."""
    period = Period.from_label(label)
    if period is None:
        raise InputError(
            t"{Parameter('period')} must be written like {PERIOD_LABEL_EXAMPLES}; "
            t"got {quote_value(label)}."
        )
    return period


def is_over_a_year_old(day: date, today: date) -> bool:
    """Return whether `today` is after the first anniversary of `day`."""
    return (day.year + 1, day.month, day.day) < (today.year, today.month, today.day)
