"""METS: which words of which ALTO pages make up each article of an issue."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from elcore.formats.markup import PARAGRAPH_BREAK, Element, local_name
from elcore.formats.scans.alto import Page, Word, join_words

_XLINK = "{http://www.w3.org/1999/xlink}"
_ARTICLE_TYPES = frozenset({"article", "advert", "advertisement", "obituary", "death_notice", "chapter"})


def page_locations(mets: Element) -> dict[str, str]:
    """Return the location of each XML file that the issue lists, by file id."""
    locations = {}
    for file in mets.iter("{*}file"):
        location = file.find("{*}FLocat")
        href = "" if location is None else unquote(location.get(_XLINK + "href", "")).replace("\\", "/")
        if href.lower().endswith((".xml", ".alto")):
            locations[file.get("ID", "")] = href.removeprefix("file://").removeprefix("./")
    return locations


def issue_date(mets: Element) -> str | None:
    """Return the issue's date from its MODS or Dublin Core record."""
    dates = [each for each in mets.iter("{*}dateIssued") if each.text]
    dates.sort(key=lambda each: (each.get("keyDate") != "yes", _describes_host(each)))
    return dates[0].text if dates else mets.findtext("{*}dmdSec//{*}date")


def articles(mets: Element, pages: Mapping[str, Page]) -> Iterator[tuple[str, str]]:
    """Yield the id and text of each article, then per page the text that no article claims.

    `pages` is keyed by file id. An article points at its areas itself, or through `structLink`.
    """
    divisions = {div.get("ID"): div for div in mets.iter("{*}div")}
    links = _links(mets)
    claimed: dict[str, set[int]] = defaultdict(set)
    for number, article in enumerate(_article_divisions(mets), 1):
        linked = [divisions[to] for div in article.iter("{*}div") for to in links[div.get("ID", "")] if to in divisions]
        areas = [area for holder in (article, *linked) for area in holder.iter("{*}area")]
        words: list[Word] = []
        for file, indices in dict.fromkeys(_word_range(area, pages) for area in areas):
            if indices:
                first, *rest = pages[file].words[indices.start : indices.stop]
                words += [first._replace(before=_before(words, first)), *rest]
                claimed[file].update(indices)
        yield article.get("ID") or f"article{number}", join_words(words)
    for file, page in pages.items():
        rest = [
            word._replace(before=PARAGRAPH_BREAK) if index - 1 in claimed[file] else word
            for index, word in enumerate(page.words)
            if index not in claimed[file]
        ]
        if rest:
            yield file, join_words(rest)


def _before(words: list[Word], first: Word) -> str:
    """An area that goes on in lower case continues the sentence of the column before it."""
    return " " if words and first.content[0].islower() else first.before or " "


def _describes_host(element: Element) -> bool:
    return any(local_name(each) == "relatedItem" for each in element.iterancestors())


def _article_divisions(mets: Element) -> list[Element]:
    def is_article(div: Element) -> bool:
        return div.get("TYPE", "").lower() in _ARTICLE_TYPES

    maps = [each for each in mets.iter("{*}structMap") if each.get("TYPE", "").lower() != "physical"]
    divisions = (div for each in maps for div in each.iter("{*}div"))
    return [div for div in divisions if is_article(div) and not any(map(is_article, div.iterancestors("{*}div")))]


def _links(mets: Element) -> dict[str, list[str]]:
    links = defaultdict(list)
    for link in mets.iter("{*}smLink"):
        links[link.get(_XLINK + "from", "")].append(link.get(_XLINK + "to", ""))
    for group in mets.iter("{*}smLinkGrp"):
        labelled = defaultdict(list)
        for locator in group.iter("{*}smLocatorLink"):
            labelled[locator.get(_XLINK + "label")].append(locator.get(_XLINK + "href", "").rpartition("#")[2])
        for arc in group.iter("{*}smArcLink"):
            for source in labelled[arc.get(_XLINK + "from")]:
                links[source] += labelled[arc.get(_XLINK + "to")]
    return links


def _word_range(area: Element, pages: Mapping[str, Page]) -> tuple[str, range]:
    """Return an area's page and words: none for an area of an image, or one that names no element of its page."""
    file, begin = area.get("FILEID", ""), area.get("BEGIN")
    ranges = pages[file].ranges if file in pages else {}
    end = area.get("END") or begin
    if begin and end and begin in ranges and end in ranges:
        return file, range(ranges[begin].start, ranges[end].stop)
    return file, range(0)
