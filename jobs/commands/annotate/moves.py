"""Finds published documents that the input now has under another key, so that none is there twice."""

from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from elcore.errors import InputError
from elcore.formats.records import ReadOptions
from elcore.formats.text_hashes import is_revision_sql
from jobs.annotations.ledger import options_id
from jobs.annotations.tables import read_published
from jobs.commands.annotate.inputs import is_same_version, rows_in
from jobs.commands.annotate.keys import Keys

_MADE_OF_DATE_AND_TEXT = "^[0-9a-f]{32}$"


def moved_documents(keys: Keys, from_years: Collection[int], to_years: Collection[int]) -> DataFrame:
    """Return `y, id` of the documents that no file holds in their year, because their date was corrected."""
    holders = keys.tonight(from_years).where("NOT gone AND NOT held")
    stale = read_published(keys.spark, keys.output, from_years).join(holders, ["y", "id"], "left_anti")
    given = keys.tonight(to_years).where("given AND NOT held")
    moved = stale.join(given, ["id", "text_hash"], "left_semi").select("y", "id")
    if len(keys.inputs.earlier):
        moved = moved.union(stale.join(_moved_within_files(keys, to_years), ["y", "id"], "left_semi").select("y", "id"))
    return moved


def _moved_within_files(keys: Keys, to_years: Collection[int]) -> DataFrame:
    """In a file that was edited, a row is also recognized if its text was revised, or if it has no id of its own."""
    earlier = keys.inputs.earlier
    of_one_year = earlier.filter(pc.equal(pc.list_value_length(earlier["years"]), 1))
    of_one_document = of_one_year.filter(pc.equal(pc.list_element(of_one_year["documents"], 0), 1))
    edited = edited_files(keys).union(keys.sources(of_one_document))
    old = keys.stored(earlier).join(edited, "source", "left_semi").alias("old")
    arrived = keys.fresh().join(keys.stored(earlier), ["source", "y", "id"], "left_anti")
    new = arrived.where(F.col("y").isin(list(to_years))).alias("new")
    revised = f"old.id = new.id AND {is_revision_sql('old', 'new')}"
    without_id = (
        "old.position = new.position AND old.text_hash = new.text_hash AND NOT old.date <=> new.date "
        f"AND old.id RLIKE '{_MADE_OF_DATE_AND_TEXT}' AND new.id RLIKE '{_MADE_OF_DATE_AND_TEXT}'"
    )
    first, second = (
        old.join(new, F.expr(f"old.source = new.source AND {same}"), "left_semi") for same in (revised, without_id)
    )
    return first.union(second).select("y", "id")


def edited_files(keys: Keys) -> DataFrame:
    """Return the `source` of each file that shares a document with its earlier version.

    One that shares none is another night's file under the same name.
    """
    shared = keys.stored(keys.inputs.earlier).join(keys.fresh(), ["source", "y", "id"], "left_semi")
    return shared.select("source").distinct()


def refuse_new_ids(keys: Keys, options: ReadOptions) -> None:
    """Raise InputError if other reading options give the known documents other ids."""
    inputs, other_options = keys.inputs, pc.field("options") != options_id(options)
    earlier, vanished = inputs.earlier.filter(other_options), inputs.vanished.filter(other_options)
    if inputs.reading.rows is None or not (len(earlier) or len(vanished)):
        return
    fresh = keys.fresh()
    lost = keys.stored(pa.concat_tables([earlier, vanished])).join(fresh, "id", "left_anti")
    untouched = earlier.filter(is_same_version(earlier, inputs.read.take(rows_in(inputs.read, earlier))))
    same_row = lost.join(keys.sources(untouched), "source", "left_semi").join(
        fresh, ["source", "position"], "left_semi"
    )
    same_text = lost.join(fresh, "text_hash", "left_semi")
    doubled = same_row.select("y", "id").union(same_text.select("y", "id")).distinct().count()
    if doubled and 2 * doubled >= lost.count():
        raise InputError(
            f"These reading options give {doubled:,} published documents another id, so each would be there twice. "
            "Pass the options of earlier runs, such as --id-field, or use a new --out. "
            "To replace the documents, pass --prune --max-pruned 1."
        )
