"""The hash by which a changed text is noticed."""

import hashlib
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.formats.tasks import SCHEMA, Batches

MEASURED = pa.schema([*SCHEMA, ("text_hash", pa.string()), ("characters", pa.int32())])


def measure_texts(batches: Batches) -> Batches:
    """Add to an archive's rows the length of each text and its SHA-256, as UTF-8. A null text counts as empty."""
    for batch in batches:
        texts = batch["text"].fill_null("")
        _, offsets, data = texts.buffers()
        bounds, content = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset), memoryview(data or b"")
        hashes = [hashlib.sha256(content[start:end]).hexdigest() for start, end in pairwise(bounds.tolist())]
        yield pa.record_batch([*batch.columns, hashes, pc.utf8_length(texts)], schema=MEASURED)
