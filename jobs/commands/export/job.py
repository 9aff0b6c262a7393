"""`export`: annotations in the formats of other tools."""

from jobs.commands.export.review import write_review
from jobs.commands.export.settings import REVIEW_FORMATS, ExportSettings
from jobs.commands.export.single_file import write_file
from jobs.commands.export.summary import ExportSummary
from jobs.commands.export.unknown import write_unknown
from jobs.commands.shared.results import Results


def run(settings: ExportSettings) -> ExportSummary:
    """Pyspark is imported only for the exports that always need it."""
    results = Results(settings)
    if settings.format == "unknown":
        return write_unknown(settings, results)
    if settings.format in REVIEW_FORMATS:
        return write_review(settings, results)
    if settings.format == "bulk":
        from jobs.commands.export.bulk import write_bulk

        return write_bulk(settings, results)
    if settings.parts:
        from jobs.commands.export.parts import write_parts

        return write_parts(settings, results)
    return write_file(settings, results)
