"""The folder of annotations. All but the years start with an underscore, which hides them from readers.

year=YYYY/    the documents of one year, and a manifest
_rejected/    the rows that could not be annotated
_superseded/  the rows that a later revision replaced
_names/       the names of the archive's folders, from which files take their ids
_models/      what each published model id stands for
_copies/      the KBs, alias statistics and rules of those models
_ledger/      what is known about the input files
_keys/        the ids and text hashes in those files, by year
_work/       the lock, swaps under way, finished pieces of unfinished years, and this run's scratch space
"""

import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from elcore.arrow_files import parquet_bytes
from elcore.formats.listing import Listing
from elcore.formats.names import Names
from elcore.formats.records import ArchiveFile
from jobs.annotations.ledger import FILES_NAME, Ledger, as_table, read_files
from jobs.annotations.ledger_v1 import migrate
from jobs.annotations.years import partition_name, partition_year
from jobs.storage import FileSystem
from jobs.storage.publish import FORMAT_VERSION, MANIFEST, Swap, load_manifest, refuse_foreign, write_manifest

KIND = "annotations"
LEFT_OUT = pa.schema(
    {
        "source": pa.string(),
        "position": pa.int64(),
        "reason": pa.string(),
        "raw": pa.string(),
        "year": pa.int32(),
        "source_modified": pa.int64(),
    }
)
"""The columns of `_rejected` and `_superseded`."""
_ID_AND_SOURCE = pa.schema({"id": pa.string(), "source": pa.string()})


