"""The part of `yearmark kb` that runs on Spark."""

from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
from py4j.protocol import Py4JJavaError
from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from elcore.errors import InputError
from elcore.kb.entities import SCHEMA
from elcore.kb.mediawiki import PAGE_END
from jobs.commands.kb import dump_frames as dumps
from jobs.storage import as_glob, locate


def read_dump(
    spark: SparkSession, path: str, kind: str, language: str, staging: str, skipped: Counter[str]
) -> pa.Table:
    """Return a dump's entities, count the records that are `skipped`, and add its hyperlinks to `staging`."""
    if kind == "wikidata":
        records = dumps.parse_items(spark.read.text(as_glob(path)), language)
    else:
        records = dumps.parse_pages(spark.read.text(as_glob(path), lineSep=PAGE_END))
    fs, scratch = locate(f"{staging}/scratch", spark)
    records.persist(StorageLevel.DISK_ONLY)
    try:
        skipped.update({reason: count for reason, count in records.groupBy("skipped").count().collect() if reason})
        if kind == "wikidata":
            dumps.item_entities(records).write.parquet(scratch)
        else:
            dumps.page_entities(records).write.parquet(scratch)
            dumps.page_links(records).write.json(f"{staging}/links", mode="append", compression="gzip")
    except (Py4JJavaError, PySparkException) as error:
        if "FAILED_READ_FILE" not in str(error):
            raise
        raise InputError(f"{path}: the file is damaged or cut short. Download it again.") from None
    finally:
        records.unpersist()
    entities = pq.read_table(fs.download(scratch), schema=SCHEMA)
    fs.delete(scratch)
    return entities
