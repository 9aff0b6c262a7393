"""Which columns of a labelled file hold the token and the label."""

import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from elcore.corpus.tags import TAG
from elcore.errors import InputError
from elcore.formats.records import field_key

Line = tuple[int, list[str]]
"""A line's number and its cells."""

TOKEN_NAMES = frozenset({"token", "tokens", "word", "words", "form", "text", "woord", "char"})
LABEL_NAMES = re.compile(r"(\w+_)?(ner?|tags?|labels?|bio|iob2?|entity)")
_SENTENCE_NAMES = re.compile(r"sent(ence)?_?(#|id|nr|no|number|idx)?|zin")
_TOKEN_NUMBER = re.compile(r"\d+([-.]\d+)?")
_PHRASES = frozenset("NP VP PP ADVP ADJP SBAR PRT CONJP INTJ LST UCP NC VC PC".split())  # noqa: SIM905
"""The types in CoNLL's column of syntactic chunks."""


class Layout(NamedTuple):
    """Columns count from 0."""

    token: int
    label: int
    is_last: bool
    """Whether the label ends the line, so that spaces in a token or in a type are no columns."""
    sentence: int | None

    def split(self, cells: list[str]) -> tuple[str, str]:
        """Return a line's token and its tag."""
        if not self.is_last or len(cells) == self.label + 1:
            return cells[self.token], cells[min(self.label, len(cells) - 1)]
        has_label_in_place = self.label < len(cells) and _is_typed(cells[self.label])
        if _is_typed(cells[-1]) or (TAG.fullmatch(cells[-1]) and not has_label_in_place):
            n_words = max(1, len(cells) - self.label)
            return " ".join(cells[self.token : self.token + n_words]), cells[-1]
        return cells[self.token], " ".join(cells[self.label :]) or cells[-1]


def is_header(cells: list[str]) -> bool:
    keys = [field_key(cell) for cell in cells]
    is_named = not TOKEN_NAMES.isdisjoint(keys) or any(map(LABEL_NAMES.fullmatch, keys))
    return len(cells) > 1 and is_named and not any(map(TAG.fullmatch, cells))


def find_layout(path: str | Path, rows: list[list[str]], header: list[str], wanted: str | None) -> Layout:
    """`wanted`, a number from 1 or a name in the header, chooses among columns that hold labels."""
    rows = [cells for cells in rows if len(cells) > 1]
    names = [field_key(name) for name in header]
    token = next((index for index, name in enumerate(names) if name in TOKEN_NAMES), _first_with_words(rows))
    width = max(map(len, rows), default=2)
    columns = {index: Counter(cells[index] for cells in rows if index < len(cells)) for index in range(min(width, 50))}
    tagged = [index for index, tags in columns.items() if index != token and _holds_tags(tags, len(rows))]
    chosen = [index for index in tagged if wanted and field_key(wanted) in (str(index + 1), *names[index : index + 1])]
    likely = chosen or _likeliest({index: columns[index] for index in tagged})
    if len(likely) > 1:
        shown = "; ".join(f"{_title(index, header)} has {_describe(columns[index])}" for index in likely)
        raise InputError(
            f"{path}: several columns hold labels: {shown}. Choose one, as in --label-column {likely[0] + 1}."
        )
    label = likely[0] if likely else _usual_width(rows, default=2) - 1
    outside = [cells for cells in rows if cells[label : label + 1] == ["O"]]
    sentence = next((index for index, name in enumerate(names) if _SENTENCE_NAMES.fullmatch(name)), None)
    is_last = _usual_width(outside, default=label + 1) == label + 1 and label == max(tagged, default=label)
    return Layout(min(token, width - 1), label, is_last and token < label, sentence)


def _usual_width(rows: list[list[str]], default: int) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0] if rows else default


def _first_with_words(rows: list[list[str]]) -> int:
    """Pass over columns that number the tokens, or that name their sentence or document."""
    index = 0
    while rows and all(len(cells) > index + 2 for cells in rows):
        column = [cells[index] for cells in rows]
        is_numbered = all(map(_TOKEN_NUMBER.fullmatch, column))
        is_repeated = sum(first == second for first, second in pairwise(column)) > len(rows) / 2
        if not (is_numbered or is_repeated) or _holds_tags(Counter(cells[index + 1] for cells in rows), len(rows)):
            break
        index += 1
    return index


def _holds_tags(cells: Counter[str], n_rows: int) -> bool:
    return sum(count for cell, count in cells.items() if TAG.fullmatch(cell)) > n_rows / 2


def _is_typed(cell: str) -> bool:
    return len(cell) > 2 and TAG.fullmatch(cell) is not None


def _likeliest(columns: dict[int, Counter[str]]) -> list[int]:
    """Pass over syntactic chunks, word boundaries without types, and columns that label nothing."""
    types = {index: {tag[2:] for tag in tags if _is_typed(tag)} for index, tags in columns.items()}
    named = [index for index, found in types.items() if not found <= _PHRASES]
    untyped = [index for index, tags in columns.items() if not types[index] and set(tags) != {"O"}]
    return named or untyped[-1:] or list(columns)[-1:]


def _title(index: int, header: list[str]) -> str:
    return f"column {index + 1}" + (f" ({header[index]})" if index < len(header) else "")


def _describe(tags: Counter[str]) -> str:
    common = ", ".join([tag for tag, _ in tags.most_common(4) if tag != "O"][:3])
    return f"{tags.total() - tags['O']:,} labelled tokens ({common})"
