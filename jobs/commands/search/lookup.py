"""Everything about one entity or name."""

import re
from typing import Any

import pyarrow.compute as pc

from elcore.kb.index import alias_keys
from elcore.kb.store import KnowledgeBase
from jobs.answers.association import companions
from jobs.answers.engine import Engine, define_tables
from jobs.answers.excerpts import around, snippet
from jobs.answers.keys import search_keys
from jobs.answers.names import describe
from jobs.answers.timeline import Count, Timeline
from jobs.commands.search.answer import Answer, Companion, Hit, Listed, Moment, shown
from jobs.commands.search.settings import SearchSettings, first_day, last_day
from jobs.commands.shared.results import Results

_SUBJECT = "query"
_MAX_RELATED = 5
# BM25's usual constants: how soon further mentions stop adding to a document's rank, and how much its length counts.
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75
# A part of a name ends where a word does. Chinese has no such edges.
_WORD_EDGE = r"[^\p{Latin}\p{Greek}\p{Cyrillic}\p{N}]"


def look_up(engine: Engine, results: Results, settings: SearchSettings) -> Answer:
    define_tables(engine, settings.from_ and first_day(settings.from_), settings.until and last_day(settings.until))
    related = _choose(engine, settings, results.kb)
    timeline = Timeline(engine)
    counts = timeline.counts("chosen")[_SUBJECT]
    matched = engine.rows(
        f"SELECT name, count(*) AS mentions FROM chosen GROUP BY name ORDER BY mentions DESC, name LIMIT {_MAX_RELATED}"
    )
    beside = companions(engine, "chosen", settings.limit)[_SUBJECT]
    names = describe(engine, [row["name"] for row in (*matched, *related, *beside)], results.kb)
    return Answer(
        query=settings.entity or str(settings.name),
        documents=sum(count.documents for count in counts.values()),
        mentions=sum(count.mentions for count in counts.values()),
        undated=counts.get(None, Count()).documents,
        matched=[Listed(**row | shown(names[row["name"]])) for row in matched],
        related=[Listed(**row | shown(names[row["name"]])) for row in related],
        hits=_hits(engine, results, settings.limit),
        timeline=[Moment.of(period, counts.get(period.label, Count())) for period in timeline.periods],
        companions=[Companion(**row | shown(names[row["name"]])) for row in beside],
    )


def _choose(engine: Engine, settings: SearchSettings, kb: KnowledgeBase | None) -> list[dict[str, Any]]:
    """Keep the matching mentions as `chosen`. Return the names that have other mentions which the user may want."""
    (key,) = search_keys([settings.entity or str(settings.name)]).to_pylist()
    engine.put_strings("asked", key=[key])
    containing = engine.query("""
        SELECT DISTINCT s.key FROM search_keys s JOIN asked ON asked.key <> '' AND contains(s.key, asked.key)""")["key"]
    longer = containing.filter(pc.match_substring_regex(containing, _as_words(key))).to_pylist()
    keys: list[str] = []
    if settings.entity:
        entities = [settings.entity]
    else:
        keys = longer if settings.partial else [each for each in longer if each == key]
        entities = [] if keys else _entities_called(str(settings.name), kb)
    engine.put_strings("asked_keys", key=keys)
    engine.put_strings("asked_entities", entity_id=entities)
    engine.put_strings("longer_keys", key=longer)
    asked = "asked_keys USING (key)" if keys else "asked_entities USING (entity_id)"
    engine.keep("chosen", f"SELECT *, '{_SUBJECT}' AS subject FROM named JOIN {asked}")
    return engine.rows(f"""
        WITH missed AS (SELECT DISTINCT name FROM spellings ANTI JOIN {asked}),
        alike AS (SELECT DISTINCT name FROM spellings JOIN longer_keys USING (key))
        SELECT name, mentions FROM names JOIN missed USING (name) JOIN alike USING (name)
        ORDER BY mentions DESC, name LIMIT {_MAX_RELATED}""")


def _as_words(key: str) -> str:
    """Return a pattern for names that contain a key, without cutting a word in two."""
    literal = "".join(f"\\x{{{ord(character):x}}}" for character in key)
    is_unspaced = re.search("[\u3400-\u9fff]", key) is not None
    return literal if is_unspaced else f"(^|{_WORD_EDGE}){literal}($|{_WORD_EDGE})"


def _entities_called(name: str, kb: KnowledgeBase | None) -> list[str]:
    """Return the entities that have this name or alias in the KB, for a name that the archive never spells out."""
    if kb is None:
        return []
    _, candidates = kb.names.members("candidates", kb.names.find(alias_keys([name])))
    return kb.take("entity_id", candidates.field("entity").to_numpy()).to_pylist()


def _hits(engine: Engine, results: Results, limit: int) -> list[Hit]:
    """Return the surest mention in each of the documents that are most about the subject."""
    rows = engine.rows(f"""
        WITH weighed AS (SELECT *, score * coalesce(link_score, 1) AS weight FROM chosen),
        summed AS (
            SELECT *, count(*) OVER (PARTITION BY document) AS mentions,
                sum(weight) OVER (PARTITION BY document) AS total,
                n_tokens / (SELECT avg(n_tokens) FROM documents) AS relative_length,
                row_number() OVER (PARTITION BY document ORDER BY weight DESC, start) AS place
            FROM weighed
        )
        SELECT year, id, date, text_hash, start, stop, text, type, entity_id, score, link_score, mentions
        FROM summed WHERE place = 1
        ORDER BY round(total / (total + {_SATURATION} * (1 + {_LENGTH_WEIGHT} * (relative_length - 1))), 6) DESC,
            day DESC NULLS LAST, id
        LIMIT {limit}""")
    excerpts = results.excerpts(map(around, rows), results.files_of(rows))
    return [Hit.of(row, snippet(row, excerpts)) for row in rows]
