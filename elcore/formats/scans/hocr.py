"""hOCR: HTML whose classes mark pages, blocks, lines and words, as Tesseract and OCRopus write it."""

import re

from elcore.formats.anchors import Box
from elcore.formats.markup import Element, local_name
from elcore.formats.records import UnreadableError
from elcore.formats.scans.words import BLOCK, LINE, SPACE, Page, sheet_name

_BBOX = re.compile(r"\bbbox" + r"\s+(-?\d+(?:\.\d+)?)" * 4)
_WORDS = frozenset({"ocrx_word", "ocr_word"})
_LINES = frozenset({"ocr_line", "ocrx_line", "ocr_header", "ocr_caption", "ocr_textfloat"})
_BLOCK_TAGS = frozenset({"div", "p", "td", "h1", "h2", "h3", "h4"})
_BLOCKS = frozenset({"ocr_page", "ocr_carea", "ocr_par", "ocrx_block"})
_RANK = {SPACE: 0, LINE: 1, BLOCK: 2}


def read_hocr(html: Element, name: str | None) -> Page:
    """Read all pages of a file. Words get their boxes if the file's `name` is given."""
    sheets = html.xpath("//*[contains(@class, 'ocr_page') and not(ancestor::*[contains(@class, 'ocr_page')])]")
    sheets = [sheet for sheet in sheets if "ocr_page" in sheet.get("class").split()]
    if not sheets:
        raise UnreadableError("HTML that is not hOCR; pass --archive-format text --strip-html to read web pages")
    reader = _Reader()
    for number, sheet in enumerate(sheets, 1):
        reader.read(sheet, sheet_name(name, number, len(sheets)), None)
    return reader.page


class _Reader:
    def __init__(self) -> None:
        self.page = Page()
        self._before = BLOCK

    def read(self, element: Element, name: str | None, box: Box | None) -> None:
        classes, first = element.get("class", "").split(), len(self.page.words)
        if name and (corners := _BBOX.search(element.get("title", ""))):
            box = Box(name, *map(float, corners.groups()))
        if not _WORDS.isdisjoint(classes):
            self._add(_spelling(element) if len(element) else element.text, box)
        elif _is_markup(element, classes):
            edge = _edge(element, classes)
            self._part(edge)
            text = element.text or ""
            for child in element:
                if _is_markup(child, child.get("class", "").split()):
                    self._add(text, box)
                    self.read(child, name, box)
                    text = child.tail or ""
                else:  # Such as <em>, which may be a part of a word.
                    text += _spelling(child) + (child.tail or "")
            self._add(text, box)
            self._part(edge)
        self.page.ranges[element.get("id", "")] = range(first, len(self.page.words))

    def _part(self, edge: str) -> None:
        self._before = max(self._before, edge, key=_RANK.__getitem__)

    def _add(self, text: str | None, box: Box | None) -> None:
        for content in text.split() if text else ():
            self.page.words.add(content, self._before, box)
            self._before = SPACE


def _is_markup(element: Element, classes: list[str]) -> bool:
    """Tell an element of the layout from one that only styles or describes characters."""
    if classes and classes[0].startswith("ocr"):
        return not classes[0].endswith(("_cinfo", "_glyph", "_glyphs"))
    return local_name(element) in _BLOCK_TAGS | {"br"} or element.find(".//*[@class]") is not None


def _edge(element: Element, classes: list[str]) -> str:
    if not _LINES.isdisjoint(classes) or local_name(element) == "br":
        return LINE
    return BLOCK if not _BLOCKS.isdisjoint(classes) or local_name(element) in _BLOCK_TAGS else SPACE


def _spelling(element: Element) -> str:
    """Leave out the readings that OCR passed over, and the white space between characters that have own boxes."""
    is_choice = local_name(element) == "del" or element.get("id", "").startswith(("lstm_choices", "choice", "timestep"))
    if is_choice:
        return ""
    parts = [element.text or "", *(part for child in element for part in (_spelling(child), child.tail or ""))]
    return "".join(part for part in parts if not (part.isspace() and len(element)))
