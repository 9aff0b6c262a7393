"""From a file's records to documents: id, date and text."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any, NamedTuple
from uuid import UUID

from elcore.formats.anchors import Anchor
from elcore.formats.dates import AmbiguousDateError, Date, date_in_path, forms_shown, moment, parse_date
from elcore.formats.markup import PARAGRAPH_BREAK, strip_html
from elcore.formats.records import (
    MAX_CHARACTERS,
    MAX_DEPTH,
    MAX_RAW_CHARACTERS,
    TOO_DEEP,
    TOO_LONG,
    WHOLE,
    ArchiveFile,
    LimitError,
    ReadOptions,
    Record,
    Share,
    field_key,
    has_wrong_bytes,
    no_field,
    storable,
    without_surrogates,
    wrong_bytes,
)
from elcore.formats.sources import BUNDLES, FAULTS, Source, fault_record, named_by_path, scan_file
from elcore.formats.streams import Opener, format_suffix, open_local

AMBIGUOUS_DATE = "the date can be day/month or month/day; pass --date-order dmy or --date-order mdy"
MEMBER_POSITIONS = 10**9
"""A row's position in a zip or tar file is its member's number times this, plus its position in the member."""
_SHARED_MEMBER_BYTES = 1 << 20
_MISSING = object()
_key = lru_cache(4096)(field_key)


class Row(NamedTuple):
    """A document, or a reject if it has a reason. A reject keeps its id and date where they could be read."""

    id: str | None
    date: str | None
    year: int | None
    text: str | None
    source: str
    position: int
    reason: str | None = None
    raw: str | None = None
    revision: str | None = None
    """Sorts later for a later revision of a document with the same date: its version number, or its time."""
    collection: str | None = None


class _RejectError(Exception):
    """Holds the reason that a record is no document."""


def read_documents(
    file: ArchiveFile, options: ReadOptions, opener: Opener = open_local, share: Share = WHOLE
) -> Iterator[Row]:
    """Yield one row for every record in a share of a file."""
    return (row for row, _ in _read(Source(file, options, opener), share))


def read_anchored(
    file: ArchiveFile, options: ReadOptions, opener: Opener = open_local, share: Share = WHOLE
) -> Iterator[tuple[Row, list[Anchor]]]:
    """Yield the same rows, each with the places of its words if it is a scan or subtitles."""
    may_have_anchors = named_by_path(file.path, options)
    for row, fields in _read(Source(file, options, opener, with_anchors=True), share):
        anchors = fields.get("anchors") if may_have_anchors and row.text == fields.get("text") else None
        yield row, anchors if isinstance(anchors, list) and anchors and isinstance(anchors[0], Anchor) else []


def record_reader(part: str, options: ReadOptions) -> Callable[[Record], Row]:
    """Return what makes rows of a table's records. Each stands alone, since no task sees them all."""
    source = Source(ArchiveFile(part, 0, 0, ""), replace(options, archive_format="parquet"), open_local)
    return _FileReader(source, scan=lambda *_: iter(())).row


def first_fields(file: ArchiveFile, options: ReadOptions, opener: Opener) -> dict[str, Any]:
    """Return the fields of a file's first record as they stand."""
    return next((fields for _, fields in _read(Source(file, options, opener), WHOLE)), {})


def _read(source: Source, share: Share) -> Iterator[tuple[Row, dict[str, Any]]]:
    open_bundle = BUNDLES.get(format_suffix(source.file.path))
    if open_bundle is None:
        yield from _FileReader(source).rows(share)
        return
    try:
        with open_bundle(source.file, source.options.encoding, source.opener) as bundle:
            for number, member in enumerate(bundle.files(), 1):
                yield from _read_member(source, member, bundle.open, number, share)
            if bundle.fault:
                raise bundle.fault
    except FAULTS as error:
        if share.part == 0:
            yield _FileReader(source).row(fault_record(error, source.options.encoding)), {}


def _read_member(
    bundle: Source, member: ArchiveFile, opener: Opener, number: int, share: Share
) -> Iterator[tuple[Row, dict[str, Any]]]:
    """Tasks share the rows of a large table, and take other members in turn."""
    is_shared = member.size > _SHARED_MEMBER_BYTES and not named_by_path(member.path, bundle.options)
    if not is_shared and not share.has(number):
        return
    path = storable(bundle.file.path)
    for row, fields in _FileReader(bundle._replace(file=member, opener=opener)).rows(share if is_shared else WHOLE):
        raw = row.reason and f"{row.source[len(path) + 1 :]}:{row.position}: {row.raw}"
        yield row._replace(source=path, position=number * MEMBER_POSITIONS + row.position, raw=raw), fields


def lookup(value: Any, name: str, depth: int = 0) -> Any:
    """Return a field, or `_MISSING`. Case does not count; dots lead into objects, and into each item of a list."""
    if isinstance(value, list):
        if depth >= MAX_DEPTH:
            raise LimitError(TOO_DEEP)
        found = [each for item in value if (each := lookup(item, name, depth + 1)) is not _MISSING]
        return found if found or not value else _MISSING
    if not isinstance(value, dict):
        return None if value is None else _MISSING
    if name in value:
        return value[name]
    keys = {_key(str(key)): key for key in value}
    if _key(name) in keys:
        return value[keys[_key(name)]]
    first, _, rest = name.partition(".")
    return lookup(value[keys[_key(first)]], rest, depth) if rest and _key(first) in keys else _MISSING


