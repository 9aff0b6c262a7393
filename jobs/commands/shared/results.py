"""Published annotations with what belongs to them: their texts, their model and its KB."""

from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import IO

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from elcore.errors import InputError
from elcore.formats.records import ArchiveFile
from elcore.kb.store import KnowledgeBase
from elcore.model_folder import read_about
from jobs.annotations.output import Output
from jobs.annotations.tables import TEXT_HASH, read_annotations
from jobs.annotations.years import UNDATED, parse_years
from jobs.commands.shared.out_file import FileKind, writing_file
from jobs.commands.shared.result_settings import ResultSettings
from jobs.commands.shared.summary import progress
from jobs.spark.archive import read_archive
from jobs.storage import locate
from jobs.storage.listing import list_files
from jobs.storage.publish import local_folder


class Results:
    """What `annotate` recorded fills in each setting that the user left out."""

    def __init__(self, spark: SparkSession, settings: ResultSettings) -> None:
        self.spark = spark
        self.documents = read_annotations(spark, settings.annotations)
        self._output = Output(*locate(settings.annotations, spark))
        self._ledger = self._output.ledger()
        recorded = {
            key: value for key, value in self._ledger.read_options.items() if key not in settings.model_fields_set
        }
        self.settings = settings.model_copy(update=recorded)
        self._years = _chosen_years(settings, self._output)
        if settings.years:
            self.documents = self.documents.where(F.coalesce("year", F.lit(UNDATED)).isin(*self._years))

    def with_text(self, documents: DataFrame) -> DataFrame:
        """Add `text`, found by its hash. A document that has changed since, or is not in the archive, is left out."""
        if not self._files:
            raise InputError(f"{self.settings.annotations}: does not say where its texts are. Pass --archive.")
        rows = read_archive(self.spark, self.settings, self._files).where("reason IS NULL")
        texts = rows.selectExpr(f"{TEXT_HASH} AS text_hash", "coalesce(text, '') AS text")
        wanted = texts.join(documents.select("text_hash"), "text_hash", "left_semi").dropDuplicates(["text_hash"])
        return documents.join(wanted, "text_hash", "inner")

    @cached_property
    def kb(self) -> KnowledgeBase | None:
        if self.settings.kb:
            return KnowledgeBase.open(local_folder(self.settings.kb))
        folder = self._model and self._model / "linker" / "kb"
        return KnowledgeBase.load(folder) if folder and folder.is_dir() else None

    @cached_property
    def language(self) -> str | None:
        return read_about(self._model)["language"] if self._model else None

    def writing(self, kind: FileKind) -> AbstractContextManager[IO[bytes]]:
        """Return a block whose file becomes `--out` if it ends without an error."""
        fs, target = locate(self.settings.out, self.spark)
        plain = target.removeprefix("file://")
        if any(plain in (file.path, *file.pages) for file in (*self._files, *self._ledger.archive_files())):
            raise InputError(f"{self.settings.out}: is a file of the archive. Choose another --out.")
        return writing_file(fs, target, kind)

    @cached_property
    def _files(self) -> list[ArchiveFile]:
        if self.settings.archive:
            return list_files(self.spark, self.settings)
        return self._ledger.archive_files(self._years)

    @cached_property
    def _model(self) -> Path | None:
        try:
            return local_folder(self._ledger.model) if self._ledger.model else None
        except InputError:
            progress(f"The model is no longer at {self._ledger.model}. Pass --kb to show the names of entities.")
            return None


def _chosen_years(settings: ResultSettings, output: Output) -> frozenset[int]:
    published = frozenset(output.years())
    years = published & parse_years(settings.years) if settings.years else published
    if not years:
        raise InputError(f"--years {settings.years}: {settings.annotations} holds none of these years.")
    return years
