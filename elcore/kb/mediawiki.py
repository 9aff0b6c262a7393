"""MediaWiki's XML dumps: articles become entities, and their hyperlinks labelled mentions."""

import re
from typing import Any

import pyarrow as pa
from lxml import etree
from mwparserfromhell import nodes

from elcore.kb.entities import SCHEMA, Entity, make_entity
from elcore.kb.wikidata import BROKEN
from elcore.kb.wikitext import MEDIA, PlainText, parse, template_name
from elcore.text.folding import simplified

PAGE_END = "</page>"
PAGES = pa.schema(
    {
        "title": pa.string(),
        "key": pa.string(),
        "redirect": pa.string(),
        "entity": pa.struct(SCHEMA),
        "text": pa.string(),
        "links": pa.list_(
            pa.struct({"offset": pa.int32(), "mention": pa.string(), "target": pa.string(), "key": pa.string()})
        ),
        "skipped": pa.string(),
    }
)
"""A page has a `redirect`, or an `entity` with text and links, or the reason why it is `skipped`.
A `key` is the `script_key` of a title."""

QUALIFIER = r"\s*[(（][^()（）]*[)）]$"
DISAMBIGUATION, SECTION_REDIRECT = "disambiguation", "redirect_to_a_section"
_DISAMBIGUATION = re.compile(
    r"dp|dpintro|dab|disamb|(hn|geo|number|school|road)dis|begriffsklärung|homonymie|消歧[义義][页頁]?|分歧[义義]?[页頁]"
    r"|(?!italic |r |redirect )[\w -]*disambig(uation)?([ -]cleanup| page)?"
)
_TO_SECTION = re.compile(r"[^\[]*\[\[[^\]|#]*#[^\]|]")
_INFOBOX = re.compile(r"infobox[ _](.+)", re.IGNORECASE)
_MAX_SUMMARY, _MAX_FACT = 1000, 200


def article_entity(title: str, text: str, types: list[str], facts: list[tuple[str, str]]) -> Entity:
    """Return the entity that an article is about. Its id is the title, and its summary the first paragraph."""
    name = re.sub(QUALIFIER, "", title) or title
    summary = next((line for line in text.splitlines() if line.strip()), "")[:_MAX_SUMMARY]
    qualifier = title.removeprefix(name).strip(" ()（）")
    facts = [("sense", qualifier), ("summary", summary), *facts]
    return make_entity(title, name, [title] if qualifier else [], types, facts)


def script_key(title: str) -> str:
    """Return a title in Simplified Chinese. A Chinese wiki finds a page by a link in either script."""
    return title if title.isascii() else "".join(map(simplified, title))


def parse_page(record: str) -> dict[str, Any] | None:
    """Return a row of `PAGES` for the text up to a `PAGE_END`, or None for what follows the last page."""
    start = record.find("<page>")
    if start < 0:
        return None
    try:
        page = etree.fromstring(record[start:] + PAGE_END, etree.XMLParser(resolve_entities=False, huge_tree=True))
    except etree.XMLSyntaxError:
        return {"skipped": BROKEN, "text": record[start : start + 200]}
    title, wikitext = page.findtext("title", ""), page.findtext("revision[last()]/text", "")
    named = {"title": title, "key": script_key(title)}
    if page.findtext("ns", "0") != "0":
        return named | {"skipped": "not_an_article"}
    if (redirect := page.find("redirect")) is not None:
        is_section = _TO_SECTION.match(wikitext)  # Such as a member of a band, who is not the band.
        return named | ({"skipped": SECTION_REDIRECT} if is_section else {"redirect": redirect.get("title", "")})
    code = parse(wikitext)
    templates = code.filter_templates(recursive=False)
    if "__DISAMBIG__" in wikitext or any(_DISAMBIGUATION.fullmatch(template_name(each)) for each in templates):
        return named | {"skipped": DISAMBIGUATION}
    plain = PlainText().read(code)
    links = [link | {"key": script_key(link["target"])} for link in plain.links]
    return named | {
        "entity": article_entity(title, plain.text, *_infoboxes(templates)),
        "text": plain.text,
        "links": links,
    }


def _infoboxes(templates: list[nodes.Template]) -> tuple[list[str], list[tuple[str, str]]]:
    """Return the kinds of an article's infoboxes, and their fields."""
    types, facts = [], []
    for template in templates:
        if kind := _INFOBOX.fullmatch(template.name.strip_code().strip()):
            types.append(kind[1])
            facts += [
                (str(each.name), " ".join(PlainText(in_field=True).read(each.value).text.split()))
                for each in template.params
            ]
    return types, [(name, value[:_MAX_FACT]) for name, value in facts if not MEDIA.search(value)]
