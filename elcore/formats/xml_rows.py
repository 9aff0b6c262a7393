"""Documents of an XML file, whose root element tells its format."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from elcore.formats.markup import local_name
from elcore.formats.records import UNREADABLE, ArchiveFile, Record, UnreadableError
from elcore.formats.scans.didl import read_article_text, read_didl
from elcore.formats.scans.mets import read_mets
from elcore.formats.scans.words import running_text
from elcore.formats.streams import Opener
from elcore.formats.texts.news import read_g2, read_newsml_1, read_nitf
from elcore.formats.texts.tei import read_tei
from elcore.formats.xml_files import PAGE_READERS, XmlFile, XmlFiles

Reader = Callable[[XmlFile], Iterable[dict[str, Any]]]
"""Yields `id` and `text` for each document, and where it knows them `date`, `revision`, `collection` and `anchors`."""


def _read_page(file: XmlFile) -> Iterator[dict[str, Any]]:
    if page := file.page():
        yield {"id": file.name, **running_text(page.take_rest())}


def _read_nothing(file: XmlFile) -> Iterable[dict[str, Any]]:
    return ()


_WRAPPED: dict[str, Reader] = {
    "DIDL": read_didl,
    "mets": read_mets,
    "NewsML": read_newsml_1,
    "newsItem": read_g2,
    "nitf": read_nitf,
    "TEI": read_tei,
    "TEI.2": read_tei,
}
"""Formats that may also stand inside another element, such as a news message or a harvester's envelope."""
_READERS: dict[str, Reader] = {
    **_WRAPPED,
    **dict.fromkeys(PAGE_READERS, _read_page),
    "text": read_article_text,
    "{http://www.loc.gov/ndnp}batch": _read_nothing,
}
"""By root element, with or without its namespace."""
_UNKNOWN = "XML that is not ALTO, PAGE, hOCR, METS, DIDL, NITF, NewsML or TEI"


def scan_xml(file: ArchiveFile, encoding: str, opener: Opener, with_anchors: bool) -> Iterator[Record]:
    """Yield the documents of the file, then of the files attached to it that it does not cover."""
    files = XmlFiles(file, encoding, opener, with_anchors)
    position = 0
    for path in (file.path, *file.pages):
        try:
            for fields in () if path in files.read else _documents(files.open(path)):
                position += 1
                yield Record(position, fields)
        except UnreadableError as error:
            position += 1
            yield Record(position, {}, f"{UNREADABLE}: {error.reason}", error.detail or path)


def _documents(file: XmlFile) -> Iterable[dict[str, Any]]:
    root = file.root
    read = _READERS.get(root.tag) or _READERS.get(local_name(root))
    if read is None:
        inner = next(root.iter(*("{*}" + name for name in _WRAPPED)), None)
        if inner is None:
            raise UnreadableError(_UNKNOWN, f"{file.path}: <{local_name(root)}>")
        read = _WRAPPED[local_name(inner)]
    return read(file)
