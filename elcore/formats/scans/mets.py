"""METS: which words of which pages make up each article of an issue."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from elcore.formats.dates import Date, parse_date
from elcore.formats.markup import Element, local_name
from elcore.formats.records import UnreadableError
from elcore.formats.scans.words import Page, article_words, running_text
from elcore.formats.xml_files import XmlFile

CONTENTS_FOLDER = "toc"
"""The BnF describes an issue's articles in a second METS file, in this folder."""
_XLINK = "{http://www.w3.org/1999/xlink}"
_ARTICLE_TYPES = frozenset({"article", "advert", "advertisement", "obituary", "death_notice", "chapter"})


def read_mets(issue: XmlFile) -> Iterator[dict[str, Any]]:
    """Yield each article, then for each page the text that no article claims. A missing page raises at the end."""
    mets, files = issue.root, issue.files
    for path in files.unread():
        if posixpath.basename(posixpath.dirname(path)) == CONTENTS_FOLDER:
            contents = files.open(path)
            if local_name(contents.root) == "mets" and _article_divisions(contents.root):
                yield from read_mets(contents)
    paths = {file: files.find(issue.path, href) for file, href in _locations(mets).items()}
    fresh = {file: path for file, path in paths.items() if path not in files.read}
    pages, faults = {}, []
    for file, path in fresh.items():
        try:
            if (page := files.open(path).page()) is not None:
                pages[file] = page
        except UnreadableError as error:
            faults.append(error)
    if not pages and not faults and len(fresh) == len(paths):
        raise UnreadableError("a METS file that lists no pages of text", issue.path)
    about = {"date": _issue_date(mets), "collection": _title(mets)}
    for id, fields in _articles(mets, _one_for_each_sheet(mets, pages)) if pages else ():
        yield {"id": f"{issue.name}#{id}", **about, **fields}
    if faults:
        raise faults[0]


def _locations(mets: Element) -> dict[str, str]:
    """Return the location of each file that may be a page, by file id."""
    locations = {}
    for file in mets.iter("{*}file"):
        location = file.find("{*}FLocat")
        href = "" if location is None else location.get(_XLINK + "href") or location.get("LOCREF", "")
        href = unquote(href).replace("\\", "/")
        if href.lower().endswith((".xml", ".alto", ".hocr")) and file.getparent().get("USE") != CONTENTS_FOLDER:
            locations[file.get("ID", "")] = href.removeprefix("file://").removeprefix("./")
    return locations


def _one_for_each_sheet(mets: Element, pages: dict[str, Page]) -> dict[str, Page]:
    """Of several transcriptions of one scan, keep the one that articles point into, or else the longest."""
    pointed_at = {area.get("FILEID") for area in mets.iter("{*}area") if area.get("BEGIN")}
    dropped = set()
    for sheet in mets.iter("{*}div"):
        if sheet.get("TYPE", "").lower().endswith("page"):
            files = [file for each in sheet.iterfind("{*}fptr") if (file := each.get("FILEID")) in pages]
            files.sort(key=lambda file: (file not in pointed_at, -len(pages[file].words)))
            dropped.update(set(files) - set(files[:1]))
    return {file: page for file, page in pages.items() if file not in dropped}


def _issue_date(mets: Element) -> str | None:
    """Return the date from the MODS or Dublin Core records: the issue's own rather than its newspaper's or scan's."""
    dates = [each for each in mets.iter("{*}dateIssued") if each.text and not _describes_scan(each)]
    dates.sort(key=lambda each: (each.get("keyDate") != "yes", _describes_host(each)))
    if dates:
        return dates[0].text
    others = [each.text for records in mets.iter("{*}dmdSec") for each in records.iter("{*}date", "{*}issued")]
    return max(others, key=lambda text: _precision(parse_date(text, "dmy")), default=None)


def _precision(date: Date) -> int:
    return len(date.text or "") if date.year else 0


def _describes_scan(date: Element) -> bool:
    origin = date.getparent()
    return origin.get("eventType") == "digitization" or "electronic" in origin.findtext("{*}edition", "").lower()


def _describes_host(element: Element) -> bool:
    return any(local_name(each) == "relatedItem" for each in element.iterancestors())


def _title(mets: Element) -> str | None:
    """Return the newspaper's title, or else its number in a catalogue."""
    host = "{*}dmdSec[1]//{*}relatedItem[@type='host']/"
    paths = (host + "/{*}title", "{*}dmdSec//{*}titleInfo/{*}title", host + "{*}identifier", "{*}dmdSec//{*}relation")
    return next(filter(None, map(mets.findtext, paths)), None)


def _articles(mets: Element, pages: Mapping[str, Page]) -> Iterator[tuple[str, dict[str, Any]]]:
    """`pages` is keyed by file id. An article points at its areas itself, or through `structLink`."""
    divisions = {div.get("ID"): div for div in mets.iter("{*}div")}
    links = _links(mets)
    for number, article in enumerate(_article_divisions(mets), 1):
        linked = [divisions[to] for div in article.iter("{*}div") for to in links[div.get("ID", "")] if to in divisions]
        areas = (area for holder in (article, *linked) for area in holder.iter("{*}area"))
        words = article_words(filter(None, (_words_of(area, pages) for area in areas)))
        yield article.get("ID") or f"article{number}", running_text(words)
    for file, page in pages.items():
        if rest := page.take_rest():
            yield file, running_text(rest)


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


def _words_of(area: Element, pages: Mapping[str, Page]) -> tuple[Page, range] | None:
    """Return an area's page and words: None for an area of an image, or one that names no element of its page."""
    page, begin = pages.get(area.get("FILEID", "")), area.get("BEGIN")
    end = area.get("END") or begin
    if page and begin and begin in page.ranges and end in page.ranges:
        return page, range(page.ranges[begin].start, page.ranges[end].stop)
    return None
