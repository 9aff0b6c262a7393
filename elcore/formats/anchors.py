"""Where a document's words are in its source: on a scanned page, or in a programme."""

from typing import NamedTuple


class Box(NamedTuple):
    """A rectangle on a page, in the unit of the page's file."""

    page: str
    left: float
    top: float
    right: float
    bottom: float


class Cue(NamedTuple):
    """The time that a subtitle shows, in milliseconds from the start of the programme."""

    start: int
    end: int


class Anchor(NamedTuple):
    """`text[start:end]` comes from `place`. A word that was hyphenated has two anchors."""

    start: int
    end: int
    place: Box | Cue
