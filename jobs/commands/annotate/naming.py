"""Gives each file one name for good, and never the name under which another file's documents are published."""

from collections import Counter
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from elcore.formats.listing import Listing, by_suffix, each_value
from elcore.formats.names import Names
from elcore.formats.records import ReadOptions
from elcore.formats.sources import named_by_path
from elcore.frames import from_arrow, to_arrow
from jobs.annotations.ledger import years_of
from jobs.annotations.output import Output
from jobs.annotations.tables import read_published
from jobs.commands.annotate.inputs import rows_in
from jobs.commands.annotate.reading import Reading, read
from jobs.commands.shared.summary import progress
from jobs.storage import locate
from jobs.storage.listing import ArchiveSource

# The text that a key has, or would get if this file were not there: the published one, or else the first file's.
_INCUMBENT = "coalesce(published_hash, min_by(text_hash, source) OVER (PARTITION BY id, y))"


def read_under_own_names(
    spark: SparkSession, settings: ArchiveSource, output: Output, wanted: Listing, known: Listing
) -> tuple[Reading, Names]:
    """Read files, and return them with the names to keep. Files that prove to need other names are read again."""
    options, names = settings.read_options(), known.names.then(wanted.names)
    new = wanted.table.filter(rows_in(known.table, wanted.table).is_null())
    new_paths = new["path"].filter(by_suffix(new["path"], lambda path: named_by_path(path, options)))
    while True:
        reading = read(spark, settings, replace(wanted, names=names))
        used = _used_places(names, known.names, wanted.table["path"], options)
        has_rivals = len(used.places) > 1 or (used.places != known.names.places and output.years())
        if not (has_rivals and len(new_paths)):
            return reading, used
        renamed = _rename(names, known.names, _overlaps(spark, output, reading, new_paths))
        if renamed.places == names.places:
            return reading, used
        assert reading.rows is not None
        reading.rows.unpersist()
        names = renamed


def _used_places(names: Names, known: Names, paths: pa.ChunkedArray, options: ReadOptions) -> Names:
    """Add to the known places those that gave a file something: an id, a date, or a partition's values."""
    matters = pc.or_(by_suffix(paths, lambda path: named_by_path(path, options)), pc.match_substring(paths, "="))
    used = set(map(names.place_of, each_value(paths.filter(matters))))
    return Names(known.places | {place: name for place, name in names.places.items() if place in used})


def _overlaps(spark: SparkSession, output: Output, reading: Reading, paths: pa.ChunkedArray) -> dict[str, bool]:
    """For each of these files whose keys are taken, tell whether they are taken by other texts."""
    sources = from_arrow(spark, pa.table({"source": paths.cast(pa.string())}))
    fresh = reading.documents.select("y", "id", "text_hash", "source").join(sources, "source", "left_semi")
    published = read_published(spark, output, years_of(reading.files)).selectExpr(
        "y", "id", "text_hash AS published_hash"
    )
    compared = fresh.join(published, ["y", "id"], "left").selectExpr(
        "source", "published_hash", f"text_hash != {_INCUMBENT} AS differs"
    )
    taken = compared.where("differs OR published_hash IS NOT NULL").groupBy("source").agg(F.expr("any(differs)"))
    return dict(zip(*(column.to_pylist() for column in to_arrow(taken).columns), strict=True))


def _rename(names: Names, known: Names, clashes: dict[str, bool]) -> Names:
    """A place whose files mostly have the published texts is the same archive, moved or copied. Others are not."""
    votes = Counter((names.place_of(path), clash) for path, clash in clashes.items())
    longer = {}
    for path in (path for path, clash in clashes.items() if clash):
        place = names.place_of(path) or ""
        is_same_archive = votes[place, False] >= votes[place, True]
        if not is_same_archive and place not in known.places:
            longer[place] = _one_folder_longer(place, names.places[place])
        elif not is_same_archive or _has_namesake(names, path):
            longer[path] = _one_folder_longer(path, names.of(path))
    for place in sorted(longer)[:3]:
        progress(f"{place} goes by the name {longer[place]}, since other files have given the same ids.")
    return Names(names.places | longer)


def _has_namesake(names: Names, path: str) -> bool:
    """Tell whether another file with this one's name exists."""
    name = names.of(path)
    for place, start in names.places.items():
        if start in ("", name) or name.startswith(f"{start}/"):
            other = f"{place}/{name[len(start) :].lstrip('/')}".rstrip("/")
            fs, full = locate(other)
            if full != path and names.of(other) == name and fs.exists(full):
                return True
    return False


def _one_folder_longer(path: str, name: str) -> str:
    parts = path.strip("/").split("/")
    n_parts = name.count("/") + 1 if name else 0
    return f"{parts[-n_parts - 1]}/{name}".rstrip("/") if n_parts < len(parts) else name
