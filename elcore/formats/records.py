"""What every format reader yields, and the options and limits that they share."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

MAX_CHARACTERS = 20_000_000
"""The longest document. War and Peace has about three million characters."""
MAX_ROW_CHARACTERS = 4 * MAX_CHARACTERS
"""The longest row of a file, with its other fields and its escapes."""
MAX_RAW_CHARACTERS = 10_000
MAX_VALUES = 2_000_000
"""The most values, cells or lines in one row. Each costs up to a hundred bytes, however short it is."""
MAX_DEPTH = 100
"""The deepest nesting of lists in a field that is read."""
MAX_XML_BYTES = 100_000_000
MAX_XML_NODES = 4_000_000
"""The most tags and attributes in an XML file. A broadsheet page in ALTO has about 200,000."""
MAX_MEMBERS = 2_000_000
"""The most members of a zip or tar file."""
MAX_EXPANSION = 200
"""How many times its size a compressed file may expand, beyond `FREE_EXPANSION`. Text and XML reach about 20."""
FREE_EXPANSION = 128_000_000

TOO_LONG = f"longer than the limit of {MAX_CHARACTERS:,} characters; split the document"
TOO_MANY_VALUES = f"over the limit of {MAX_VALUES:,} values in a row; split the row"
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
UNREADABLE = "unreadable file"
"""Starts the reason of a reject that stands for an unknown number of documents: a whole file, or the rest of it."""

SURROGATE = re.compile("[\ud800-\udfff]")


class LimitError(ValueError):
    """Input is past one of the limits above. The message is the reason for its reject."""


class UnreadableError(Exception):
    """A file, or the rest of it, cannot be read."""

    def __init__(self, reason: str, detail: str = "") -> None:
        self.reason, self.detail = reason, detail


class Record(NamedTuple):
    """One row of a file, counted from 1: its fields, or the reason that it has none."""

    position: int
    fields: dict[str, Any]
    reason: str | None = None
    raw: str = ""


class Share(NamedTuple):
    """Every `n_parts`-th row of a file, so that several tasks can read a file that cannot be cut."""

    part: int = 0
    n_parts: int = 1

    def has(self, number: int) -> bool:
        return number % self.n_parts == self.part


WHOLE = Share()


class ArchiveFile(NamedTuple):
    """A file of an archive. A METS file's size and time include those of its pages."""

    path: str
    size: int
    modified: int
    """Milliseconds since 1970."""
    name: str
    """The path within the archive, which gives an id and a date to a document that has none."""
    pages: tuple[str, ...] = ()


@dataclass(frozen=True)
class ReadOptions:
    """How rows become documents. `jobs.commands.shared.archive_settings` describes each option."""

    archive_format: str | None = None
    id_field: str = "id"
    date_field: str = "date"
    text_field: str = "text"
    title_field: str | None = None
    strip_html: bool = False
    date_order: str | None = None
    encoding: str = "utf-8"
    pretokenized: bool = False
    """A text file is a corpus of any size with a sentence on each line, rather than one document."""
    collection_field: str | None = field(default=None, repr=False)

    @property
    def fields(self) -> list[str]:
        """All that are read from a row."""
        named = (self.id_field, self.date_field, self.text_field, self.title_field, self.collection_field)
        return list(filter(None, named))


def wrong_bytes(encoding: str) -> str:
    """Return the reason for text that is not in the given encoding."""
    return f"not valid {encoding}; name the file's encoding with --encoding, such as windows-1252, gb18030 or utf-16"


def has_wrong_bytes(text: str) -> bool:
    """Tell whether a text holds lone surrogates, as `surrogateescape` leaves for bytes that it cannot decode."""
    try:
        return not (text.isascii() or text.encode("utf-16-le"))
    except UnicodeEncodeError:
        return True


def storable(text: str) -> str:
    """Spell bytes that could not be decoded as `\\xe9`."""
    return text if text.isascii() else SURROGATE.sub(lambda match: f"\\x{ord(match[0]) & 0xFF:02x}", text)


def without_surrogates(text: str) -> str:
    """JSON can spell half of an emoji, which UTF-8 cannot hold. One character for one keeps the offsets."""
    return SURROGATE.sub("\ufffd", text)


def field_key(name: str) -> str:
    """Return the form in which field names are compared: case, padding and the kind of separator do not count."""
    return re.sub(r"[\s_-]+", "_", name.lstrip("\ufeff").strip().casefold())


def by_field_key(fields: dict[str, Any]) -> dict[str, Any]:
    return {field_key(name): value for name, value in fields.items()}


def no_field(name: str, found: Iterable[str]) -> str:
    """Return the reason for a file that lacks a field."""
    return f'no field "{name}"; found {", ".join(each[:30] for each in list(found)[:20] if each) or "none"}'
