"""Training a starter on a teacher's labels, on the same sentences with other names, and on the written text."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import NamedTuple

import pyarrow as pa
import torch

from elcore.corpus import Example
from elcore.tagger import pretrained
from elcore.tagger.embedder import FeatureTable, PieceVectors
from elcore.tagger.encoders import FeatureEncoder, LstmEncoder
from elcore.tagger.lexicon import Lexicon
from elcore.tagger.pieces import PieceSplitter
from elcore.tagger.tagger import Architecture, Pretrained, Tagger
from elcore.text import PhraseMatcher, Tokenizer
from elcore.training.layouts import Layouts, joined, parts_of, sentences_of
from elcore.training.presets import PRESETS
from elcore.training.silver import as_documents, as_paragraphs, hold_out
from elcore.training.tagging import Labelled, TaggingTask
from elcore.training.trainer import Trainer
from scripts.starters.labelled import TYPES
from scripts.starters.passages import written

Name = tuple[str, str]  # With its type.


class Student(NamedTuple):
    encoder: str
    pieces: str  # A pattern for the encoder's word pieces that are kept.
    n_features: int  # For each feature table.
    epochs: int


_LATIN = "[!-ÿčćšžłğşő‘-”–—€]+"
STUDENTS = {
    "nl": Student("google-bert/bert-base-multilingual-cased", _LATIN, 31_000, 9),
    "en": Student("google-bert/bert-base-cased", _LATIN, 45_000, 7),
    "zh": Student("google-bert/bert-base-chinese", ".+", 24_000, 4),
}
_PIECE_WIDTH = 64
_SHIFTS = (-0.5, -0.25, 0.0, 0.5, 1.0)
_SWAPPED_COPIES, _SWAPPED_SHARE = 6, 0.15
_SWAPPED_NAMES, _MADE_UP_NAMES = 0.8, 0.35  # Of the names in a copy, and of those swapped in.
_WRITTEN_COPIES, _WRITTEN_SHARE = 60, 0.15


class Material(NamedTuple):
    gold: list[Example]
    silver: list[Example]
    nameless: list[Example]  # Sentences without a word that could be a name, which need no teacher.
    dev: list[Example]  # Besides some held-out silver.
    names: list[Name]  # From elsewhere than `gold` and `silver`.
    lexicon: Lexicon


def train_student(data: Path, language: str, material: Material, report: Callable[[str], None]) -> Tagger:
    student, defaults, random = STUDENTS[language], PRESETS["lstm"], Random(0)
    torch.manual_seed(0)
    tokenizer = Tokenizer(language)
    architecture = Architecture("lstm", TYPES, dropout=defaults.dropout)
    tagger = Tagger(architecture, tokenizer, material.lexicon, _word_pieces(student))
    silver, held_out = hold_out(sentences_of(material.silver, tokenizer))
    sentences = [*material.gold, *silver]
    documents = as_documents([*sentences, *material.nameless])

    own = sorted({(mention.text, mention.type) for each in sentences for mention in each.mentions})
    swapper = _Swapper(own, material.names, language, random)
    mixture = [
        (documents, 1.0),
        (as_documents(material.gold), 1.0),  # Once more.
        ([swapper(each) for each in as_documents(sentences) * _SWAPPED_COPIES], _SWAPPED_SHARE),
        (_shuffled_documents(written(data, language, _WRITTEN_COPIES, random), random), _WRITTEN_SHARE),
    ]
    if not tokenizer.by_character:
        layouts = Layouts(sentences, language, 0).make(len(sentences) // 2)
        mixture.append((_shuffled_documents(layouts, random), 0.2))
    dictionaries = _dictionaries([*own, *material.names], sentences, tokenizer, random)
    sources = [
        Labelled.build(examples[part :: len(dictionaries)], tokenizer, TYPES, dictionary, share)
        for examples, share in mixture
        for part, dictionary in enumerate(dictionaries)
        if examples[part:]
    ]
    report(f"{sum(len(source.tokens) * source.share for source in sources):,.0f} tokens an epoch")

    assert isinstance(tagger.encoder, FeatureEncoder) and tagger.pretrained.vectors
    tagger.encoder.embedder.fit([(source.tokens, source.dictionary) for source in sources], defaults.rarity)
    batching = defaults.batching._replace(in_capitals=0.25)
    task = TaggingTask(tagger, sources, as_documents([*held_out, *material.dev]), batching)
    Trainer([task], replace(defaults.schedule, epochs=student.epochs, average_epochs=0.5), 0, report).fit()
    tagger.pretrained.vectors.freeze()
    for table in tagger.modules():
        if isinstance(table, FeatureTable):
            table.prune(student.n_features)
    tagger.eval().use_aliases(pa.array([], pa.string()))  # So that a KB's aliases take their place.
    _balance(tagger, task, report)
    task.calibrate()
    return tagger


@torch.no_grad()
def _balance(tagger: Tagger, task: TaggingTask, report: Callable[[str], None]) -> None:
    """Shift the score of O by what does best on dev data, as pruning tips the balance of missed and false names."""
    assert isinstance(tagger.encoder, LstmEncoder)
    biases, scores = tagger.encoder.output.bias, {}
    trained = float(biases[0])
    for shift in _SHIFTS:
        biases[0] = trained - shift
        tagger.eval()  # Which rounds the weights anew.
        scores[shift] = task.dev_score() or 0.0
    report("Dev F1 by shift: " + ", ".join(f"{shift}: {100 * score:.1f}" for shift, score in scores.items()))
    biases[0] = trained - max(scores, key=scores.__getitem__)
    tagger.eval()


def _word_pieces(student: Student) -> Pretrained:
    """Return the encoder's static embeddings, without those of other scripts."""
    folder = pretrained.fetch(student.encoder, "Check the network.")
    definition = json.loads(pretrained.read_splitter(folder).definition)
    vocabulary = definition["model"]["vocab"]
    kept = [piece for piece in vocabulary if re.fullmatch(student.pieces, piece)]
    vectors = pretrained.read_piece_vectors(folder)[[vocabulary[piece] for piece in kept]]
    definition["model"]["vocab"] = {piece: row for row, piece in enumerate(kept)}
    definition |= {"added_tokens": [], "post_processor": None}
    return Pretrained(PieceSplitter(json.dumps(definition)), PieceVectors.to_project(vectors, _PIECE_WIDTH))


