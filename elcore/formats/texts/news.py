"""The IPTC's formats for news: NITF and NewsML-G2."""

from collections.abc import Iterator

from elcore.formats.markup import PARAGRAPH_BREAK, Element, local_name, plain_text, strip_html

_NOT_THE_STORY = frozenset({"note", "rights", "media-metadata", "media-object", "media-reference", "bibliography"})
_NITF_DATES = (
    ("pubdata", "date.publication"),
    ("date.issue", "norm"),
    ("date.release", "norm"),
    ("story.date", "norm"),
)
_G2_DATES = ("contentMeta/{*}contentCreated", "itemMeta/{*}firstCreated", "itemMeta/{*}versionCreated")


def news_items(root: Element) -> Iterator[dict[str, str | None]]:
    """Yield the id, date and text of every NewsML-G2 item or NITF article in a tree."""
    items = list(root.iter("{*}newsItem"))
    return map(_g2_item, items) if items else map(_nitf_article, root.iter("{*}nitf"))


def _nitf_article(nitf: Element) -> dict[str, str | None]:
    """The date is that of publication. Editors' notes and embedded media are not part of the text."""
    body = nitf.find("{*}body")
    text = "" if body is None else plain_text(body, _NOT_THE_STORY)
    if nitf.find("{*}body//{*}hl1") is None:
        text = _with_headline(nitf.find("{*}head/{*}title"), text)
    dates = (_attribute(nitf, tag, name) for tag, name in _NITF_DATES)
    return {"id": _attribute(nitf, "doc-id", "id-string"), "date": next(filter(None, dates), None), "text": text}


def _g2_item(item: Element) -> dict[str, str | None]:
    """Renditions are the same content, so the first with text is taken. A picture or video has only its caption."""
    renditions = map(_rendition_text, item.iterfind("{*}contentSet/*"))
    captions = map(plain_text, item.iterfind("{*}contentMeta/{*}description"))
    text = next(filter(None, renditions), None) or PARAGRAPH_BREAK.join(captions)
    dates = (item.findtext("{*}" + path) for path in _G2_DATES)
    return {
        "id": item.get("guid"),
        "revision": item.get("version", "1").strip().zfill(12),
        "date": next(filter(None, dates), None),
        "text": _with_headline(item.find("{*}contentMeta/{*}headline"), text),
    }


def _rendition_text(rendition: Element) -> str:
    if local_name(rendition) == "inlineXML":
        return plain_text(rendition, _NOT_THE_STORY)
    kind = rendition.get("contenttype", "text/plain")
    if local_name(rendition) != "inlineData" or rendition.get("encoding") or not kind.startswith("text/"):
        return ""
    text = (rendition.text or "").strip()
    return strip_html(text) if kind.startswith("text/html") else text


def _with_headline(headline: Element | None, text: str) -> str:
    title = "" if headline is None else plain_text(headline)
    return text if text.startswith(title) else PARAGRAPH_BREAK.join(filter(None, (title, text)))


def _attribute(root: Element, tag: str, name: str) -> str | None:
    return next(filter(None, (each.get(name) for each in root.iter("{*}" + tag))), None)
