"""What a model folder says about itself. Reading this imports no torch."""

import hashlib
import json
import shutil
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from elcore.errors import InputError
from elcore.feature_folder import TABLES

FORMAT_VERSION = 2
_ABOUT = "model.json"
_FIELDS = {"format_version": int, "id": str, "language": str, "preset": str, "types": list}
_BEFORE_RULES = "+"
_REMEDY = "Copy the whole model folder again, or train it again."


def is_model(folder: str | Path) -> bool:
    return Path(folder, _ABOUT).is_file()


def read_about(folder: str | Path) -> dict[str, Any]:
    """Return the model's `id`, `language`, `preset`, `types` and `format_version`."""
    if not is_model(folder):
        raise InputError(f"{folder}: not a model folder. Pass the --out of `yearmark train` or `yearmark convert`.")
    try:
        about = json.loads(Path(folder, _ABOUT).read_text("utf-8"))
        if about["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder}: has model format {about['format_version']}. Upgrade Yearmark to use it.")
        is_complete = all(isinstance(about[name], kind) for name, kind in _FIELDS.items())
    except OSError as error:
        raise _unreadable(error) from None
    except (json.JSONDecodeError, UnicodeError, KeyError, TypeError):
        is_complete = False
    if not is_complete:
        raise InputError(f"{Path(folder, _ABOUT)}: is damaged. {_REMEDY}")
    return about


def write_about(folder: Path, about: dict[str, Any]) -> str:
    """Describe a finished folder, and return its id: a hash of its content."""
    files = _content([folder])
    identity = _hash_files(files)
    names = sorted(path.relative_to(folder).as_posix() for path in files)
    text = json.dumps({"format_version": FORMAT_VERSION, "id": identity, **about, "files": names}, indent=1)
    (folder / _ABOUT).write_text(text, "utf-8")
    for path in files:  # safetensors writes for the owner alone, whatever the umask.
        shutil.copymode(folder / _ABOUT, path)
    return identity


def model_id(
    path: str | Path,
    features: str | Path | None = None,
    kb: str | Path | None = None,
    aliases: str | Path | None = None,
    min_link_score: float | None = None,
    rules: str | Path | None = None,
) -> str:
    """Return the id of what `elcore.load` opens from the same arguments. Other results come with another id.

    A folder whose content is no longer what its id was made from raises InputError.
    """
    about = read_about(path)
    # The first format lists no files.
    parts = {name.partition("/")[0] for name in about.get("files", ())} | {"tagger", "linker"}
    if _hash_files(_content(Path(path, part) for part in parts)) != about["id"]:
        missing = [name for name in about.get("files", ()) if not Path(path, name).is_file()]
        fault = f"{missing[0]} is missing" if missing else "a file is missing, damaged or added"
        raise InputError(f"{path}: is not the model that was saved: {fault}. {_REMEDY}")
    if not (features or kb) and min_link_score is None:
        return about["id"] + _rules_suffix(rules)
    changes = hash_inputs(features, kb, aliases)
    if min_link_score is not None:
        changes = hashlib.sha256(f"{changes} {float(min_link_score)}".encode()).hexdigest()
    return about["id"][:8] + changes[:8] + _rules_suffix(rules)


def has_rules(identity: str) -> bool:
    return _BEFORE_RULES in identity


def is_same_folder(identity: str, other: str) -> bool:
    """Tell whether two ids are of one model folder, whatever was added to it."""
    return identity[:8] == other[:8]


def _rules_suffix(path: str | Path | None) -> str:
    """Hash what the rules do, so that a note or an empty line changes nothing."""
    if not path:
        return ""
    from elcore.rules.file import read_rules, without_lines

    rules = without_lines(read_rules(path))
    return _BEFORE_RULES + hashlib.sha256(json.dumps(rules).encode()).hexdigest()[:8] if rules else ""


def hash_inputs(features: str | Path | None, *others: str | Path | None) -> str:
    """Hash the tables of a feature folder that a model uses, and other folders whole."""
    tables = [Path(features, table) for table in TABLES.values()] if features else []
    return _hash_files(_content(tables + [Path(folder) for folder in others if folder]))


def _content(places: Iterable[Path]) -> list[Path]:
    """List the files at or under some paths, leaving out manifests and hidden files, which copying may change."""
    files = []
    for place in places:
        files += [place] if place.is_file() else []
        for path in place.rglob("*"):
            if path.is_file() and not any(part[0] in "._" for part in path.relative_to(place).parts):
                files.append(path)
    return files


def _hash_files(files: list[Path]) -> str:
    try:
        digests = [_digest(path.absolute(), _version(path)) for path in files]
    except OSError as error:
        raise _unreadable(error) from None
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()[:16]


def _version(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


@lru_cache(maxsize=1024)
def _digest(path: Path, version: tuple[int, ...]) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _unreadable(error: OSError) -> InputError:
    return InputError(f"{error.filename}: cannot be read: {error.strerror}.")
