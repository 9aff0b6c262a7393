"""Names that occur more often than chance would have it: beside another name, or in a period."""

from collections import defaultdict
from typing import Any

from jobs.answers.engine import Engine

# The log-likelihood ratio of a Poisson count. It grows with the excess over chance and with the evidence for it.
_SURPRISE = "round(observed * ln(observed / expected) - (observed - expected), 6)"


def companions(engine: Engine, chosen: str, limit: int) -> dict[str, list[dict[str, Any]]]:
    """For each `subject` in a table of mentions, return the names that are most typical of its passages.

    `together` counts a name's mentions there, and `lift` divides that by what its overall frequency predicts.
    A name that appears with the subject in only one document comes after all others.
    """
    found = defaultdict(list)
    for row in engine.rows(f"""
        WITH passages AS (SELECT DISTINCT subject, document, passage FROM {chosen}),
        own AS (SELECT subject, name, count(*) AS mentions FROM {chosen} GROUP BY ALL),
        others AS (
            SELECT subject, (SELECT sum(mentions) FROM names) - sum(mentions) AS total FROM own GROUP BY subject
        ),
        pairs AS (
            SELECT subject, name, count(*) AS observed, min(document) <> max(document) AS repeated
            FROM passages JOIN named USING (document, passage) GROUP BY ALL
        ),
        compared AS (
            SELECT subject, name, observed, repeated,
                mentions / total * sum(observed) OVER (PARTITION BY subject) AS expected
            FROM pairs ANTI JOIN own USING (subject, name) JOIN names USING (name) JOIN others USING (subject)
        ),
        ranked AS (
            SELECT *, row_number() OVER (PARTITION BY subject ORDER BY repeated DESC, {_SURPRISE} DESC, name) AS place
            FROM compared WHERE observed > expected
        )
        SELECT subject, name, observed AS together, round(observed / expected, 2) AS lift
        FROM ranked WHERE place <= {limit} ORDER BY subject, place"""):
        found[row.pop("subject")].append(row)
    return found


def rising(engine: Engine, first_day: str, share: float, limit: int) -> list[dict[str, Any]]:
    """Return the names that are in the most unexpected number of `documents` from a day on, given the `earlier` ones.

    `share` is the share of all documents that lie in the period. Up to `limit` are new, and as many are not.
    """
    return engine.rows(f"""
        WITH counts AS (
            SELECT name, count_if(day >= '{first_day}') AS observed, count_if(day < '{first_day}') AS earlier,
                count(*) * CAST({share} AS double) AS expected
            FROM (SELECT DISTINCT name, document, day FROM named WHERE day IS NOT NULL) GROUP BY name
        ),
        ranked AS (
            SELECT *, row_number() OVER (PARTITION BY earlier = 0 ORDER BY {_SURPRISE} DESC, name) AS place
            FROM counts WHERE observed >= 2 AND observed > expected
        )
        SELECT name, observed AS documents, earlier FROM ranked WHERE place <= {limit} ORDER BY place, name""")
