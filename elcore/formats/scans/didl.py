"""MPEG-21 DIDL, in which the Dutch national library delivers Delpher's newspapers and the ANP's radio bulletins."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from elcore.formats.anchors import Anchor
from elcore.formats.markup import Element, local_name, plain_text
from elcore.formats.records import UnreadableError
from elcore.formats.scans.words import HYPHENS, Page, Words, article_words, running_text
from elcore.formats.streams import uncompressed_name
from elcore.formats.xml_files import XmlFile

_ARTICLE_ID = re.compile(r":mpeg21:a\d+$")
_ARTICLE_FILE = re.compile(r"([A-Za-z]\w*?)_(\d+)_(\d{4})_articletext\.xml")
_NUMBER = re.compile(r"(?<!mpeg)(?<!\d)\d+")
_MAX_DRIFT = 40


@dataclass
class _Item:
    """An issue, a page, an article or a bulletin."""

    id: str
    element: Element
    files: dict[str, str] = field(default_factory=dict)
    """The file's name for each role, such as `ocr` and `alto`."""


def read_didl(issue: XmlFile) -> Iterator[dict[str, Any]]:
    """Yield each article or bulletin with the library's own text; where there are none, each page."""
    faults = []
    for didl in issue.root.iter("{*}DIDL"):
        try:
            yield from _Issue(didl, issue).documents()
        except UnreadableError as error:
            faults.append(error)
    if faults:
        raise faults[0]


def read_article_text(article: XmlFile) -> Iterator[dict[str, Any]]:
    """Read an article that lies apart from its issue. Its file's name tells Delpher's id."""
    named = _ARTICLE_FILE.fullmatch(posixpath.basename(article.name))
    id = f"{named[1].replace('DDD', 'ddd')}:{named[2]}:mpeg21:a{named[3]}" if named else article.name
    yield {"id": id, "text": plain_text(article.root)}


class _Issue:
    def __init__(self, didl: Element, file: XmlFile) -> None:
        self._didl, self._file, self._files = didl, file, file.files
        self._items = [item for item in map(_item, didl.iter("{*}Item")) if item.id]
        self._by_name = {posixpath.basename(uncompressed_name(path)): path for path in self._files.attached}
        self._by_numbers = {(_role(name), *_NUMBER.findall(name)): path for name, path in self._by_name.items()}
        self._pages: dict[str, Page] = {}

    def documents(self) -> Iterator[dict[str, Any]]:
        items = [item for item in self._items if _ARTICLE_ID.search(item.id)]
        if not any(self._path(item, "ocr") or self._areas(item) for item in items):
            items = [item for item in self._items if self._path(item, "ocr") or self._path(item, "alto")]
        if not items:
            raise UnreadableError("a DIDL file without its articles or pages beside it", self._file.path)
        self._claim_files()
        faults = []
        for item in items:
            try:
                yield {"id": item.id, **self._about, **self._text(item)}
            except UnreadableError as error:
                faults.append(error)
        if faults:
            raise faults[0]

    @cached_property
    def _about(self) -> dict[str, str | None]:
        def first(*names: str) -> str | None:
            return next((each.text for each in self._didl.iter() if local_name(each) in names and each.text), None)

        is_newspaper = any(_ARTICLE_ID.search(item.id) for item in self._items)
        return {"date": first("date"), "collection": first("title" if is_newspaper else "isPartOf")}

    def _claim_files(self) -> None:
        """Pages hold the articles' text once more, so none of the issue's files is read by itself."""
        named = (self._by_name.get(name) for item in self._items for name in item.files.values())
        self._files.read.update(filter(None, named))
        issue = tuple(_NUMBER.findall(self._items[0].id))
        ids = {tuple(_NUMBER.findall(item.id)) for item in self._items}
        for name, path in self._by_name.items():
            numbers = tuple(_NUMBER.findall(name))
            if numbers in ids or (_role(name) == "alto" and numbers[: len(issue)] == issue):
                self._files.read.add(path)

    def _text(self, item: _Item) -> dict[str, Any]:
        if path := self._path(item, "ocr"):
            text = plain_text(self._files.open(path).root)
            return {"text": text, "anchors": _align(self._words(item), text) if self._files.with_anchors else []}
        if not self._path(item, "alto") and not self._areas(item):
            raise UnreadableError("missing or damaged", f"{self._file.path}: the text of {item.id}")
        return running_text(self._words(item))

    def _path(self, item: _Item, role: str) -> str | None:
        """Find a file by the name that the item gives, or else by the numbers in the item's id."""
        return self._by_name.get(item.files.get(role, "")) or self._by_numbers.get((role, *_NUMBER.findall(item.id)))

    def _areas(self, article: _Item) -> list[tuple[str, str]]:
        """Return the page's path and the id of each of an article's blocks."""
        lists = (each for each in article.element.iter() if local_name(each) == "blocks")
        pairs = ((self._by_name.get(each.get("alto", "")), block.get("ID", "")) for each in lists for block in each)
        return [(path, block) for path, block in pairs if path]

    def _words(self, item: _Item) -> Words:
        if areas := self._areas(item):
            pages = ((self._page(path), block) for path, block in areas)
            return article_words((page, page.ranges.get(block, range(0))) for page, block in pages)
        path = None if _ARTICLE_ID.search(item.id) else self._path(item, "alto")
        return self._page(path).take_rest() if path else Words()

    def _page(self, path: str) -> Page:
        if path not in self._pages:
            self._pages[path] = self._files.open(path).page() or Page()
        return self._pages[path]


def _item(element: Element) -> _Item:
    item = _Item(_attribute(element, "identifier"), element)
    for component in element.iterfind("{*}Component"):
        role = _attribute(component, "identifier").removeprefix(item.id + ":")
        for resource in component.iterfind("{*}Resource"):
            item.files.setdefault(role, _attribute(resource, "filename") or resource.get("ref", ""))
    return item


def _attribute(element: Element, name: str) -> str:
    """Return an attribute, whichever namespace it is in, and also where its prefix was never declared."""
    return next((value for key, value in element.items() if key.endswith(("}" + name, ":" + name))), "")


def _role(name: str) -> str | None:
    return "alto" if "alto" in name else "ocr" if "text" in name or "ocr" in name else None


def _align(words: Words, text: str) -> list[Anchor]:
    """Find a page's words, one after another, in the text that the library made of them."""
    anchors, at, n_missed = [], 0, 0
    for content, place in zip(words.contents, words.places, strict=True):
        spelled = content.rstrip(HYPHENS) or content
        start = text.find(spelled, at, at + n_missed + len(spelled) + (_MAX_DRIFT if len(spelled) > 3 else 3))
        if start < 0:
            n_missed += len(content) + 1
            continue
        at, n_missed = start + len(spelled), 0
        if place:
            anchors.append(Anchor(start, at, place))
    return anchors
