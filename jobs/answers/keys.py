"""The form in which a search compares names."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from elcore.kb.index import alias_keys

_ACCENTS = "[\u0300-\u036f]"


def search_keys(spellings: pa.Array | pa.ChunkedArray | Sequence[str]) -> pa.StringArray:
    """Fold case, accents, spacing, kinds of apostrophe, and Traditional against Simplified Chinese."""
    return pc.replace_substring_regex(pc.utf8_normalize(alias_keys(spellings), "NFD"), _ACCENTS, "")
