"""A labelled document."""

from itertools import accumulate
from typing import NamedTuple

from elcore.mentions import Mention


class Example(NamedTuple):
    """Where the text is `linked`, a mention without an `entity_id` is labelled NIL; elsewhere its entity is unknown."""

    id: str
    text: str
    mentions: list[Mention]
    date: str | None = None
    linked: bool = False
    collection: str | None = None

    def in_capitals(self) -> "Example":
        """Upper-case the text. Offsets follow it where it grows, as from `ß` to `SS`."""
        moved = [0, *accumulate(len(character.upper()) for character in self.text)]
        mentions = [
            each._replace(start=moved[each.start], end=moved[each.end], text=each.text.upper())
            for each in self.mentions
        ]
        return self._replace(text=self.text.upper(), mentions=mentions)
