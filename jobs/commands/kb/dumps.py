"""The part of `yearmark kb` that runs on Spark."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from py4j.protocol import Py4JJavaError
from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from elcore.errors import InputError
from elcore.formats.files import open_text
from elcore.formats.sources import BUNDLES
from elcore.formats.streams import bounded_lines, format_suffix
from elcore.kb.entities import SCHEMA
from elcore.kb.mediawiki import PAGE_END
from elcore.kb.sources import has_item_lines, wikidata_lines
from elcore.kb.wikidata import BROKEN
from jobs.commands.kb import dump_frames as dumps
from jobs.commands.kb.settings import KbSettings
from jobs.commands.kb.source_files import local_copy
from jobs.storage import as_glob, is_remote, locate

_COPY = "source"
_MAX_SEARCHED_CHARACTERS = 500_000_000


def read_dump(
    spark: SparkSession, source: str, kind: str, settings: KbSettings, staging: str, skipped: Counter[str]
) -> pa.Table:
    """Return a dump's entities, count the records that are `skipped`, and add its hyperlinks to `staging`."""
    path, language = _in_plain_form(spark, source, kind, settings.encoding, staging), settings.language
    if kind == "wikidata":
        records = dumps.parse_items(spark.read.text(as_glob(path)), language)
    else:
        records = dumps.parse_pages(spark.read.text(as_glob(path), lineSep=PAGE_END))
    fs, scratch = locate(f"{staging}/scratch", spark)
    records.persist(StorageLevel.DISK_ONLY)
    try:
        skipped.update({reason: count for reason, count in records.groupBy("skipped").count().collect() if reason})
        if skipped[BROKEN]:
            start = records.where(records.skipped == BROKEN).select("text").take(1)[0][0]
            place = f"{source}{_line_of(start, source, settings.encoding)}"
            raise InputError(f"{place}: a record is broken or cut short: {start[:80]!r}. Is the dump complete?")
        if kind == "wikidata":
            dumps.item_entities(records).write.parquet(scratch)
        else:
            dumps.page_entities(records).write.parquet(scratch)
            dumps.page_links(records).write.json(f"{staging}/links", mode="append", compression="gzip")
    except (Py4JJavaError, PySparkException) as error:
        if "FAILED_READ_FILE" not in str(error):
            raise
        raise InputError(f"{source}: the file is damaged or cut short. Download it again.") from None
    finally:
        records.unpersist()
    entities = pq.read_table(fs.download(scratch), schema=SCHEMA)
    fs.delete(scratch)
    fs.delete(locate(f"{staging}/{_COPY}", spark)[1])
    return entities


def _in_plain_form(spark: SparkSession, source: str, kind: str, encoding: str, staging: str) -> str:
    """Return the path of the dump, or of a copy if Spark cannot cut it into records as it is."""
    fs, path = locate(source, spark)
    if is_remote(source):
        return path
    local = local_copy(source, spark)
    is_packed = local.name.endswith(".xz") or format_suffix(local) in BUNDLES
    is_plain = encoding == "utf-8" and not local.is_fifo() and not is_packed
    if is_plain and (kind == "mediawiki" or has_item_lines(local)):
        return path
    fs, copy = locate(f"{staging}/{_COPY}", spark)
    with tempfile.TemporaryDirectory(prefix="yearmark-") as folder:
        with Path(folder, _COPY).open("w", encoding="utf-8") as file:
            file.writelines(wikidata_lines(local, encoding) if kind == "wikidata" else _lines(local, encoding))
        fs.upload(Path(folder, _COPY), copy)
    return copy


def _lines(path: str | Path, encoding: str) -> Iterator[str]:
    with open_text(path, encoding) as stream:
        yield from bounded_lines(stream)


def _line_of(record: str, source: str, encoding: str) -> str:
    """Return `:line` for a record near the start of a local dump. Spark does not count lines."""
    if is_remote(source):
        return ""
    clue = next((line.strip() for line in record.splitlines() if line.strip() != "<page>"), "<page>")
    size = 0
    for number, line in enumerate(_lines(local_copy(source), encoding), 1):
        if clue in line and (len(clue) > 100 or clue.endswith(">") or line.strip().endswith(clue)):
            return f":{number}"
        if (size := size + len(line)) > _MAX_SEARCHED_CHARACTERS:
            break
    return ""
