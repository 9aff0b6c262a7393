"""What each published model id stands for, so that a later run can tell what changed.

_models/_manifest.json   for each id: the model's path, `min_link_score`, and the names of its copies
_copies/NAME             a KB, alias statistics or a rules file as it was, named by a hash of its content
"""

import shutil
from pathlib import Path
from typing import Any

from elcore.model_folder import hash_inputs
from jobs.annotations.output import Output
from jobs.storage.publish import load_manifest, locally

_COPIED = ("kb", "aliases", "rules")


def published_models(output: Output) -> dict[str, dict[str, Any]]:
    """A model that was used without additions is not listed."""
    return (load_manifest(output.fs, f"{output.root}/_models") or {}).get("by_id", {})


def keep_model(output: Output, model_id: str, model: str, additions: dict[str, Any]) -> None:
    """Copy the arguments of `elcore.load` that are local paths, and list them under the id."""
    if not additions:
        return
    models = published_models(output)
    names = {kind: _copy_name(kind, additions[kind]) for kind in _COPIED if kind in additions}
    whole = _copies_of(models) & set(output.fs.names(f"{output.root}/_copies"))
    for kind, name in names.items():
        if name not in whole:
            _copy(output, additions[kind], name)
    entry = {"model": model, **additions, **names}
    if models.get(model_id) != entry:
        output.publish_manifest("models", {"by_id": models | {model_id: entry}})


def kept_additions(output: Output, model_id: str) -> dict[str, Any] | None:
    """Return what `keep_model` was given, with local paths; None if a copy has been deleted."""
    entry = published_models(output).get(model_id, {})
    paths = {kind: f"{output.root}/_copies/{entry[kind]}" for kind in _COPIED if kind in entry}
    if not all(map(output.fs.exists, paths.values())):
        return None
    copies = {kind: output.fs.download(path) for kind, path in paths.items()}
    return copies | {"min_link_score": entry.get("min_link_score")}


def forget_unused_models(output: Output) -> None:
    if not (models := published_models(output)):
        return
    in_use = {model for manifest in output.years().values() for model in manifest.get("models", [])}
    kept = {model: entry for model, entry in models.items() if model in in_use}
    if kept != models:
        output.publish_manifest("models", {"by_id": kept})
    for name in set(output.fs.names(f"{output.root}/_copies")) - _copies_of(kept):
        output.fs.delete(f"{output.root}/_copies/{name}")


def _copies_of(models: dict[str, dict[str, Any]]) -> set[str]:
    return {entry[kind] for entry in models.values() for kind in _COPIED if kind in entry}


def _copy_name(kind: str, path: Path) -> str:
    return f"{kind}-{hash_inputs(None, path)}{path.suffix if path.is_file() else ''}"


def _copy(output: Output, path: Path, name: str) -> None:
    staging, target = output.scratch(), f"{output.root}/_copies/{name}"
    output.fs.make_folder(staging)
    with locally(staging) as folder:
        (shutil.copyfile if path.is_file() else shutil.copytree)(path, folder / name)
    output.fs.sync(staging)
    output.fs.delete(target)
    output.fs.rename(f"{staging}/{name}", target)
