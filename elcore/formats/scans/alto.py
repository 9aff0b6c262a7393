"""ALTO: the words of a scanned page."""

import math
from collections.abc import Iterator

from elcore.formats.anchors import Box
from elcore.formats.markup import Element, local_name
from elcore.formats.scans.words import BLOCK, HYPHENS, LINE, SPACE, TOUCHING, Half, Page, sheet_name


def read_alto(alto: Element, name: str | None) -> Page:
    """Read any version of ALTO. Words get their boxes if the file's `name` is given."""
    reader = _Reader(alto)
    for layout in alto.iter("{*}Layout"):
        sheets = layout.findall("{*}Page") or [layout]
        for number, sheet in enumerate(sheets, 1):
            reader.read(sheet, sheet_name(name, number, len(sheets)))
    page = reader.page
    page.order = [page.ranges[id] for id in _reading_order(alto, reader.next_block) if id in page.ranges]
    return page


def _reading_order(alto: Element, next_block: dict[str, str | None]) -> Iterator[str]:
    """Yield ids in the order that `ReadingOrder` gives, or before version 4.3 the blocks' `IDNEXT`."""
    for reference in alto.iterfind("{*}ReadingOrder//{*}ElementRef"):
        yield from reference.get("REF", "").split()
    following = set(filter(None, next_block.values()))
    if not following:
        return
    for first in [id for id in next_block if id not in following]:
        id: str | None = first
        while id and id in next_block:
            yield id
            id = next_block.pop(id)


class _Reader:
    def __init__(self, alto: Element) -> None:
        self.page = Page()
        self.next_block: dict[str, str | None] = {}
        namespace = alto.tag.removesuffix("alto")
        self._string, self._space, self._hyphen = namespace + "String", namespace + "SP", namespace + "HYP"
        # `SP` is optional. Where a page uses it, strings without one between them touch, as a word and its comma do.
        self._without_space = SPACE if next(alto.iter("{*}SP"), None) is None else TOUCHING

    def read(self, element: Element, name: str | None) -> None:
        words, kind = self.page.words, local_name(element)
        first = len(words)
        if kind == "TextLine":
            self._read_line(element, name)
        else:
            for child in element:
                self.read(child, name)
        if kind == "TextBlock":
            self.next_block[element.get("ID", "")] = element.get("IDNEXT")
            if len(words) > first:
                words.before[first] = BLOCK
        self.page.ranges[element.get("ID", "")] = range(first, len(words))

    def _read_line(self, line: Element, name: str | None) -> None:
        words, ranges, before = self.page.words, self.page.ranges, LINE
        contents, space, string = words.contents, self._space, self._string
        for child in line:
            tag = child.tag
            if tag == space:
                before = before or SPACE
                continue
            start = len(contents)
            # lxml would encode each name anew if it were not bytes.
            if tag == string and (content := child.get(b"CONTENT", "").strip()):
                part = child.get(b"SUBS_TYPE")
                half = Half(part == "HypPart1", child.get("SUBS_CONTENT")) if part in ("HypPart1", "HypPart2") else None
                words.add(content, before, _box(child, line, name) if name else None, half)
                before = self._without_space
            elif tag == self._hyphen and before != LINE:
                contents[-1] = contents[-1].rstrip(HYPHENS) + "-"
            ranges[child.get(b"ID", "")] = range(start, len(contents))


def _box(string: Element, line: Element, name: str) -> Box | None:
    for element in (string, line):
        try:
            left, top, width, height = (float(element.get(side, "")) for side in ("HPOS", "VPOS", "WIDTH", "HEIGHT"))
        except ValueError:
            continue
        if math.isfinite(left + top + width + height):
            return Box(name, left, top, left + width, top + height)
    return None
