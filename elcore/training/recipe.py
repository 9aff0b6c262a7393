"""From labelled text to a trained model."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import torch
from torch import nn

from elcore.corpus import Example
from elcore.devices import choose_device, threads_for
from elcore.errors import InputError
from elcore.kb import KnowledgeBase
from elcore.linker import Linker
from elcore.linker.training import LinkingTask, prepare_linker
from elcore.model import Model
from elcore.tagger import pretrained
from elcore.tagger.embedder import PieceVectors
from elcore.tagger.encoders import FeatureEncoder
from elcore.tagger.lexicon import Lexicon
from elcore.tagger.tagger import Architecture, HeadName, Preset, Pretrained, Tagger
from elcore.text import PhraseMatcher, Tokenizer
from elcore.training.base import with_types, with_unlabelled_types
from elcore.training.gating import add_gate
from elcore.training.layouts import Layouts, sentences_of
from elcore.training.presets import FROZEN_SHARE, PRESETS
from elcore.training.silver import as_documents
from elcore.training.tagging import Labelled, TaggingTask
from elcore.training.trainer import Progress, Task, Trainer

_SILVER_PER_GOLD = 1.5  # The most model-labelled text that one epoch sees.
_SILVER_TOKENS = 12_000_000  # What all epochs see together, where all text is model-labelled.
_SHARED_TOKENS, _MIN_SHARED_EPOCHS = 3_000_000, 3
_TUNING_TOKENS, _MAX_TUNING_EPOCHS = 450_000, 20
_TOKENS_PER_LAYOUT, _LAYOUT_SHARE = 100, 0.2  # One is made for so many tokens, and an epoch sees this share of them.


@dataclass(frozen=True)
class Recipe:
    tokenizer: Tokenizer
    train: Sequence[Example]
    dev: Sequence[Example]
    preset: Preset = "lstm"
    head: HeadName = "crf"
    encoder: str | None = None
    lexicon: Lexicon = field(default_factory=Lexicon.empty)
    kb: KnowledgeBase | None = None
    links: Sequence[Example] = ()  # For the linker alone, as only some of their mentions are labelled.
    silver: Sequence[Example] = ()  # Labelled by a teacher, for the tagger alone.
    base: Model | None = None  # To go on from. It must have this tokenizer, preset and head.
    epochs: int | None = None
    seed: int = 0
    device: str = "auto"

    @cached_property
    def n_tokens(self) -> int:
        return max(1, len(self.tokenizer([example.text for example in self.main_text], segment=False)))

    @property
    def main_text(self) -> Sequence[Example]:
        return self.train or self.silver


def train(recipe: Recipe, report: Callable[[str], None], checkpoint: Path | None = None) -> tuple[Model, Progress]:
    """Train the tagger and, given a KB and link labels, the linker with it."""
    with threads_for(recipe.preset):
        model, progress = _train(recipe, report, checkpoint)
        add_gate(model.tagger, [each.text for each in (*recipe.train, *recipe.silver, *recipe.dev)], report)
    return model, progress


def _train(recipe: Recipe, report: Callable[[str], None], checkpoint: Path | None) -> tuple[Model, Progress]:
    defaults, device = PRESETS[recipe.preset], choose_device(recipe.device)
    torch.manual_seed(recipe.seed)
    if base := recipe.base:
        tagger = continued_tagger(base.tagger, _types(recipe))
        recipe = replace(recipe, train=with_unlabelled_types(recipe.train, base.tagger))
    else:
        tagger = _new_tagger(recipe, report)
    linker = linking = None
    epochs = recipe.epochs or _default_epochs(recipe)
    if recipe.kb is not None:
        examples = [*recipe.train, *recipe.links]
        kb, folds = recipe.kb.learn(examples, recipe.tokenizer)
        tagger.use_aliases(kb.spotting_aliases())
        linker = Linker(tagger, kb)
        cases = prepare_linker(linker, folds, examples, recipe.dev, report)
        if cases and recipe.preset != "crf":  # Whose embeddings are tag scores, of no use to a network.
            epochs = recipe.epochs or _shared_epochs(recipe, epochs)
            linking = LinkingTask(linker, *cases, epochs)
        # The dictionary that a text is read with must not have been filtered by that text's own labels.
        parts = [([examples[row] for row in rows if row < len(recipe.train)], known) for rows, known in folds]
        sources = [
            _labelled(part, tagger, PhraseMatcher(known.spotting_aliases(), recipe.tokenizer)) for part, known in parts
        ]
    else:
        sources = [_labelled(recipe.train, tagger, tagger.dictionary)]
    if recipe.silver and not recipe.train:
        sources.append(_labelled(as_documents(recipe.silver), tagger, tagger.dictionary))
    elif recipe.silver:
        silver = _labelled(recipe.silver, tagger, tagger.dictionary)
        share = _SILVER_PER_GOLD * sum(len(source.tokens) for source in sources) / len(silver.tokens)
        sources.append(replace(silver, share=min(1.0, share)))
    sources.append(replace(_labelled(_layouts(recipe), tagger, tagger.dictionary), share=_LAYOUT_SHARE))
    sources = [source for source in sources if len(source.tokens)]
    if isinstance(tagger.encoder, FeatureEncoder):
        extra = [(tokens, tagger.dictionary) for tokens in linking.texts()] if linking else []
        tagger.encoder.embedder.fit([(source.tokens, source.dictionary) for source in sources] + extra, defaults.rarity)

    tagging = TaggingTask(tagger, sources, recipe.dev, defaults.batching)
    tasks: list[Task] = [tagging, linking] if linking else [tagging]
    for task in tasks:
        task.module.to(device)
    schedule = replace(defaults.from_base if recipe.base else defaults.schedule, epochs=epochs)
    progress = Trainer(tasks, schedule, recipe.seed, report).fit(checkpoint)
    if tagger.pretrained.vectors:
        tagger.pretrained.vectors.freeze()
    tagging.calibrate()
    if linking:
        linking.dev_score()
    if recipe.base and recipe.base.linker and not linker:
        linker = _carried_over(recipe.base.linker, tagger)
    return Model(tagger, linker), progress


def _carried_over(linker: Linker, tagger: Tagger) -> Linker:
    """Return the same linker for another tagger."""
    with tempfile.TemporaryDirectory() as scratch:
        linker.save(Path(scratch, "linker"))
        return Linker.load(Path(scratch, "linker"), tagger)


def _default_epochs(recipe: Recipe) -> int:
    """Fine-tuning takes a number of steps, however small the corpus."""
    if recipe.base:
        return PRESETS[recipe.preset].from_base.epochs
    epochs = PRESETS[recipe.preset].schedule.epochs
    if recipe.preset != "transformer":
        return epochs if recipe.train else min(epochs, max(_MIN_SHARED_EPOCHS, _SILVER_TOKENS // recipe.n_tokens))
    return max(epochs, min(_MAX_TUNING_EPOCHS, _TUNING_TOKENS // recipe.n_tokens))


def _shared_epochs(recipe: Recipe, most: int) -> int:
    """A tagger that is not the only thing to train gets fewer epochs on a large corpus."""
    return min(most, max(_MIN_SHARED_EPOCHS, _SHARED_TOKENS // recipe.n_tokens))


def _labelled(examples: Sequence[Example], tagger: Tagger, dictionary: PhraseMatcher | None) -> Labelled:
    return Labelled.build(examples, tagger.tokenizer, tagger.architecture.types, dictionary)


def _layouts(recipe: Recipe) -> list[Example]:
    if recipe.tokenizer.by_character:
        return []
    layouts = Layouts(sentences_of(recipe.main_text, recipe.tokenizer), recipe.tokenizer.language, recipe.seed)
    return layouts.make(recipe.n_tokens // _TOKENS_PER_LAYOUT)


def _types(recipe: Recipe) -> list[str]:
    types, dev_types = (
        sorted({mention.type for example in examples for mention in example.mentions})
        for examples in ([*recipe.train, *recipe.silver], recipe.dev)
    )
    if not types:
        raise InputError("--train: no mention is labelled, so there is nothing to learn.")
    if recipe.dev and not set(types) & set(dev_types):
        found = ", ".join(dev_types) or "no mentions"
        raise InputError(
            f"--dev: has {found}, but --train has {', '.join(types)}. Give a dev file with the same types."
        )
    return types


def continued_tagger(base: Tagger, types: Sequence[str]) -> Tagger:
    tagger = with_types(base, types)
    if network := tagger.pretrained.network:
        _freeze_lower_layers(network.requires_grad_(True))
    return tagger


def _new_tagger(recipe: Recipe, report: Callable[[str], None]) -> Tagger:
    types = _types(recipe)
    context = recipe.preset != "transformer"  # Which reads the document itself.
    architecture = Architecture(
        recipe.preset, tuple(types), recipe.head, context, dropout=PRESETS[recipe.preset].dropout
    )
    given = read_pretrained(recipe)
    if given.network and not recipe.tokenizer.by_character:
        given = replace(given, spotter=_train_spotter(recipe, report))
    return Tagger(architecture, recipe.tokenizer, recipe.lexicon, given)


def _train_spotter(recipe: Recipe, report: Callable[[str], None]) -> Tagger:
    epochs = _shared_epochs(recipe, PRESETS["lstm"].schedule.epochs)
    small = replace(recipe, preset="lstm", head="crf", kb=None, epochs=epochs)
    with threads_for(small.preset):
        model, _ = _train(small, lambda line: report(f"Spotter for text without capitals: {line}"), None)
    return model.tagger.requires_grad_(False)


def read_pretrained(recipe: Recipe) -> Pretrained:
    if recipe.encoder is None:
        if recipe.preset == "transformer":
            raise InputError("--preset transformer needs an --encoder other than none.")
        return Pretrained()
    folder = pretrained.fetch(
        recipe.encoder, "Check --encoder and the network; crf and lstm also train with --encoder none."
    )
    if recipe.preset != "transformer":
        splitter, vectors = pretrained.read_splitter(folder), pretrained.read_piece_vectors(folder)
        return Pretrained(splitter, PieceVectors.to_project(vectors))
    network = pretrained.read_network(folder, dtype=torch.float32)
    _freeze_lower_layers(network)
    return Pretrained(pretrained.read_splitter(folder), network=network)


def _freeze_lower_layers(network: nn.Module) -> None:
    """Freeze everything before the first layer that learns, which saves its backward pass."""
    layers = max((module for module in network.modules() if isinstance(module, nn.ModuleList)), key=len)
    learning = next(layers[int(len(layers) * FROZEN_SHARE)].parameters())
    for parameter in network.parameters():
        if parameter is learning:
            break
        parameter.requires_grad_(False)
    for name, module in network.named_modules():
        if isinstance(module, nn.Dropout) and name.endswith("self.dropout"):
            module.p = 0.0  # On a CPU, dropout on attention weights costs more than the attention.
