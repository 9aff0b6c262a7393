"""Trains a model beside the one in use, and lets it take that one's place only if it is no worse."""

import shutil
from typing import Any

from rich.console import Console

from elcore.errors import InputError
from jobs.commands import run_command
from jobs.commands.evaluate.settings import EvaluateSettings
from jobs.commands.shared.labelled import LabelSettings
from jobs.commands.shared.summary import Summary, progress
from jobs.commands.train.settings import TrainSettings
from jobs.storage import locate
from jobs.storage.publish import local_folder, locally, publish, read_manifest


class Comparison(Summary):
    """`old` and `new` have the F1 of `tagging`, and of `linking` where both link and the documents have links."""

    documents: list[str]
    learned_from_them: bool
    old: dict[str, float]
    new: dict[str, float]
    replaced: bool
    candidate: str

    def render(self, console: Console) -> None:
        for measure, old in self.old.items():
            console.print(
                f"{measure} F1: {100 * old:.2f} with the old model, {100 * self.new[measure]:.2f} with the new"
            )
        if self.learned_from_them:
            console.print("The new model learned from these documents, which flatters it. Give [train] a dev file.")
        if not self.replaced:
            console.print(f"The old model stays. The new one is in {self.candidate}; --retrain --replace takes it.")


def compare(step: TrainSettings, candidate: str, replace_anyway: bool) -> Comparison:
    """Score both models on the dev file, or else on the training files."""
    documents = [step.dev] if step.dev else list(step.train)
    new = _scores(step, candidate, documents)
    try:
        old = _scores(step, step.out, documents)
    except InputError as error:
        progress(f"The old model cannot be scored, so the new one replaces it: {error}")
        old = {}
    old = {measure: score for measure, score in old.items() if measure in new}
    new = {measure: score for measure, score in new.items() if measure in old or not old}
    return Comparison(
        documents=documents,
        learned_from_them=not step.dev,
        old=old,
        new=new,
        replaced=replace_anyway or sum(new.values()) >= sum(old.values()),
        candidate=candidate,
    )


def install(candidate: str, out: str) -> None:
    with publish(out, "model", details=read_manifest(candidate, "model")) as staging, locally(staging) as folder:
        shutil.copytree(local_folder(candidate), folder, dirs_exist_ok=True)
    fs, path = locate(candidate)
    fs.delete(path)


def _scores(step: TrainSettings, model: str, documents: list[str]) -> dict[str, float]:
    """Return the mean over the files."""
    flags = step.model_dump(include={*LabelSettings.model_fields, "language", "device"})
    results: list[Any] = [run_command(EvaluateSettings(**flags, model=model, test=path)) for path in documents]
    scores = {
        "tagging": [each.tagging["f1"] for each in results],
        "linking": [each.linking["f1"] for each in results if each.linking],
    }
    return {measure: sum(values) / len(values) for measure, values in scores.items() if values}
