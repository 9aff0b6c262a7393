"""Documents for an editor to correct, pre-annotated for Label Studio or doccano."""

from typing import Any

import orjson

from elcore.formats import reviews
from elcore.formats.exports import as_json_lines
from elcore.formats.records import MAX_CHARACTERS
from elcore.mentions import UNTYPED
from jobs.answers.engine import Engine, define_documents
from jobs.answers.excerpts import Stretch
from jobs.commands.export.settings import ExportSettings
from jobs.commands.export.summary import ExportSummary
from jobs.commands.shared.results import Results

_DOCUMENTS = 40


def write_review(settings: ExportSettings, results: Results) -> ExportSummary:
    with results.publishing(settings.out, "review") as staging, results.engine() as engine:
        define_documents(engine)
        drawn = _choose(settings, engine)
        wholes = [Stretch(each["text_hash"], 0, MAX_CHARACTERS) for each in drawn]
        texts = results.excerpts(wholes, results.files_of(drawn), may_start_spark=True)
        documents = [each | {"text": texts[whole]} for each, whole in zip(drawn, wholes, strict=True) if whole in texts]
        n_mentions = sum(len(each["mentions"]) for each in documents)
        summary = ExportSummary(out=settings.out, documents=len(documents), mentions=n_mentions)
        summary.expect(len(drawn))
        is_doccano = settings.format == "doccano"
        files = _for_doccano(documents) if is_doccano else _for_label_studio(documents, engine, results.types)
        fs, folder = results.locate(staging)
        for name, content in files.items():
            fs.write(f"{folder}/{name}", content)
    return summary


def at_random(engine: Engine, count: int, seed: int) -> list[str]:
    """Return the hashes of this many texts in the view `documents`."""
    return engine.query(f"""
        SELECT text_hash FROM (SELECT DISTINCT text_hash FROM documents WHERE n_tokens > 0)
        ORDER BY md5(text_hash || '{seed}') LIMIT {count}""")["text_hash"].to_pylist()


def _choose(settings: ExportSettings, engine: Engine) -> list[dict[str, Any]]:
    """Return the documents in the order of the draw. Of those with the same text, only the first."""
    hashes = at_random(engine, settings.limit or _DOCUMENTS, settings.seed)
    engine.put_strings("chosen_texts", text_hash=hashes)
    rows = engine.rows("""
        SELECT year, id, date, text_hash, model_id, mentions FROM (
            SELECT *, row_number() OVER (PARTITION BY text_hash ORDER BY year NULLS LAST, id) AS place
            FROM documents SEMI JOIN chosen_texts USING (text_hash)
        ) WHERE place = 1""")
    by_hash = {row["text_hash"]: row for row in rows}
    return [by_hash[each] for each in hashes]


def _for_doccano(documents: list[dict[str, Any]]) -> dict[str, bytes]:
    return {"documents.jsonl": as_json_lines(map(reviews.doccano_row, documents))}


def _for_label_studio(documents: list[dict[str, Any]], engine: Engine, types: list[str]) -> dict[str, bytes]:
    """The labels are the model's `types`, and those that rules or earlier models have left in the archive."""
    kinds = engine.rows("SELECT type, model_id, count(entity_id) AS links FROM found GROUP BY ALL")
    linking_models = {kind["model_id"] for kind in kinds if kind["links"]}
    tasks = [reviews.label_studio_task(each, each["model_id"] in linking_models) for each in documents]
    configuration = reviews.label_studio_configuration(sorted({*types, *(kind["type"] for kind in kinds)}) or [UNTYPED])
    return {"tasks.json": orjson.dumps(tasks), "labeling-config.xml": configuration.encode()}
