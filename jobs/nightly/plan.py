"""Decides, from ids and hashes alone, what becomes of every document.

Throughout, `y` is the year with UNDATED for null, so that it can be a join key and a folder name.
"""

from collections import Counter, defaultdict
from enum import StrEnum

import numpy as np
from pyspark.sql import DataFrame

from jobs.nightly.pieces import CELL, Cells


class Fate(StrEnum):
    """What becomes of a row."""

    NEW = "new"  # To be annotated; it may replace a published document.
    SAVED = "saved"  # Annotated by a run that ended before it published this year.
    UNCHANGED = "unchanged"
    DUPLICATE = "duplicate"  # Another row has the same year, id and text.
    CONFLICT = "conflict"  # A later row has the same year and id, and another text.
    ABSENT = "absent"  # Published, but not in the input.


_DECIDE = f"""
SELECT y, id, date, text_hash, source, position, characters, unread, winner, {CELL} AS cell,
    published IS NOT NULL AS known,
    CASE
        WHEN origin = 'published' THEN '{Fate.ABSENT}'
        WHEN text_hash != winner.text_hash THEN '{Fate.CONFLICT}'
        WHEN source != winner.source OR position != winner.position THEN '{Fate.DUPLICATE}'
        WHEN published <=> version THEN '{Fate.UNCHANGED}'
        WHEN array_contains(saved, version) THEN '{Fate.SAVED}'
        ELSE '{Fate.NEW}'
    END AS fate
FROM (
    SELECT *,
        max(if(origin = 'input', struct(source, position, text_hash), NULL)) OVER document AS winner,
        max(if(origin = 'published', version, NULL)) OVER document AS published,
        collect_list(if(origin = 'saved', version, NULL)) OVER document AS saved
    FROM (SELECT *, concat_ws(' ', text_hash, model_id, date) AS version FROM {{rows}})
    WINDOW document AS (PARTITION BY y, id)
)
WHERE origin = 'input' OR (origin = 'published' AND winner IS NULL)
"""

_TOTAL = f"""
SELECT y, fate, known, if(fate = '{Fate.NEW}', cell, NULL) AS new_cell, count(*), sum(characters),
    collect_set(if(fate = '{Fate.NEW}' AND unread, source, NULL))
FROM {{rows}} GROUP BY ALL
"""


class Plan:
    """The fate of each input row, and of each published document that no input row matches.

    Of rows with one year and id the last wins, by path and then position, as it does when they come a night apart.
    """

    def __init__(self, rows: DataFrame) -> None:
        """`rows` has keys from three values of `origin`: input (with the wanted `model_id`), published and saved."""
        spark = rows.sparkSession
        self.rows = spark.sql(_DECIDE, rows=rows).persist()
        self.counts: dict[int, Counter[str]] = defaultdict(Counter)
        self.published: Counter[str] = Counter()  # The fates of the documents that are published now.
        self.unread: set[str] = set()  # Files that were skipped, but hold a text that is needed after all.
        characters: Counter[int] = Counter()
        for year, fate, known, cell, count, size, unread in spark.sql(_TOTAL, rows=self.rows).collect():
            self.counts[year][fate] += count
            self.published[fate] += count if known else 0
            self.unread.update(unread)
            if fate == Fate.NEW:
                characters[cell] += size or 0
        numbers = sorted(characters)
        self.cells = Cells(np.array(numbers, np.int64), np.array([characters[cell] for cell in numbers], np.int64))

    def with_fate(self, *fates: Fate) -> DataFrame:
        return self.rows.where(self.rows.fate.isin(*map(str, fates)))
