"""What `train` and `distill` share: reading the inputs, and training into a published folder."""

import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from elcore.errors import InputError
from elcore.model import Model
from elcore.model_folder import hash_inputs
from elcore.text import Tokenizer
from elcore.training.recipe import Recipe, train
from jobs.commands.shared.model_inputs import open_features, open_kb
from jobs.commands.shared.summary import Summary, progress
from jobs.commands.shared.training_settings import LearningSettings
from jobs.storage import has_scheme
from jobs.storage.fingerprints import fingerprint
from jobs.storage.publish import local_folder, locally, publish


class TrainSummary(Summary):
    out: str
    model_id: str
    types: list[str]
    documents: int
    mentions: int
    model_labelled_documents: int | None = None
    epochs: int
    best_epoch: int
    dev: dict[str, float]
    seconds: float


def read_recipe(settings: LearningSettings, tokenizer: Tokenizer) -> Recipe:
    if settings.links and not settings.kb:
        raise InputError("--links trains the linker, which needs --kb.")
    return Recipe(
        tokenizer,
        settings.read_labelled(settings.train),
        settings.read_labelled([settings.dev]),
        links=settings.read_labelled(settings.links),
        encoder=None if settings.encoder == "none" else settings.encoder,
        lexicon=open_features(settings.features, tokenizer),
        kb=open_kb(settings.kb, settings.aliases),
        **settings.model_dump(include={"preset", "head", "epochs", "seed", "device"}),
    )


def train_model(
    settings: LearningSettings, prepare: Callable[[], Recipe], finish: Callable[[Model], Model] = lambda model: model
) -> TrainSummary:
    """Train by the recipe that `prepare` gives, and publish what `finish` makes of the model.

    Both run once `--out` is known to be free, so that no long work is lost to a wrong path.
    """
    started = time.monotonic()
    details: dict[str, object] = {"settings": settings.model_dump(mode="json")}
    with publish(settings.out, "model", details=details) as staging, locally(staging) as folder:
        recipe = prepare()
        checkpoint = _checkpoint(settings, recipe)
        trained, reached = train(recipe, progress, checkpoint)
        model = finish(trained)
        model.save(folder)
        details |= {"model_id": model.id, "dev": reached.best_scores}
    shutil.rmtree(checkpoint.parent)
    return TrainSummary(
        out=settings.out,
        model_id=model.id,
        types=list(model.tagger.architecture.types),
        documents=len(recipe.train),
        mentions=sum(len(example.mentions) for example in recipe.train),
        model_labelled_documents=len(recipe.silver) or None,
        epochs=reached.epoch,
        best_epoch=reached.best_epoch,
        dev=reached.best_scores,
        seconds=time.monotonic() - started,
    )


def _checkpoint(settings: LearningSettings, recipe: Recipe) -> Path:
    """Name the checkpoint by all that went into it, so that no run resumes from another's."""
    folders = [path and local_folder(path) for path in (settings.features, settings.kb, settings.aliases)]
    examples = (recipe.train, recipe.dev, recipe.links, recipe.silver)
    base = recipe.base and recipe.base.id
    name = fingerprint((settings, recipe.tokenizer, examples, hash_inputs(*folders), recipe.lexicon.origins, base))
    if has_scheme(settings.out):
        return Path(tempfile.gettempdir(), f"yearmark-{name}", "checkpoint.pt")
    out = Path(settings.out).expanduser().resolve()
    return out.with_name(f".{out.name}.checkpoint") / f"{name}.pt"
