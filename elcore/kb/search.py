"""Searching sorted Arrow strings in place, so that a memory-mapped column needs no index in memory."""

import numpy as np
import pyarrow as pa

from elcore.jit import kernel

Packed = tuple[np.ndarray, np.ndarray]
"""Strings as their UTF-8 bytes and the offsets that bound each."""

_MAX_NEAR_BYTES = 192
_NEIGHBOURS = 24
_SPACE, _R, _N, _M, _ONE, _L, _ZERO, _O = b" rnm1l0o"


def pack(strings: pa.Array) -> Packed:
    """Return a read-only view of strings without nulls. It copies nothing if they have 64-bit offsets."""
    strings = strings.cast(pa.large_string())
    _, offsets, data = strings.buffers()
    codes = np.frombuffer(data or b"", np.uint8)
    bounds = np.frombuffer(offsets or bytes(8), np.int64)[strings.offset : strings.offset + len(strings) + 1]
    codes.flags.writeable = bounds.flags.writeable = False  # Else numba compiles a kernel for each combination.
    return codes, bounds


@kernel
def find(known: Packed, wanted: Packed) -> np.ndarray:
    """Return the row of each wanted string, or -1."""
    n_known = len(known[1]) - 1
    rows = np.full(len(wanted[1]) - 1, -1, np.int64)
    for query in range(len(rows)):
        text = _string(wanted, query)
        row = _bound(known, 0, n_known, 0, text, 0)
        if row < n_known and len(_string(known, row)) == len(text) == _shared(_string(known, row), text):
            rows[query] = row
    return rows


@kernel
def hash_ranges(known: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows at which each wanted hash starts and stops among sorted ones.

    Hashes are spread evenly, so the search starts where one should be, and reads far less memory than bisection.
    """
    first, stop = np.empty((2, len(wanted)), np.int64)
    for query, value in enumerate(wanted):
        guess, reach = int(value / 2.0**64 * len(known)), 64
        while True:
            low, high = max(guess - reach, 0), min(guess + reach, len(known))
            if (low == 0 or known[low - 1] < value) and (high == len(known) or known[high] >= value):
                break
            reach *= 8
        row = first[query] = low + np.searchsorted(known[low:high], value)
        while row < len(known) and known[row] == value:
            row += 1
        stop[query] = row
    return first, stop


@kernel
def scan(known: Packed, pieces: Packed, runs: np.ndarray, spaced: np.ndarray) -> np.ndarray:
    """Return `first, stop, row` for each run of tokens that spells a known string.

    `runs` has each first token, its piece, and the token by which its run ends. A later token `t` is piece `spaced[t]`.
    """
    n_known = len(known[1]) - 1
    openings = np.full((len(pieces[1]) - 1, 2), -1, np.int64)
    found = [(0, 0, 0)]
    for run in range(len(runs)):
        first, opening, limit = runs[run, 0], runs[run, 1], runs[run, 2]
        piece = _string(pieces, opening)
        if openings[opening, 0] < 0:
            openings[opening, 0] = _bound(known, 0, n_known, 0, piece, 0)
            openings[opening, 1] = _bound(known, 0, n_known, 0, piece, 1)
        low, high = openings[opening]
        depth, stop = len(piece), first + 1
        while low < high:
            if len(_string(known, low)) == depth:
                found.append((first, stop, low))
            if stop == limit:
                break
            piece = _string(pieces, spaced[stop])
            low, high = _bound(known, low, high, depth, piece, 0), _bound(known, low, high, depth, piece, 1)
            depth, stop = depth + len(piece), stop + 1
    return np.array(found)[1:]


@kernel
def near(known: Packed, wanted: Packed, allowed: np.ndarray) -> np.ndarray:
    """Return `query, row, edits` for known strings that sort close to a wanted one and are few edits from it.

    An edit leaves the start or the end of a string intact, so callers also search the strings reversed.
    """
    n_known = len(known[1]) - 1
    ours, theirs, costs = np.empty((3, 2 * _MAX_NEAR_BYTES), np.int64)
    found = [(0, 0, 0)]
    for query in range(len(allowed)):
        text = _string(wanted, query)
        if not allowed[query] or len(text) > _MAX_NEAR_BYTES:
            continue
        letters = _letters(text, ours)
        place = _bound(known, 0, n_known, 0, text, 0)
        for step in (-1, 1):
            row = place if step > 0 else place - 1
            while 0 <= row < n_known and abs(row - place) <= _NEIGHBOURS:
                other = _string(known, row)
                if _shared(other, text) < len(text) // 3:
                    break
                if abs(len(other) - len(text)) <= 4 * allowed[query]:
                    edits = _edits(letters, _letters(other, theirs), allowed[query], costs)
                    if edits <= allowed[query]:
                        found.append((query, row, edits))
                row += step
    return np.array(found)[1:]


@kernel
def _string(strings: Packed, row: int) -> np.ndarray:
    return strings[0][strings[1][row] : strings[1][row + 1]]


@kernel
def _shared(left: np.ndarray, right: np.ndarray) -> int:
    length = 0
    while length < min(len(left), len(right)) and left[length] == right[length]:
        length += 1
    return length


@kernel
def _bound(known: Packed, low: int, high: int, depth: int, text: np.ndarray, past: int) -> int:
    """Return the first row that goes on with `text` after `depth` bytes, or with `past` the row after the last."""
    codes, bounds = known
    while low < high:
        middle = (low + high) // 2
        start, end, order = bounds[middle] + depth, bounds[middle + 1], 0
        for position in range(len(text)):
            order = int(np.int64(codes[start + position]) - text[position]) if start + position < end else -1
            if order:
                break
        if order < past:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _letters(text: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Return one number for each character but spaces. What OCR confuses most (rn and m, 1 and l, 0 and o) is one."""
    length = 0
    for byte in text:
        if byte & 0xC0 == 0x80:
            out[length - 1] = out[length - 1] << 8 | byte
        elif byte == _N and length and out[length - 1] == _R:
            out[length - 1] = _M
        elif byte != _SPACE:
            out[length] = _L if byte == _ONE else _O if byte == _ZERO else byte
            length += 1
    return out[:length]


@kernel
def _edits(left: np.ndarray, right: np.ndarray, limit: int, costs: np.ndarray) -> int:
    """Return the Levenshtein distance, or any larger number than `limit` if it exceeds that."""
    if abs(len(left) - len(right)) > limit:
        return limit + 1
    for column in range(len(right) + 1):
        costs[column] = column
    for row in range(len(left)):
        diagonal, costs[0] = costs[0], row + 1
        least = costs[0]
        for column in range(len(right)):
            cost = min(diagonal + (left[row] != right[column]), costs[column] + 1, costs[column + 1] + 1)
            diagonal, costs[column + 1] = costs[column + 1], cost
            least = min(least, cost)
        if least > limit:
            return least
    return costs[len(right)]
