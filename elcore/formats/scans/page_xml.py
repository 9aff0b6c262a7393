"""PAGE XML, as Transkribus, OCR-D and Aletheia write it."""

import re
from collections.abc import Iterator

from elcore.formats.anchors import Box
from elcore.formats.markup import Element, local_name
from elcore.formats.scans.words import BLOCK, LINE, SPACE, Page, Words

_POINT = re.compile(r"(-?\d+(?:\.\d+)?),(-?\d+(?:\.\d+)?)")
_CUSTOM_INDEX = re.compile(r"readingOrder\s*\{\s*index:\s*(\d{1,9})")
_REGIONS = ("TextRegion", "TableCell")


def read_page_xml(root: Element, name: str | None) -> Page:
    """Read a page. Words get their boxes if the file's `name` is given.

    The same text may stand in regions, lines, words and glyphs. That of the lines is taken, if it is complete.
    """
    page = Page()
    for sheet in root.iterfind("{*}Page"):
        _read_region(sheet, page, name)
        for order in sheet.iterfind("{*}ReadingOrder"):
            page.order += [page.ranges[id] for id in _references(order) if id in page.ranges]
    return page


def _references(group: Element) -> Iterator[str]:
    for member in sorted(group, key=_index):
        yield from _references(member)
        yield member.get("regionRef", "")


def _index(element: Element) -> int:
    if (index := element.get("index", "")).isdecimal():
        return int(index[:9])
    custom = _CUSTOM_INDEX.search(element.get("custom", ""))
    return int(custom[1]) if custom else 0


def _read_region(region: Element, page: Page, name: str | None) -> None:
    words, first = page.words, len(page.words)
    lines = _lines(region)
    texts = [text for _, text in lines]
    if not all(texts) and _n_letters(_own_text(region)) > _n_letters("".join(texts)):
        lines = [(region, text) for text in _own_text(region).splitlines()]
    for line, text in lines:
        start = len(words)
        _add_line(words, line, text, name)
        page.ranges[line.get("id", "")] = range(start, len(words))
    for child in region:
        if local_name(child).endswith(("Region", "TableCell")):
            _read_region(child, page, name)
    if len(words) == first and local_name(region) in _REGIONS:
        for text in _own_text(region).splitlines():
            _add_line(words, region, text, name)
    if len(words) > first:
        words.before[first] = BLOCK
    page.ranges[region.get("id", "")] = range(first, len(words))


def _n_letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _lines(region: Element) -> list[tuple[Element, str]]:
    """Return lines with their texts, ordered by their indexes, or as the region's text has them."""
    elements = sorted(region.iterfind("{*}TextLine"), key=_index)
    lines = [(line, _own_text(line) or " ".join(map(_word_text, line.iterfind("{*}Word")))) for line in elements]
    numbers = {text.strip(): number for number, text in enumerate(_own_text(region).splitlines())}
    if len(numbers) == len(lines) and all(text in numbers for _, text in lines):
        lines.sort(key=lambda line: numbers[line[1]])
    return lines


def _own_text(element: Element) -> str:
    """Of several readings, the one with the lowest index is the main one."""
    readings = element.findall("{*}TextEquiv")
    main = min(readings, key=_index, default=None)
    return "" if main is None else (main.findtext("{*}Unicode") or main.findtext("{*}PlainText") or "").strip()


def _word_text(word: Element) -> str:
    return _own_text(word) or "".join(map(_own_text, word.iterfind("{*}Glyph")))


def _add_line(words: Words, line: Element, text: str, name: str | None) -> None:
    """A word that has no element of its own gets the line's box."""
    boxes: dict[str, list[Box]] = {}
    line_box = _box(line, name) if name else None
    if name:
        for word in line.iterfind("{*}Word"):
            if box := _box(word, name):
                boxes.setdefault(_word_text(word), []).append(box)
    for number, content in enumerate(text.split()):
        alike = boxes.get(content)
        words.add(content, SPACE if number else LINE, alike.pop(alike.index(min(alike))) if alike else line_box)


def _box(element: Element, name: str) -> Box | None:
    coordinates = element.find("{*}Coords")
    if coordinates is None:
        return None
    written = coordinates.get("points") or " ".join(f"{each.get('x')},{each.get('y')}" for each in coordinates)
    points = _POINT.findall(written)
    xs, ys = [float(x) for x, _ in points], [float(y) for _, y in points]
    return Box(name, min(xs), min(ys), max(xs), max(ys)) if points else None
