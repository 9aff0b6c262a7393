"""`yearmark evaluate`."""

from typing import Any

from rich.console import Console
from rich.table import Table

import elcore
from elcore.errors import InputError
from elcore.scoring import tagging_scores
from jobs.commands.evaluate.settings import EvaluateSettings
from jobs.commands.shared.summary import Summary
from jobs.storage.publish import local_folder


class EvaluateSummary(Summary):
    tagging: dict[str, Any]
    linking: dict[str, Any] | None

    def render(self, console: Console) -> None:
        table = Table("type", "precision", "recall", "F1", "mentions", box=None, pad_edge=False)
        by_type = self.tagging["by_type"]
        total = self.tagging | {"mentions": sum(scores["mentions"] for scores in by_type.values())}
        for name, scores in (*by_type.items(), ("all", total)):
            shares = (f"{100 * scores[measure]:.2f}" for measure in ("precision", "recall", "f1"))
            table.add_row(name, *shares, f"{scores['mentions']:,}")
        console.print(table)
        console.print(f"calibration error {self.tagging['calibration_error']:.3f}")
        for name, value in (self.linking or {}).items():
            shown = f"{100 * value:.2f}" if isinstance(value, float) else value
            console.print(f"linking {name.replace('_', ' ')} {shown}")


def run(settings: EvaluateSettings) -> EvaluateSummary:
    examples = settings.read_labelled([settings.test])
    if settings.uppercase:
        examples = [example.in_capitals() for example in examples]
    paths = settings.features, settings.kb, settings.aliases
    features, kb, aliases = (local_folder(path) if path else None for path in paths)
    model = elcore.load(settings.model_folder(), settings.device, features, kb, aliases, settings.min_link_score)
    found = model.annotate(
        [example.text for example in examples],
        [example.date for example in examples],
        [example.collection for example in examples],
    )
    found = [settings.retyped(mentions) for mentions in found]
    linking = None
    if model.linker and any(example.linked for example in examples):
        from elcore.linker.scoring import linking_scores

        linking = linking_scores(model.linker, examples, None if settings.gold_mentions else found)
    elif settings.gold_mentions:
        raise InputError("--gold-mentions scores links, so it needs a model with a KB and a test file with entity ids.")
    return EvaluateSummary(tagging=tagging_scores([example.mentions for example in examples], found), linking=linking)
