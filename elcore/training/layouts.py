"""Text as newspapers and minutes lay it out, made from a corpus's own names, as labelled corpora have little of it."""

import re
from collections.abc import Callable, Iterable, Sequence
from random import Random

import pyarrow as pa

from elcore.corpus import Example
from elcore.kb.kinds import ORGANIZATION, PERSON, PLACE, kind_bits
from elcore.mentions import Mention
from elcore.text import Tokenizer

Part = str | tuple[str, str]  # Plain text, or a name and its type.

_LONG_PLACES = {
    "nl": ("aan den", "aan de", "aan het", "op den"),
    "de": ("am", "an der", "ob der"),
    "en": ("upon", "on"),
}
_LEGAL_FORMS = ("Inc.", "Corp.", "Ltd.", "N.V.", "B.V.", "AG", "S.A.", "& Co")
_DASHES = (" - ", " - ", " – ", " — ", " -- ")
_MAX_SENTENCE = 200  # characters
_PLAIN_WORDS = re.compile(r"(?<= )[a-zà-ÿ]{6,}(?: [a-zà-ÿ]+){0,4}(?![^ .,])")


def joined(parts: Iterable[Part]) -> Example:
    text, mentions = "", []
    for part in parts:
        if isinstance(part, tuple):
            mentions.append(Mention(len(text), len(text) + len(part[0]), *part))
        text += part if isinstance(part, str) else part[0]
    return Example("", text, mentions)


def parts_of(example: Example) -> list[Part]:
    """Undo `joined`. Of nested mentions the outer one stays."""
    parts: list[Part] = []
    position = 0
    for mention in sorted(example.mentions, key=lambda each: (each.start, -each.end)):
        if mention.start >= position:
            parts += [example.text[position : mention.start], (example.text[mention.start : mention.end], mention.type)]
            position = mention.end
    return [*parts, example.text[position:]]


def sentences_of(examples: Sequence[Example], tokenizer: Tokenizer) -> list[Example]:
    """Cut examples into sentences. Those that a mention runs into or out of are left out."""
    tokens = tokenizer([example.text for example in examples], segment=False)
    first, stop = tokens.sentences[:-1], tokens.sentences[1:]
    places = (tokens.document_of_token[first], tokens.starts[first], tokens.ends[stop - 1])
    sentences = []
    for document, start, end in zip(*(values.tolist() for values in places), strict=True):
        example = examples[document]
        touching = [each for each in example.mentions if each.start < end and start < each.end]
        if all(start <= each.start and each.end <= end for each in touching):
            mentions = [each._replace(start=each.start - start, end=each.end - start) for each in touching]
            sentences.append(Example(example.id, example.text[start:end], mentions))
    return sentences


class Layouts:
    """Makes only the layouts for which the corpus has types: a roll call needs persons, a dateline places."""

    def __init__(self, sentences: Sequence[Example], language: str, seed: int) -> None:
        self._random, self._language = Random(seed), language
        self._sentences = [
            parts_of(each) for each in sentences if len(each.text) <= _MAX_SENTENCE and each.text.endswith(".")
        ]
        self._with_names = [parts for parts in self._sentences if len(parts) > 1]
        plain = (part for parts in self._sentences for part in parts if isinstance(part, str))
        self._plain_phrases = sorted({phrase for part in plain for phrase in _PLAIN_WORDS.findall(part)})
        mentions = [mention for each in sentences for mention in each.mentions]
        types = sorted({mention.type for mention in mentions})
        self._family = dict(zip(types, kind_bits(pa.array(types, pa.string())).tolist(), strict=True))
        names = sorted({(mention.text, mention.type) for mention in mentions if mention.text[:1].isupper()})
        self._places = [name for name in names if self._family[name[1]] == PLACE]
        self._persons = [name for name in names if self._family[name[1]] == PERSON]
        self._persons = [name for name in self._persons if re.fullmatch(r"\w{2,}( [\w'-]+){1,3}", name[0])]

    def make(self, count: int) -> list[Example]:
        if not self._with_names:
            return []
        makers: list[Callable[[], list[Part]]] = [self._headline, self._rare_shapes]
        makers += [self._dateline] * bool(self._places) + [self._roll_call] * bool(self._persons)
        makers += [self._plain_headline] * bool(self._plain_phrases)
        return [joined(self._random.choice(makers)()) for _ in range(count)]

    def _headline(self) -> list[Part]:
        """A line without a full stop that opens with its first name, above a sentence."""
        _, *parts, ending = self._random.choice(self._with_names)
        return [*parts, str(ending).rstrip(" ."), "\n\n", *self._random.choice(self._sentences)]

    def _plain_headline(self) -> list[Part]:
        """A one-word heading and a headline without names, so that a capital at the top proves nothing."""
        heading, headline = (phrase.capitalize() for phrase in self._random.choices(self._plain_phrases, k=2))
        return [heading.split()[0], "\n\n", headline, "\n\n", *self._random.choice(self._sentences)]

    def _dateline(self) -> list[Part]:
        name, kind = self._random.choice(self._places)
        place = name.upper() if self._random.random() < 0.75 else name
        return [(place, kind), self._random.choice(_DASHES), *self._random.choice(self._sentences)]

    def _roll_call(self) -> list[Part]:
        """Mostly with surnames first: `Pas Barbara, Van Hees Marco`."""
        surname_first = self._random.random() < 0.7
        parts: list[Part] = []
        for name, kind in self._random.choices(self._persons, k=self._random.randint(3, 8)):
            given, _, surname = name.partition(" ")
            parts += [(f"{surname} {given}" if surname_first else name, kind), ", "]
        return parts[:-1]

    def _rare_shapes(self) -> list[Part]:
        """A sentence whose names have small words, digits or a legal form."""
        parts = self._random.choice(self._with_names)
        return [part if isinstance(part, str) else (self._reshaped(*part), part[1]) for part in parts]

    def _reshaped(self, name: str, kind: str) -> str:
        choice, family = self._random.choice, self._family[kind]
        if family == PLACE and self._places and self._language in _LONG_PLACES and " " not in name:
            return f"{name} {choice(_LONG_PLACES[self._language])} {choice(self._places)[0].split()[-1]}"
        if family == ORGANIZATION and name.isupper():
            return f"{name[: choice((1, 1, 2, 3))]}{self._random.randrange(1, 100)}"
        if family == ORGANIZATION:
            return f"{name} {choice(_LEGAL_FORMS)}"
        return name
