"""Which reader each file gets."""

from collections.abc import Iterator
from typing import IO
from urllib.parse import unquote

from elcore.formats.records import (
    MAX_CHARACTERS,
    UNREADABLE,
    ArchiveFile,
    LimitError,
    ReadOptions,
    Record,
    Share,
    has_wrong_bytes,
    wrong_bytes,
)
from elcore.formats.rows.json_rows import scan_json
from elcore.formats.rows.table_rows import scan_table
from elcore.formats.streams import BROKEN_STREAM, Opener, decode, format_suffix, open_bytes, uncompressed_name
from elcore.formats.xml_rows import scan_xml

_SUFFIXES = {
    "parquet": ".parquet .parq .pq",
    "json": ".json .jsonl .ndjson",
    "csv": ".csv .tsv .tab",
    "text": ".txt .text",
    "xml": ".xml .alto .mets .nitf",
}
_FORMATS = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_RUN_CHARACTERS = 1 << 18
FIXED_FIELDS = ("text", "xml")
"""Formats whose records always have `id`, `date` and `text`, whatever the field options say."""


def file_format(path: str, options: ReadOptions) -> str | None:
    """Return the format that the options or the file's suffix give."""
    return options.archive_format or _FORMATS.get(format_suffix(path), "text" if options.pretokenized else None)


def named_by_path(path: str, options: ReadOptions) -> bool:
    """Tell whether a file's documents may take their id or date from `ArchiveFile.name`."""
    return file_format(path, options) in FIXED_FIELDS


def scan_file(file: ArchiveFile, options: ReadOptions, opener: Opener, share: Share) -> Iterator[Record]:
    """Yield a share of a file's records. If the file breaks off, the first share ends with a reject at position 0."""
    partitions = _partition_values(file.name)
    try:
        for record in _scan(file, options, opener, share):
            yield record._replace(fields=partitions | record.fields) if partitions else record
    except LimitError as error:
        if share.part == 0:
            yield Record(0, {}, f"{UNREADABLE}: {error}")
    except (*BROKEN_STREAM, ValueError) as error:  # Arrow's and the codecs' errors are ValueErrors.
        if share.part == 0:
            reason = wrong_bytes(options.encoding) if isinstance(error, UnicodeError) else "damaged or cut short"
            reason = getattr(error, "strerror", None) or reason
            yield Record(0, {}, f"{UNREADABLE}: {reason}", str(error))


def _scan(file: ArchiveFile, options: ReadOptions, opener: Opener, share: Share) -> Iterator[Record]:
    kind, encoding = file_format(file.path, options), options.encoding
    if kind == "xml":
        yield from (each for each in scan_xml(file, encoding, opener) if share.has(each.position))
        return
    with open_bytes(file.path, opener) as binary:
        if kind == "json":
            yield from scan_json(decode(binary, encoding), encoding, share)
        elif kind == "csv":
            rows = scan_table(decode(binary, encoding, newline=""), [options.text_field], encoding)
            yield from (each for each in rows if share.has(each.position))
        elif kind == "parquet":
            from elcore.formats.rows.parquet_rows import scan_parquet

            fields = [options.id_field, options.date_field, options.text_field, options.title_field]
            yield from scan_parquet(binary, list(filter(None, fields)), options.text_field, share)
        elif kind == "text":
            yield from _scan_text(decode(binary, encoding), uncompressed_name(file.name), options, share)
        elif share.part == 0:
            yield Record(1, {}, f"{UNREADABLE}: unknown suffix; unpack or convert the file, or pass --archive-format")


def _scan_text(stream: IO[str], name: str, options: ReadOptions, share: Share) -> Iterator[Record]:
    """Yield the file as one document, or a pretokenized corpus in runs of whole lines."""
    if options.pretokenized:
        runs = iter(lambda: stream.read(_RUN_CHARACTERS) + stream.readline(MAX_CHARACTERS), "")
    else:
        runs = iter([stream.read(MAX_CHARACTERS + 1)])
    for number, text in enumerate(runs, 1):
        if share.has(number):
            reason = wrong_bytes(options.encoding) if has_wrong_bytes(text) else None
            yield Record(
                number, {"id": f"{name}#{number}" if options.pretokenized else name, "text": text}, reason, text
            )


def _partition_values(name: str) -> dict[str, str | None]:
    """Return the columns that Spark and Hive keep in folder names such as `date=2001-03-25`."""
    pairs = (folder.split("=", 1) for folder in name.split("/")[:-1] if "=" in folder)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}
