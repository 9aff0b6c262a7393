"""The model-written text, with names filled in."""

import re
from pathlib import Path
from random import Random

from elcore.corpus import Example
from elcore.training.layouts import Part, joined
from scripts.starters.names import name_lists, written_lines

_TYPES = {"P": "PER", "L": "LOC", "O": "ORG"}
_NAME = re.compile(r"(\[[PLO]\|[^]]+\]|\{\w+\})")


def written(data: Path, language: str, copies: int, random: Random) -> list[Example]:
    """Return each passage so many times, with other names each time."""
    lists = name_lists(data, language)

    def part(piece: str) -> Part:
        if not _NAME.fullmatch(piece):
            return piece
        if piece[0] == "[":
            return piece[3:-1], _TYPES[piece[1]]
        kind, names = lists[piece[1:-1]]
        name = random.choice(names)
        return (name, kind) if kind in _TYPES.values() else name

    return [joined(map(part, _NAME.split(line))) for line in written_lines(f"{language}.txt") * copies]
