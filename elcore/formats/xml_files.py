"""An XML file with the files that were attached to it, such as an issue's pages."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lxml import etree

from elcore.formats.markup import Element, local_name, parse_html, parse_xml
from elcore.formats.records import ArchiveFile, LimitError, UnreadableError, wrong_bytes
from elcore.formats.scans.alto import read_alto
from elcore.formats.scans.hocr import read_hocr
from elcore.formats.scans.page_xml import read_page_xml
from elcore.formats.scans.words import Page
from elcore.formats.streams import BROKEN_STREAM, Opener, format_suffix, open_bytes, uncompressed_name

PAGE_READERS = {"alto": read_alto, "PcGts": read_page_xml, "html": read_hocr}
"""The formats of scanned pages, by root element."""
HTML_SUFFIXES = (".hocr", ".html", ".htm", ".xhtml")


@dataclass(frozen=True)
class XmlFile:
    """A parsed file. `name` is its path within the archive, without the suffix of its compression."""

    root: Element
    path: str
    name: str
    files: "XmlFiles"

    def page(self) -> Page | None:
        """Return the words, if this is a scanned page."""
        read = PAGE_READERS.get(local_name(self.root))
        return read(self.root, self.name if self.files.with_anchors else None) if read else None

    def named(self, documents: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        """Give documents that have no id this file's name, with a number if there are several."""
        for number, fields in enumerate(documents, 1):
            yield fields | {"id": fields["id"] or (self.name if len(documents) == 1 else f"{self.name}#{number}")}


class XmlFiles:
    """Opens the files of one `ArchiveFile`, and knows which have been read, so that none gives its text twice."""

    def __init__(self, file: ArchiveFile, encoding: str, opener: Opener, with_anchors: bool) -> None:
        self._file, self._encoding, self._opener = file, encoding, opener
        self._folder = posixpath.dirname(file.path)
        self.attached, self.with_anchors = file.pages, with_anchors
        self.read: set[str] = set()

    def unread(self) -> list[str]:
        return [path for path in self.attached if path not in self.read]

    def open(self, path: str) -> XmlFile:
        """Parse a file, or raise UnreadableError."""
        self.read.add(path)
        name = posixpath.join(posixpath.dirname(self._file.name), path.removeprefix(self._folder + "/"))
        return XmlFile(self._parse(path), path, uncompressed_name(name), self)

    def find(self, origin: str, href: str) -> str:
        """Return the path that a file refers to. It is always under the issue's folder, wherever `href` points."""
        is_inside = not href.startswith("/") and ":" not in href and ".." not in href.split("/")
        base = posixpath.basename(href)
        exact = posixpath.join(posixpath.dirname(origin), href if is_inside else base)
        return self._by_path.get(exact) or self._by_base.get(base.lower(), exact)

    @cached_property
    def _by_path(self) -> dict[str, str]:
        return {uncompressed_name(path): path for path in self.attached}

    @cached_property
    def _by_base(self) -> dict[str, str]:
        return {posixpath.basename(plain).lower(): path for plain, path in reversed(self._by_path.items())}

    def _parse(self, path: str) -> Element:
        try:
            with open_bytes(path, self._opener) as stream:
                if format_suffix(path) in HTML_SUFFIXES:
                    return parse_html(stream, self._encoding)
                return parse_xml(stream, None if self._encoding == "utf-8" else self._encoding)
        except LimitError as error:
            raise UnreadableError(str(error), path) from None
        except (etree.XMLSyntaxError, UnicodeError, LookupError, *BROKEN_STREAM) as error:
            if isinstance(error, UnicodeError) or "encoding" in str(error).lower():
                raise UnreadableError(wrong_bytes(self._encoding), f"{path}: {error}") from None
            reason = "not well-formed XML" if isinstance(error, etree.XMLSyntaxError) else "missing or damaged"
            raise UnreadableError(reason, f"{path}: {error}") from None
