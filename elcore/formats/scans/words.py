"""Words as they stand in lines and blocks, and the running text that they make."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate, chain
from typing import Any, NamedTuple

from elcore.formats.anchors import Anchor, Box, Cue
from elcore.formats.markup import PARAGRAPH_BREAK

TOUCHING, SPACE, LINE, BLOCK = "", " ", "\n", PARAGRAPH_BREAK
HYPHENS = "-‐¬\u00ad⸗="  # The last two are Fraktur's, as it is and as OCR reads it.
UNSPACED = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]")
_CONJUNCTIONS = ("en", "of", "und", "oder", "and", "or")
_PUNCTUATION = "\"'„“”‘’«»()[].,;:!?"
_MAX_WORDS_BETWEEN_HALVES = 500


class Half(NamedTuple):
    """A page's mark on a part of a hyphenated word."""

    is_first: bool
    whole: str | None


@dataclass
class Words:
    """Words in columns. None is empty."""

    contents: list[str] = field(default_factory=list)
    before: list[str] = field(default_factory=list)
    """What parts each word from the one before: `TOUCHING`, `SPACE`, `LINE` or `BLOCK`."""
    halves: list[Half | None] = field(default_factory=list)
    places: list[Box | Cue | None] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.contents)

    def add(self, content: str, before: str, place: Box | Cue | None = None, half: Half | None = None) -> None:
        self.contents.append(content)
        self.before.append(before)
        self.halves.append(half)
        self.places.append(place)

    def extend(self, other: "Words", indices: range, before: str) -> None:
        """Add a run of another page's words, parted by `before` from those that are here."""
        if indices:
            self.contents += other.contents[indices.start : indices.stop]
            self.before += [before, *other.before[indices.start + 1 : indices.stop]]
            self.halves += other.halves[indices.start : indices.stop]
            self.places += other.places[indices.start : indices.stop]


@dataclass
class Page:
    """A file's words as it has them, the words of each element by its id, and the runs to read first."""

    words: Words = field(default_factory=Words)
    ranges: dict[str, range] = field(default_factory=dict)
    order: list[range] = field(default_factory=list)
    _taken: bytearray | None = None

    def take(self, indices: range) -> list[range]:
        """Return the runs among `indices` that were not taken before, so that no word is read twice."""
        if self._taken is None:
            self._taken = bytearray(len(self.words))
        runs, start = [], indices.start
        while (start := self._taken.find(0, start, indices.stop)) >= 0:
            stop = self._taken.find(1, start, indices.stop)
            runs.append(range(start, indices.stop if stop < 0 else stop))
            self._taken[start : runs[-1].stop] = b"\1" * len(runs[-1])
        return runs

    def take_rest(self) -> Words:
        """Return the words that were not taken, in reading order."""
        words = Words()
        for indices in (*self.order, range(len(self.words))):
            for run in self.take(indices):
                before = self.words.before[run.start]
                words.extend(self.words, run, (before or SPACE) if self.order and run == indices else BLOCK)
        return words


def sheet_name(file_name: str | None, number: int, n_sheets: int) -> str | None:
    """Return what a `Box` calls its page: the file's name, with a number if the file holds several."""
    return f"{file_name}#{number}" if file_name and n_sheets > 1 else file_name


def article_words(areas: Iterable[tuple[Page, range]]) -> Words:
    """Take an article's words. An area that starts in lower case goes on with the sentence of the one before it."""
    words = Words()
    for page, indices in areas:
        for run in page.take(indices):
            before = page.words.before[run.start] or SPACE
            goes_on = before == BLOCK and page.words.contents[run.start][0].islower()
            words.extend(page.words, run, LINE if goes_on else before)
    return words


def running_text(words: Words, keep_spaces: bool = False) -> dict[str, Any]:
    """Return the fields `text` and `anchors`. A block's lines become a paragraph, and hyphenated words are whole.

    OCR puts spaces between Chinese characters, so those are dropped unless `keep_spaces`.
    """
    joined = _Joined(words)
    for index in [index for index, half in enumerate(words.halves) if half and half.is_first]:
        joined.join_marked(index)
    for index in [index for index, before in enumerate(words.before) if before in (LINE, BLOCK)]:
        joined.end_line(index)
    if UNSPACED.search("".join(words.contents)):
        joined.close_up_chinese(keep_spaces)
    return {
        "text": "".join(chain.from_iterable(zip(joined.before, joined.pieces, strict=True))),
        "anchors": joined.anchors(),
    }


