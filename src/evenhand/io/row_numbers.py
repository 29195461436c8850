"""Row and line numbers, by which messages identify a row without quoting it."""

from collections.abc import Sequence

MAX_LISTED_COUNT = 3


def format_row_numbers(numbers: Sequence[int], unit: str, total_count: int | None = None) -> str:
    """Format `numbers` as "lines 2, 5, 9 and 4 more". They may be the first of `total_count`."""
    total_count = total_count or len(numbers)
    texts = [str(number) for number in numbers[:MAX_LISTED_COUNT]]
    if total_count > len(texts):
        texts.append(f"{total_count - len(texts):,} more")
    if total_count == 1:
        return f"{unit} {texts[0]}"
    return f"{unit}s {', '.join(texts[:-1])} and {texts[-1]}"
