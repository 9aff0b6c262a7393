"""Which mentions and documents the report quotes. The draws are fixed, and do not favour good results."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from jobs.answers.engine import Engine
from jobs.answers.excerpts import Stretch

MAX_SAMPLES = 12
SAMPLE_CHARACTERS = 600
_LEAD_CHARACTERS = 80


@dataclass
class Sample:
    """A stretch of a `document`, and the mentions that lie in it."""

    document: dict[str, Any]
    stretch: Stretch
    mentions: list[dict[str, Any]]


def draw_mentions(engine: Engine, chosen: str, period: str, count: int) -> dict[str, list[dict[str, Any]]]:
    """For each `subject` in a table, return `count` mentions from different documents, spread over the periods.

    Text hashes are the lots. The `bucket` of their first digit keeps the candidates of a subject few.
    """
    drawn = defaultdict(list)
    for row in engine.rows(f"""
        WITH lots AS (
            SELECT subject, coalesce({period}, 'undated') AS period, substr(text_hash, 1, 1) AS bucket,
                min(text_hash) AS text_hash
            FROM {chosen} GROUP BY ALL
        ),
        ranked AS (SELECT *, row_number() OVER (PARTITION BY subject, period ORDER BY bucket) AS turn FROM lots),
        counted_periods AS (SELECT *, count_if(turn = 1) OVER (PARTITION BY subject) AS n_periods FROM ranked),
        spread AS (
            SELECT *, ntile({count}) OVER (PARTITION BY subject ORDER BY period, turn) AS part
            FROM counted_periods WHERE (turn - 1) * n_periods < {count}
        ),
        winners AS (SELECT subject, part, min(text_hash) AS text_hash FROM spread GROUP BY ALL)
        SELECT * FROM (
            SELECT subject, year, id, date, day, text_hash, start, stop, score, link_score,
                row_number() OVER (PARTITION BY subject, part ORDER BY start % 97, start, year, id) AS place
            FROM {chosen} JOIN winners USING (subject, text_hash)
        ) WHERE place = 1 ORDER BY subject, day NULLS LAST, id"""):
        drawn[row["subject"]].append(row)
    return drawn


def draw_samples(engine: Engine) -> list[Sample]:
    """Return documents from all over the archive's time. Of a long one the middle is shown, past its formalities."""
    engine.keep(
        "sampled",
        f"""
        WITH ranked AS (
            SELECT document, year, row_number() OVER (
                PARTITION BY year ORDER BY {engine.length}(mentions) < 3, text_hash, id
            ) AS turn
            FROM documents WHERE {engine.length}(mentions) > 0
        ),
        candidates AS (
            SELECT *, count_if(turn = 1) OVER () AS n_years FROM ranked WHERE turn <= {MAX_SAMPLES}
        ),
        spread AS (
            SELECT *, ntile({MAX_SAMPLES}) OVER (ORDER BY year NULLS LAST, turn) AS part
            FROM candidates WHERE (turn - 1) * n_years < {MAX_SAMPLES}
        )
        SELECT min_by(document, turn * 10000 - coalesce(year, 0)) AS document FROM spread GROUP BY part""",
    )
    rows = engine.rows(f"""
        WITH own AS (
            SELECT *, max(stop) OVER (PARTITION BY document) AS extent FROM named JOIN sampled USING (document)
        ),
        placed AS (
            SELECT *, CASE WHEN extent <= {SAMPLE_CHARACTERS} THEN 0 ELSE greatest(
                0, min(CASE WHEN 2 * stop >= extent THEN start END) OVER (PARTITION BY document) - {_LEAD_CHARACTERS}
            ) END AS origin
            FROM own
        )
        SELECT year, id, date, text_hash, origin, start, stop, type, name FROM placed
        WHERE start >= origin AND stop <= origin + {SAMPLE_CHARACTERS} ORDER BY day NULLS LAST, id, start""")
    samples: dict[tuple[int | None, str], Sample] = {}
    for row in rows:
        stretch = Stretch(row["text_hash"], row["origin"], row["origin"] + SAMPLE_CHARACTERS)
        samples.setdefault((row["year"], row["id"]), Sample(row, stretch, [])).mentions.append(row)
    return list(samples.values())
