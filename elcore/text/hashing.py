"""Looking up many strings at once, by 64-bit hash. Stored models hold these hashes, so they must never change."""

import numpy as np
import pyarrow as pa

from elcore.jit import kernel

_ODD = np.uint64(0x9E3779B97F4A7C15)


def hash_strings(strings: pa.StringArray) -> np.ndarray:
    if not len(strings):
        return np.empty(0, np.uint64)
    _, offsets, data = strings.buffers()
    offset_type = np.int64 if strings.type == pa.large_string() else np.int32
    bounds = np.frombuffer(offsets, offset_type)[strings.offset : strings.offset + len(strings) + 1]
    return _fnv1a(np.frombuffer(bytes(data or b""), np.uint8), bounds.astype(np.int64))


def combine(kind: int, *columns: np.ndarray) -> np.ndarray:
    """Hash the rows of integer columns. Equal rows of another `kind` get another hash."""
    hashes = np.full(len(columns[0]), kind + 1, np.uint64)
    for column in columns:
        hashes *= _ODD
        hashes ^= hashes >> np.uint64(29)
        hashes += column.astype(np.uint64, copy=False)
    return hashes


class HashIndex:
    """Finds the position of hashes in a fixed array."""

    def __init__(self, hashes: np.ndarray) -> None:
        self.hashes = np.array(hashes, np.uint64)
        self._slots = np.full(1 << (2 * len(hashes)).bit_length(), -1, np.int32)
        _probe(self.hashes, self._slots, self.hashes, True)

    def __len__(self) -> int:
        return len(self.hashes)

    def find(self, hashes: np.ndarray) -> np.ndarray:
        """Return positions in the shape of `hashes`, with -1 for those that are absent."""
        return _probe(self.hashes, self._slots, hashes.ravel(), False).reshape(hashes.shape)


@kernel
def _fnv1a(data: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(hashes)):
        value = np.uint64(0xCBF29CE484222325)
        for position in range(offsets[row], offsets[row + 1]):
            value = (value ^ np.uint64(data[position])) * np.uint64(0x100000001B3)
        hashes[row] = value
    return hashes


@kernel
def _probe(known: np.ndarray, slots: np.ndarray, hashes: np.ndarray, insert: bool) -> np.ndarray:
    positions = np.empty(len(hashes), np.int32)
    mask = len(slots) - 1
    for row in range(len(hashes)):
        slot = np.int64((hashes[row] * _ODD) >> np.uint64(32)) & mask
        while slots[slot] >= 0 and known[slots[slot]] != hashes[row]:
            slot = (slot + 1) & mask
        if insert and slots[slot] < 0:
            slots[slot] = row
        positions[row] = slots[slot]
    return positions
