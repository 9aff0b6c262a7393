"""Mentions over time: by month in a short archive, and else by year."""

from collections import defaultdict
from typing import NamedTuple

from jobs.answers.engine import Engine

MAX_MONTHS = 36


class Period(NamedTuple):
    """A year or month, such as `2024` or `2024-03`, and how much text the archive has in it."""

    label: str
    documents: int
    tokens: int
    mentions: int


class Count(NamedTuple):
    documents: int = 0
    mentions: int = 0


class Timeline:
    """`periods` are those that have a document. `period` is the SQL for a row's period; null if it is undated."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        (span,) = engine.rows("""
            SELECT min(day) AS first_day, max(day) AS last_day, min(length(date)) AS shortest
            FROM documents WHERE day IS NOT NULL""")
        have_months = (span["shortest"] or 0) >= len("YYYY-MM")
        is_short = have_months and _month_number(span["last_day"]) - _month_number(span["first_day"]) < MAX_MONTHS
        self.unit = "month" if is_short else "year"
        self.period = f"substr(day, 1, {len('YYYY-MM' if is_short else 'YYYY')})"
        rows = engine.rows(f"""
            SELECT {self.period} AS label, count(*) AS documents, sum(n_tokens) AS tokens,
                sum({engine.length}(mentions)) AS mentions
            FROM documents WHERE day IS NOT NULL GROUP BY ALL ORDER BY label""")
        self.periods = [Period(**row) for row in rows]

    def counts(self, chosen: str) -> dict[str, dict[str | None, Count]]:
        """Count the mentions in a table by their `subject` and period."""
        counts: dict[str, dict[str | None, Count]] = defaultdict(dict)
        for row in self._engine.rows(f"""
            SELECT subject, {self.period} AS label, count(DISTINCT document) AS documents, count(*) AS mentions
            FROM {chosen} GROUP BY ALL"""):
            counts[row["subject"]][row["label"]] = Count(row["documents"], row["mentions"])
        return counts


def _month_number(day: str) -> int:
    return 12 * int(day[:4]) + int(day[5:7])
