"""`run`: the steps of a pipeline that are out of date."""

import hashlib
import json
from collections.abc import Collection
from typing import Any

from pydantic import BaseModel, SerializeAsAny
from rich.console import Console

from jobs.commands import connect, run_command
from jobs.commands.run.candidate import Comparison, compare, install
from jobs.commands.run.settings import RunSettings
from jobs.commands.shared.pipeline import as_candidate, read_pipeline, with_newer_kb
from jobs.commands.shared.settings import INPUT_PATHS
from jobs.commands.shared.summary import Summary, progress
from jobs.storage import FileSystem, locate
from jobs.storage.base import hidden_beside
from jobs.storage.fingerprints import fingerprint
from jobs.storage.listing import list_archive
from jobs.storage.publish import MANIFEST, refuse_foreign, restore

_NO_RECORD = "no record of a complete run"
_KB_IS_NEWER = {"kb changed", "aliases changed", _NO_RECORD}


class Step(BaseModel):
    """`run` tells whether the step ran, or in a dry run whether it would."""

    name: str
    run: bool
    reason: str
    result: SerializeAsAny[Summary] | None = None
    comparison: Comparison | None = None


class RunSummary(Summary):
    dry_run: bool
    steps: list[Step]

    @property
    def exit_code(self) -> int:
        return max((step.result.exit_code for step in self.steps if step.result), default=0)

    def render(self, console: Console) -> None:
        for step in self.steps:
            action = "skipped" if not step.run else "would run" if self.dry_run else "ran"
            console.print(f"{step.name}: {action} ({step.reason})", style="bold")
            for part in filter(None, (step.result, step.comparison)):
                part.render(console)
                console.print()


def run(settings: RunSettings) -> RunSummary:
    steps: dict[str, Any] = read_pipeline(settings.pipeline, settings.master)
    for step in steps.values():
        connect(step)
    keeps_model = not settings.retrain and ("train" not in steps or _stamp(steps["train"].out) is not None)
    pending: set[str] = set()
    done = []
    for name in steps:
        step = steps[name]
        inputs = _inputs(step)
        awaited = [f"{key} changed" for key in INPUT_PATHS if pending.intersection(step.paths(key))]
        changed = list(dict.fromkeys(_changes(step, inputs) + awaited))
        must_run, reason = _decide(name, changed, keeps_model, steps.keys())
        outcome = Step(name=name, run=must_run, reason=reason)
        if must_run and settings.dry_run:
            pending.add(step.out)
            if name == "annotate" and not awaited:
                outcome.result = run_command(step.model_copy(update={"dry_run": True}))
        elif must_run:
            progress(f"Running {name}: {reason}")
            if name == "train" and _stamp(step.out) is not None:
                outcome.result, outcome.comparison = _retrain(step, inputs, settings.replace)
            else:
                outcome.result = _run_and_record(name, step, inputs)
        old_model_stays = not must_run or (outcome.comparison and not outcome.comparison.replaced)
        if name == "train" and old_model_stays and "annotate" in steps and _KB_IS_NEWER.intersection(changed):
            steps["annotate"] = with_newer_kb(steps, newer_aliases="aliases changed" in changed)
        done.append(outcome)
    return RunSummary(dry_run=settings.dry_run, steps=done)


def _run_and_record(name: str, step: Any, inputs: dict[str, str | None]) -> Summary:
    result = run_command(step)
    if result.exit_code == 0 or name != "annotate":  # With status 3 too, the step's output is complete.
        _record(step, inputs)
    return result


def _retrain(step: Any, inputs: dict[str, str | None], replace_anyway: bool) -> tuple[Summary | None, Comparison]:
    """A candidate that lost is kept, and is not trained again from the same inputs."""
    refuse_foreign(*locate(step.out), "model")
    candidate = as_candidate(step)
    result = _run_and_record("train", candidate, inputs) if _changes(candidate, inputs) else None
    comparison = compare(step, candidate.out, replace_anyway)
    if comparison.replaced:
        install(candidate.out, step.out)
        _record(step, inputs)
        result = result and result.model_copy(update={"out": step.out})
    return result, comparison


def _decide(name: str, changed: list[str], keeps_model: bool, names: Collection[str]) -> tuple[bool, str]:
    """A growing archive or KB does not redo statistics that a model uses, as that would reach every document."""
    reason = ", ".join(changed)
    users = {"features": {"train"}, "aliases": {"train", "annotate"}}.get(name, set())
    only_grew = {"archive changed", "kb changed"}.issuperset(changed) and not users.isdisjoint(names)
    if keeps_model and changed and (name == "train" or only_grew):
        return False, f"{reason}; waits for --retrain"
    if name == "train" and not keeps_model:
        return True, reason or "--retrain"
    return bool(changed), reason or "up to date"


def _changes(step: Any, inputs: dict[str, str | None]) -> list[str]:
    now = inputs | {"out": _stamp(step.out)}
    if now["out"] is None:
        return ["no output yet"]
    fs, record = _record_path(step)
    if not fs.exists(record):
        return [_NO_RECORD]
    try:
        before = json.loads(fs.read(record))
    except ValueError:
        return [_NO_RECORD]
    return [f"{key} changed" for key in now if now[key] != before.get(key)]


def _record(step: Any, inputs: dict[str, str | None]) -> None:
    fs, record = _record_path(step)
    fs.write(record, json.dumps(inputs | {"out": _stamp(step.out)}).encode())


def _record_path(step: Any) -> tuple[FileSystem, str]:
    fs, out = locate(step.out)
    return fs, hidden_beside(out, "step")


def _inputs(step: Any) -> dict[str, str | None]:
    """Hash a step's settings and each of its inputs."""
    inputs: dict[str, str | None] = {"settings": fingerprint(step.model_dump_json(exclude={"master", "exclude"}))}
    for key in INPUT_PATHS:
        if paths := step.paths(key):
            inputs[key] = _archive_stamp(step) if key == "archive" else fingerprint(list(map(_stamp, paths)))
    return inputs


def _archive_stamp(step: Any) -> str:
    digest = hashlib.sha256()
    for file in list_archive(None, step).files():
        digest.update(repr(file).encode())
    return digest.hexdigest()[:16]


def _stamp(path: str) -> str | None:
    """Hash the manifests of a published folder, else the size and time of the files; None if there are none."""
    fs, full = locate(path)
    restore(fs, full)
    if not fs.is_folder(full):
        return fingerprint(fs.stamp(full)) if fs.exists(full) else None
    names = fs.names(full)
    if MANIFEST in names:
        manifests = (f"{folder}/{MANIFEST}" for folder in (full, *(f"{full}/{name}" for name in names)))
        return fingerprint([fs.read(manifest) for manifest in manifests if fs.exists(manifest)])
    return fingerprint([(name, _stamp(f"{full}/{name}")) for name in names]) if names else None
