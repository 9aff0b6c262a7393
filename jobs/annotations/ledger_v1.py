"""Reads the ledger of format version 1, which held all its files in its manifest."""

import posixpath
import secrets
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any

import pyarrow as pa

from elcore.formats.listing import Listing, select_files
from elcore.formats.names import Names
from elcore.formats.records import ReadOptions
from elcore.formats.sources import named_by_path
from jobs.annotations.ledger import KnownFile, Ledger, as_table, options_id
from jobs.storage import is_remote, locate
from jobs.storage.fingerprints import fingerprint

_OPTIONS = (
    *("archive_format", "id_field", "date_field", "text_field", "title_field"),
    *("strip_html", "date_order", "encoding", "pretokenized"),
)
_OTHER_OPTIONS = 0


StoredKeys = Callable[[str, Collection[str]], pa.Table]
"""Gives `id, source` of the keys that have one of some values in a column."""


def migrate(manifest: dict[str, Any], published: Names, stored_keys: StoredKeys) -> Ledger:
    """Return the same knowledge in today's form. No year is settled, so the next night plans each from its keys."""
    kept = {name: manifest[name] for name in ("keys", "last_run", "model", "read_options")}
    return Ledger(**kept, load_files=partial(_files, manifest, published, stored_keys))


def _files(manifest: dict[str, Any], published: Names, stored_keys: StoredKeys) -> Listing:
    options, files = ReadOptions(**manifest["read_options"]), manifest["files"]
    spelled = f"ReadOptions({', '.join(f'{name}={getattr(options, name)!r}' for name in _OPTIONS)})"
    # Version 1 kept a file's name only inside a hash with the options, and inside the ids that it gave.
    names = {
        path: next((name for name in _tails(path) if fingerprint((spelled, name), 12) == file["options"]), None)
        for path, file in files.items()
    }
    other_options = {path for path, name in names.items() if name is None}
    for key in stored_keys("source", other_options).to_pylist() if other_options else ():
        path, stem = key["source"], key["id"].partition("#")[0]
        names[path] = names[path] or next((name for name in _tails(path) if name.startswith(stem)), None)
    ids = dict.fromkeys(files, options_id(options)) | dict.fromkeys(other_options, _OTHER_OPTIONS)
    table = as_table(_known(path, files[path], ids[path]) for path in sorted(files))
    used = {path: name for path, name in names.items() if name and (named_by_path(path, options) or "=" in name)}
    return Listing(table, Names(_places(used).places | published.places))


def _known(path: str, file: dict[str, Any], options: int) -> KnownFile:
    emptied = file["years_ever"] and not file["documents"]
    damaged = bool(file["failed"] or emptied or set(file["bad_rows"]) - set(file["tolerated"]))
    return KnownFile(
        path=path,
        size=file["size"],
        modified=file["modified"],
        pages=_pages(path),
        options=options,
        reading=secrets.randbits(63),
        years=list(map(int, file["documents"])),
        documents=list(file["documents"].values()),
        rejected=file["rejected"],
        failed=file["failed"],
        damaged=damaged,
        tolerated=[row for row in file["tolerated"] if row < 2**31],  # A larger one stood for an empty file.
        doubted_years=file["years_ever"] if damaged else [],
    )


def _pages(path: str) -> list[str] | None:
    """Version 1 knew an issue by this word in its name, and did not record its pages."""
    if "mets" not in posixpath.basename(path).lower():
        return None
    fs, folder = locate(path)[0], posixpath.dirname(path)
    files = select_files(folder, fs.walk([folder], lambda _: False), fs.opener()).files()
    return next((list(file.pages) for file in files if file.path == path), None)


def _places(names: dict[str, str]) -> Names:
    """Return few places under which each of these files, by its real path, has its name."""
    found = Names({})
    real = {path: path if is_remote(path) else locate(path)[1] for path in names}
    for path in sorted(names, key=lambda path: (real[path] != path, path)):
        if real[path] != path and real[path] in names:
            continue  # A second way to a file.
        if found.place_of(real[path]) is None or found.of(real[path]) != names[path]:
            found.places.update([_highest_free_place(found, real[path], names[path])])
    return found


def _highest_free_place(found: Names, path: str, name: str) -> tuple[str, str]:
    """Climb while path and name end alike, but not to a folder that would rename a file that has its place."""
    is_covered = found.place_of(path) is not None
    while not is_covered and name and posixpath.basename(path) == posixpath.basename(name):
        path, name = posixpath.dirname(path), posixpath.dirname(name)
    return path, name


def _tails(path: str) -> Iterator[str]:
    parts = path.split("/")
    return ("/".join(parts[start:]) for start in reversed(range(len(parts))))
