"""Back to the source: each mention's time code, or its page and boxes."""

import hashlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import orjson
import pyarrow as pa

from elcore.formats.anchors import Anchor, Box, Cue
from elcore.formats.documents import read_anchored
from elcore.formats.records import ArchiveFile, ReadOptions, Share
from elcore.formats.streams import Opener

ANCHORS = pa.schema({"id": pa.string(), "text_hash": pa.string(), "anchors": pa.binary()})
"""A row for each document that has anchors. They are packed as JSON, for `place_columns` alone to read."""
PLACES = pa.schema(
    {"page": pa.string(), "boxes": pa.list_(pa.string()), "time_start": pa.string(), "time_end": pa.string()}
)
_BATCH_BYTES = 4 << 20


def read_anchors(
    task: Iterable[tuple[ArchiveFile, Share]], options: ReadOptions, opener: Opener
) -> Iterator[pa.RecordBatch]:
    """Yield a task's documents in batches of `ANCHORS`."""
    rows: list[dict[str, Any]] = []
    size = 0
    for file, share in task:
        for row, anchors in read_anchored(file, options, opener, share):
            if anchors:
                packed = orjson.dumps([(start, end, *place) for start, end, place in anchors])
                text_hash = hashlib.sha256((row.text or "").encode()).hexdigest()
                rows.append({"id": row.id, "text_hash": text_hash, "anchors": packed})
                size += len(packed)
            if size >= _BATCH_BYTES:
                yield pa.RecordBatch.from_pylist(rows, ANCHORS)
                rows, size = [], 0
    if rows:
        yield pa.RecordBatch.from_pylist(rows, ANCHORS)


def place_columns(documents: pa.RecordBatch) -> pa.Table:
    """Return a row of `PLACES` for each mention, given documents with `mentions` and, null or not, `anchors`."""
    rows = []
    for mentions, packed in zip(documents["mentions"].to_pylist(), documents["anchors"].to_pylist(), strict=True):
        anchors = [
            Anchor(start, end, Cue(*place) if len(place) == len(Cue._fields) else Box(*place))
            for start, end, *place in orjson.loads(packed or b"[]")
        ]
        rows += [place_of(anchors, mention["start"], mention["end"]) for mention in mentions]
    return pa.Table.from_pylist(rows, PLACES)


def place_of(anchors: Sequence[Anchor], start: int, end: int) -> dict[str, Any]:
    """Return a span's time codes, or its first page and a box `x,y,width,height` for each of its lines there."""
    first = bisect_left(anchors, start + 1, key=lambda anchor: anchor.end)
    stop = bisect_left(anchors, end, key=lambda anchor: anchor.start)
    places = [anchor.place for anchor in anchors[first:stop]]
    if cues := [place for place in places if isinstance(place, Cue)]:
        return {"time_start": _time_code(cues[0].start), "time_end": _time_code(cues[-1].end)}
    if boxes := [place for place in places if isinstance(place, Box)]:
        lines = _lines([box for box in boxes if box.page == boxes[0].page])
        sizes = ((box.left, box.top, box.right - box.left, box.bottom - box.top) for box in lines)
        return {"page": boxes[0].page, "boxes": [",".join(f"{number:.8g}" for number in each) for each in sizes]}
    return {}


def _lines(boxes: list[Box]) -> list[Box]:
    """Unite the boxes of words that follow each other closely at one height."""
    lines = boxes[:1]
    for box in boxes[1:]:
        last = lines[-1]
        is_level = last.top <= (box.top + box.bottom) / 2 <= last.bottom
        is_near = last.left <= box.left <= last.right + 3 * (last.bottom - last.top)
        if is_level and is_near:
            right, bottom = max(last.right, box.right), max(last.bottom, box.bottom)
            lines[-1] = last._replace(top=min(last.top, box.top), right=right, bottom=bottom)
        else:
            lines.append(box)
    return lines


def _time_code(milliseconds: int) -> str:
    minutes, milliseconds = divmod(milliseconds, 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