class Output:
    """Reads and, inside `writing`, changes a folder of annotations."""

    def __init__(self, fs: FileSystem, root: str) -> None:
        self.fs, self.root = fs, root
        self.rejected = f"{root}/_rejected"
        self.superseded = f"{root}/_superseded"
        self._work = f"{root}/_work"

    def refuse_foreign(self) -> None:
        """A run that dies before its manifest is in place leaves only `_work`, or that beside an older ledger."""
        names = self.fs.names(self.root)
        lost_manifest = MANIFEST not in names and "_work" in names and load_manifest(self.fs, f"{self.root}/_ledger")
        if names != ["_work"] and not lost_manifest:
            refuse_foreign(self.fs, self.root, KIND)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Lock the folder, and repair what a crash left."""
        self.refuse_foreign()
        with self.fs.lock(f"{self._work}/lock", self.root):
            self.fs.delete(f"{self._work}/scratch")
            for name in self.fs.names(f"{self._work}/swaps"):
                self._swap(name.replace("~", "=")).settle()
            if (load_manifest(self.fs, self.root) or {}).get("format_version") != FORMAT_VERSION:
                scratch = self.scratch()
                write_manifest(self.fs, scratch, KIND, {})
                self.fs.sync(scratch)
                self.fs.rename(f"{scratch}/{MANIFEST}", f"{self.root}/{MANIFEST}")
            for table in (self.rejected, self.superseded):
                if not self.fs.exists(table):
                    self._start_table(table)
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
        """Return the files that hold a published year's documents: ours, unless a user has replaced some."""
        ours, present = self._data_files(year)
        return ours if ours and set(ours) <= set(present) else present

    def rearranged_years(self, years: Iterable[int]) -> set[int]:
        """Return those of these published years in whose folder a user has added or removed data files."""
        files = {year: self._data_files(year) for year in years}
        return {year for year, (ours, present) in files.items() if set(ours) != set(present)}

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

    def publish_left_out(
        self, table: str, staging: str, by_year: Mapping[int, int], reasons: Mapping[str, int]
    ) -> None:
        """Replace the table `rejected` or `superseded`."""
        self._swap(table.rpartition("/")[2]).commit(staging, "rejected", {"by_year": by_year, "reasons": reasons})

    def counts_by_year(self, table: str) -> dict[int, int]:
        """Count the rows of the table `rejected` or `superseded`."""
        manifest = load_manifest(self.fs, table)
        return {int(year): count for year, count in manifest["by_year"].items()} if manifest else {}

    def reject_reasons(self) -> dict[str, int]:
        """Return the most frequent reasons among the rejects of all runs."""
        return (load_manifest(self.fs, self.rejected) or {}).get("reasons", {})

    def names(self) -> Names:
        return Names((load_manifest(self.fs, f"{self.root}/_names") or {}).get("places", {}))

    def publish_names(self, names: Names) -> None:
        if names.places != self.names().places:
            self.publish_manifest("names", {"places": names.places})

    def ledger(self) -> Ledger:
        """Return the ledger; an empty one if a part of what it describes has been deleted."""
        manifest, files = load_manifest(self.fs, f"{self.root}/_ledger"), f"{self.root}/_ledger/{FILES_NAME}"
        if manifest is None:
            return self._empty_ledger()
        if not all(self.fs.exists(self.keys_folder(name, year)) for year, name in manifest["keys"].items()):
            return self._empty_ledger()
        if manifest["format_version"] == 1:
            return migrate(manifest, self.names(), partial(self._stored_keys, manifest["keys"]))
        if not self.fs.exists(files):
            return self._empty_ledger()
        return Ledger(**manifest, load_files=lambda: Listing(read_files(self.fs.download(files)), self.names()))

    def sources(self, years: Collection[int], ids: Collection[str]) -> list[ArchiveFile]:
        """Return the files that held the documents with these ids in these years, when they were last read."""
        ledger = self.ledger()
        folders = {year: name for year, name in ledger.keys.items() if year in years}
        paths = self._stored_keys(folders, "id", ids)["source"]
        known = ledger.load_files()
        return list(Listing(known.table.filter(pc.field("path").isin(paths.combine_chunks())), known.names).files())

    def keys_folder(self, name: str, year: int | None = None) -> str:
        return f"{self.root}/_keys/{name}" + ("" if year is None else f"/y={year}")

    def publish_ledger(self, ledger: Ledger, files: pa.Table) -> None:
        """Replace the ledger, then delete the keys that it no longer names."""
        staging = self.scratch()
        self.fs.write(f"{staging}/{FILES_NAME}", parquet_bytes(files))
        self._swap("_ledger").commit(staging, "ledger", ledger.model_dump(mode="json"))
        for name in self.fs.names(f"{self.root}/_keys"):
            live = {f"y={year}" for year, folder in ledger.keys.items() if folder == name}
            folder = self.keys_folder(name)
            unused = [f"{folder}/{each}" for each in self.fs.names(folder) if each not in live] if live else [folder]
            for path in unused:
                self.fs.delete(path)

    def publish_manifest(self, kind: str, details: Mapping[str, Any]) -> None:
        """Replace the folder `_KIND`, which holds only a manifest."""
        staging = self.scratch()
        self.fs.make_folder(staging)
        self._swap(f"_{kind}").commit(staging, kind, details)

    def _start_table(self, table: str) -> None:
        """A query on the rejects must work before there are any. A ledger is of no use without them."""
        if table == self.rejected:
            self.fs.delete(f"{self.root}/_ledger")
        staging = self.scratch()
        self.fs.write(f"{staging}/empty.parquet", parquet_bytes(LEFT_OUT.empty_table()))
        self.publish_left_out(table, staging, {}, {})

    def _empty_ledger(self) -> Ledger:
        return Ledger(load_files=lambda: Listing(as_table([]), self.names()))

    def _stored_keys(self, folders: Mapping[int, str], column: str, values: Collection[str]) -> pa.Table:
        """Return `id, source` of the keys that have one of these values in a column."""
        wanted, parts = pc.field(column).isin(pa.array(values, pa.string())), [_ID_AND_SOURCE.empty_table()]
        for year, name in folders.items():
            folder = self.fs.download(self.keys_folder(name, year))
            parts.append(pq.read_table(folder, schema=_ID_AND_SOURCE, filters=wanted, partitioning=None))
        return pa.concat_tables(parts)

    def _data_files(self, year: int) -> tuple[list[str], list[str]]:
        """Return the data files that a year was published with, and those that its folder has now."""
        folder = self.year_folder(year)
        entries = (load_manifest(self.fs, folder) or {}).get("entries", [])
        added = [f"{folder}/{name}" for name in self.fs.names(folder) if name not in entries and name[0] not in "_."]
        subfolders = list(filter(self.fs.is_folder, added))
        present = [
            path for each in (folder, *subfolders) for path in self.parquet_files(each) if path not in subfolders
        ]
        return [f"{folder}/{name}" for name in entries if name.endswith(".parquet")], present

    def _swap(self, name: str) -> Swap:
        # No "=" in the work folder's name: a glob for year=* must not find it.
        return Swap(self.fs, f"{self.root}/{name}", f"{self._work}/swaps/{name.replace('=', '~')}", is_table=True)
