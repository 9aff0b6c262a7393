"""`yearmark train`."""

from dataclasses import replace
from pathlib import Path

from elcore.model import Model
from elcore.starters import starter, starter_languages
from elcore.training.recipe import Recipe
from jobs.commands.shared.model_choice import check_language
from jobs.commands.shared.training import TrainSummary, read_recipe, train_model
from jobs.commands.train.settings import TrainSettings
from jobs.storage.publish import local_folder


def run(settings: TrainSettings) -> TrainSummary:
    recipe = _from_base(settings, settings.base) if settings.base else read_recipe(settings, settings.tokenizer())
    return train_model(settings, lambda: recipe)


def _from_base(settings: TrainSettings, name: str) -> Recipe:
    """A folder of that name comes before a starter."""
    folder = starter(name) if name in starter_languages() and not Path(name).exists() else local_folder(name)
    check_language(folder, settings.language, name)
    features = local_folder(settings.features) if settings.features else None
    base = Model.load(folder, "cpu", features, None, exact=True)
    plan = base.tagger.architecture
    return replace(read_recipe(settings, base.tokenizer), base=base, preset=plan.preset, head=plan.head)
