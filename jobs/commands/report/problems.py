"""What needs an editor or an operator: doubtful links and rejected rows."""

from typing import Any

from jobs.answers.engine import Engine

MAX_DOUBTFUL = 30
MAX_REASONS = 30
SURE = 0.9


def doubtful_links(engine: Engine) -> list[dict[str, Any]]:
    """Return the pairs of a spelling and an entity that are expected to hold the most wrong links.

    Their mentions become the view `doubted`, under each pair's `subject`.
    """
    engine.keep(
        "doubtful",
        f"""
        SELECT text, entity_id, count(*) AS mentions, avg(link_score) AS mean_score,
            concat('link:', length(text), ':', text, entity_id) AS subject
        FROM found WHERE entity_id IS NOT NULL GROUP BY text, entity_id HAVING avg(link_score) < {SURE}
        ORDER BY round(count(*) * (1 - avg(link_score)), 3) DESC, text, entity_id LIMIT {MAX_DOUBTFUL}""",
    )
    engine.view("doubted", "SELECT * FROM found JOIN doubtful USING (text, entity_id)")
    return engine.rows("""
        SELECT *, 'entity:' || entity_id AS name FROM doubtful
        ORDER BY round(mentions * (1 - mean_score), 3) DESC, text, entity_id""")


def reject_reasons(engine: Engine) -> list[dict[str, Any]]:
    """Return the most frequent reasons in the table `rejected`, each with its first row and the `total` of all."""
    return engine.rows(f"""
        SELECT * FROM (
            SELECT reason, source, r.position, substr(raw, 1, 160) AS raw, count(*) OVER () AS total,
                count(*) OVER (PARTITION BY reason) AS n_rows,
                row_number() OVER (PARTITION BY reason ORDER BY source, r.position) AS place
            FROM rejected r
        ) WHERE place = 1 ORDER BY n_rows DESC, reason LIMIT {MAX_REASONS}""")
