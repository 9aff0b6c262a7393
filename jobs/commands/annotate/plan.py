"""Decides, from ids and hashes alone, what becomes of every document.

Throughout, `y` is the year with UNDATED for null, so that it can be a join key and a folder name.
"""

from collections import Counter, defaultdict
from enum import StrEnum

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from jobs.commands.annotate.pieces import CELL, Cells


class Fate(StrEnum):
    """What becomes of a row."""

    NEW = "new"  # To be annotated; it may replace a published document.
    SAVED = "saved"  # Annotated by a run that ended before it published this year.
    UNCHANGED = "unchanged"
    DUPLICATE = "duplicate"  # Another row has the same year, id and text.
    CONFLICT = "conflict"  # A later row has the same year and id, and another text.
    ABSENT = "absent"  # Published, but not in the input.


_DOCUMENT_COST = 100  # What an empty document costs, in characters.
_DOCUMENT = "OVER (PARTITION BY id, y)"  # Spark sorts quickly only by its first key.
_COMPARED = (
    f"max(if(origin = 'input', struct(source, position, text_hash), NULL)) {_DOCUMENT} AS winner",
    f"max(if(origin = 'published', version, NULL)) {_DOCUMENT} AS published",
    f"collect_list(if(origin = 'saved', version, NULL)) {_DOCUMENT} AS saved",
)
_FATE = f"""CASE
    WHEN origin = 'published' THEN '{Fate.ABSENT}'
    WHEN text_hash != winner.text_hash THEN '{Fate.CONFLICT}'
    WHEN source != winner.source OR position != winner.position THEN '{Fate.DUPLICATE}'
    WHEN published <=> version THEN '{Fate.UNCHANGED}'
    WHEN array_contains(saved, version) THEN '{Fate.SAVED}'
    ELSE '{Fate.NEW}'
END"""
_GROUPS = ("y", "fate", "known", f"if(fate = '{Fate.NEW}', cell, NULL)")
_NEEDS_READING = f"fate = '{Fate.NEW}' AND unread"
_TOTALS = ("count(*)", "sum(characters)", f"any({_NEEDS_READING})")


class Plan:
    """The fate of each input row, and of each published document that no input row matches.

    Of rows with one year and id the last wins, by path and then position, as it does when they come a night apart.
    """

    def __init__(self, rows: DataFrame) -> None:
        """`rows` has keys from three values of `origin`: input (with the wanted `model_id`), published and saved."""
        self.rows = (
            rows.selectExpr("*", "concat_ws(' ', text_hash, model_id, date) AS version")
            .selectExpr("*", *_COMPARED)
            .where("origin = 'input' OR (origin = 'published' AND winner IS NULL)")
            .selectExpr(
                *("y", "id", "date", "text_hash", "source", "position", "characters", "unread", "winner"),
                *(f"{CELL} AS cell", "published IS NOT NULL AS known", f"{_FATE} AS fate"),
            )
            .persist()
        )
        self.counts: dict[int, Counter[str]] = defaultdict(Counter)
        self.published: Counter[str] = Counter()  # The fates of the documents that are published now.
        characters: Counter[int] = Counter()
        totals = self.rows.groupBy(*map(F.expr, _GROUPS)).agg(*map(F.expr, _TOTALS)).collect()
        for year, fate, known, cell, count, size, _ in totals:
            self.counts[year][fate] += count
            self.published[fate] += count if known else 0
            if fate == Fate.NEW:
                characters[cell] += (size or 0) + count * _DOCUMENT_COST
        self.unread: set[str] = set()  # Files that were skipped, but hold a text that is needed after all.
        if any(unread for *_, unread in totals):
            self.unread = {row.source for row in self.rows.where(_NEEDS_READING).select("source").distinct().collect()}
        numbers = sorted(characters)
        self.cells = Cells(np.array(numbers, np.int64), np.array([characters[cell] for cell in numbers], np.int64))

    def with_fate(self, *fates: Fate) -> DataFrame:
        return self.rows.where(self.rows.fate.isin(*map(str, fates)))
