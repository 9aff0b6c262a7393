"""The hash by which a changed text is noticed, and the sketch by which a revised one is told from an unrelated one."""

import hashlib
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.formats.tasks import SCHEMA, Batches
from elcore.jit import kernel

MEASURED = pa.schema([*SCHEMA, ("text_hash", pa.string()), ("characters", pa.int32()), ("sketch", pa.binary())])

# Sketches are stored, so these must not change.
_BINS = 64
_SHINGLE_BYTES = 12
_MULTIPLIER = 0x9E3779B97F4A7C15
_OUTGOING = pow(_MULTIPLIER, _SHINGLE_BYTES, 2**64)

_MIN_EQUAL_BINS = 3
_MIN_SHARED = 0.3


def measure_texts(batches: Batches) -> Batches:
    """Add to an archive's rows each text's SHA-256 as UTF-8, its length and its sketch. A null text counts as empty."""
    for batch in batches:
        texts = batch["text"].fill_null("")
        content, bounds = _as_bytes(texts)
        bins = pa.py_buffer(_sketch(np.frombuffer(content, np.uint8), bounds))
        sketches = pa.FixedSizeBinaryArray.from_buffers(pa.binary(_BINS), len(texts), [None, bins]).cast(pa.binary())
        yield pa.record_batch([*batch.columns, hash_texts(texts), pc.utf8_length(texts), sketches], schema=MEASURED)


def hash_texts(texts: pa.StringArray) -> list[str]:
    content, bounds = _as_bytes(texts.fill_null(""))
    return [hashlib.sha256(content[start:end]).hexdigest() for start, end in pairwise(bounds.tolist())]


def _as_bytes(texts: pa.StringArray) -> tuple[memoryview, np.ndarray]:
    _, offsets, data = texts.buffers()
    return memoryview(data or b""), np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)


def is_revision_sql(first: str, second: str) -> str:
    """Return a Spark condition on two rows with `sketch` and `characters`: the longer text has much of the shorter.

    The share of equal bins estimates the Jaccard index J of the texts' shingles. Texts of lengths a and b then share
    J(a + b) / (1 + J) of them. An empty text counts as a first draft of any other.
    """
    one, other = (f"substr({row}.sketch, bin, 1)" for row in (first, second))
    equal, filled = (
        f"size(filter(sequence(1, {_BINS}), bin -> {condition}))"
        for condition in (f"{one} = {other} AND {one} != X'00'", f"{one} != X'00' OR {other} != X'00'")
    )
    shorter, both = f"least({first}.characters, {second}.characters)", f"({first}.characters + {second}.characters)"
    shares_enough = f"1D * {equal} * {both} >= {_MIN_SHARED} * {shorter} * ({equal} + {filled})"
    return f"coalesce({shorter} = 0 OR ({equal} >= {_MIN_EQUAL_BINS} AND {shares_enough}), false)"


@kernel
def _sketch(content: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """One-permutation MinHash: a byte of the smallest hash in each bin, or 0 for a bin that no shingle fell in."""
    sketches = np.zeros((len(bounds) - 1, _BINS), np.uint8)
    smallest, nothing = np.empty(_BINS, np.uint64), ~np.uint64(0)
    multiplier, outgoing = np.uint64(_MULTIPLIER), np.uint64(_OUTGOING)
    for row in range(len(sketches)):
        smallest[:] = nothing
        text, rolling = content[bounds[row] : bounds[row + 1]], np.uint64(0)
        for at in range(len(text)):
            rolling = rolling * multiplier + np.uint64(text[at])
            if at >= _SHINGLE_BYTES:
                rolling -= outgoing * np.uint64(text[at - _SHINGLE_BYTES])
            if at >= _SHINGLE_BYTES - 1:
                mixed = (rolling ^ (rolling >> np.uint64(29))) * multiplier
                bin = int(mixed >> np.uint64(58))
                smallest[bin] = min(smallest[bin], mixed)
        for bin in range(_BINS):
            if smallest[bin] != nothing:
                sketches[row, bin] = np.uint64(1) + smallest[bin] % np.uint64(255)
    return sketches
