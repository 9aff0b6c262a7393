"""The text that a reader of wikitext sees, and the places of its links."""

import re
from dataclasses import dataclass, field
from typing import Any

import mwparserfromhell
from mwparserfromhell import nodes
from mwparserfromhell.wikicode import Wikicode

MEDIA = re.compile(r"\.(jpe?g|png|gif|svg|tiff?|og[gav]|webm|pdf)$", re.IGNORECASE)
_OTHER_NAMESPACE = re.compile(r":?[^\W\d][\w-]*:\S|(category|categorie|kategorie):", re.IGNORECASE)
_HIDDEN_TAGS = {"ref", "references", "table", "gallery", "imagemap", "math", "timeline", "score", "syntaxhighlight"}
_FOOTNOTE = re.compile(r"<ref(?: [^<>]*)?(?<!/)>[^<]*</ref>")
_MARKUP = re.compile(r"'{2,}|__[A-Z]+__")
_LINK_TRAIL = re.compile(r"[a-zà-öø-ÿß]+")

_DATE_TEMPLATE = re.compile(r"(?<!up)date(?!d)|datum")
_SHOWS_FIRST = re.compile(
    r"no(wrap|br|bold|italic)|small(er|caps)?|big(ger)?|em|strong|sic|abbr|tooltip|nihongo3?|lang-[\w-]+|flag(country|u)?"
)
_SHOWS_LAST = re.compile(r"langx?|transl(it|iteration)?|taal|colou?r")
_SHOWS_ALL = re.compile(r"sortname|hms|uss|ss|rms|mv")
_LINKS_FIRST = re.compile(r"w|ill|interlanguage link|link-[a-z]+|le|lj|ilh")
_LINKS_THIRD = re.compile(r"tsl|translink")
_NOTE_TEMPLATE = re.compile(r"(efn|refn|sfn|ref|note|noot|cite|citeer|citation|harv|notetag|clarify|bron).*|r|rp")
_CHARACTER_TEMPLATES = {"nbsp": " ", "ndash": "–", "mdash": "—", "snd": " – ", "'": "'", "'s": "'s", "·": " · "}

_CONVERSION = re.compile(r"-\{(?!\{)((?:(?!-\{|\}-).){0,2000})\}-", re.DOTALL)
_CONVERSION_FLAGS = re.compile(r"\s*([ADHNRT-]|zh(-[a-z]+)?)?(;\s*([ADHNRT-]|zh(-[a-z]+)?))*\s*\|")
_VARIANT = re.compile(r"(?:^|;)(?:[^;]*?=>)?\s*(zh(?:-[a-z]+)?)\s*:")
_PREFERRED_VARIANTS = ("zh-cn", "zh-hans", "zh-sg", "zh")


def parse(wikitext: str) -> Wikicode:
    """Parse a page, with the Chinese wikis' `-{zh-cn:...;zh-tw:...}-` replaced by its Simplified form."""
    wikitext = _FOOTNOTE.sub("<ref/>", wikitext)  # They show nothing, and their templates are slow to parse.
    for _ in range(3):  # Inner ones first.
        wikitext = _CONVERSION.sub(_converted, wikitext)
    return mwparserfromhell.parse(wikitext, skip_style_tags=True)


def template_name(template: nodes.Template) -> str:
    return " ".join(template.name.strip_code().replace("_", " ").lower().removeprefix("template:").split())


def normal_title(target: str) -> str:
    """Return a link's target as the title of its page."""
    title = " ".join(target.replace("_", " ").split())
    return title[:1].upper() + title[1:]


def _converted(match: re.Match[str]) -> str:
    flags = _CONVERSION_FLAGS.match(match[1])
    rule = match[1][flags.end() if flags else 0 :]
    if flags and {"H", "T", "-"} & set(re.split(r"[\s;|]+", flags[0])):  # Rules for the page, which show nothing.
        return ""
    before, *parts = _VARIANT.split(rule)
    variants = dict(zip(parts[::2], parts[1::2], strict=True))
    if before or not variants:
        return rule
    return next((variants[name] for name in _PREFERRED_VARIANTS if name in variants), parts[1]).strip(" \n;")


@dataclass
class PlainText:
    """`in_field` says that the code is a field of an infobox, where a template is text even on a line of its own."""

    in_field: bool = False
    text: str = ""
    links: list[dict[str, Any]] = field(default_factory=list)

    def read(self, code: Wikicode) -> "PlainText":
        for node in code.nodes:
            if isinstance(node, nodes.Text):
                self._add_text(str(node))
            elif isinstance(node, nodes.Wikilink):
                self._add_link(node.title, node.text)
            elif isinstance(node, nodes.HTMLEntity):
                self.text += node.normalize().encode(errors="replace").decode()
            elif isinstance(node, nodes.Heading | nodes.ExternalLink) and node.title:
                self.read(node.title)
            elif isinstance(node, nodes.Tag) and str(node.tag).lower() not in _HIDDEN_TAGS:
                self.text += " " if node.self_closing else ""
                self.read(node.contents)
            elif isinstance(node, nodes.Template):
                self._add_template(node)
        return self

    def _add_template(self, template: nodes.Template) -> None:
        """A dump does not expand templates. One that we do not know shows its links, if it stands in a sentence."""
        name = template_name(template)
        values = [each.value for each in template.params if each.name.strip().isdecimal() and each.value.strip()]
        if not values:
            self.text += _CHARACTER_TEMPLATES.get(name, "")
        elif _LINKS_FIRST.fullmatch(name):
            label = template.get("lt").value if template.has("lt") else None
            self._add_link(values[0], values[1] if name == "w" and len(values) > 1 else label)
        elif _LINKS_THIRD.fullmatch(name) and len(values) > 2:
            self._add_link(values[2], values[3] if len(values) > 3 else None)
        elif _SHOWS_FIRST.fullmatch(name):
            self.read(values[0])
        elif _SHOWS_LAST.fullmatch(name):
            self.read(values[-1])
        elif _SHOWS_ALL.fullmatch(name):
            self._add_all(values[:2] if name == "sortname" else [parse(name.upper()), values[0]], " ")
        elif _DATE_TEMPLATE.search(name):
            self.text += "-".join(value.strip() for value in values)
        elif (self.in_field or self.text[self.text.rfind("\n") + 1 :].strip()) and not _NOTE_TEMPLATE.fullmatch(name):
            self._add_all([value for value in values if value.filter_wikilinks()], ", ")

    def _add_all(self, values: list[Wikicode], separator: str) -> None:
        for number, value in enumerate(values):
            self.text += separator if number else ""
            self.read(value)

    def _add_text(self, text: str) -> None:
        trail = _LINK_TRAIL.match(text)
        if trail and self.links and self.links[-1]["offset"] + len(self.links[-1]["mention"]) == len(self.text):
            self.links[-1]["mention"] += trail[0]
        self.text += _MARKUP.sub("", text)

    def _add_link(self, title: Wikicode, label: Wikicode | None) -> None:
        target = title.strip_code().strip()
        elsewhere = _OTHER_NAMESPACE.match(target)
        if MEDIA.search(target) or (elsewhere and not (label and target[0] in ":w")):
            return
        shown = PlainText().read(label or title).text.strip()
        if shown and not elsewhere and "#" not in target:  # A section is seldom about its page's entity.
            self.links.append({"offset": len(self.text), "mention": shown, "target": normal_title(target)})
        self.text += shown
