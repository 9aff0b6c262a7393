"""Decides, from ids and hashes alone, what becomes of every document.

Throughout, `y` is the year with UNDATED for null, so that it can be a join key and a folder name.
"""

from collections import Counter
from enum import StrEnum

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from elcore.formats.text_hashes import is_revision_sql
from elcore.frames import to_arrow
from jobs.commands.annotate.pieces import CELL, Cells


class Fate(StrEnum):
    """What becomes of a row."""

    NEW = "new"  # To be annotated; it may replace a published document.
    SAVED = "saved"  # Annotated by a run that ended before it published this year.
    UNCHANGED = "unchanged"
    CARRIED = "carried"  # Published with another KB or other rules, whose change cannot reach it.
    DUPLICATE = "duplicate"  # Another row has the same year, id and text.
    SUPERSEDED = "superseded"  # Another row has the same year and id, and a later revision of the text.
    CONFLICT = "conflict"  # A later row has the same year and id, and an unrelated text.
    # The others are published documents that the input lacks.
    MOVED = "moved"  # The input has it under another date.
    HELD = "held"  # Its file is damaged, so it may still be there.
    ELSEWHERE = "elsewhere"  # A file that was not given holds it.
    STALE = "stale"  # No known file holds it.


ABSENT = (Fate.ELSEWHERE, Fate.STALE)
"""The fates of the documents that `--prune` removes."""

_DOCUMENT_COST = 100  # What an empty document costs, in characters.
_DOCUMENT = "OVER (PARTITION BY id, y)"  # Spark sorts quickly only by its first key.
_VERSION = "concat_ws(' ', text_hash, {model}, date, collection)"
_COMPARED = (
    f"max(if(origin = 'input', struct(source, position, text_hash, sketch, characters), NULL)) {_DOCUMENT} AS last",
    f"any(origin = 'input' AND revision IS NULL) {_DOCUMENT} AS lacks_revision",
    f"max(if(origin = 'published', version, NULL)) {_DOCUMENT} AS published",
    f"collect_list(if(origin = 'saved', version, NULL)) {_DOCUMENT} AS saved",
    f"collect_set(origin) {_DOCUMENT} AS origins",
)
_IS_LAST = "source = last.source AND position = last.position"
_REVISES = f"CASE WHEN text_hash != last.text_hash THEN {is_revision_sql('this', 'last')} ELSE false END AS revises"
_AGE = "struct(date, if(lacks_revision, NULL, revision) AS revision, source, position, text_hash)"
_WINNER = f"max(if(revises OR ({_IS_LAST}), {_AGE}, NULL)) {_DOCUMENT} AS winner"
_FATE = f"""CASE
    WHEN origin = 'published' AND array_contains(origins, 'moved') THEN '{Fate.MOVED}'
    WHEN origin = 'published' AND array_contains(origins, 'held') THEN '{Fate.HELD}'
    WHEN origin = 'published' AND array_contains(origins, 'elsewhere') THEN '{Fate.ELSEWHERE}'
    WHEN origin = 'published' THEN '{Fate.STALE}'
    WHEN text_hash != winner.text_hash AND (revises OR text_hash = last.text_hash) THEN '{Fate.SUPERSEDED}'
    WHEN text_hash != winner.text_hash THEN '{Fate.CONFLICT}'
    WHEN source != winner.source OR position != winner.position THEN '{Fate.DUPLICATE}'
    WHEN published <=> version THEN '{Fate.UNCHANGED}'
    WHEN array_contains(saved, version) THEN '{Fate.SAVED}'
    ELSE '{Fate.NEW}'
END"""
# The model of the published document, if that is all in which it differs.
_PUBLISHED_BY = "split_part(published, ' ', 2)"
_LAST_MODEL = f"if(published = {_VERSION.format(model=_PUBLISHED_BY)}, {_PUBLISHED_BY}, NULL) AS last_model"
# Keys of format version 1 have no sketch. Where one is needed, reading the file again gives it.
_LACKS_SKETCH = f"sketch IS NULL AND any(text_hash != last.text_hash) {_DOCUMENT} AS lacks_sketch"
_NEEDS_READING = f"unread AND (fate = '{Fate.NEW}' OR lacks_sketch)"
_GROUPS = ("y", "fate", f"if(fate = '{Fate.NEW}', cell, NULL)")
_TOTALS = ("count(*)", "sum(characters)", "count_if(keeps_mentions)", f"any({_NEEDS_READING})")


class Plan:
    """The fate of each input row of some years, and of each published document there that no input row matches.

    Of rows with one year and id the last wins, by path and then position, as it does when they come a night apart.
    If others are revisions of its text, the latest of them all wins, by date and then revision.
    """

    @classmethod
    def compare(cls, rows: DataFrame, years: set[int]) -> "Plan":
        """`rows` has keys with an `origin`: input (with the wanted `model_id`), published or saved.

        Those from moved, held and elsewhere only explain why the input lacks a published document.
        """
        fates = (
            rows.selectExpr("*", _VERSION.format(model="model_id") + " AS version")
            .selectExpr("*", "struct(sketch, characters) AS this", *_COMPARED)
            .where("origin = 'input' OR (origin = 'published' AND last IS NULL)")
            .selectExpr("*", _REVISES)
            .selectExpr("*", _WINNER, _LACKS_SKETCH)
            .selectExpr(
                *("y", "id", "date", "text_hash", "source", "position", "characters", "unread", "lacks_sketch"),
                *("collection", "winner", _LAST_MODEL, "false AS keeps_mentions"),
                *(f"{CELL} AS cell", f"{_FATE} AS fate"),
            )
        )
        return cls(fates, years)

    def __init__(self, fates: DataFrame, years: set[int]) -> None:
        self.rows, self.years = fates.persist(), years
        self.counts: dict[int, Counter[str]] = {year: Counter() for year in years}
        self.relinked = 0  # New documents that keep their published mentions, and are only linked again.
        characters: Counter[int] = Counter()
        totals = self.rows.groupBy(*map(F.expr, _GROUPS)).agg(*map(F.expr, _TOTALS)).collect()
        for year, fate, cell, count, size, relinked, _ in totals:
            self.counts[year][fate] += count
            self.relinked += relinked
            if fate == Fate.NEW:
                characters[cell] += (size or 0) + count * _DOCUMENT_COST
        self.unread: list[str] = []  # Files that were skipped, but hold a text that is needed after all.
        if any(unread for *_, unread in totals):
            self.unread = to_arrow(self.rows.where(_NEEDS_READING).select("source").distinct())["source"].to_pylist()
        numbers = sorted(characters)
        self.cells = Cells(np.array(numbers, np.int64), np.array([characters[cell] for cell in numbers], np.int64))

    def total(self, fate: Fate) -> int:
        return sum(counts[fate] for counts in self.counts.values())

    def absent(self, year: int) -> int:
        return sum(self.counts[year][fate] for fate in ABSENT)

    def with_fate(self, *fates: Fate) -> DataFrame:
        return self.rows.where(self.rows.fate.isin(*map(str, fates)))