class _FileReader:
    """Where one record leaves a question open, this reads the file again until another record settles it."""

    def __init__(self, source: Source, scan: Callable[[Source, Share], Iterator[Record]] = scan_file) -> None:
        self._source, self._scan, self.file = source, scan, source.file
        self.source = storable(self.file.path)
        self.is_fixed = named_by_path(self.file.path, source.options)
        self.options = _with_fixed_fields(source.options) if self.is_fixed else source.options
        self._has_field: dict[str, bool] = {}
        self._shown: dict[tuple[str, ...], set[str]] = {}

    def rows(self, share: Share) -> Iterator[tuple[Row, dict[str, Any]]]:
        return ((self.row(record), record.fields) for record in self._scan(self._source, share))

    def row(self, record: Record) -> Row:
        fields, id, date = record.fields, None, Date()
        try:
            if record.reason:
                raise _RejectError(record.reason)
            id = self._string(self._field(fields, "id"), "id")
            id = id and id.strip()
            written = self._written_date(fields)
            date = self._date(written)
            text = self._text(fields)
            revision = (fields.get("revision") if self.is_fixed else None) or moment(written)
            id = id or _hash(date, text)
            return Row(
                id,
                date.text,
                date.year,
                text,
                self.source,
                record.position,
                None,
                None,
                revision,
                self._collection(fields),
            )
        except (_RejectError, LimitError) as error:
            raw = storable((record.raw or (str(fields) if fields else ""))[:MAX_RAW_CHARACTERS].rstrip("\r\n"))
            return Row(id or None, date.text, date.year, None, self.source, record.position, storable(str(error)), raw)

    def _field(self, fields: dict[str, Any], role: str) -> Any:
        """A field may be missing from some rows. Missing from a whole file, it is more likely a wrong name."""
        name = getattr(self.options, f"{role}_field")
        value = lookup(fields, name) if name else None
        if value is not _MISSING:
            return value
        is_expected = role in ("text", "title") or name != role  # A file may lack the default `id` and `date`.
        if is_expected:
            if name not in self._has_field:
                self._has_field[name] = any(each is not _MISSING for each in self._column(name))
            if not self._has_field[name]:
                raise _RejectError(f"{no_field(name, fields)}. Name the right one with --{role}-field")
        return None

    def _collection(self, fields: dict[str, Any]) -> str | None:
        """Formats without fields know their newspaper's title, unless a folder such as `title=Trouw` has the field."""
        name = self.options.collection_field
        if not name:
            return None
        for each in (name, "collection") if self.is_fixed else (name,):
            with suppress(_RejectError):
                value = lookup(fields, each)
                if value is not _MISSING:
                    return (self._string(value, "collection") or "").strip() or None
        return None

    def _column(self, name: str) -> Iterator[Any]:
        for record in self._scan(self._source, WHOLE):
            with suppress(LimitError):  # That row's own fault.
                yield lookup(record.fields, name)

    def _written_date(self, fields: dict[str, Any]) -> object:
        value = _unwrapped(self._field(fields, "date"))
        return self._string(value, "date") if isinstance(value, str | bytes) else value

    def _date(self, written: object) -> Date:
        try:
            date = parse_date(written, self.options.date_order, self._forms_shown)
        except AmbiguousDateError:
            raise _RejectError(AMBIGUOUS_DATE) from None
        return self._path_date if self.is_fixed and date.year is None and self._path_date.year else date

    def _forms_shown(self, forms: tuple[str, ...]) -> set[str]:
        if forms not in self._shown:
            self._shown[forms] = forms_shown(forms, map(_unwrapped, self._column(self.options.date_field)))
        return self._shown[forms]

    @cached_property
    def _path_date(self) -> Date:
        return date_in_path(self.file.name)

    def _text(self, fields: dict[str, Any]) -> str | None:
        text = self._part(fields, "text")
        if self.options.title_field and (title := self._part(fields, "title")):
            text = title + PARAGRAPH_BREAK + text if text else title
        if text and len(text) > MAX_CHARACTERS:
            raise _RejectError(TOO_LONG)
        return text

    def _part(self, fields: dict[str, Any], role: str) -> str | None:
        text = self._string(self._field(fields, role), role)
        return strip_html(text) if self.options.strip_html and text and len(text) <= MAX_CHARACTERS else text

    def _string(self, value: Any, role: str, depth: int = 0) -> str | None:
        if isinstance(value, str):
            return without_surrogates(value) if has_wrong_bytes(value) else value
        if value is None or value != value:  # NaN is how pandas writes a null.
            return None
        if isinstance(value, bytes):
            try:
                return value.decode(self.options.encoding)
            except UnicodeError:
                raise _RejectError(wrong_bytes(self.options.encoding)) from None
        if isinstance(value, list) and role != "id":
            if depth >= MAX_DEPTH:
                raise LimitError(TOO_DEEP)
            return PARAGRAPH_BREAK.join(filter(None, (self._string(each, role, depth + 1) for each in value)))
        if isinstance(value, int | float | Decimal | UUID) and not isinstance(value, bool):
            return str(value).removesuffix(".0")
        raise _RejectError(f"the {role} is not a string; name a nested field as in --{role}-field body.value")


@lru_cache(16)
def _with_fixed_fields(options: ReadOptions) -> ReadOptions:
    return replace(options, id_field="id", date_field="date", text_field="text", title_field=None)


def _unwrapped(date: object) -> object:
    """Open MongoDB's `{"$date": ...}` and `{"$date": {"$numberLong": ...}}`."""
    for key in ("$date", "$numberLong"):
        if isinstance(date, dict) and key in date:
            date = date[key]
    return date


def _hash(date: Date, text: str | None) -> str:
    return hashlib.sha256(f"{date.text or ''}\n{text or ''}".encode()).hexdigest()[:32]
