"""What a model folder says about itself. Reading this imports no torch."""

import hashlib
import json
from pathlib import Path
from typing import Any

from elcore.errors import InputError

FORMAT_VERSION = 1
FEATURE_TABLES = ("capitals", "word_clusters", "word_vectors", "phrase_clusters")
_ABOUT = "model.json"


def read_about(folder: str | Path) -> dict[str, Any]:
    """Return the model's `id`, `language`, `preset`, `types` and `format_version`."""
    if not Path(folder, _ABOUT).is_file():
        raise InputError(f"{folder}: not a model folder. Pass the --out of `yearmark train` or `yearmark convert`.")
    about = json.loads(Path(folder, _ABOUT).read_text("utf-8"))
    if about["format_version"] > FORMAT_VERSION:
        raise InputError(f"{folder}: has model format {about['format_version']}. Upgrade Yearmark to use it.")
    return about


def write_about(folder: Path, about: dict[str, Any]) -> str:
    """Describe a finished folder, and return its id: a hash of its content."""
    identity = _hash_folders([folder])
    text = json.dumps({"format_version": FORMAT_VERSION, "id": identity, **about}, indent=1)
    (folder / _ABOUT).write_text(text, "utf-8")
    return identity


def model_id(path: str | Path, features: str | Path | None = None, kb: str | Path | None = None) -> str:
    """Return the id of what `elcore.load` opens from the same arguments. Other results come with another id."""
    own = read_about(path)["id"]
    return own[:8] + hash_inputs(features, kb)[:8] if features or kb else own


def hash_inputs(features: str | Path | None, *others: str | Path | None) -> str:
    """Hash the tables of a feature folder that a model uses, and other folders whole."""
    tables = [Path(features, table) for table in FEATURE_TABLES] if features else []
    return _hash_folders(tables + [Path(folder) for folder in others if folder])


def _hash_folders(folders: list[Path]) -> str:
    """Hash content only, leaving out manifests and hidden files, so that a copy has the same hash."""
    digests = []
    for folder in folders:
        for path in folder.rglob("*"):
            if path.is_file() and not any(part[0] in "._" for part in path.relative_to(folder).parts):
                with path.open("rb") as file:
                    digests.append(hashlib.file_digest(file, "sha256").digest())
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()[:16]
