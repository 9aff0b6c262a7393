"""`export`: annotations as one file, in order of year and id."""

from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from elcore.arrow_files import from_bytes
from elcore.errors import InputError
from elcore.formats import exports
from elcore.formats.files import format_suffix
from elcore.text import Tokenizer
from jobs.commands.export.settings import ExportSettings
from jobs.commands.shared.out_file import FileKind
from jobs.commands.shared.results import Results
from jobs.commands.shared.summary import Summary, progress
from jobs.spark.session import spark_session

_NEED_TEXT = ("conll", "ccks", "text")
_TOKENS_PER_PARTITION = 2_000_000


class ExportSummary(Summary):
    """`without_text` counts documents that were left out because the archive no longer has the annotated text."""

    out: str
    documents: int = 0
    mentions: int = 0
    without_text: int = 0


def run(settings: ExportSettings) -> ExportSummary:
    results = Results(spark_session(settings.master), settings)
    summary = ExportSummary(out=settings.out)
    encode = _encoder(settings, results)
    with results.writing(FileKind("export", exports.START)) as file:
        n_documents, n_tokens = results.documents.selectExpr("count(*)", "sum(n_tokens + 10)").collect()[0]
        documents = results.with_text(results.documents) if settings.format in _NEED_TEXT else results.documents
        for batch in _in_order(documents, 1 + (n_tokens or 0) // _TOKENS_PER_PARTITION):
            file.write(encode(batch, file.tell() == 0))
            summary.documents += batch.num_rows
            summary.mentions += pc.sum(pc.list_value_length(batch["mentions"])).as_py() or 0
        summary.without_text = n_documents - summary.documents
        if summary.without_text and not summary.documents:
            raise InputError("None of the annotated texts is in the archive. Pass the --archive that annotate read.")
    if summary.without_text:
        progress(f"{summary.without_text:,} documents are left out: their annotated text is not in the archive.")
    return summary


def _in_order(documents: DataFrame, n_partitions: int) -> Iterator[pa.RecordBatch]:
    """Stream all rows to the driver, which holds one partition at a time."""
    ordered = documents.repartitionByRange(n_partitions, "year", "id").sortWithinPartitions("year", "id")
    for (message,) in ordered.mapInArrow(exports.to_messages, "message binary").toLocalIterator():
        yield from_bytes(message)


def _encoder(settings: ExportSettings, results: Results) -> Callable[[pa.RecordBatch, bool], bytes]:
    """Return a function from a batch, and whether it starts the file, to bytes."""

    def names(ids: pa.Array) -> pa.Array:
        kb = results.kb
        return pa.nulls(len(ids), pa.string()) if kb is None else kb.take("name", kb.find(ids)).cast(pa.string())

    def table(batch: pa.RecordBatch) -> pa.Table:
        if settings.format == "keywords":
            return exports.keyword_table(batch, names, settings.max_keywords)
        return exports.mention_table(batch, names)

    match settings.format:
        case "conll":
            language = settings.language or results.language
            if language is None:
                raise InputError("The model that made these annotations is gone. Pass --language.")
            return lambda batch, is_first: exports.as_conll(batch, Tokenizer(language))[is_first:]
        case "ccks":
            linking = results.documents.where("exists(mentions, m -> m.entity_id IS NOT NULL)").select("model_id")
            models = {model for (model,) in linking.distinct().collect()}
            return lambda batch, _: exports.as_json_lines(exports.ccks_rows(batch, models))
        case "text":
            return lambda batch, _: exports.as_json_lines(batch.select(["year", "id", "date", "text"]).to_pylist())
    if settings.format == "csv" or (settings.format == "keywords" and format_suffix(settings.out) == ".csv"):
        return lambda batch, is_first: exports.as_csv(table(batch), is_first)
    return lambda batch, _: exports.as_json_lines(table(batch).to_pylist())
