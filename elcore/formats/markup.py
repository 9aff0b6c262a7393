"""Parse XML and HTML within limits, and take their plain text."""

import codecs
import html
import io
import re
import threading
from collections.abc import Container
from dataclasses import dataclass
from functools import lru_cache, partial
from html.entities import html5
from typing import IO, Any, NamedTuple, TypeAlias

from lxml import etree

from elcore.formats.records import MAX_XML_BYTES, MAX_XML_NODES, TOO_DEEP, LimitError

Element: TypeAlias = etree._Element

PARAGRAPH_BREAK = "\n\n"


class Vocabulary(NamedTuple):
    """How a format's tags show. Any other tag is inline within running text, and a block elsewhere."""

    blocks: frozenset[str]
    inline: frozenset[str] | None
    """None for all tags that are no blocks."""
    hidden: frozenset[str]


def tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


_INLINE = tags(
    # HTML
    "a abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q rb ruby s samp small span "
    "strike strong sub sup time tt u var wbr "
    # NITF
    "alt-code chron city classifier copyrite country denom event frac function lang location money name.family "
    "name.given num numer object.title org person postaddr pronounce region state sublocation virtloc"
)
_PARAGRAPHS = tags("p h1 h2 h3 h4 h5 h6 hl1 hl2")
_BLOCKS = _PARAGRAPHS | tags(
    # HTML
    "address article aside blockquote body button caption center dd details div dl dt fieldset figcaption figure "
    "footer form header hr html iframe img label legend li main nav ol option pre section select summary table tbody "
    "td textarea tfoot th thead title tr ul "
    # NITF
    "block bq byline byttl credit dateline distributor fn media media-caption media-producer note story.date tagline"
)
_HTML = Vocabulary(_BLOCKS, _INLINE, tags("script style head template noscript rt rp"))
_SPACES = re.compile("  +")
_BLOCK_EDGE, _LINE_BREAK = "\ud800", "\ud801"  # Lone surrogates, which no parsed text holds.
_MAX_HTML_STEPS = 10**9
_ENTITY = re.compile(rb"&(\w{2,32};)")
_UNDECLARED_ENTITY = {etree.ErrorTypes.ERR_UNDECLARED_ENTITY, etree.ErrorTypes.WAR_UNDECLARED_ENTITY}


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
    """Parse XML in the given or else the declared encoding. No DTD or external entity is ever loaded.

    A prefix whose namespace is not declared is let through: records cut from a harvest often have one. So are
    the standard names of characters, such as `&eacute;`, which a DTD would have declared.
    """
    content = read_markup(stream).lstrip(b" \t\r\n")
    make_parser = partial(
        etree.XMLParser,
        encoding=encoding and codecs.lookup(encoding).name.replace("_", "-"),
        resolve_entities="internal",
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    parser = make_parser()
    try:
        return etree.fromstring(content, parser)
    except etree.XMLSyntaxError:
        faults = {error.type for error in parser.error_log.filter_from_errors()}
        if faults & _UNDECLARED_ENTITY and (spelled := _ENTITY.sub(_by_number, content)) != content:
            return parse_xml(io.BytesIO(spelled), encoding)
        if faults != {etree.ErrorTypes.NS_ERR_UNDEFINED_NAMESPACE}:
            raise
    return etree.fromstring(content, make_parser(recover=True))


def _by_number(entity: re.Match[bytes]) -> bytes:
    return b"".join(b"&#%d;" % ord(each) for each in html5.get(entity[1].decode(), "")) or entity[0]


def parse_html(stream: IO[bytes], encoding: str) -> Element:
    """Parse a whole HTML page."""
    content = read_markup(stream).decode(encoding).removeprefix("\ufeff").encode()
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, no_network=True)
    root = etree.fromstring(content, parser)
    if parser.error_log.filter_from_fatals():
        raise LimitError(TOO_DEEP)
    return etree.Element("html") if root is None else root


