"""ALTO: the words of one scanned page."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from elcore.formats.markup import PARAGRAPH_BREAK, Element, local_name

_HYPHENATED = re.compile(r"[^\W\d][-¬\u00ad]$")
_CONJUNCTIONS = ("en", "of", "und", "oder", "and", "or")
_UNSPACED = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]")


class Word(NamedTuple):
    """A `String` element."""

    content: str
    before: str
    """What parts it from the word before: nothing, a space or a paragraph break."""
    ends_line: bool = False
    is_broken: bool = False
    """Whether the page marks it as the first half of a word."""
    whole: str | None = None
    """For a first half, the whole word, if the page gives it."""


class Page(NamedTuple):
    """A page's words in reading order, and for each element id the range of words that it holds."""

    words: list[Word]
    ranges: dict[str, range]


def read_page(alto: Element) -> Page:
    """Read any version of ALTO."""
    page = Page([], {})
    # `SP` is optional. Where a page uses it, strings without one between them touch, as a word and its comma do.
    has_spaces = next(alto.iter("{*}SP"), None) is not None
    for layout in alto.iter("{*}Layout"):
        _read_element(layout, page, has_spaces)
    return page


def join_words(words: Iterable[Word]) -> str:
    """Return running text: the lines of a block become one paragraph, and hyphenated words are whole again."""
    pieces: list[str] = []
    previous = None
    for word in words:
        if previous is None:
            pieces.append(word.content)
        elif previous.is_broken:
            joined = pieces[-1].rstrip("-¬\u00ad") + word.content
            # The whole word may leave out the punctuation around its halves.
            pieces[-1] = previous.whole if previous.whole and previous.whole not in joined else joined
        elif previous.ends_line and word.before == " " and _HYPHENATED.search(previous.content):
            pieces[-1] = _rejoin(pieces[-1], word.content)
        elif word.before == " " and _UNSPACED.match(word.content) and _UNSPACED.match(previous.content[-1]):
            pieces.append(word.content)
        else:
            pieces += [word.before, word.content]
        previous = word
    return "".join(pieces)


def _rejoin(first: str, second: str) -> str:
    """Where the page does not say, the case tells Amster-/dam from Noord-/Holland."""
    if second in _CONJUNCTIONS:  # in- en uitvoer
        return f"{first} {second}"
    is_one_word = first[-1] != "-" or second[0].islower() or (first + second).isupper()
    return (first[:-1] if is_one_word else first) + second


def _read_element(element: Element, page: Page, has_spaces: bool) -> None:
    first = len(page.words)
    if local_name(element) == "TextLine":
        _read_line(element, page, has_spaces)
    else:
        for child in element:
            _read_element(child, page, has_spaces)
        if local_name(element) == "TextBlock" and len(page.words) > first:
            page.words[first] = page.words[first]._replace(before=PARAGRAPH_BREAK)
    page.ranges[element.get("ID", "")] = range(first, len(page.words))


def _read_line(line: Element, page: Page, has_spaces: bool) -> None:
    words, before = page.words, " "
    first = len(words)
    for child in line:
        name, start = local_name(child), len(words)
        if name == "String" and (content := child.get("CONTENT", "").strip()):
            is_broken = child.get("SUBS_TYPE") == "HypPart1"
            words.append(Word(content, before, False, is_broken, child.get("SUBS_CONTENT") if is_broken else None))
            before = "" if has_spaces else " "
        elif name == "SP":
            before = " "
        elif name == "HYP" and start > first and not words[-1].is_broken:
            words[-1] = words[-1]._replace(content=words[-1].content.rstrip("-") + "-")
        page.ranges[child.get("ID", "")] = range(start, len(words))
    if len(words) > first:
        words[-1] = words[-1]._replace(ends_line=True)
