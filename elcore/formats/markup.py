"""Plain text from XML and HTML."""

import html
import re
from collections.abc import Container, Iterator
from typing import IO, TypeAlias

from lxml import etree

Element: TypeAlias = etree._Element

PARAGRAPH_BREAK = "\n\n"
_INLINE = frozenset(
    # HTML
    "a abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q ruby s samp small span "  # noqa: SIM905
    "strike strong sub sup time tt u var wbr "
    # NITF
    "alt-code chron city classifier copyrite country denom event frac function lang location money name.family "
    "name.given num numer object.title org person postaddr pronounce region state sublocation virtloc".split()
)
_NOT_SHOWN = frozenset({"script", "style", "head", "template", "noscript", "rt", "rp"})
_SPACES = re.compile(r"[ \t\r\n]+")


def parse_xml(stream: IO[bytes], encoding: str | None = None) -> Element:
    """Parse XML in the given or else the declared encoding. No DTD or external entity is ever loaded."""
    parser = etree.XMLParser(
        encoding=encoding, resolve_entities="internal", no_network=True, remove_comments=True, remove_pis=True
    )
    return etree.parse(stream, parser).getroot()


def local_name(element: Element) -> str:
    """Return a tag without its namespace, which differs between the versions of a format."""
    return str(element.tag).rpartition("}")[2]


def plain_text(element: Element, skip: Container[str] = ()) -> str:
    """Return the text as a browser shows it, with a blank line between blocks."""
    paragraphs = "".join(_pieces(element, skip)).split("\0")
    lines = (
        _SPACES.sub(" ", each).replace(" \1", "\1").replace("\1 ", "\1").replace("\1", "\n") for each in paragraphs
    )
    return PARAGRAPH_BREAK.join(filter(None, map(str.strip, lines)))


def strip_html(text: str) -> str:
    """Return the text of an HTML page or fragment. Text without tags keeps its line breaks."""
    if not re.search(r"<[A-Za-z/!]", text):
        return html.unescape(text)
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, no_network=True, huge_tree=True)
    root = etree.fromstring(text.encode(), parser)
    return "" if root is None else plain_text(root)


def _pieces(root: Element, skip: Container[str]) -> Iterator[str]:
    """Yield text with \\0 for the edge of a block and \\1 for a line break: XML can hold neither."""
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        name = local_name(element)
        if name == "br":
            yield "\1" if event == "start" else ""
        elif name not in _INLINE and name not in _NOT_SHOWN:
            yield "\0"
        if event == "end":
            yield "" if element is root else element.tail or ""
        elif name in _NOT_SHOWN or name in skip:
            walk.skip_subtree()
        else:
            yield element.text or ""
