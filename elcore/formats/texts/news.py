"""The IPTC's formats for news: NITF, NewsML 1 and NewsML-G2."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from elcore.formats.markup import PARAGRAPH_BREAK, Element, local_name, plain_text, strip_html
from elcore.formats.records import UnreadableError
from elcore.formats.xml_files import XmlFile

Fields = dict[str, Any]

_NOT_THE_STORY = frozenset({"note", "rights", "media-metadata", "media-object", "media-reference", "bibliography"})
_NITF_DATES = (
    ("pubdata", "date.publication"),
    ("date.issue", "norm"),
    ("date.release", "norm"),
    ("story.date", "norm"),
)
_G2_DATES = ("contentMeta/{*}contentCreated", "itemMeta/{*}firstCreated", "itemMeta/{*}versionCreated")
_NEWSML_1_DATES = (
    "NewsManagement/{*}FirstCreated",
    "Identification//{*}DateId",
    "NewsManagement/{*}ThisRevisionCreated",
)
_URN_REVISION = re.compile(r"(urn:newsml:[^:]*:[^:]*:[^:]*):(\d+)[AU]?", re.IGNORECASE)
_LEAD_LABEL = "LEAD: "
_REVISION_DIGITS = 12


def read_nitf(file: XmlFile) -> Iterator[Fields]:
    return file.named([_nitf_article(each) for each in file.root.iter("{*}nitf")])


def read_g2(file: XmlFile) -> Iterator[Fields]:
    return file.named([_g2_item(each) for each in file.root.iter("{*}newsItem")])


def read_newsml_1(file: XmlFile) -> Iterator[Fields]:
    items = list(file.root.iter("{*}NewsItem"))
    whole = [item for item in items if item.find("{*}Update") is None]
    yield from file.named([_newsml_1_item(item) for item in whole])
    if not items or len(whole) < len(items):
        raise UnreadableError("NewsML without a whole item; ask for complete revisions rather than updates")


def _nitf_article(nitf: Element) -> Fields:
    """The date is that of publication. Editors' notes and embedded media are not part of the text."""
    text = _story(nitf)
    if nitf.find("{*}body//{*}hl1") is None:
        text = _with_headlines(nitf.findall("{*}head/{*}title")[:1], text)
    return {
        "id": _attribute(nitf, "doc-id", "id-string"),
        "date": _first(_attribute(nitf, tag, name) for tag, name in _NITF_DATES),
        "collection": _attribute(nitf, "pubdata", "name"),
        "text": text,
    }


def _g2_item(item: Element) -> Fields:
    """Renditions are the same content, so the first with text is taken. A picture or video has only its caption."""
    text = _first(map(_rendition_text, item.iterfind("{*}contentSet/*")))
    captions = map(plain_text, item.iterfind("{*}contentMeta/{*}description"))
    return {
        "id": item.get("guid"),
        "date": _first(item.findtext("{*}" + path) for path in _G2_DATES),
        "revision": item.get("version", "1").strip().zfill(_REVISION_DIGITS),
        "text": _with_headlines(item.findall("{*}contentMeta/{*}headline")[:1], text or _paragraphs(captions)),
    }


def _rendition_text(rendition: Element) -> str:
    if local_name(rendition) == "inlineXML":
        return _story(rendition)
    kind = rendition.get("contenttype", "text/plain")
    if local_name(rendition) != "inlineData" or rendition.get("encoding") or not kind.startswith("text/"):
        return ""
    text = (rendition.text or "").strip()
    return strip_html(text) if kind.startswith("text/html") else text


def _newsml_1_item(item: Element) -> Fields:
    """An identifier ends in its revision, so every revision goes by the identifier of the first."""
    id = item.findtext("{*}Identification//{*}PublicIdentifier", "").strip()
    urn = _URN_REVISION.fullmatch(id)
    revision = item.findtext("{*}Identification//{*}RevisionId") or (urn[2] if urn else "1")
    return {
        "id": f"{urn[1]}:1" if urn else id,
        "date": _first(item.findtext("{*}" + path) for path in _NEWSML_1_DATES),
        "revision": revision.strip().zfill(_REVISION_DIGITS),
        "text": _component_text(item, set()),
    }


def _component_text(component: Element, headlines_above: set[str]) -> str:
    """Parts of a component complement each other, unless it lists equivalents. Each may repeat the headline."""
    lines = component.findall("{*}NewsLines/{*}HeadLine")[:1] + component.findall("{*}NewsLines/{*}SubHeadLine")
    headlines = [line for line in lines if plain_text(line) not in headlines_above]
    above = headlines_above | set(map(plain_text, lines))
    parts = (
        _content_text(part) if local_name(part) == "ContentItem" else _component_text(part, above)
        for part in component.iterchildren("{*}NewsComponent", "{*}ContentItem")
    )
    text = (_first(parts) or "") if component.get("EquivalentsList") == "yes" else _paragraphs(parts)
    return _with_headlines(headlines, text)


def _content_text(content_item: Element) -> str:
    """Encoded content, such as a picture, stands inside `Encoding`, and is passed over."""
    content = content_item.find("{*}DataContent")
    if content is None:
        return ""
    return _story(content) if len(content) else strip_html((content.text or "").strip())


def _story(root: Element) -> str:
    """Return the text, without a lead, an abstract or a second headline that only repeats another paragraph."""
    repeats = [each for each in root.iter("{*}p", "{*}hl2", "{*}abstract", "{*}block") if _may_repeat(each)]
    repeats = [each for each in repeats if not any(map(_may_repeat, each.iterancestors()))]
    if repeats:
        others = _to_compare(plain_text(root, _NOT_THE_STORY, repeats))
        for element in repeats.copy():
            parts = _to_compare(plain_text(element).removeprefix(_LEAD_LABEL))
            if not all(any(other.startswith(part) for other in others) for part in parts):
                repeats.remove(element)
                others += parts
    return plain_text(root, _NOT_THE_STORY, repeats)


def _to_compare(text: str) -> list[str]:
    return text.replace("\xa0", " ").split(PARAGRAPH_BREAK)


def _may_repeat(element: Element) -> bool:
    name = local_name(element)
    if name == "block":
        return "lead" in f"{element.get('class')} {element.get('id')}".lower()
    if name == "hl2":
        return local_name(element.getparent()) == "hedline"
    return name == "abstract" or (name == "p" and (element.text or "").startswith(_LEAD_LABEL))


def _with_headlines(headlines: list[Element], text: str) -> str:
    opening = text.split(PARAGRAPH_BREAK, 3)[:3]
    titles = (title for title in map(plain_text, headlines) if not text.startswith(title) and title not in opening)
    return _paragraphs([*titles, text])


def _paragraphs(texts: Iterable[str]) -> str:
    return PARAGRAPH_BREAK.join(filter(None, texts))


def _first(values: Iterable[str | None]) -> str | None:
    return next(filter(None, values), None)


def _attribute(root: Element, tag: str, name: str) -> str | None:
    return _first(each.get(name) for each in root.iter("{*}" + tag))
