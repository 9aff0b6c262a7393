"""The table of formats: which reader each file gets."""

from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from elcore.formats.bundles import OpenBundle, open_tar, open_zip
from elcore.formats.records import (
    MAX_CHARACTERS,
    TOO_LONG,
    UNREADABLE,
    WHOLE,
    ArchiveFile,
    LimitError,
    ReadOptions,
    Record,
    Share,
    UnreadableError,
    has_wrong_bytes,
    wrong_bytes,
)
from elcore.formats.rows.json_rows import scan_json
from elcore.formats.rows.table_rows import scan_table
from elcore.formats.streams import BROKEN_STREAM, Opener, decode, format_suffix, open_bytes, uncompressed_name
from elcore.formats.texts.subtitles import read_subtitles
from elcore.formats.xml_files import HTML_SUFFIXES
from elcore.formats.xml_rows import scan_xml

FAULTS = (*BROKEN_STREAM, UnreadableError, ValueError)  # Arrow's and the codecs' errors are ValueErrors.
_RUN_CHARACTERS = 1 << 18


class Source(NamedTuple):
    """A file to read, or a member of a zip or tar file."""

    file: ArchiveFile
    options: ReadOptions
    opener: Opener
    with_anchors: bool = False


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    scan: Callable[[Source, Share], Iterator[Record]]
    has_rows: bool = False
    """Whether the field options apply. Other formats give `id`, `date` and `text` by themselves."""


def _scan_parquet(source: Source, share: Share) -> Iterator[Record]:
    from elcore.formats.rows.parquet_rows import scan_parquet

    options = source.options
    with open_bytes(source.file.path, source.opener) as binary:
        yield from scan_parquet(binary, options.fields, options.text_field, share)


def _scan_json(source: Source, share: Share) -> Iterator[Record]:
    with open_bytes(source.file.path, source.opener) as binary:
        yield from scan_json(decode(binary, source.options.encoding), source.options.encoding, share)


def _scan_csv(source: Source, share: Share) -> Iterator[Record]:
    options = source.options
    with open_bytes(source.file.path, source.opener) as binary:
        rows = scan_table(decode(binary, options.encoding, newline=""), [options.text_field], options.encoding)
        yield from (each for each in rows if share.has(each.position))


def _scan_text(source: Source, share: Share) -> Iterator[Record]:
    """Yield the file as one document, or a pretokenized corpus in runs of whole lines."""
    name, options = uncompressed_name(source.file.name), source.options
    with open_bytes(source.file.path, source.opener) as binary:
        stream = decode(binary, options.encoding)
        if options.pretokenized:
            runs = iter(lambda: stream.read(_RUN_CHARACTERS) + stream.readline(MAX_CHARACTERS), "")
        else:
            runs = iter([stream.read(MAX_CHARACTERS + 1)])
        for number, text in enumerate(runs, 1):
            if share.has(number):
                reason = wrong_bytes(options.encoding) if has_wrong_bytes(text) else None
                fields = {"id": f"{name}#{number}" if options.pretokenized else name, "text": text}
                yield Record(number, fields, reason, text)


def _scan_subtitles(source: Source, share: Share) -> Iterator[Record]:
    with open_bytes(source.file.path, source.opener) as binary:
        content = decode(binary, source.options.encoding, "strict").read(MAX_CHARACTERS + 1)
    if len(content) > MAX_CHARACTERS:
        raise LimitError(TOO_LONG)
    fields = read_subtitles(content, source.with_anchors)
    if share.has(1):
        yield Record(1, {"id": uncompressed_name(source.file.name), **fields})


def _scan_xml(source: Source, share: Share) -> Iterator[Record]:
    records = scan_xml(source.file, source.options.encoding, source.opener, source.with_anchors)
    return (each for each in records if share.has(each.position))


FORMATS = {
    "parquet": Format((".parquet", ".parq", ".pq"), _scan_parquet, has_rows=True),
    "json": Format((".json", ".jsonl", ".ndjson"), _scan_json, has_rows=True),
    "csv": Format((".csv", ".tsv", ".tab"), _scan_csv, has_rows=True),
    "text": Format((".txt", ".text"), _scan_text),
    "subtitles": Format((".srt", ".vtt"), _scan_subtitles),
    "xml": Format((".xml", ".alto", ".mets", ".nitf", ".tei", *HTML_SUFFIXES), _scan_xml),
}
BUNDLES: dict[str, OpenBundle] = {".zip": open_zip, ".tar": open_tar}
_BY_SUFFIX = {suffix: name for name, each in FORMATS.items() for suffix in each.suffixes}


def file_format(path: str, options: ReadOptions) -> str | None:
    """Return the format that the options or the file's suffix give. A zip or tar file is a `bundle` in any case."""
    suffix = format_suffix(path)
    if suffix in BUNDLES:
        return "bundle"
    return options.archive_format or _BY_SUFFIX.get(suffix, "text" if options.pretokenized else None)


def named_by_path(path: str, options: ReadOptions) -> bool:
    """Tell whether a file's documents may take their id or date from `ArchiveFile.name`."""
    kind = file_format(path, options)
    return kind == "bundle" or (kind in FORMATS and not FORMATS[kind].has_rows)


def scan_file(source: Source, share: Share = WHOLE) -> Iterator[Record]:
    """Yield a share of a file's records. If the file breaks off, the first share ends with a reject at position 0."""
    partitions = _partition_values(source.file.name)
    kind = file_format(source.file.path, source.options)
    try:
        if kind not in FORMATS:
            raise UnreadableError(
                "a zip or tar file inside another; unpack the outer one"
                if kind == "bundle"
                else "unknown suffix; unpack or convert the file, or pass --archive-format"
            )
        for record in FORMATS[kind].scan(source, share):
            yield record._replace(fields=partitions | record.fields) if partitions else record
    except FAULTS as error:
        if share.part == 0:
            yield fault_record(error, source.options.encoding)


def fault_record(error: Exception, encoding: str) -> Record:
    """Return the reject that stands for a file, or for the rest of it."""
    if isinstance(error, UnreadableError):
        reason, detail = error.reason, error.detail
    elif isinstance(error, LimitError):
        reason, detail = str(error), ""
    elif isinstance(error, UnicodeError):
        reason, detail = wrong_bytes(encoding), str(error)
    else:
        reason, detail = getattr(error, "strerror", None) or "damaged or cut short", str(error)
    return Record(0, {}, f"{UNREADABLE}: {reason}", detail)


def _partition_values(name: str) -> dict[str, str | None]:
    """Return the columns that Spark and Hive keep in folder names such as `date=2001-03-25`."""
    pairs = (folder.split("=", 1) for folder in name.split("/")[:-1] if "=" in folder)
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}
