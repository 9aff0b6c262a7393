"""From offsets as a labelling tool wrote them to mentions. Offsets that count in another way are noticed."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from elcore.corpus.example import Example
from elcore.errors import InputError
from elcore.mentions import Mention

_WITHIN_WORD = re.compile(r"([^\W_\u0e00-\u0eff\u2e80-\ud7ff\uf900-\uffef\U00020000-\U0003ffff]|[\u0300-\u036f]){2}")
"""Two letters, digits or accents of a script that has spaces."""
_INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"
_MIN_SPANS_TO_JUDGE = 10
_HAN_PAIR = re.compile("[\u3400-\u9fff]{2}")


class Span(NamedTuple):
    start: int
    end: int
    type: str
    entity_id: str | None = None
    spelled: str | None = None
    """The span's text, where the file repeats it."""


class Draft(NamedTuple):
    """An example, as yet without mentions, with its spans and its place for messages."""

    example: Example
    spans: list[Span]
    place: str


class _Counting(NamedTuple):
    cause: str
    convert: Callable[[str, int, int], tuple[int, int]]


def _in_units(encoding: str, width: int) -> Callable[[str, int, int], tuple[int, int]]:
    def convert(text: str, start: int, end: int) -> tuple[int, int]:
        units = text.encode(encoding, "replace")
        if end * width > len(units):
            return start, end
        up_to_start, up_to_end = units[: start * width], units[: end * width]
        return len(up_to_start.decode(encoding, "ignore")), len(up_to_end.decode(encoding, "ignore"))

    return convert


def _without_returns(text: str, start: int, end: int) -> tuple[int, int]:
    for line_end in re.finditer("\r\n", text):
        start, end = start + (line_end.start() < start), end + (line_end.start() < end)
    return start, end


COUNTINGS = {
    "utf-16": _Counting("count UTF-16 units, in which an emoji takes two", _in_units("utf-16-le", 2)),
    "inclusive": _Counting("end at the last character rather than after it", lambda text, start, end: (start, end + 1)),
    "bytes": _Counting("count the bytes of UTF-8", _in_units("utf-8", 1)),
    "from-1": _Counting("count from 1", lambda text, start, end: (start - 1, end - 1)),
    "lf": _Counting("count a Windows line end as one character", _without_returns),
}


def with_mentions(drafts: Sequence[Draft], offsets: str | None, notes: Counter[str]) -> list[Example]:
    """Return the examples. `offsets` is one of `COUNTINGS`, or `characters` to take them as they are, unchecked."""
    if offsets in COUNTINGS:
        drafts = [draft._replace(spans=[_recounted(draft, span, offsets) for span in draft.spans]) for draft in drafts]
    if offsets != "characters":
        _refuse_cut_words(drafts)
    examples = []
    for draft in drafts:
        mentions = filter(None, (_mention(draft, span, notes) for span in draft.spans))
        examples.append(draft.example._replace(mentions=sorted(mentions, key=lambda mention: mention[:2])))
    return examples


def _recounted(draft: Draft, span: Span, counting: str) -> Span:
    if span.spelled is not None and _spells(draft.example.text, span):
        return span
    start, end = COUNTINGS[counting].convert(draft.example.text, span.start, span.end)
    return span._replace(start=start, end=end)


def _spells(text: str, span: Span) -> bool:
    """Label Studio writes a line break in a span as `\\n`, and tools may trim the text but not the offsets."""
    found, spelled = text[max(0, span.start) : span.end], span.spelled or ""
    if found == spelled:
        return True
    words = _trimmed(found).split()
    return bool(words) and words == _trimmed(spelled.replace("\\n", " ")).split()


def _trimmed(name: str) -> str:
    return name.strip().strip(_INVISIBLE).strip()


def _mention(draft: Draft, span: Span, notes: Counter[str]) -> Mention | None:
    text = draft.example.text
    if span.spelled is not None and not _spells(text, span):
        # Where a span has its text, that proves how its offsets count.
        recounted = (_recounted(draft, span, name) for name in COUNTINGS)
        proven = next((each for each in recounted if text[max(0, each.start) : each.end] == span.spelled), None)
        if proven is None:
            found = text[span.start : span.end]
            raise InputError(
                f"{draft.place}: the text at offset {span.start} is {found!r:.80}, not {span.spelled!r:.80}; "
                "count code points from 0."
            )
        span = proven
        notes["offsets that count in another way, mended by their text"] += 1
    if not 0 <= span.start < span.end <= len(text):
        raise InputError(
            f"{draft.place}: offsets {span.start} to {span.end} do not lie in a text of {len(text)} characters."
        )
    name = _trimmed(text[span.start : span.end])
    if len(name) < span.end - span.start:
        notes["spans with white space around them, trimmed" if name else "spans of white space, skipped"] += 1
    if _cuts_word(text, span):
        notes["spans that start or end inside a word"] += 1
    start = text.index(name, span.start)
    return Mention(start, start + len(name), name, span.type, entity_id=span.entity_id) if name else None


def _cuts_word(text: str, span: Span) -> bool:
    if not 0 <= span.start < span.end <= len(text):
        return True
    return any(edge > 0 and _WITHIN_WORD.match(text, edge - 1) for edge in (span.start, span.end))


def _cuts_any_word(text: str, span: Span) -> bool:
    """Also count Chinese words. A segmenter is often wrong, so this says something only about many spans."""
    edges = (edge for edge in (span.start, span.end) if edge > 0 and _HAN_PAIR.match(text, edge - 1))
    return _cuts_word(text, span) or any(edge not in _word_starts(text) for edge in edges)


@lru_cache(1)
def _word_starts(text: str) -> set[int]:
    import rjieba

    return {start for _, start, _ in rjieba.tokenize(text)}


def _refuse_cut_words(drafts: Sequence[Draft]) -> None:
    """A name may be part of a word. But another way of counting that mends most spans that it moves is the cause."""
    spans = [(draft, span) for draft in drafts for span in draft.spans if span.spelled is None]
    are_many = len(spans) >= _MIN_SPANS_TO_JUDGE
    cuts_word = _cuts_any_word if are_many else _cuts_word
    cut = [(draft, span) for draft, span in spans if cuts_word(draft.example.text, span)]
    if not cut:
        return
    cause, most_mended = "", 0
    for name in COUNTINGS:
        moved = [(draft, span, new) for draft, span in spans if (new := _recounted(draft, span, name)) != span]
        before = sum(cuts_word(draft.example.text, span) for draft, span, _ in moved)
        after = sum(cuts_word(draft.example.text, new) for draft, _, new in moved)
        if before >= len(moved) / 3 and after < before / 3 and before - after > most_mended:
            cause, most_mended = name, before - after
    if cause:
        cut = [(draft, span) for draft, span in cut if _recounted(draft, span, cause) != span]
        remedy = f"The offsets seem to {COUNTINGS[cause].cause}. If so, pass --offsets {cause}"
    elif are_many and sum(_cuts_word(draft.example.text, span) for draft, span in cut) > len(spans) / 2:
        remedy = "The texts may have changed since they were labelled"
    else:
        return
    shown = ", ".join(repr(draft.example.text[span.start : span.end][:40]) for draft, span in cut[:3])
    raise InputError(
        f"{cut[0][0].place}: {len(cut):,} of {len(spans):,} spans cut through a word, such as {shown}. "
        f"{remedy}; if the spans are right, pass --offsets characters."
    )
