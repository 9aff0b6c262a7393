"""Parse XML and HTML within limits, and take their plain text."""

import html
import re
from collections.abc import Container
from dataclasses import dataclass
from typing import IO, TypeAlias

from lxml import etree

from elcore.formats.records import MAX_XML_BYTES, MAX_XML_NODES, LimitError

Element: TypeAlias = etree._Element

PARAGRAPH_BREAK = "\n\n"


def _tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


_INLINE = _tags(
    # HTML
    "a abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q rb ruby s samp small span "
    "strike strong sub sup time tt u var wbr "
    # NITF
    "alt-code chron city classifier copyrite country denom event frac function lang location money name.family "
    "name.given num numer object.title org person postaddr pronounce region state sublocation virtloc"
)
_PARAGRAPHS = _tags("p h1 h2 h3 h4 h5 h6 hl1 hl2")
_BLOCKS = _PARAGRAPHS | _tags(
    # HTML
    "address article aside blockquote body button caption center dd details div dl dt fieldset figcaption figure "
    "footer form header hr html iframe img label legend li main nav ol option pre section select summary table tbody "
    "td textarea tfoot th thead title tr ul "
    # NITF
    "block bq byline byttl credit dateline distributor fn media media-caption media-producer note story.date tagline"
)
_NOT_SHOWN = _tags("script style head template noscript rt rp")
_SPACES = re.compile(r"[ \t\r\n]+")
_BLOCK_EDGE, _LINE_BREAK = "\ud800", "\ud801"  # Lone surrogates, which no parsed text holds.
_MAX_HTML_STEPS = 10**9


def read_markup(stream: IO[bytes]) -> bytes:
    """Return a file's bytes, unless its tree would be too large to hold."""
    chunks, size, n_nodes = [], 0, 0
    while chunk := stream.read(1 << 20):
        chunks.append(chunk)
        size += len(chunk)
        n_nodes += chunk.count(b"<") + chunk.count(b"=")
        if size > MAX_XML_BYTES or n_nodes > MAX_XML_NODES:
            limit = f"{MAX_XML_BYTES // 10**6} MB or {MAX_XML_NODES:,} tags and attributes"
            raise LimitError(f"over the limit of {limit}; split the file")
    return b"".join(chunks)


def parse_xml(stream: IO[bytes], encoding: str | None = None) -> Element:
    """Parse XML in the given or else the declared encoding. No DTD or external entity is ever loaded."""
    parser = etree.XMLParser(
        encoding=encoding, resolve_entities="internal", no_network=True, remove_comments=True, remove_pis=True
    )
    return etree.fromstring(read_markup(stream), parser)


def local_name(element: Element) -> str:
    """Return a tag without its namespace, which differs between the versions of a format."""
    return str(element.tag).rpartition("}")[2]


def plain_text(root: Element, skip: Container[str] = ()) -> str:
    """Return the text as a browser shows it, with a blank line between blocks."""
    shown = _ShownText(skip)
    for event, element in etree.iterwalk(root, events=("start", "end")):
        if event == "start":
            shown.start(local_name(element))
            shown.data(element.text)
        else:
            shown.end(local_name(element))
            shown.data(None if element is root else element.tail)
    return shown.close()


def strip_html(text: str) -> str:
    """Return the text of an HTML page or fragment. Text without tags keeps its line breaks."""
    if not re.search(r"<[A-Za-z/!]", text):
        return html.unescape(text)
    if text.count("<") > MAX_XML_NODES:
        raise LimitError(f"over the limit of {MAX_XML_NODES:,} tags; split the document")
    # The parser's events are taken as they come, since its tree stops at `</html>` and at a depth of 2,048.
    # For each end tag it searches all open ones.
    shown = _ShownText(max_depth=_MAX_HTML_STEPS // (1 + text.count("</")))
    parser = etree.HTMLParser(target=shown, encoding="utf-8", no_network=True, huge_tree=True, recover=True)
    parser.feed(text.encode())
    return parser.close()


@dataclass(slots=True)
class _OpenTag:
    is_inline: bool
    is_hidden: bool
    has_running_text: bool


class _ShownText:
    """A parser's target. A tag that we do not know is inline within running text, and a block elsewhere."""

    def __init__(self, skip: Container[str] = (), max_depth: int = MAX_XML_NODES) -> None:
        self._skip, self._max_depth = skip, max_depth
        self._pieces: list[str] = []
        self._open = [_OpenTag(is_inline=False, is_hidden=False, has_running_text=False)]
        self._after_unknown = False

    def start(self, name: str, attributes: object = None) -> None:
        if len(self._open) > self._max_depth:
            raise LimitError(f"more than {self._max_depth:,} tags are open at once; close them, or split the document")
        parent = self._open[-1]
        is_inline = name in _INLINE or name in _NOT_SHOWN or (parent.has_running_text and name not in _BLOCKS)
        is_hidden = parent.is_hidden or name in _NOT_SHOWN or name in self._skip
        self._open.append(
            _OpenTag(is_inline, is_hidden, name in _PARAGRAPHS or (is_inline and parent.has_running_text))
        )
        if not parent.is_hidden and (name == "br" or not is_inline):
            self._pieces.append(_LINE_BREAK if name == "br" else _BLOCK_EDGE)

    def end(self, name: str) -> None:
        if self._open.pop().is_inline or self._open[-1].is_hidden or name == "br":
            return
        if name in _BLOCKS:
            self._pieces.append(_BLOCK_EDGE)
        else:
            self._after_unknown = True

    def data(self, text: str | None) -> None:
        if not text or self._open[-1].is_hidden:
            return
        if not text.isspace():
            # A sentence goes on after `<Company>Philips</Company>`, but not after `<heading>Title</heading>`.
            if self._after_unknown and (text[0].isupper() or text[0].isdigit()):
                self._pieces.append(_BLOCK_EDGE)
            self._open[-1].has_running_text, self._after_unknown = True, False
        self._pieces.append(text)

    def close(self) -> str:
        text = _SPACES.sub(" ", "".join(self._pieces))
        text = text.replace(" " + _LINE_BREAK, _LINE_BREAK).replace(_LINE_BREAK + " ", _LINE_BREAK)
        return PARAGRAPH_BREAK.join(filter(None, map(str.strip, text.replace(_LINE_BREAK, "\n").split(_BLOCK_EDGE))))
