"""The teachers: XLM-R for Dutch and English, and Chinese BERT. No file that is named `test` is read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

import torch

from elcore.corpus import Example
from elcore.tagger.lexicon import Lexicon
from elcore.tagger.tagger import Architecture, Tagger
from elcore.text import Tokenizer
from elcore.training.presets import PRESETS
from elcore.training.recipe import Recipe, continued_tagger, read_pretrained
from elcore.training.tagging import Labelled, TaggingTask
from elcore.training.trainer import Schedule, Trainer
from scripts.starters.labelled import TYPES, english_wikipedia, french_news, read, uner
from scripts.starters.passages import written

Report = Callable[[str], None]
Mixture = list[tuple[Sequence[Example], float]]  # Sets, with the share of each that one epoch sees.
_DEFAULTS = PRESETS["transformer"]
_CHINESE_LAYERS = 9  # Of 12: the top ones cost a third of the training and a quarter of the labelling.
_EWT_TRAIN = 1500  # Sentences of the English dev file to learn from. The others are held out.


def european_sets(data: Path) -> Mixture:
    return [
        (_mostly_with_names(uner(data, "en_ewt", "dev")[:_EWT_TRAIN]), 1),
        (_mostly_with_names(english_wikipedia(data)), 0.8),
        (_mostly_with_names(read(data, "germeval2014/NER-de-dev.tsv.gz", "3")), 1),
        (_mostly_with_names(uner(data, "da_ddt", "train")), 0.8),
        (_mostly_with_names(uner(data, "sv_talbanken", "train")), 0.3),
        (french_news(data), 0.15),
    ]


def _english_dev(data: Path) -> list[Example]:
    return uner(data, "en_ewt", "dev")[_EWT_TRAIN:]


def multilingual_teacher(data: Path, report: Report) -> Tagger:
    tagger = _untrained("en", "FacebookAI/xlm-roberta-base")
    return _fit(tagger, european_sets(data), _english_dev(data), replace(_DEFAULTS.schedule, epochs=1), report)


def news_teacher(data: Path, multilingual: Tagger, report: Report) -> Tagger:
    """Show the multilingual teacher Dutch and English news, amid a little of what it knows."""
    random = Random(0)
    mixture: Mixture = [(written(data, "nl", 4, random), 1), (written(data, "en", 3, random), 1)]
    mixture += [(examples, share * 0.05) for examples, share in european_sets(data)]
    tagger = continued_tagger(multilingual, TYPES)
    return _fit(tagger, mixture, _english_dev(data), replace(_DEFAULTS.from_base, epochs=1), report)


def chinese_teacher(data: Path, report: Report) -> Tagger:
    mixture: Mixture = [(_mostly_with_names(uner(data, "zh_gsdsimp", "train")), 1)]
    mixture.append((written(data, "zh", 3, Random(0)), 0.5))
    tagger = _untrained("zh", "google-bert/bert-base-chinese")
    network = tagger.pretrained.network
    del network.encoder.layer[_CHINESE_LAYERS:]
    network.config.num_hidden_layers = _CHINESE_LAYERS
    return _fit(tagger, mixture, uner(data, "zh_gsdsimp", "dev"), replace(_DEFAULTS.schedule, epochs=2), report)


def _mostly_with_names(sentences: list[Example]) -> list[Example]:
    return [each for number, each in enumerate(sentences) if each.mentions or number % 5 == 0]


def _untrained(language: str, encoder: str) -> Tagger:
    torch.manual_seed(0)
    tokenizer = Tokenizer(language)
    pretrained = read_pretrained(Recipe(tokenizer, [], [], "transformer", encoder=encoder))
    return Tagger(Architecture("transformer", TYPES, context=False), tokenizer, Lexicon.empty(), pretrained)


def _fit(tagger: Tagger, mixture: Mixture, dev: list[Example], schedule: Schedule, report: Report) -> Tagger:
    """A teacher labels only text with capitals, so it needs neither a spotter nor practice without them."""
    sources = [Labelled.build(examples, tagger.tokenizer, TYPES, None, share) for examples, share in mixture]
    task = TaggingTask(tagger, sources, dev, _DEFAULTS.batching._replace(in_capitals=0, batch_tokens=450))
    Trainer([task], schedule, 0, report).fit()
    return tagger
