"""A mention, in Python and in Arrow."""

from enum import IntEnum
from typing import NamedTuple

import pyarrow as pa

UNTYPED = "ENTITY"


class Mention(NamedTuple):
    """`start` and `end` count code points, so that `document[start:end] == text`."""

    start: int
    end: int
    text: str
    type: str = UNTYPED
    score: float = 1.0
    entity_id: str | None = None
    link_score: float | None = None


class Redo(IntEnum):
    """How much of a document's annotation must be made again."""

    NOTHING = 0
    LINKS = 1
    EVERYTHING = 2


MENTION = pa.struct(
    [
        ("start", pa.int32()),
        ("end", pa.int32()),
        ("text", pa.string()),
        ("type", pa.string()),
        ("score", pa.float32()),
        ("entity_id", pa.string()),
        ("link_score", pa.float32()),
    ]
)
RULES = pa.field("rules", pa.list_(pa.string()))
"""With rules, an annotation also lists each one that fired, once for each time, sorted; null if none did."""
ANNOTATION = pa.struct([("mentions", pa.list_(MENTION)), ("n_tokens", pa.int32()), ("n_unknown", pa.int32())])
