"""An export as one file, in order of year and id. The driver writes it."""

from contextlib import closing

import pyarrow.compute as pc

from elcore.arrow_files import from_bytes
from elcore.formats import exports
from elcore.formats.tasks import Batches
from jobs.commands.export.encoder import Encoder, exported_documents
from jobs.commands.export.settings import ExportSettings
from jobs.commands.export.summary import ExportSummary
from jobs.commands.shared.out_file import FileKind
from jobs.commands.shared.results import Results

_EXPORT = FileKind("export", exports.START)
_TOKENS_PER_PARTITION = 2_000_000


def write_file(settings: ExportSettings, results: Results) -> ExportSummary:
    summary = ExportSummary(out=settings.out)

    def counted(batches: Batches) -> Batches:
        for batch in batches:
            summary.documents += batch.num_rows
            summary.mentions += pc.sum(pc.list_value_length(batch["mentions"])).as_py() or 0
            yield batch

    with results.writing(settings.out, _EXPORT) as file:
        encoder = Encoder(settings, results)
        if settings.needs_text or settings.with_places or results.on_spark:
            n_documents, n_tokens = results.documents().selectExpr("count(*)", "sum(n_tokens + 10)").collect()[0]
            file.writelines(encoder.file(counted(_sorted_on_spark(settings, results, n_tokens or 0))))
            summary.expect(n_documents)
        else:
            with closing(results.local_engine()) as engine:
                file.writelines(encoder.file(counted(engine.batches("FROM stored ORDER BY year NULLS FIRST, id"))))
    return summary


def _sorted_on_spark(settings: ExportSettings, results: Results, n_tokens: int) -> Batches:
    """Stream all rows to the driver, which holds one partition at a time."""
    documents = exported_documents(settings, results)
    n_partitions = 1 + n_tokens // _TOKENS_PER_PARTITION
    ordered = documents.repartitionByRange(n_partitions, "year", "id").sortWithinPartitions("year", "id")
    for (message,) in ordered.mapInArrow(exports.to_messages, "message binary").toLocalIterator():
        yield from_bytes(message)
