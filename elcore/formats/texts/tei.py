"""TEI: editions, corpora and parliamentary records."""

from collections.abc import Iterator
from typing import Any

from elcore.formats.markup import PARAGRAPH_BREAK, Element, Vocabulary, local_name, plain_text, tags
from elcore.formats.records import UnreadableError
from elcore.formats.scans.words import HYPHENS, across_lines
from elcore.formats.xml_files import XmlFile

_XML_ID = "{http://www.w3.org/XML/1998/namespace}id"
_TEI = Vocabulary(
    blocks=tags(
        "ab addrLine argument back body byline castItem cell closer dateline desc div div1 div2 div3 div4 div5 div6 "
        "div7 docImprint entry epigraph figDesc figure front head item l lg list listBibl note opener p "
        "postscript row salute signed sp speaker stage table text titlePage titlePart trailer u zone"
    ),
    inline=None,
    hidden=tags("del index linkGrp spanGrp interpGrp rdg rdgGrp binaryObject"),
)
_ASIDES = ("{*}note", "{*}fw", "{*}figure", "{*}gap", "{*}vocal", "{*}kinesic", "{*}incident")
_AS_WRITTEN = tags("sic orig abbr am")
_TOKENS = tags("w s forename surname nameLink roleName addName")
_DATES = (
    "{*}teiHeader//{*}settingDesc//{*}date",
    "{*}teiHeader//{*}correspAction[@type='sent']/{*}date",
    "{*}teiHeader//{*}creation//{*}date",
    "{*}teiHeader//{*}sourceDesc//{*}origDate",
    "{*}teiHeader//{*}sourceDesc//{*}date",
    "{*}text//{*}docDate",
)
"""The date of the source, and never that of its digital edition."""
_LINE_END, _WITHIN_WORD = "\ufdd0", "\ufdd1"  # Code points that Unicode keeps for a program's own use.


def read_tei(file: XmlFile) -> Iterator[dict[str, Any]]:
    """Yield a document for each `TEI` element. An `xml:id` is unique only in its file, so the name leads."""
    documents = [each for each in file.root.iter("{*}TEI", "{*}TEI.2") if _transcription(each) is not None]
    if not documents:
        raise UnreadableError("TEI without a text", file.path)
    for number, tei in enumerate(documents, 1):
        id = file.name if tei is file.root else f"{file.name}#{tei.get(_XML_ID) or number}"
        yield {"id": id, "date": _date(tei), "text": _text(_transcription(tei))}


def _transcription(tei: Element) -> Element | None:
    """Where there is no running text, the lines as they stand on each page may be there."""
    parts = tei.findall("{*}text") + tei.findall("{*}sourceDoc")
    return next((part for part in parts if any(map(str.strip, part.itertext()))), next(iter(parts), None))


def _date(tei: Element) -> str | None:
    dates = (date for path in _DATES for date in tei.iterfind(path))
    values = (date.get(name) or "" for date in dates for name in ("when", "when-iso", "value", "from", "notBefore"))
    texts = ("".join(date.itertext()) for path in _DATES for date in tei.iterfind(path))
    return next(filter(str.strip, values), None) or next(filter(str.strip, texts), None)


def _text(text: Element) -> str:
    """Notes, captions, running heads and remarks would cut sentences, so those in running text come at the end."""
    _mark_breaks(text)
    unread = [each for choice in text.iter("{*}choice") for each in _passed_over(choice)]
    asides = [each for each in text.iter(*_ASIDES) if _interrupts(each)]
    left_out = {*unread, *asides}
    parts = (plain_text(part, without=left_out, vocabulary=_TEI) for part in (text, *asides))
    paragraphs = (_join_lines(paragraph) for part in parts for paragraph in part.split(PARAGRAPH_BREAK))
    return PARAGRAPH_BREAK.join(filter(None, paragraphs))


def _interrupts(aside: Element) -> bool:
    parent = aside.getparent()
    return local_name(aside) == "fw" or not local_name(parent).startswith(("div", "body", "front", "back"))


def _passed_over(choice: Element) -> list[Element]:
    """Of a choice, read the corrected, regular or expanded form."""
    choice.text = None
    for option in choice:
        option.tail = None
    return sorted(choice, key=lambda option: local_name(option) in _AS_WRITTEN)[1:]


def _mark_breaks(text: Element) -> None:
    for element in text.iter("{*}lb", "{*}pb", "{*}cb", "{*}space"):
        element.text = _WITHIN_WORD if element.get("break") == "no" else _LINE_END
    for line in text.iter("{*}line"):
        line.tail = _LINE_END + (line.tail or "")
    for segment in text.iterfind(".//{*}u/{*}seg"):
        if not (segment.getparent().text or "").strip() and not (segment.tail or "").strip():
            segment.tag = "p"  # Parliamentary records mark the paragraphs of a speech so.
    for token in text.iter("{*}pc", *("{*}" + name for name in _TOKENS)):
        following = token.getnext()
        if following is None or (token.tail or "").strip():
            continue
        if token.get("join") in ("right", "both") or following.get("join") in ("left", "both"):
            token.tail = None
        elif not token.tail and local_name(token) in _TOKENS and local_name(following) in _TOKENS:
            token.tail = _LINE_END


def _join_lines(paragraph: str) -> str:
    *broken, last = (part.strip(" " + _LINE_END) for part in paragraph.split(_WITHIN_WORD))
    lines = ("".join(part.rstrip(HYPHENS) for part in broken) + last).split(_LINE_END)
    words: list[str] = []
    for line in filter(None, map(str.strip, lines)):
        first, *rest = line.split(" ")
        words += [across_lines(words.pop(), first) if words else first, *rest]
    return " ".join(words)