def across_lines(first: str, second: str) -> str:
    """Join the last word of a line to the first of the next. The case tells Amster-/dam from Noord-/Holland."""
    if not is_hyphenated(first):
        return first + second if UNSPACED.match(first[-1]) and UNSPACED.match(second) else f"{first} {second}"
    if second in _CONJUNCTIONS:  # in- en uitvoer
        return f"{first[:-1]}- {second}"
    is_one_word = first[-1] == "\u00ad" or second[0].islower() or (first + second).isupper()
    return first[:-1] + second if is_one_word else f"{first[:-1]}-{second}"


def is_hyphenated(word: str) -> bool:
    return len(word) > 1 and word[-1] in HYPHENS and not word[-2].isdigit() and word[-2] not in HYPHENS + _PUNCTUATION


class _Joined:
    """A piece of text for each word. A second half moves into the piece of its first half, and leaves its own empty."""

    def __init__(self, words: Words) -> None:
        self.words = words
        self.pieces, self.before = words.contents.copy(), [TOUCHING, *words.before[1:]][: len(words)]
        self.moved_to: dict[int, int] = {}

    def join_marked(self, first: int) -> None:
        second = self._second_half(first)
        if second is None:
            return
        whole = self.words.halves[first].whole  # type: ignore[union-attr]
        head = self.moved_to.get(first, first)
        spelled = self.pieces[head].rstrip(HYPHENS) + self.pieces[second]
        if whole and (whole == self.pieces[head] or whole.casefold() not in spelled.casefold()):
            # The whole word may leave out the punctuation around its halves.
            opening = spelled[: len(spelled) - len(spelled.lstrip(_PUNCTUATION))]
            closing = spelled[len(spelled.rstrip(_PUNCTUATION)) :]
            if spelled.strip(_PUNCTUATION) and whole.strip(_PUNCTUATION):
                spelled = opening + whole.strip(_PUNCTUATION) + closing
        if second > first + 1 and second + 1 < len(self.pieces) and self.before[second] == BLOCK:
            self.before[second + 1] = BLOCK
        self._move(second, head, spelled)

    def end_line(self, index: int) -> None:
        """Settle what stands between a word that starts a line or a block and the word before it."""
        if index == 0 or index in self.moved_to:
            return
        last = self.moved_to.get(index - 1, index - 1)
        if last > 0 and self.pieces[last] in HYPHENS and not self.before[last] and self.pieces[last - 1]:
            self._move(last, last - 1, self.pieces[last - 1] + self.pieces[last])  # A hyphen as a word of its own.
            last -= 1
        first, second = self.pieces[last], self.pieces[index]
        goes_on = self.before[index] == LINE or second[0].islower()
        if goes_on and is_hyphenated(first) and second not in _CONJUNCTIONS:
            self._move(index, last, across_lines(first, second))
        elif self.before[index] == LINE:
            self.before[index] = SPACE

    def close_up_chinese(self, keep_spaces: bool) -> None:
        for index in range(1, len(self.pieces)):
            is_kept = keep_spaces and self.words.before[index] == SPACE
            if self.before[index] == SPACE and UNSPACED.match(self.pieces[index]) and not is_kept:
                self.before[index] = TOUCHING if UNSPACED.match(self.words.contents[index - 1][-1]) else SPACE

    def anchors(self) -> list[Anchor]:
        if not any(self.words.places):
            return []
        ends = list(
            accumulate(len(before) + len(piece) for before, piece in zip(self.before, self.pieces, strict=True))
        )
        anchors = []
        for index, place in enumerate(self.words.places):
            piece = index
            while piece in self.moved_to:
                piece = self.moved_to[piece]
            if place:
                anchors.append(Anchor(ends[piece] - len(self.pieces[piece]), ends[piece], place))
        return sorted(anchors, key=lambda anchor: anchor.start)

    def _second_half(self, first: int) -> int | None:
        """A speck or a footnote may stand between the halves, and a page may mark only the first."""
        halves, whole = self.words.halves, self.words.halves[first].whole  # type: ignore[union-attr]
        for index in range(first + 1, min(len(halves), first + _MAX_WORDS_BETWEEN_HALVES)):
            half = halves[index]
            if (
                half
                and not half.is_first
                and index not in self.moved_to
                and (index == first + 1 or half.whole == whole)
            ):
                return index
        if first + 1 == len(halves) or first + 1 in self.moved_to:
            return None
        following = self.pieces[first + 1].rstrip(_PUNCTUATION)
        fits = (len(following) > 1 and whole.rstrip(_PUNCTUATION).endswith(following)) if whole else following.islower()
        return first + 1 if fits else None

    def _move(self, second: int, first: int, spelled: str) -> None:
        self.pieces[first], self.pieces[second], self.before[second] = spelled, "", TOUCHING
        self.moved_to[second] = first
