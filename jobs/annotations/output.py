"""The folder of annotations. All but the years start with an underscore, which hides them from readers.

year=YYYY/   the documents of one year, and a manifest
_rejected/   the rows that were not annotated
_ledger/     what is known about the input files
_keys/       the ids and text hashes in those files, by year
_work/       the lock, swaps under way, finished pieces of unfinished years, and this run's scratch space
"""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from jobs.annotations.ledger import Ledger
from jobs.annotations.years import partition_name, partition_year
from jobs.storage import FileSystem
from jobs.storage.publish import MANIFEST, Swap, load_manifest, refuse_foreign, write_manifest

KIND = "annotations"


class Output:
    """Reads and, inside `writing`, changes a folder of annotations."""

    def __init__(self, fs: FileSystem, root: str) -> None:
        self.fs, self.root = fs, root
        self.rejected = f"{root}/_rejected"
        self._work = f"{root}/_work"

    def refuse_foreign(self) -> None:
        if self.fs.names(self.root) != ["_work"]:  # That is all that a first run leaves if it dies at once.
            refuse_foreign(self.fs, self.root, KIND)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Lock the folder, and repair what a crash left."""
        self.refuse_foreign()
        with self.fs.lock(f"{self._work}/lock", self.root):
            self.fs.delete(f"{self._work}/scratch")
            for name in self.fs.names(f"{self._work}/swaps"):
                self._swap(name.replace("~", "=")).settle()
            if load_manifest(self.fs, self.root) is None:
                scratch = self.scratch()
                write_manifest(self.fs, scratch, KIND, {})
                self.fs.sync(scratch)
                self.fs.rename(f"{scratch}/{MANIFEST}", f"{self.root}/{MANIFEST}")
            try:
                yield
            finally:
                self.fs.delete(f"{self._work}/scratch")

    def scratch(self) -> str:
        """Return a new path that no other run uses, not even the surviving tasks of a killed one."""
        return f"{self._work}/scratch/{uuid.uuid4().hex}"

    def years(self) -> dict[int, dict[str, Any]]:
        """Return the manifest of each published year."""
        found = {partition_year(name): f"{self.root}/{name}" for name in self.fs.names(self.root)}
        return {year: load_manifest(self.fs, folder) or {} for year, folder in found.items() if year is not None}

    def unfinished(self) -> list[int]:
        """Return the years that a run has started on and not published."""
        swapping = [partition_year(name.replace("~", "=")) for name in self.fs.names(f"{self._work}/swaps")]
        in_pieces = [int(name) for name in self.fs.names(f"{self._work}/pieces")]
        return sorted({year for year in (*swapping, *in_pieces) if year is not None})

    def year_folder(self, year: int) -> str:
        return f"{self.root}/{partition_name(year)}"

    def pieces_folder(self, year: int) -> str:
        return f"{self._work}/pieces/{year}"

    def parquet_files(self, folder: str) -> list[str]:
        """Return the paths of the data files in a folder."""
        names = self.fs.names(folder)
        return [f"{folder}/{name}" for name in names if name.endswith(".parquet") and not name.startswith(("_", "."))]

    def year_files(self, year: int) -> list[str]:
        """Return the files that hold a published year's documents."""
        return self.parquet_files(self.year_folder(year))

    def move_files(self, source: str, target: str) -> None:
        """Move data files one by one, without Hadoop's checksum files, so that `target` only has whole ones."""
        self.fs.sync(source)
        for path in self.parquet_files(source):
            self.fs.rename(path, f"{target}/{path.rpartition('/')[2]}")

    def publish_year(self, year: int, staging: str, details: Mapping[str, Any]) -> None:
        """Replace a year by the files in `staging`."""
        self._swap(partition_name(year)).commit(staging, "year", {**details, "publication": uuid.uuid4().hex})

    def remove_year(self, year: int) -> None:
        """Make a year vanish at once."""
        self.fs.rename(self.year_folder(year), self.scratch())

    def publish_rejected(self, staging: str, by_year: Mapping[int, int], reasons: Mapping[str, int]) -> None:
        self._swap("_rejected").commit(staging, "rejected", {"by_year": by_year, "reasons": reasons})

    def rejected_by_year(self) -> dict[int, int]:
        manifest = load_manifest(self.fs, self.rejected)
        return {int(year): count for year, count in manifest["by_year"].items()} if manifest else {}

    def reject_reasons(self) -> dict[str, int]:
        """Return the most frequent reasons among the rejects of all runs."""
        return (load_manifest(self.fs, self.rejected) or {}).get("reasons", {})

    def ledger(self) -> Ledger:
        """Return the ledger; an empty one if a part of what it describes has been deleted."""
        ledger = Ledger.model_validate(load_manifest(self.fs, f"{self.root}/_ledger") or {})
        needed = [self.rejected, *(self.keys_folder(name, year) for year, name in ledger.keys.items())]
        return ledger if all(map(self.fs.exists, needed)) else Ledger()

    def keys_folder(self, name: str, year: int | None = None) -> str:
        return f"{self.root}/_keys/{name}" + ("" if year is None else f"/y={year}")

    def publish_ledger(self, ledger: Ledger) -> None:
        """Replace the ledger, then delete the keys that it no longer names."""
        staging = self.scratch()
        self.fs.make_folder(staging)
        self._swap("_ledger").commit(staging, "ledger", ledger.model_dump(mode="json"))
        for name in self.fs.names(f"{self.root}/_keys"):
            live = {f"y={year}" for year, folder in ledger.keys.items() if folder == name}
            folder = self.keys_folder(name)
            for path in (
                [f"{folder}/{each}" for each in self.fs.names(folder) if each not in live] if live else [folder]
            ):
                self.fs.delete(path)

    def _swap(self, name: str) -> Swap:
        # No "=" in the work folder's name: a glob for year=* must not find it.
        return Swap(self.fs, f"{self.root}/{name}", f"{self._work}/swaps/{name.replace('=', '~')}")
