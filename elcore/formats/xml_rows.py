"""Documents of an XML file, whose root element tells its format."""

import posixpath
from collections.abc import Iterator
from typing import Any

from lxml import etree

from elcore.formats.markup import Element, local_name, parse_xml
from elcore.formats.records import UNREADABLE, ArchiveFile, LimitError, Record, wrong_bytes
from elcore.formats.scans import mets
from elcore.formats.scans.alto import join_words, read_page
from elcore.formats.streams import BROKEN_STREAM, Opener, open_bytes, uncompressed_name
from elcore.formats.texts.news import news_items

Fields = dict[str, Any]


class _UnreadableError(Exception):
    """Holds the reason and the detail of a reject."""


def scan_xml(file: ArchiveFile, encoding: str, opener: Opener) -> Iterator[Record]:
    """Yield records with `id`, `date` and `text`: of the file, then of the files beside it that it does not cover."""
    reader = _Reader(file, encoding, opener)
    position = 0
    for path in (file.path, *file.pages):
        if path in reader.covered:
            continue
        try:
            for fields in reader.documents(path):
                position += 1
                yield Record(position, fields)
        except _UnreadableError as error:
            position += 1
            yield Record(position, {}, f"{UNREADABLE}: {error.args[0]}", error.args[1])


def is_mets_name(path: str) -> bool:
    """Tell a METS file by its name, so that listing an archive need not open its files."""
    name = posixpath.basename(path).lower()
    return "mets" in "".join(letter if letter.isalpha() else " " for letter in name).split()


class _Reader:
    def __init__(self, file: ArchiveFile, encoding: str, opener: Opener) -> None:
        self.file, self.encoding, self.opener = file, encoding, opener
        self.covered: set[str] = set()

    def documents(self, path: str) -> Iterator[Fields]:
        root = self._parse(path)
        within = posixpath.relpath(path, posixpath.dirname(self.file.path))
        name = uncompressed_name(posixpath.join(posixpath.dirname(self.file.name), within))
        if local_name(root) == "alto":
            yield {"id": name, "text": join_words(read_page(root).words)}
        elif local_name(root) == "mets":
            yield from self._issue(root, path, name)
        elif items := list(news_items(root)):
            for number, item in enumerate(items, 1):
                yield {**item, "id": item["id"] or (name if len(items) == 1 else f"{name}#{number}")}
        else:
            raise _UnreadableError("XML that is not ALTO, METS, NITF or NewsML-G2", f"{path}: <{local_name(root)}>")

    def _issue(self, root: Element, path: str, name: str) -> Iterator[Fields]:
        if not is_mets_name(path):
            raise _UnreadableError('a METS file needs the word "mets" in its name, such as issue_mets.xml', path)
        paths = {file: self._find(path, href) for file, href in mets.page_locations(root).items()}
        self.covered.update(paths.values())
        pages, fault = {}, None
        for file, page in paths.items():
            try:
                if local_name(tree := self._parse(page)) == "alto":
                    pages[file] = read_page(tree)
            except _UnreadableError as error:
                fault = fault or error
        if not pages and not fault:
            raise _UnreadableError("a METS file that lists no ALTO pages", path)
        date = mets.issue_date(root)
        for article, text in mets.articles(root, pages):
            yield {"id": f"{name}#{article}", "date": date, "text": text}
        if fault:
            raise fault

    def _find(self, path: str, href: str) -> str:
        """Return a page's path. It is always under the METS file's folder, wherever `href` points."""
        is_inside = not href.startswith("/") and ":" not in href and ".." not in href.split("/")
        base = posixpath.basename(href)
        exact = f"{posixpath.dirname(path)}/{href if is_inside else base}"
        pages = {uncompressed_name(page): page for page in self.file.pages}
        return pages.get(exact) or next((page for key, page in pages.items() if key.endswith("/" + base)), exact)

    def _parse(self, path: str) -> Element:
        try:
            with open_bytes(path, self.opener) as stream:
                return parse_xml(stream, None if self.encoding == "utf-8" else self.encoding)
        except LimitError as error:
            raise _UnreadableError(str(error), path) from None
        except (etree.XMLSyntaxError, *BROKEN_STREAM) as error:
            if "encoding" in str(error).lower():
                raise _UnreadableError(wrong_bytes(self.encoding), f"{path}: {error}") from None
            reason = "not well-formed XML" if isinstance(error, etree.XMLSyntaxError) else "missing or damaged"
            raise _UnreadableError(reason, f"{path}: {error}") from None
