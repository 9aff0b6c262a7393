"""From tokens with BIO, IOB1, BIOES, BILOU or BMES tags to a text with mentions."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from elcore.corpus.example import Example
from elcore.errors import InputError
from elcore.mentions import UNTYPED, Mention

TAG = re.compile(r"O|[BIESMLU](?:[-_]\S.*)?")
SENTENCE_BREAK = "\n\n"
"""An empty line, which ends a sentence for the tokenizer too."""
_HAN = re.compile("[\u3400-\u9fff]")
_LATIN_EDGE = re.compile(r"[A-Za-zÀ-ɏ][A-Za-zÀ-ɏ\d]|\d[A-Za-zÀ-ɏ]")


class Token(NamedTuple):
    text: str
    tag: str
    after: str
    """The white space that follows."""
    entity: str = "_"


def checked(tag: str, place: str) -> str:
    if not TAG.fullmatch(tag):
        raise InputError(f"{place}: {tag[:40]!r} is not a label. Expected O, or B, I, E, S or M and a type: B-PER.")
    return tag


def is_chinese(words: Sequence[str]) -> bool:
    return sum(bool(_HAN.match(word)) for word in words) > len(words) / 4


def sentence_tokens(words: list[str], tags: list[str], in_chinese: bool, text: str | None = None) -> list[Token]:
    """Space the words as the sentence's own `text` does. Without it, Chinese has spaces only between Latin words."""
    spaces = _spaces_in(text, words) if text else None
    if spaces is None:
        spaces = [" " if not in_chinese or _are_latin_words(*pair) else "" for pair in pairwise(words)]
    return list(map(Token, words, tags, [*spaces, SENTENCE_BREAK]))


def _are_latin_words(first: str, second: str) -> bool:
    """Single letters come from a file with a character on each line."""
    return len(first + second) > 2 and _LATIN_EDGE.fullmatch(first[-1:] + second[:1]) is not None


def _spaces_in(text: str, words: list[str]) -> list[str] | None:
    spaces, at = [], 0
    for word in words:
        start = text.find(word, at)
        if start < 0 or text[at:start].strip():
            return None
        spaces.append(text[at:start])
        at = start + len(word)
    return spaces[1:]


def tagged_example(name: str, tokens: list[Token], date: str | None = None) -> Example:
    text = "".join(token.text + token.after for token in tokens).removesuffix(tokens[-1].after)
    mentions = [
        Mention(start, end, text[start:end], kind, entity_id=None if entity in ("_", "NIL") else entity)
        for start, end, kind, entity in _chunks(tokens)
    ]
    return Example(name, text, mentions, date, any(token.entity != "_" for token in tokens))


def _chunks(tokens: Iterable[Token]) -> list[tuple[int, int, str, str]]:
    """Read tags as the CoNLL scorer does: a tag that cannot continue a mention starts one."""
    chunks: list[tuple[int, int, str, str]] = []
    position, open_type = 0, None
    for token in tokens:
        prefix, kind, end = token.tag[0], token.tag[2:] or UNTYPED, position + len(token.text)
        if prefix in "IMEL" and kind == open_type:
            chunks[-1] = (chunks[-1][0], end, kind, chunks[-1][3])
        elif prefix != "O":
            chunks.append((position, end, kind, token.entity))
        open_type = kind if prefix in "BIM" and token.after != SENTENCE_BREAK else None
        position = end + len(token.after)
    return chunks
