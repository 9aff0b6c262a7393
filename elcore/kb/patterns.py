"""Regular expressions over Arrow strings. Arrow compiles one at every call, so none is made for an empty array."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def matches(strings: pa.Array, pattern: str) -> np.ndarray:
    if not len(strings):
        return np.zeros(0, np.bool_)
    return pc.match_substring_regex(strings, pattern).to_numpy(zero_copy_only=False)


def replaced(strings: pa.Array, pattern: str, replacement: str) -> pa.Array:
    return pc.replace_substring_regex(strings, pattern, replacement) if len(strings) else strings
