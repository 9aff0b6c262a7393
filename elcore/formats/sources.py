"""Which files belong to an archive, and which reader each one gets."""

import bisect
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO
from urllib.parse import unquote

from elcore.errors import InputError
from elcore.formats.json_rows import scan_json
from elcore.formats.records import (
    MAX_CHARACTERS,
    UNREADABLE,
    ArchiveFile,
    ReadOptions,
    Record,
    Share,
    has_wrong_bytes,
    wrong_bytes,
)
from elcore.formats.streams import BROKEN_STREAM, Opener, decode, format_suffix, open_bytes, uncompressed_name
from elcore.formats.table_rows import scan_table
from elcore.formats.xml_rows import is_mets_name, scan_xml

_SUFFIXES = {
    "parquet": ".parquet .parq .pq",
    "json": ".json .jsonl .ndjson",
    "csv": ".csv .tsv .tab",
    "text": ".txt .text",
    "xml": ".xml .alto .mets .nitf",
}
_FORMATS = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_NO_DOCUMENTS = re.compile(
    r"(^|/)(\.|~\$|_temporary/|_spark_metadata/|__MACOSX/)"
    r"|(^|/)(_SUCCESS|_(common_)?metadata|_(started|committed)_\w+|_manifest\.json|Thumbs\.db|desktop\.ini)$"
    r"|(^|/)(README|LICEN[CS]E)(\.\w+)?$"
    r"|\.(jpe?g|jp2|png|gif|tiff?|pdf|mp[34]|wav|md|md5|sha\d+|crc|xsd|dtd|xslt?|_COPYING_)$",
    re.IGNORECASE,
)
_RUN_CHARACTERS = 1 << 18
_DATE_FOLDER = re.compile(r"(\w+=.*|[\d._-]+)")
FIXED_FIELDS = ("text", "xml")
"""Formats whose records always have `id`, `date` and `text`, whatever the field options say."""


def file_format(path: str, options: ReadOptions) -> str | None:
    """Return the format that the options or the file's suffix give."""
    return options.archive_format or _FORMATS.get(format_suffix(path), "text" if options.pretokenized else None)


def select_files(root: str, found: Iterable[tuple[str, int, int]]) -> list[ArchiveFile]:
    """Turn the path, size and time of what was found under the folder `root` into an archive's files, sorted.

    Hidden files, markers, scans and checksums are left out. Names start at `root`, or above it where folders are
    named by date, so that a document keeps its id and date when only one year's or day's folder is read.
    """
    base = root = root.rstrip("/")
    while "/" in base and _DATE_FOLDER.fullmatch(posixpath.basename(base)):
        base = base.rpartition("/")[0]
    files = [
        ArchiveFile(path, size, modified, path[len(base) + 1 :])
        for path, size, modified in sorted(set(found))
        if not _NO_DOCUMENTS.search(path[len(root) + 1 :])
    ]
    if any("/_delta_log/" in file.path for file in files):
        raise InputError(
            f"{root}: is a Delta table, whose files also hold deleted rows. Write it as plain Parquet first."
        )
    return _attach_pages(files)


def scan_file(file: ArchiveFile, options: ReadOptions, opener: Opener, share: Share) -> Iterator[Record]:
    """Yield a share of a file's records. If the file breaks off, the first share ends with a reject at position 0."""
    partitions = _partition_values(file.name)
    try:
        for record in _scan(file, options, opener, share):
            yield record._replace(fields=partitions | record.fields) if partitions else record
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
            from elcore.formats.parquet_rows import scan_parquet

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


def _attach_pages(files: list[ArchiveFile]) -> list[ArchiveFile]:
    """Fold XML files into the METS file in or above their folder; of several, the one whose name is most alike."""
    xml = [file for file in files if _FORMATS.get(format_suffix(file.path)) == "xml"]
    issues = defaultdict(list)
    for file in xml:
        if is_mets_name(file.path):
            issues[posixpath.dirname(file.path)].append(posixpath.basename(file.path))
    pages = defaultdict(list)
    for file in xml if issues else ():
        folder, name = posixpath.split(file.path)
        while folder not in issues and "/" in folder:
            folder = folder.rpartition("/")[0]
        if folder in issues and not is_mets_name(name):
            at = bisect.bisect(issues[folder], name)
            near = issues[folder][max(0, at - 1) : at + 1]
            owner = max(near, key=lambda issue: len(os.path.commonprefix([issue, name])))  # noqa: RUF071
            pages[f"{folder}/{owner}"].append(file)
    attached = {page.path for each in pages.values() for page in each}
    return [_with_pages(file, pages.get(file.path, [])) for file in files if file.path not in attached]


def _with_pages(file: ArchiveFile, pages: list[ArchiveFile]) -> ArchiveFile:
    return file._replace(
        size=sum(each.size for each in (file, *pages)),
        modified=max(each.modified for each in (file, *pages)),
        pages=tuple(each.path for each in pages),
    )
