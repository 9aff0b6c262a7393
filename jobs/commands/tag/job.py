"""`tag`: a quick look at what a model finds."""

import re
import sys
import zlib
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from rich.console import Console
from rich.text import Text

import elcore
from elcore.errors import InputError
from elcore.formats.records import has_wrong_bytes, wrong_bytes
from elcore.formats.streams import decode
from elcore.mentions import Mention
from jobs.commands.shared.summary import Summary, progress
from jobs.commands.tag.settings import TagSettings

_COLOURS = {"PER": "magenta", "LOC": "green", "ORG": "cyan"}
_OTHER_COLOURS = ("yellow", "blue", "red")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Tagged(BaseModel):
    text: str
    mentions: list[dict[str, Any]]


class TagSummary(Summary):
    documents: list[Tagged]

    def render(self, console: Console) -> None:
        for document in self.documents:
            console.print(highlight(document.text, [Mention(**mention) for mention in document.mentions]))


def run(settings: TagSettings) -> TagSummary:
    folder, additions = settings.model_folder(), settings.additions()
    elcore.model_id(folder, **additions)  # A wrong folder should fail before we wait for input.
    texts = _read_lines(settings.encoding) if settings.text is None else [settings.text]
    for number, text in enumerate(texts, 1):
        if has_wrong_bytes(text):
            raise InputError(f"line {number}: {wrong_bytes(settings.encoding)}.")
    found = elcore.load(folder, **additions).annotate(texts, [settings.date] * len(texts))
    return TagSummary(
        documents=[
            Tagged(text=text, mentions=[mention._asdict() for mention in mentions])
            for text, mentions in zip(texts, found, strict=True)
        ]
    )


def highlight(text: str, mentions: Sequence[Mention]) -> Text:
    """Return a text with its mentions as `[name TYPE → entity]`, which also reads well without colour."""
    shown, position = Text(), 0
    for mention in mentions:
        colour = _COLOURS.get(mention.type) or _OTHER_COLOURS[zlib.crc32(mention.type.encode()) % len(_OTHER_COLOURS)]
        link = "" if mention.entity_id is None else f" → {mention.entity_id}"
        shown.append(_harmless(text[position : mention.start]))
        shown.append(_harmless(f"[{mention.text}"), f"bold {colour}")
        shown.append(_harmless(f" {mention.type}{link}]"), colour)
        position = mention.end
    return shown.append(_harmless(text[position:]))


def _harmless(text: str) -> str:
    """Keep a text from steering the terminal."""
    return _CONTROLS.sub(" ", text)


def _read_lines(encoding: str) -> list[str]:
    if sys.stdin.isatty():
        progress("Type a text on each line, then press Ctrl-D.")
    try:
        return [line.removesuffix("\n") for line in decode(sys.stdin.buffer, encoding)]
    except UnicodeError:
        raise InputError(f"standard input: {wrong_bytes(encoding)}.") from None
