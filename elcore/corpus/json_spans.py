"""Labelled JSON lines: CCKS, lists of spans, and hyperlinks."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from elcore.corpus.example import Example
from elcore.errors import InputError
from elcore.formats.files import read_json_lines
from elcore.formats.records import field_key, no_field
from elcore.mentions import UNTYPED, Mention

_LISTS = ("mention_data", "mentions", "spans", "entities", "labels", "label", "links")
_NIL = (None, "", "NIL")


def read_json_spans(path: str | Path, encoding: str) -> Iterator[Example]:
    for line, record in read_json_lines(path, encoding):
        try:
            yield _example(_by_key(record), str(line))
        except InputError as error:
            raise InputError(f"{path}:{line}: {error}.") from None


def _example(record: dict[str, Any], default_id: str) -> Example:
    text, name = record.get("text"), next((name for name in _LISTS if name in record), None)
    if not isinstance(text, str):
        raise InputError(no_field("text", record))
    if name is None or not isinstance(record[name] or [], list):
        raise InputError(f"no list of mentions; expected one of {', '.join(_LISTS)}")
    spans = [_as_fields(span, name) for span in record[name] or []]
    mentions = sorted((_mention(span, text) for span in spans), key=lambda mention: mention[:2])
    # An export of a model without a KB has a null `entity_id` everywhere, which is no NIL label.
    linked = name == "links" or any(span.get("kb_id") or span.get("entity_id") for span in spans)
    date = record.get("date")
    return Example(
        str(record.get("text_id", record.get("id", default_id))),
        text,
        mentions,
        date and str(date),
        linked,
        record.get("collection") and str(record["collection"]),
    )


def _as_fields(span: Any, list_name: str) -> dict[str, Any]:
    if isinstance(span, list) and len(span) == 3:
        return dict(zip(("start", "end", "entity_id" if list_name == "links" else "type"), span, strict=True))
    if not isinstance(span, dict):
        raise InputError(f"mention {span!r:.60} is neither an object nor [start, end, type]")
    return _by_key(span)


def _mention(span: dict[str, Any], text: str) -> Mention:
    spelled = span.get("mention", span.get("text"))
    try:
        start = _whole(span["offset"] if "offset" in span else span["start"])
        end = _whole(span["end"]) if "end" in span else start + len(span["mention"])
    except (KeyError, TypeError, ValueError):
        raise InputError(f"mention {span!r:.100} needs whole numbers in start and end, or mention and offset") from None
    if not 0 <= start < end <= len(text):
        raise InputError(f"offsets {start} to {end} do not lie in a text of {len(text)} characters")
    if spelled is not None and text[start:end] != spelled:
        raise InputError(
            f"the text at offset {start} is {text[start:end]!r}, not {spelled!r}; count code points from 0"
        )
    entity = span.get("kb_id", span.get("entity_id"))
    kind = str(span.get("type") or span.get("label") or UNTYPED)
    return Mention(start, end, text[start:end], kind, entity_id=None if entity in _NIL else str(entity))


def _whole(value: Any) -> int:
    if not float(value).is_integer():
        raise ValueError(value)
    return int(float(value))


def _by_key(fields: dict[str, Any]) -> dict[str, Any]:
    return {field_key(name): value for name, value in fields.items()}
