"""From batches of documents to the bytes of an export, on the driver or on an executor."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pyarrow as pa

from elcore.errors import InputError
from elcore.formats import exports
from elcore.formats.places import place_columns
from elcore.formats.streams import format_suffix
from elcore.formats.tasks import Batches
from elcore.text import Tokenizer
from jobs.commands.export.entity_names import EntityNames
from jobs.commands.export.settings import ExportSettings
from jobs.commands.shared.results import Results

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def exported_documents(settings: ExportSettings, results: Results) -> "DataFrame":
    """Return the documents, with what this export needs from the archive."""
    documents = results.documents()
    if settings.needs_text:
        return results.with_text(documents)
    return results.with_anchors(documents) if settings.with_places else documents


class Encoder:
    """Writes the formats that have lines for each document."""

    def __init__(self, settings: ExportSettings, results: Results) -> None:
        self._format, self._max_keywords = settings.format, settings.max_keywords
        is_csv = self._format == "csv" or (self._format == "keywords" and format_suffix(settings.out) == ".csv")
        self.suffix = ".csv" if is_csv else ".conll" if self._format == "conll" else ".jsonl"
        if self._format == "conll":
            self._language = settings.language or results.language
            if self._language is None:
                raise InputError("The model that made these annotations is gone. Pass --language.")
        elif self._format == "ccks":
            linking = results.documents().where("exists(mentions, m -> m.entity_id IS NOT NULL)")
            self._linking_models = {model for (model,) in linking.select("model_id").distinct().collect()}
        elif self._format != "text":
            self._names = EntityNames.of(results, for_executors=settings.parts)

    def file(self, batches: Batches) -> Iterator[bytes]:
        """Yield the content of one file, in runs of whole lines."""
        is_first = True
        for batch in batches:
            if content := self._encode(batch, is_first):
                is_first = False
                yield content

    def _encode(self, batch: pa.RecordBatch, is_first: bool) -> bytes:
        match self._format:
            case "conll":
                content = exports.as_conll(batch, Tokenizer(str(self._language)))
                return content.removeprefix(b"\n") if is_first else content
            case "ccks":
                return exports.as_json_lines(exports.ccks_rows(batch, self._linking_models))
            case "text":
                return exports.as_json_lines(batch.select(["year", "id", "date", "text"]).to_pylist())
            case "keywords":
                table = exports.keyword_table(batch, self._names, self._max_keywords)
            case _:
                table = exports.mention_table(batch, self._names)
                if "anchors" in batch.column_names:
                    places = place_columns(batch)
                    table = pa.table([*table.columns, *places.columns], [*table.column_names, *places.column_names])
        return exports.as_csv(table, is_first) if self.suffix == ".csv" else exports.as_json_lines(table.to_pylist())
