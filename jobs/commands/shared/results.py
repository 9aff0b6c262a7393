"""Published annotations with what belongs to them: their texts, their model and its KB."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager, closing
from functools import cached_property, partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from elcore.errors import InputError
from elcore.formats.places import ANCHORS, read_anchors
from elcore.formats.records import WHOLE, ArchiveFile
from elcore.formats.streams import open_local
from elcore.formats.tasks import read_task
from elcore.kb.store import INDEX_FOLDER, KnowledgeBase
from elcore.model_folder import read_about
from jobs.annotations.output import KIND, Output
from jobs.annotations.years import UNDATED, parse_years
from jobs.answers.engine import Engine
from jobs.answers.excerpts import EXCERPT, Stretch, cut_excerpts
from jobs.answers.local_engine import LocalEngine
from jobs.commands.shared.out_file import FileKind, refuse_inside_output, writing_file
from jobs.commands.shared.result_settings import ResultSettings
from jobs.commands.shared.summary import progress
from jobs.storage import FileSystem, is_remote, locate
from jobs.storage.listing import list_files
from jobs.storage.publish import local_folder, publish, read_manifest

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_BYTES_FOR_ONE_CORE = 1 << 29
_SUBMITTED = "PYSPARK_GATEWAY_PORT"
_SPARK_IS_SET_UP = {_SUBMITTED, "SPARK_HOME", "SPARK_CONF_DIR", "HADOOP_CONF_DIR", "YARN_CONF_DIR"}


class Results:
    """What `annotate` recorded fills in each setting that the user left out.

    Spark starts only when it is needed: for remote annotations, on a cluster, or when `spark` is first used.
    """

    def __init__(self, settings: ResultSettings) -> None:
        self.settings = settings
        self.on_spark = _is_remote(settings.annotations) or _has_cluster(settings.master)
        read_manifest(settings.annotations, KIND, self.spark if self.on_spark else None)
        self.output = Output(*self.locate(settings.annotations))
        self.ledger = self.output.ledger()
        given = settings.model_fields_set
        self.settings = settings.model_copy(
            update={key: value for key, value in self.ledger.read_options.items() if key not in given}
        )
        self.years = _chosen_years(settings, self.output)

    @cached_property
    def spark(self) -> "SparkSession":
        from jobs.spark.session import spark_session

        return spark_session(self.settings.master)

    def locate(self, path: str) -> tuple[FileSystem, str]:
        return locate(path, self.spark if self.on_spark or is_remote(path) else None)

    def engine(self) -> AbstractContextManager[Engine]:
        """Return a block in which SQL can be run over the chosen years."""
        if not self.on_spark:
            return closing(self.local_engine())
        from jobs.answers.spark_engine import SparkEngine

        return closing(SparkEngine(self.documents()))

    def local_engine(self) -> LocalEngine:
        files = {year: self.output.year_files(year) for year in self.years}
        return LocalEngine(files, may_repeat=bool(self.output.rearranged_years(self.years)))

    def documents(self, years: Collection[int] | None = None) -> "DataFrame":
        """Return the documents of the chosen years, or of these."""
        from pyspark.sql import functions as F

        from jobs.annotations.tables import read_annotations

        documents = read_annotations(self.spark, self.settings.annotations)
        return documents.where(F.coalesce("year", F.lit(UNDATED)).isin(list(self.years if years is None else years)))

    def with_text(self, documents: "DataFrame", years: Collection[int] | None = None) -> "DataFrame":
        """Add `text`, found by its hash. A document that has changed since, or is not in the archive, is left out."""
        from jobs.annotations.tables import TEXT_HASH
        from jobs.spark.archive import read_archive

        rows = read_archive(self.spark, self.settings, self._files_in(years)).where("reason IS NULL")
        texts = rows.selectExpr(f"{TEXT_HASH} AS text_hash", "coalesce(text, '') AS text")
        wanted = texts.join(documents.select("text_hash"), "text_hash", "left_semi").dropDuplicates(["text_hash"])
        return documents.join(wanted, "text_hash", "inner")

    def with_anchors(self, documents: "DataFrame") -> "DataFrame":
        """Add `anchors`: null for a document that is no scan or subtitles, or that has changed since."""
        from pyspark.sql.pandas.types import from_arrow_schema

        from jobs.spark.archive import map_archive

        schema, files = from_arrow_schema(ANCHORS), self._files_in(None)
        anchors = map_archive(self.spark, self.settings, iter, schema, files, read=read_anchors)
        return documents.join(anchors.dropDuplicates(["id", "text_hash"]), ["id", "text_hash"], "left")

    def files_of(self, documents: Collection[Mapping[str, Any]]) -> list[ArchiveFile]:
        """Return the files that hold these documents, each given by its `year` and `id`."""
        if not documents:
            return []
        years = {each["year"] or UNDATED for each in documents}
        return self._given_files or self.output.sources(years, {each["id"] for each in documents})

    def excerpts(
        self, stretches: Iterable[Stretch], files: list[ArchiveFile], may_start_spark: bool = False
    ) -> dict[Stretch, str]:
        """Return the stretches whose text these files hold. Spark reads them if it must, or may and is faster."""
        missing, found = set(stretches), {}
        if not missing:
            return {}
        cut = partial(cut_excerpts, frozenset(missing))
        is_faster = may_start_spark and sum(file.size for file in files) > _BYTES_FOR_ONE_CORE
        if files and (is_faster or self.on_spark or any(is_remote(file.path) for file in files)):
            from pyspark.sql.pandas.types import from_arrow_schema

            from elcore.frames import to_arrow
            from jobs.spark.archive import map_archive

            rows = map_archive(self.spark, self.settings, cut, from_arrow_schema(EXCERPT), files)
            batches = to_arrow(rows.distinct()).to_batches()
        else:
            batches = cut(read_task([(file, WHOLE) for file in files], self.settings.read_options(), open_local))
        for row in (row for batch in batches for row in batch.to_pylist()):
            stretch = Stretch(row["text_hash"], row["start"], row["stop"])
            found[stretch] = row["text"]
            missing.discard(stretch)
            if not missing:
                return found
        progress(f"The text of {len(missing):,} passages has changed or moved. Pass --archive if it has moved.")
        return found

    @cached_property
    def kb_folder(self) -> Path | None:
        """A local folder for `KnowledgeBase.load`."""
        given = self.settings.kb
        if folder := self._local_folder(given) if given else self._recorded_folder(self.ledger.kb, "KB"):
            KnowledgeBase.open(folder)  # Refuses what is not a KB.
            return folder / INDEX_FOLDER
        in_model = self._model and self._model / "linker" / "kb"
        return in_model if in_model and in_model.is_dir() else None

    @cached_property
    def kb(self) -> KnowledgeBase | None:
        return KnowledgeBase.load(self.kb_folder) if self.kb_folder else None

    @cached_property
    def language(self) -> str | None:
        return read_about(self._model)["language"] if self._model else None

    @cached_property
    def types(self) -> list[str]:
        """Those that the model can find."""
        return read_about(self._model)["types"] if self._model else []

    def writing(self, out: str, kind: FileKind) -> AbstractContextManager[IO[bytes]]:
        """Return a block whose file becomes `out` if it ends without an error."""
        fs, target = self.locate(out)
        plain = target.removeprefix("file://")
        files = (*self._given_files, *self.ledger.archive_files()) if fs.exists(target) else ()
        if any(plain in (file.path, *file.pages) for file in files):
            raise InputError(f"{out}: is a file of the archive. Choose another --out.")
        return writing_file(fs, target, kind)

    def publishing(self, out: str, kind: str, details: Mapping[str, Any] | None = None) -> AbstractContextManager[str]:
        """Return a block whose staging folder becomes `out` if it ends without an error."""
        fs, target = self.locate(out)
        refuse_inside_output(fs, target)
        return publish(target, kind, details=details)

    def _files_in(self, years: Collection[int] | None) -> list[ArchiveFile]:
        files = self._given_files or self.ledger.archive_files(self.years if years is None else years)
        if not files:
            raise InputError(f"{self.settings.annotations}: does not say where its texts are. Pass --archive.")
        return files

    @cached_property
    def _given_files(self) -> list[ArchiveFile]:
        return list_files(self.spark if self.on_spark else None, self.settings) if self.settings.archive else []

    @cached_property
    def _model(self) -> Path | None:
        return self._recorded_folder(self.ledger.model, "model")

    def _recorded_folder(self, path: str | None, kind: str) -> Path | None:
        try:
            return self._local_folder(path) if path else None
        except InputError:
            progress(f"The {kind} is no longer at {path}. Pass --kb to show the names of entities.")
            return None

    def _local_folder(self, path: str) -> Path:
        return local_folder(path, self.spark if is_remote(path) else None)


def _is_remote(annotations: str) -> bool:
    """A plain path that is not on this disk may be on the default file system of a Spark that was set up here."""
    if is_remote(annotations):
        return True
    fs, path = locate(annotations)
    return not fs.exists(path) and not _SPARK_IS_SET_UP.isdisjoint(os.environ)


def _has_cluster(master: str | None) -> bool:
    """Tell whether `--master` or spark-submit names a cluster."""
    if master is None and _SUBMITTED in os.environ:
        from pyspark import SparkConf, SparkContext

        SparkContext._ensure_initialized()  # This joins spark-submit's JVM, and starts no session.
        master = SparkConf().get("spark.master")
    return (master or "local").partition("[")[0] != "local"


def _chosen_years(settings: ResultSettings, output: Output) -> dict[int, dict[str, Any]]:
    """Return the manifest of each published year that `--years` allows."""
    published = output.years()
    if not published:
        raise InputError(f"{settings.annotations}: holds no documents yet. Run yearmark annotate first.")
    allowed = parse_years(settings.years) if settings.years else published
    years = {year: manifest for year, manifest in sorted(published.items()) if year in allowed}
    if not years:
        raise InputError(f"--years {settings.years}: {settings.annotations} holds none of these years.")
    return years
