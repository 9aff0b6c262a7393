"""Mentions to quote. The draw is fixed, and does not favour good results."""

from collections import defaultdict
from typing import Any

from jobs.answers.engine import Engine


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
