"""Rows of JSON: one object a line, an array of objects, or indented objects one after another."""

import json
import re
from collections.abc import Iterator
from itertools import chain, count
from typing import IO, Any

import orjson

from elcore.formats.records import (
    MAX_ROW_CHARACTERS,
    MAX_VALUES,
    TOO_DEEP,
    TOO_LONG,
    TOO_MANY_VALUES,
    UNREADABLE,
    WHOLE,
    Record,
    Share,
    has_wrong_bytes,
    wrong_bytes,
)
from elcore.formats.streams import bounded_lines

_CHUNK = 1 << 18
_LOOK_AHEAD = 256
_ARRAY = re.compile(r"\s*\[\s*(\{|\]\s*$)")
_INDENTED = re.compile(r'\s*\{[ \t]*\n\s*"')
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_UP_TO_PUNCTUATION = re.compile(r'(?:[^][{},"]++|"(?:[^"\\]++|\\.?)*+"?)*+(.?)', re.DOTALL)
_LENIENT = json.JSONDecoder(strict=False)  # Takes NaN, lone surrogates and raw control characters, unlike orjson.


def scan_json(stream: IO[str], encoding: str, share: Share = WHOLE) -> Iterator[Record]:
    """Yield a record for every row. Its position is the line number, or in an array the item number."""
    head = ""
    while len(head) < _LOOK_AHEAD and (line := stream.readline(_LOOK_AHEAD)):
        head += line
    if _ARRAY.match(head) or _INDENTED.match(head):
        yield from (record for record in _scan_items(stream, head, encoding) if share.has(record.position))
        return
    lines = bounded_lines(stream)
    *first, last = head.split("\n")
    for number, line in enumerate(chain(first, [last + next(lines, "")] if last else [], lines), 1):
        if share.has(number) and line and not line.isspace():
            # Files joined with `cat` have a byte-order mark in the middle.
            yield _parse_line(number, line.removeprefix("\ufeff"), encoding)


def _parse_line(number: int, line: str, encoding: str) -> Record:
    if len(line) > MAX_ROW_CHARACTERS:
        return Record(number, {}, TOO_LONG, line)
    if _has_too_many_values(line, 0):
        return Record(number, {}, TOO_MANY_VALUES, line)
    try:
        value = orjson.loads(line)
        # orjson rounds an integer of over 64 bits, such as a long id, to a float.
        if type(value) is dict and not any(type(each) is float and abs(each) > 1e18 for each in value.values()):
            return Record(number, value, None, line)
    except orjson.JSONDecodeError:
        pass
    try:
        return _record(number, _LENIENT.decode(line), line, encoding)
    except RecursionError:
        return Record(number, {}, TOO_DEEP, line)
    except ValueError:
        return Record(number, {}, wrong_bytes(encoding) if has_wrong_bytes(line) else "not valid JSON", line)


def _has_too_many_values(text: str, start: int) -> bool:
    """Count the values in the JSON value at `start` before any is built."""
    if len(text) - start <= MAX_VALUES:
        return False
    n_values = depth = 0
    for match in _UP_TO_PUNCTUATION.finditer(text, start):
        depth += (match[1] in ("[", "{")) - (match[1] in ("]", "}"))
        n_values += match[1] in ("[", "{", ",")
        if depth <= 0 or n_values > MAX_VALUES:
            break
    return n_values > MAX_VALUES


def _record(number: int, value: Any, raw: str, encoding: str) -> Record:
    if has_wrong_bytes(raw):
        return Record(number, {}, wrong_bytes(encoding), raw)
    return Record(number, value, None, raw) if isinstance(value, dict) else Record(number, {}, "not a JSON object", raw)


def _scan_items(stream: IO[str], buffer: str, encoding: str) -> Iterator[Record]:
    """Yield the items of arrays, or values in a row, holding one at a time. A syntax error ends the file."""
    at, in_array, numbers = 0, False, count(1)
    while True:
        at = _BETWEEN_ITEMS.match(buffer, at).end()  # type: ignore[union-attr]
        if buffer.startswith("]" if in_array else "[", at):
            at, in_array = at + 1, not in_array
            continue
        if _has_too_many_values(buffer, at):
            yield Record(next(numbers), {}, f"{UNREADABLE}: {TOO_MANY_VALUES}", buffer[at:])
            return
        try:
            value, end = _LENIENT.raw_decode(buffer, at)
        except RecursionError:
            yield Record(next(numbers), {}, f"{UNREADABLE}: {TOO_DEEP}", buffer[at:])
            return
        except ValueError:
            rest = buffer[at:]
            more = stream.read(max(_CHUNK, len(rest))) if len(rest) <= MAX_ROW_CHARACTERS else ""
            if not more:
                if rest or in_array:
                    yield Record(next(numbers), {}, f"{UNREADABLE}: not valid JSON from this item on", rest)
                return
            buffer, at = rest + more, 0
        else:
            yield _record(next(numbers), value, buffer[at:end], encoding)
            at = end
