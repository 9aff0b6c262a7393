"""The sample documents: a fixed draw, spread over the years."""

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
