"""The names that the KB lacks, as a list that an editor prunes and `kb` reads."""

from typing import Any

import pyarrow as pa

from elcore.formats.exports import as_csv
from jobs.answers.draws import draw_mentions
from jobs.answers.engine import Engine, define_tables
from jobs.answers.excerpts import Snippet, around, snippet
from jobs.answers.groups import group_unlinked
from jobs.answers.keys import search_keys
from jobs.answers.names import Name, describe
from jobs.commands.export.settings import ExportSettings
from jobs.commands.export.summary import ExportSummary
from jobs.commands.shared.out_file import FileKind
from jobs.commands.shared.results import Results

_LIST = FileKind("list of names", start=None)  # It becomes a KB's source, so it is never replaced.
_COLUMNS = ("id", "name", "type", "aliases", "example", "mentions", "documents", "first_date", "last_date")
_MAX_NAMES = 1000


def write_unknown(settings: ExportSettings, results: Results) -> ExportSummary:
    with results.writing(settings.out, _LIST) as file, results.engine() as engine:
        groups = _top_groups(engine, settings.limit or _MAX_NAMES)
        names = describe(engine, [group["subject"] for group in groups], kb=None)
        examples = {subject: drawn[0] for subject, drawn in draw_mentions(engine, "chosen", "'any'", 1).items()}
        texts = results.excerpts(
            map(around, examples.values()), results.files_of(examples.values()), may_start_spark=True
        )
        rows = [_row(each, names[each["subject"]], snippet(examples[each["subject"]], texts)) for each in groups]
        file.write(as_csv(pa.table({column: [row[column] for row in rows] for column in _COLUMNS}), with_header=True))
        (totals,) = engine.rows("SELECT count(DISTINCT document) AS documents, count(*) AS mentions FROM chosen")
    return ExportSummary(out=settings.out, names=len(rows), **totals)


def _top_groups(engine: Engine, limit: int) -> list[dict[str, Any]]:
    """Return the groups that are in the most documents. `chosen` and `spellings` then hold these alone."""
    define_tables(engine)
    group_unlinked(engine)
    order = "documents DESC, mentions DESC, subject"
    engine.keep(
        "top_groups",
        f"""
        SELECT subject, count(*) AS mentions, count(DISTINCT document) AS documents,
            min(CASE WHEN day IS NOT NULL THEN date END) AS first_date,
            max(CASE WHEN day IS NOT NULL THEN date END) AS last_date
        FROM grouped WHERE subject LIKE 'name:_%' GROUP BY subject ORDER BY {order} LIMIT {limit}""",
    )
    engine.keep("chosen", "SELECT * FROM grouped SEMI JOIN top_groups USING (subject)")
    engine.keep(
        "spellings", "SELECT subject AS name, entity_id, text, type, count(*) AS mentions FROM chosen GROUP BY ALL"
    )
    return engine.rows(f"SELECT * FROM top_groups ORDER BY {order}")


def _row(group: dict[str, Any], name: Name, example: Snippet | None) -> dict[str, Any]:
    """A group goes by its full form, even where a short one is more frequent."""
    form = group["subject"].removeprefix("name:")
    keys = search_keys(name.spellings).to_pylist()
    label = name.spellings[keys.index(form)] if form in keys else name.label
    return group | {
        "id": "new:" + form.replace("_", "__").replace(" ", "_"),
        "name": label,
        "type": name.type,
        "aliases": name.aliases_cell(label),
        "example": " ".join("".join(example or ()).split()),
    }
