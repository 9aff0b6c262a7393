"""What `annotate` remembers about its inputs. It is only a cache: without it, files are read and compared again."""

from collections.abc import Collection, Iterable
from typing import Any

from pydantic import BaseModel

from elcore.formats.records import ArchiveFile
from jobs.storage.fingerprints import fingerprint


class KnownFile(BaseModel):
    """An input file as it was when last read. `documents` counts its good rows by year.

    `bad_rows` are hashes of its rejected rows. Those in `tolerated` were bad from the start, so that no published
    document can be hiding in them.
    """

    size: int
    modified: int
    options: str
    documents: dict[int, int] = {}
    rejected: int = 0
    failed: bool = False
    bad_rows: set[int] = set()
    tolerated: set[int] = set()
    years_ever: set[int] = set()

    def same_version(self, other: "KnownFile | None") -> bool:
        """Tell whether reading the two would give the same rows."""
        return other is not None and self._version() == other._version()

    @property
    def damaged(self) -> bool:
        """Whether documents that seem to have left this file may only have become unreadable."""
        emptied = bool(self.years_ever) and not self.documents
        return self.failed or emptied or not self.bad_rows <= self.tolerated

    def _version(self) -> tuple[int, int, str]:
        return self.size, self.modified, self.options


class SettledYear(BaseModel):
    """A year that needs no work for as long as its signature holds. `absent` documents are in none of its inputs."""

    signature: str
    conflicts: int
    absent: int


class Ledger(BaseModel):
    """`keys` names, for each year, the folder that holds the ids and text hashes of all known files."""

    files: dict[str, KnownFile] = {}
    keys: dict[int, str] = {}
    settled: dict[int, SettledYear] = {}
    last_run: str | None = None
    model: str | None = None
    read_options: dict[str, Any] = {}

    def sources_by_year(self, paths: Iterable[str]) -> dict[int, list[str]]:
        """Return which of these known files hold documents of each year."""
        sources: dict[int, list[str]] = {}
        for path in sorted(paths):
            for year in self.files[path].documents:
                sources.setdefault(year, []).append(path)
        return sources

    def archive_files(self, years: Collection[int] | None = None) -> list[ArchiveFile]:
        """Return the files that were read: all, or those with documents of these years."""
        return [
            ArchiveFile(path, known.size, known.modified, path)
            for path, known in sorted(self.files.items())
            if years is None or known.documents.keys() & years
        ]

    def signature(self, sources: list[str], model_id: str, publication: str | None) -> str:
        """Hash all that decides a year's content, and the publication that has that content."""
        versions = [(path, self.files[path]._version()) for path in sources]
        return fingerprint((versions, model_id, publication), 32)