class _Swapper:
    """Replaces most names of a document by others of the same type and kind, the same way wherever they recur."""

    def __init__(self, own: Sequence[Name], others: Sequence[Name], language: str, random: Random) -> None:
        self._random, self._language = random, language
        self._pools: list[dict[tuple[str, bool], list[Name]]] = [defaultdict(list), defaultdict(list)]
        for pool, names in zip(self._pools, (own, others), strict=True):
            for name in names:
                pool[self._kind(name)].append(name)

    def __call__(self, example: Example) -> Example:
        parts = parts_of(example)
        swaps = {name: self._other(name) for name in parts if isinstance(name, tuple)}
        return joined(swaps[part] if isinstance(part, tuple) else part for part in parts)

    def _other(self, name: Name) -> Name:
        pool = self._random.choice(self._pools)[self._kind(name)]
        if not pool or self._random.random() >= _SWAPPED_NAMES:
            return name
        (first, kind), (second, _) = self._random.choices(pool, k=2)
        text = _spliced(first, second) if self._random.random() < _MADE_UP_NAMES else first
        return text, kind

    def _kind(self, name: Name) -> tuple[str, bool]:
        text, kind = name
        return kind, len(text) > 3 if self._language == "zh" else " " in text


def _spliced(first: str, second: str) -> str:
    """Make up a name that no table knows, so that only its shape and its sentence tell what it is."""
    if " " in first and " " in second:
        return f"{first.rpartition(' ')[0]} {second.rpartition(' ')[2]}"
    if first.isupper() != second.isupper():
        return first
    return first[: (len(first) + 1) // 2] + second[(len(second) + 1) // 2 :]


def _shuffled_documents(passages: list[Example], random: Random) -> list[Example]:
    """Join a few at a time, so that a name does not meet its own copies, and a headline is not a whole document."""
    random.shuffle(passages)
    return as_paragraphs(passages, per_document=4)


def _dictionaries(
    names: Sequence[Name], sentences: Sequence[Example], tokenizer: Tokenizer, random: Random
) -> list[PhraseMatcher | None]:
    """Most text is read without a KB, some with a small one, and some with a large one that has common words too."""
    texts = sorted({text for text, _ in names})
    words = sorted(tokenizer([each.text for each in sentences]).words.vocabulary.to_pylist())
    small = random.sample(texts, len(texts) // 5)
    large = random.sample(texts, len(texts) // 2) + random.sample(words, len(words) // 50)
    return [None, None, None, PhraseMatcher(small, tokenizer), PhraseMatcher(large, tokenizer)]
