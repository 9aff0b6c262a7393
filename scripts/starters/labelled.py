"""The open labelled sets, with PER, LOC and ORG only."""

import re
from collections.abc import Mapping
from pathlib import Path

from elcore.corpus import Example, LabelOptions, read_corpus
from elcore.text import Tokenizer
from elcore.training.layouts import sentences_of

TYPES = ("LOC", "ORG", "PER")
_SAME = {kind: kind for kind in TYPES}
_FRENCH_ELISION = re.compile(r"(?i)(?<=\b[ld])['’]|(?<=qu)['’]")


def read(data: Path, name: str, column: str | None = None, types: Mapping[str, str] = _SAME) -> list[Example]:
    """Rename the `types`, and take all others for no names."""
    examples = read_corpus(data / "open/labelled" / name, LabelOptions(label_column=column)).examples
    return [
        example._replace(
            mentions=[each._replace(type=types[each.type]) for each in example.mentions if each.type in types]
        )
        for example in examples
    ]


def uner(data: Path, treebank: str, split: str) -> list[Example]:
    return read(data, f"uner/{treebank}-ud-{split}.iob2.gz", "3")


def english_wikipedia(data: Path) -> list[Example]:
    return sentences_of(read(data, "wikigold/wikigold.conll.txt.gz"), Tokenizer("en"))


def french_news(data: Path) -> list[Example]:
    """An elided article is set apart from its name, as the tokenizer would join them."""
    articles = read(data, "winer-fr/winer.tar.gz", types={"Location": "LOC", "Organization": "ORG", "Person": "PER"})
    return [each._replace(text=_FRENCH_ELISION.sub(" ", each.text)) for each in articles]
