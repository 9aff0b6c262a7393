"""Reads a pipeline file into the checked settings of its steps."""

import posixpath
import re
import tomllib
from pathlib import Path
from typing import Any

from elcore.errors import InputError
from elcore.formats.files import open_text
from jobs.commands.aliases.settings import AliasesSettings
from jobs.commands.annotate.settings import AnnotateSettings
from jobs.commands.features.settings import FeaturesSettings
from jobs.commands.kb.settings import KbSettings
from jobs.commands.report.settings import ReportSettings
from jobs.commands.shared.archive_settings import ArchiveOptions
from jobs.commands.shared.language_settings import LanguageSettings
from jobs.commands.shared.settings import INPUT_PATHS, Settings
from jobs.commands.train.settings import TrainSettings
from jobs.storage import has_scheme, is_remote, local_file, locate
from jobs.storage.local import LocalFileSystem

# In order: each step's settings, its default output, and the settings that it takes from the outputs of earlier steps.
STEPS: dict[str, tuple[type[Settings], str, dict[str, str]]] = {
    "features": (FeaturesSettings, "features", {}),
    "kb": (KbSettings, "kb", {}),
    "aliases": (AliasesSettings, "aliases", {"kb": "kb"}),
    "train": (TrainSettings, "model", {"features": "features", "kb": "kb", "aliases": "aliases"}),
    "annotate": (AnnotateSettings, "annotations", {"model": "train", "kb": "kb", "aliases": "aliases"}),
    "report": (ReportSettings, "report.html", {"annotations": "annotate", "features": "features"}),
}
_STARTER = "[a-z]{2,3}"
_SHARED = {"out", *ArchiveOptions.model_fields, *LanguageSettings.model_fields}


def read_pipeline(path: str, master: str | None) -> dict[str, Settings]:
    """Return the steps in order. Relative paths in the file start at its own folder."""
    with open_text(local_file(path)) as file:
        try:
            document = tomllib.loads(file.read())
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path}: {error}.") from None
    return build_steps(document | ({"master": master} if master else {}), path)


def build_steps(document: dict[str, Any], path: str | Path) -> dict[str, Settings]:
    """Check the content of the pipeline file at `path`, and connect its steps."""
    tables = {name: _as_fields(table) for name, table in document.items() if isinstance(table, dict)}
    shared = _as_fields({name: value for name, value in document.items() if name not in tables})
    if unknown := tables.keys() - STEPS.keys():
        raise InputError(f"{path}: no step [{min(unknown)}]; the steps are {', '.join(STEPS)}.")
    if unknown := shared.keys() - _SHARED:
        raise InputError(
            f"{path}: move {min(unknown)} under its step; the steps share only {', '.join(sorted(_SHARED))}."
        )
    if not tables:
        raise InputError(f"{path}: has no steps. Add at least [annotate].")
    steps: dict[str, Any] = {}
    folder = posixpath.dirname(path) if is_remote(path) else str(LocalFileSystem.native(str(path)).parent.resolve())
    for name, (declared, output, links) in STEPS.items():
        if name not in tables:
            continue
        values = {key: value for key, value in shared.items() if key in declared.model_fields}
        values |= {"out": f"{shared['out']}/{output}"} if "out" in shared else {}
        if name == "annotate" and "train" in steps and "model" not in tables[name]:
            links = {"model": "train"}  # It holds the KB; see `with_newer_kb`.
        if name == "aliases" and "model" in tables.get("annotate", {}):
            values["model"] = tables["annotate"]["model"]
        values |= {key: steps[step].out for key, step in links.items() if step in steps} | tables[name]
        try:
            steps[name] = declared.parse({key: _anchor(key, value, folder) for key, value in values.items()})
        except InputError as error:
            raise InputError(f"{path}: [{name}] {str(error).replace('--', '')}") from None
    ours = [locate(path)[1], *(step.out for step in steps.values())]
    ours += [as_candidate(steps["train"]).out] if "train" in steps else []
    return {name: _excluding(step, ours) for name, step in steps.items()}


def as_candidate(train: TrainSettings) -> TrainSettings:
    """Return the `train` step with an output beside the model that is in use."""
    return train.model_copy(update={"out": f"{train.out.rstrip('/')}-candidate"})


def with_newer_kb(steps: dict[str, Any], newer_aliases: bool) -> Settings:
    """Return the `annotate` step for a model that was trained before its KB or alias statistics changed.

    The model's own statistics also hold what its training files taught, so they stay unless there are newer ones.
    """
    annotate, train = steps["annotate"], steps["train"]
    if annotate.kb or annotate.model != train.out:
        return annotate
    return annotate.model_copy(update={"kb": train.kb, "aliases": train.aliases if newer_aliases else None})


def _excluding(step: Settings, paths: list[str]) -> Settings:
    """Keep the pipeline's own files out of an archive that holds them."""
    if not isinstance(step, ArchiveOptions):
        return step
    return step.model_copy(update={"exclude": (*step.exclude, *paths)})


def _as_fields(table: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("-", "_"): value for key, value in table.items()}


def _anchor(key: str, value: Any, folder: str) -> Any:
    if isinstance(value, list):
        return [_anchor(key, each, folder) for each in value]
    if not isinstance(value, str) or has_scheme(value):
        return value
    own = Path(value).expanduser()
    anchored = f"{folder}/{own}" if is_remote(folder) and not own.is_absolute() else str(folder / own)
    may_be_name = key == "encoder" or (key == "base" and re.fullmatch(_STARTER, value))
    is_path = Path(anchored).is_dir() if may_be_name else key in (*INPUT_PATHS, "out", "exclude")
    return anchored if is_path else value
