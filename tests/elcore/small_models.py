"""The sample, as the tests of whole models use it."""

from pathlib import Path

import jobs
from elcore.corpus import read_examples
from elcore.text import Tokenizer
from elcore.training.recipe import Recipe

SAMPLE = Path(jobs.__file__).parent / "sample"
KINDS = [("nl", "crf", "crf"), ("nl", "lstm", "crf"), ("zh", "lstm", "pointer"), ("nl", "transformer", "crf")]


def examples(language, split):
    return read_examples(SAMPLE / language / f"{split}.jsonl")


def texts_of(language):
    return [example.text for example in examples(language, "dev")]


def recipe(language="nl", preset="lstm", **options):
    return Recipe(Tokenizer(language), examples(language, "train"), examples(language, "dev"), preset, **options)
