"""Stretches of the annotated texts, cut while the archive is read so that no whole text is kept."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

import pyarrow as pa

from elcore.formats.tasks import Batches
from elcore.formats.text_hashes import hash_texts

CONTEXT_BYTES = 130
"""How much a snippet shows on each side. As UTF-8 that is some twenty words, in Dutch and in Chinese alike."""

EXCERPT = pa.schema({"text_hash": pa.string(), "start": pa.int32(), "stop": pa.int32(), "text": pa.string()})
_FIRST_WORD, _LAST_WORD = re.compile(r"\A\S{0,20}\s+"), re.compile(r"\s+\S{0,20}\Z")


class Stretch(NamedTuple):
    """Code points of the text with this hash. `stop` may lie past its end."""

    text_hash: str
    start: int
    stop: int


class Snippet(NamedTuple):
    """A mention in its context. The three parts together are an exact slice of the document."""

    before: str
    mention: str
    after: str


def cut_excerpts(stretches: Iterable[Stretch], batches: Batches) -> Batches:
    """From an archive's rows, yield these stretches as batches of `EXCERPT`."""
    wanted = defaultdict(list)
    for stretch in stretches:
        wanted[stretch.text_hash].append(stretch)
    for batch in batches:
        rows = []
        for row, text_hash in enumerate(hash_texts(batch["text"])):
            if text_hash in wanted:
                text = batch["text"][row].as_py() or ""
                rows += [each._asdict() | {"text": text[each.start : each.stop]} for each in wanted[text_hash]]
        yield pa.RecordBatch.from_pylist(rows, EXCERPT)


def around(mention: Mapping[str, Any]) -> Stretch:
    """Return what `snippet` needs for a row of `named`."""
    return Stretch(mention["text_hash"], max(0, mention["start"] - CONTEXT_BYTES), mention["stop"] + CONTEXT_BYTES)


def snippet(mention: Mapping[str, Any], excerpts: Mapping[Stretch, str]) -> Snippet | None:
    """Return a mention with whole words on each side, or None if its text was not found."""
    stretch = around(mention)
    if (text := excerpts.get(stretch)) is None:
        return None
    start, stop = mention["start"] - stretch.start, mention["stop"] - stretch.start
    before, after = text[:start], text[stop:]
    if len(before.encode()) >= CONTEXT_BYTES:
        before = whole_words(before.encode()[-CONTEXT_BYTES:].decode(errors="ignore"), cut_at="start")
    if len(after.encode()) >= CONTEXT_BYTES:
        after = whole_words(after.encode()[:CONTEXT_BYTES].decode(errors="ignore"), cut_at="end")
    return Snippet(before, text[start:stop], after)


def whole_words(text: str, cut_at: Literal["start", "end"]) -> str:
    """Drop what may be half a word, at the side where a text was cut."""
    return (_FIRST_WORD if cut_at == "start" else _LAST_WORD).sub("", text)