def local_name(element: Element) -> str:
    """Return a tag without its namespace, which differs between the versions of a format."""
    return str(element.tag).rpartition("}")[2].rpartition(":")[2]


def plain_text(
    root: Element, skip: Container[str] = (), without: Container[Element] = (), vocabulary: Vocabulary = _HTML
) -> str:
    """Return the text as a browser shows it, with a blank line between blocks.

    Elements whose tag is in `skip` are left out, and so are those `without`, except the root.
    """
    shown = _ShownText(skip, vocabulary)
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        is_left_out = element in without and element is not root
        if event == "end":
            if not is_left_out:
                shown.end(local_name(element))
            shown.data(None if element is root else element.tail)
        elif is_left_out:
            walk.skip_subtree()
        else:
            shown.start(local_name(element))
            shown.data(element.text)
    return shown.close()


def strip_html(text: str) -> str:
    """Return the text of an HTML page or fragment. Text without tags keeps its line breaks."""
    if not re.search(r"<[A-Za-z/!]", text):
        return html.unescape(text)
    if text.count("<") > MAX_XML_NODES:
        raise LimitError(f"over the limit of {MAX_XML_NODES:,} tags; split the document")
    parser = _html_parser(threading.get_ident())
    parser.target.begin(max_depth=_MAX_HTML_STEPS // (1 + text.count("</")))  # Each end tag searches all open ones.
    try:
        parser.feed(text.encode())
        return parser.close()
    except BaseException:
        _html_parser.cache_clear()  # It is left halfway through the text.
        raise


@lru_cache(16)
def _html_parser(thread: int) -> Any:
    """Making a parser takes longer than reading a news item, so each thread keeps one.

    Its events are taken as they come, since its tree stops at `</html>` and at a depth of 2,048.
    """
    return etree.HTMLParser(target=_ShownText(), encoding="utf-8", no_network=True, huge_tree=True, recover=True)


@dataclass(slots=True)
class _OpenTag:
    is_inline: bool
    is_hidden: bool
    has_running_text: bool


class _ShownText:
    """A parser's target that collects the text."""

    def __init__(self, skip: Container[str] = (), vocabulary: Vocabulary = _HTML) -> None:
        self._skip = skip
        self._blocks, self._inline, self._hidden = vocabulary
        self.begin(MAX_XML_NODES)

    def begin(self, max_depth: int) -> None:
        self._max_depth = max_depth
        self._pieces: list[str] = []
        self._open = [_OpenTag(is_inline=False, is_hidden=False, has_running_text=False)]
        self._after_unknown = False

    def start(self, name: str, attributes: object = None) -> None:
        if len(self._open) > self._max_depth:
            raise LimitError(f"more than {self._max_depth:,} tags are open at once; close them, or split the document")
        parent = self._open[-1]
        may_be_inline = self._inline is None or name in self._inline or name in self._hidden or parent.has_running_text
        is_inline = may_be_inline and name not in self._blocks
        is_hidden = parent.is_hidden or name in self._hidden or name in self._skip
        self._open.append(
            _OpenTag(is_inline, is_hidden, name in _PARAGRAPHS or (is_inline and parent.has_running_text))
        )
        if not parent.is_hidden and (name == "br" or not is_inline):
            self._pieces.append(_LINE_BREAK if name == "br" else _BLOCK_EDGE)

    def end(self, name: str) -> None:
        if self._open.pop().is_inline or self._open[-1].is_hidden or name == "br":
            return
        if name in self._blocks:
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
        text = "".join(self._pieces).replace("\t", " ").replace("\r", " ").replace("\n", " ")
        text = _SPACES.sub(" ", text)
        text = text.replace(" " + _LINE_BREAK, _LINE_BREAK).replace(_LINE_BREAK + " ", _LINE_BREAK)
        return PARAGRAPH_BREAK.join(filter(None, map(str.strip, text.replace(_LINE_BREAK, "\n").split(_BLOCK_EDGE))))
