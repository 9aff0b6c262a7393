"""Which spellings can stand for which, judged by their search keys alone."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

_POSSESSIVE = re.compile(r"(?<=\w{3})('s|'|e?s)$")
_ADDRESS = re.compile(r"^((mijn)?heer|meneer|mevrouw|minister|premier|president|herrn?|frau|(mrs?|ms|dr|prof)\.?) ")
_MAX_WORDS = 8


class Usage(NamedTuple):
    """How often a key is mentioned, and its most frequent type."""

    mentions: int
    type: str

    def is_a(self, kind: str) -> bool:
        return self.type.upper().startswith(kind)


def main_form(key: str, usages: Mapping[str, Usage]) -> str:
    """Return the key that stands for `mr trump`, `trumps` or `trump donald`, or else the key itself.

    Only keys that occur can stand for others, and a possessive's stem must be at least as frequent.
    """
    if usages[key].is_a("PER") and (bare := _ADDRESS.sub("", key)) in usages:
        key = bare
    stems = [key[:-1], _POSSESSIVE.sub("", key)] if _POSSESSIVE.search(key) else []
    key = next((stem for stem in stems if stem in usages and usages[stem].mentions >= usages[key].mentions), key)
    words = key.replace(",", "").split(" ")
    turned = [" ".join(words[cut:] + words[:cut]) for cut in range(len(words))] if len(words) <= _MAX_WORDS else []
    orders = [key, *(each for each in turned if each in usages)]
    if not any(usages[each].is_a("PER") for each in orders):
        return key
    return max(orders, key=lambda each: (_uses_of_surname(each, usages), usages[each].mentions, each))


def _uses_of_surname(key: str, usages: Mapping[str, Usage]) -> int:
    """Lists of names may outnumber running text, so the right order is the one whose ending also stands alone."""
    return sum(usages[ending].mentions for ending in _endings(key.split(" ")) if ending in usages)


def _endings(words: list[str]) -> list[str]:
    return [" ".join(words[cut:]) for cut in range(1, min(len(words), _MAX_WORDS))]


def short_forms(key: str, usage: Usage) -> Iterator[str]:
    """Yield what a text may say once it has given a name in full: a person's last words, an organization's initials."""
    words = key.split(" ")
    if not 2 <= len(words) <= _MAX_WORDS:
        return
    if usage.is_a("PER"):
        yield from (ending + possessive for ending in _endings(words) for possessive in ("", "s", "'s"))
    elif usage.is_a("ORG"):
        initials = ("".join(word[0] for word in words if len(word) >= shortest) for shortest in (1, 4, 5))
        yield from {each for each in initials if len(each) >= 2}
