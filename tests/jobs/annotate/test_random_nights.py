"""Random sequences of nights, against a dictionary of what should be published. YEARMARK_SEEDS plays more."""

import hashlib
import os
import random
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import PurePosixPath

import pytest

from jobs.storage.local import LocalFileSystem

YEARS = (2001, 2002, None)
PAPERS = ("trouw", "parool")


class Killed(BaseException):
    pass


class Archive:
    """`files` maps each file to its documents, and a document's own number to its year and text."""

    def __init__(self, nights, rng):
        self.nights, self.rng, self.files, self.numbers = nights, rng, {}, count()

    def text(self):
        return " ".join(f"{self.rng.getrandbits(40):x}" for _ in range(6))

    def change(self, paper):
        """Make one change to a paper's files, and return the names of those that it touched."""
        rng, kind = self.rng, self.rng.choice(["row", "row", "page", "page", "edit", "date", "move", "delete"])
        table, page = f"{paper}/tables/{rng.randrange(2)}.jsonl", f"{paper}/2001/krant/{rng.randrange(3)}.txt"
        existing = [(name, number) for name, rows in self.files.items() for number in rows if name.startswith(paper)]
        if kind == "page":
            self.files[page] = {page: (2001, self.text())}
            return [page]
        if kind == "row" or not existing:
            self.files.setdefault(table, {})[f"row {next(self.numbers)}"] = (rng.choice(YEARS), self.text())
            return [table]
        name, number = rng.choice(existing)
        year, text = self.files[name][number]
        if kind == "delete":
            del self.files[name][number]
        elif kind == "edit" or name.endswith(".txt"):
            self.files[name][number] = (year, self.text())
        elif kind == "date":
            self.files[name][number] = (rng.choice(YEARS), text)
        else:
            del self.files[name][number]
            self.files.setdefault(table, {})[number] = (rng.choice(YEARS), text)
            return [name, table]
        return [name]

    def save(self, name):
        rows = self.files[name]
        if not rows:
            (self.nights.archive / name).unlink()
        elif name.endswith(".txt"):
            self.nights.save(name, rows[name][1])
        else:
            self.nights.write(name, *((number, year, text) for number, (year, text) in rows.items()))

    def documents(self, scope):
        inside = [rows for name, rows in self.files.items() if PurePosixPath(name).is_relative_to(scope)]
        return {number: document for rows in inside for number, document in rows.items()}


def run_until_killed(nights, scope, flags, n_changes):
    """Let so many changes to the disk happen, and none after them."""
    changes = count()

    def guarded(real):
        def operation(*arguments):
            if next(changes) >= n_changes:
                raise Killed
            return real(*arguments)

        return operation

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        for name in ("write", "delete", "rename"):
            patch.setattr(LocalFileSystem, name, guarded(getattr(LocalFileSystem, name)))
        nights.run(scope, **flags)


@pytest.mark.parametrize("seed", range(int(os.environ.get("YEARMARK_SEEDS", 1))))
def test_random_nights_publish_what_a_dictionary_says(nights, seed):
    rng = random.Random(seed)
    archive, expected, ids = Archive(nights, rng), {}, {}
    for night in range(12):
        paper, touched = PAPERS[night % 2], []
        while not touched or not archive.documents(paper) or rng.random() < 0.6:
            before = {name: dict(rows) for name, rows in archive.files.items()}
            names = archive.change(paper)
            if set(names) & set(touched) and archive.documents(paper):
                archive.files = before  # A row whose date and text are both new is a new document.
                continue
            touched += names
            for name in names:
                archive.save(name)
        common = PurePosixPath(os.path.commonpath(touched))
        scopes = [str(each) for each in (common, *common.parents) if archive.documents(each)]
        scope = paper if night < 2 else rng.choice(scopes)
        flags = {"prune": True, "max_pruned": 1} if scope == "." and rng.random() < 0.7 else {}
        if rng.random() < 0.4:
            run_until_killed(nights, scope, flags, rng.randrange(50))
        summary = nights.run(scope, **flags)

        expected = ({} if flags else expected) | archive.documents(scope)
        wanted = {
            number: (year, hashlib.sha256(text.encode()).hexdigest()) for number, (year, text) in expected.items()
        }
        rows = nights.rows()
        assert Counter((row["year"], row["text_hash"]) for row in rows) == Counter(wanted.values())
        assert (summary.rejected, summary.stale) == (0, len(expected.keys() - archive.documents(".").keys()))
        id_of = {row["text_hash"]: row["id"] for row in rows}
        ids = {number: id for number, id in ids.items() if number in expected}
        for number, (_, text_hash) in wanted.items():
            assert ids.setdefault(number, id_of[text_hash]) == id_of[text_hash]
