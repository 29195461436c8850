"""Validates the width and quoting of delimited rows without parsing their cells.

Under a projection polars accepts a row of any width, and parsing every column of a wide file costs
ten times as much. Here each kind of character is a bitmap, so one operation covers 64 bytes.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evenhand.stats.arrays import IntArray

type _Bitmap = NDArray[np.uint64]  # Bit i of word w stands for byte 64 * w + i.

_WORD = np.dtype("<u8")
_CHUNK_BYTES = 1 << 18  # The comparisons of one chunk stay in the CPU's cache.
_ONE = np.uint64(1)


@dataclass
class RowLayout:
    """Where the rows of a block are."""

    row_ends: _Bitmap
    line_indices: IntArray  # Of each row's first line, and last of the block's end.

    @cached_property
    def offsets(self) -> IntArray:
        """The offset of each row's first byte, and last of the block's end."""
        return np.concatenate([[0], _list_set_bits(self.row_ends) + 1])


def scan_rows(
    content: bytes, separator: str, width: int, *, may_have_short_rows: bool = True
) -> RowLayout | None:
    """Locate the rows of `content`, or return None unless each has `width` well-quoted cells."""
    characters = f"{separator}\n" + "".join(c for c in '"\r' if c.encode() in content)
    bitmaps = _build_bitmaps(content, characters)
    separators = bitmaps[separator]
    line_ends = bitmaps["\n"]
    if not content.endswith(b"\n"):
        line_ends[len(content) // 64] |= _ONE << np.uint64(len(content) % 64)
    row_ends = line_ends
    returns = bitmaps.get("\r", np.uint64(0))
    if (quotes := bitmaps.get('"')) is not None:
        quoted = _compute_prefix_parity(quotes)  # From an opening quote to before its closing one.
        boundaries = separators | line_ends | quotes
        is_misplaced = quotes & quoted & ~_shift_up(boundaries)
        is_misplaced |= _shift_up(quotes & ~quoted, carry=0) & ~(boundaries | returns)
        if is_misplaced.any() or quoted[-1] >> np.uint64(63):
            return None
        separators &= ~quoted
        row_ends = line_ends & ~quoted
        returns &= ~quoted
    if "\r" in bitmaps and (_shift_up(np.asarray(returns), carry=0) & ~line_ends).any():
        return None
    row_count = int(np.bitwise_count(row_ends).sum())
    if np.bitwise_count(separators).sum() != row_count * (width - 1):
        return None
    layout = RowLayout(row_ends, np.arange(row_count + 1))
    if may_have_short_rows:  # Otherwise the total shows that no row is long either.
        separator_counts = _count_bits_before(separators, layout.offsets[1:] - 1)
        if (np.diff(separator_counts, prepend=0) != width - 1).any():
            return None
    if quotes is not None and not np.array_equal(row_ends, line_ends):
        layout.line_indices[1:] = _count_bits_before(line_ends, layout.offsets[1:] - 1) + 1
    return layout


def _build_bitmaps(content: bytes, characters: str) -> dict[str, _Bitmap]:
    """Mark where each of `characters` occurs, with room for one bit past the end."""
    data = np.frombuffer(content, np.uint8)
    bitmaps = {character: np.zeros(len(data) // 64 + 1, _WORD) for character in characters}
    for start in range(0, len(data), _CHUNK_BYTES):
        chunk = data[start : start + _CHUNK_BYTES]
        for character, bitmap in bitmaps.items():
            packed = np.packbits(chunk == ord(character), bitorder="little")
            bitmap.view(np.uint8)[start // 8 : start // 8 + len(packed)] = packed
    return bitmaps


def _shift_up(bitmap: _Bitmap, carry: int = 1) -> _Bitmap:
    """Move each bit to the next byte. `carry` becomes the first byte's bit."""
    shifted = bitmap << _ONE
    shifted[1:] |= bitmap[:-1] >> np.uint64(63)
    shifted[0] |= np.uint64(carry)
    return shifted


def _compute_prefix_parity(bitmap: _Bitmap) -> _Bitmap:
    """Set each bit to the parity of the bits up to and including it."""
    parity = bitmap.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        parity ^= parity << np.uint64(shift)
    carries = np.bitwise_xor.accumulate(parity >> np.uint64(63))
    parity[1:] ^= -carries[:-1]  # All ones after an odd number of bits.
    return parity


def _list_set_bits(bitmap: _Bitmap) -> IntArray:
    octets = bitmap.view(np.uint8)
    indices = np.flatnonzero(octets != 0)
    values = octets.take(indices)
    if (values & (values - 1)).any():  # Some lines are under 8 bytes.
        return np.flatnonzero(np.unpackbits(octets, bitorder="little"))
    indices <<= 3
    indices += np.bitwise_count(values - 1)
    return indices


def _count_bits_before(bitmap: _Bitmap, offsets: IntArray) -> IntArray:
    word_indices = offsets >> 6
    later_bits = bitmap.take(word_indices)
    later_bits >>= (offsets & 63).view(np.uintp)
    counts: IntArray = np.bitwise_count(bitmap).cumsum(dtype=np.intp).take(word_indices)
    counts -= np.bitwise_count(later_bits)
    return counts
