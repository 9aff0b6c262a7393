import json
import os
from itertools import count

import pyarrow.dataset as ds
import pytest

from jobs.commands.annotate import job as annotate
from jobs.commands.annotate.settings import AnnotateSettings


class Nights:
    """An archive folder and an output folder, and `annotate` between them."""

    def __init__(self, folder, model):
        self.archive, self.out, self.model = folder / "archive", folder / "out [1]", model
        self.archive.mkdir()
        self._clock = count(1_700_000_000)

    def write(self, name, *rows):
        """A row is (id, date, text), or a line to write as it is."""
        lines = [
            row if isinstance(row, str) else json.dumps(dict(zip(("id", "date", "text"), row, strict=True)))
            for row in rows
        ]
        self.save(name, "".join(f"{line}\n" for line in lines))

    def save(self, name, text):
        (self.archive / name).parent.mkdir(parents=True, exist_ok=True)
        (self.archive / name).write_text(text)
        os.utime(self.archive / name, (next(self._clock),) * 2)

    def run(self, name="", **flags):
        defaults = {"archive": str(self.archive / name), "model": str(self.model), "out": str(self.out)}
        return annotate.run(AnnotateSettings(**(defaults | flags)))

    def rows(self):
        """Read the output as a user would, without our code."""
        return ds.dataset(self.out, partitioning="hive").to_table().to_pylist()

    def keys(self):
        return sorted((row["year"] or 0, row["id"]) for row in self.rows())

    def texts(self):
        """Return each document's text hash by its year and id; a key that is there twice fails."""
        found = {(row["year"], row["id"]): row["text_hash"] for row in self.rows()}
        assert len(found) == len(self.rows())
        return found

    def rejects(self, table="_rejected"):
        rows = ds.dataset(self.out / table).to_table().to_pylist()
        return sorted((row["source"].rpartition("/")[2], row["position"]) for row in rows)

    def files(self, year):
        return {path.name: path.stat().st_mtime_ns for path in (self.out / f"year={year}").iterdir()}


@pytest.fixture
def nights(spark, tmp_path, sample_model):
    return Nights(tmp_path, sample_model)
