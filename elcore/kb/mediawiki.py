"""MediaWiki's XML dumps: articles become entities, and their hyperlinks labelled mentions."""

import re
from dataclasses import dataclass, field
from typing import Any

import mwparserfromhell
import pyarrow as pa
from lxml import etree
from mwparserfromhell import nodes
from mwparserfromhell.wikicode import Wikicode

from elcore.errors import InputError
from elcore.kb.entities import SCHEMA, Entity, make_entity

PAGE_END = "</page>"
PAGES = pa.schema(
    {
        "title": pa.string(),
        "redirect": pa.string(),
        "entity": pa.struct(SCHEMA),
        "text": pa.string(),
        "links": pa.list_(pa.struct({"offset": pa.int32(), "mention": pa.string(), "target": pa.string()})),
        "skipped": pa.string(),
    }
)
"""A page has a `redirect`, or an `entity` with text and links, or the reason why it is `skipped`."""

QUALIFIER = r"\s*[(（][^()（）]*[)）]$"
_DISAMBIGUATION = re.compile(r"dp|dpintro|dab|(hn|geo)dis|.*disambig.*|begriffsklärung|消歧[义義]", re.IGNORECASE)
_INFOBOX = re.compile(r"infobox[ _](.+)", re.IGNORECASE)
_DATE_TEMPLATE = re.compile(r"date|datum", re.IGNORECASE)
_MEDIA = re.compile(r"\.(jpe?g|png|gif|svg|tiff?|og[gav]|webm|pdf)$", re.IGNORECASE)
_OTHER_NAMESPACE = re.compile(r":?[^\W\d][\w-]*:\S|(category|categorie|kategorie):", re.IGNORECASE)
_HIDDEN_TAGS = {"ref", "references", "table", "gallery", "imagemap", "math", "timeline", "score", "syntaxhighlight"}
_MARKUP = re.compile(r"'{2,}|__[A-Z]+__")
_LINK_TRAIL = re.compile(r"[a-zà-öø-ÿß]+")
_MAX_SUMMARY, _MAX_FACT = 1000, 200


def article_entity(title: str, text: str, types: list[str], facts: list[tuple[str, str]]) -> Entity:
    """Return the entity that an article is about. Its id is the title, and its summary the first paragraph."""
    name = re.sub(QUALIFIER, "", title) or title
    summary = next((line for line in text.splitlines() if line.strip()), "")[:_MAX_SUMMARY]
    qualifier = title.removeprefix(name).strip(" ()（）")
    facts = [("sense", qualifier), ("summary", summary), *facts]
    return make_entity(title, name, [title] if qualifier else [], types, facts)


def normal_title(target: str) -> str:
    """Return a link's target as the title of its page."""
    title = " ".join(target.replace("_", " ").split())
    return title[:1].upper() + title[1:]


def parse_page(record: str) -> dict[str, Any] | None:
    """Return a row of `PAGES` for the text up to a `PAGE_END`, or None for what follows the last page."""
    start = record.find("<page>")
    if start < 0:
        return None
    try:
        page = etree.fromstring(record[start:] + PAGE_END, etree.XMLParser(resolve_entities=False, huge_tree=True))
    except etree.XMLSyntaxError as error:
        raise InputError(f"broken page {record[start : start + 80]!r}: {error}. Is the dump complete?") from None
    title = page.findtext("title", "")
    if page.findtext("ns", "0") != "0":
        return {"title": title, "skipped": "not_an_article"}
    if (redirect := page.find("redirect")) is not None:
        return {"title": title, "redirect": redirect.get("title", "")}
    code = mwparserfromhell.parse(page.findtext("revision[last()]/text", ""), skip_style_tags=True)
    templates = code.filter_templates(recursive=False)
    if any(_DISAMBIGUATION.fullmatch(template.name.strip()) for template in templates):
        return {"title": title, "skipped": "disambiguation"}
    plain = _PlainText().read(code)
    entity = article_entity(title, plain.text, *_infoboxes(templates))
    return {"title": title, "entity": entity, "text": plain.text, "links": plain.links}


def _infoboxes(templates: list[nodes.Template]) -> tuple[list[str], list[tuple[str, str]]]:
    """Return the kinds of an article's infoboxes, and their fields."""
    types, facts = [], []
    for template in templates:
        if kind := _INFOBOX.fullmatch(template.name.strip_code().strip()):
            types.append(kind[1])
            facts += [
                (str(each.name), " ".join(_PlainText().read(each.value).text.split())) for each in template.params
            ]
    return types, [(name, value[:_MAX_FACT]) for name, value in facts if not _MEDIA.search(value)]


@dataclass
class _PlainText:
    """The text that a reader of wikitext sees, and the places of its links."""

    text: str = ""
    links: list[dict[str, Any]] = field(default_factory=list)

    def read(self, code: Wikicode) -> "_PlainText":
        for node in code.nodes:
            if isinstance(node, nodes.Text):
                self._add_text(str(node))
            elif isinstance(node, nodes.Wikilink):
                self._add_link(node)
            elif isinstance(node, nodes.HTMLEntity):
                self.text += node.normalize().encode(errors="replace").decode()
            elif isinstance(node, nodes.Heading | nodes.ExternalLink) and node.title:
                self.read(node.title)
            elif isinstance(node, nodes.Tag) and str(node.tag).lower() not in _HIDDEN_TAGS:
                self.text += " " if node.self_closing else ""
                self.read(node.contents)
            elif isinstance(node, nodes.Template) and _DATE_TEMPLATE.search(str(node.name)):
                self.text += "-".join(str(each).strip() for each in node.params if not each.showkey)
        return self

    def _add_text(self, text: str) -> None:
        trail = _LINK_TRAIL.match(text)
        if trail and self.links and self.links[-1]["offset"] + len(self.links[-1]["mention"]) == len(self.text):
            self.links[-1]["mention"] += trail[0]
        self.text += _MARKUP.sub("", text)

    def _add_link(self, link: nodes.Wikilink) -> None:
        target = link.title.strip_code().strip()
        elsewhere = _OTHER_NAMESPACE.match(target)
        if _MEDIA.search(target) or (elsewhere and not (link.text and target[0] in ":w")):
            return
        shown = _PlainText().read(link.text or link.title).text.strip()
        if shown and not elsewhere and "#" not in target:  # A section is seldom about its page's entity.
            self.links.append({"offset": len(self.text), "mention": shown, "target": normal_title(target)})
        self.text += shown
