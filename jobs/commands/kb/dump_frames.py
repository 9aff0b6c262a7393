"""Wikidata and MediaWiki dumps on Spark: parse each record, then join in what it refers to."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from elcore.kb import mediawiki, wikidata
from elcore.kb.entities import SCHEMA
from elcore.kb.statistics import NIL

_VAGUE = ""


def parse_items(lines: DataFrame, language: str) -> DataFrame:
    """Turn the lines of a Wikidata dump, in the column `value`, into `wikidata.ITEMS`."""
    return _map_rows(lines, lambda row: wikidata.parse_item(row["value"], language), wikidata.ITEMS)


def item_entities(items: DataFrame) -> DataFrame:
    """Return the entities among `ITEMS`, with the ids in their claims replaced by labels."""
    kept = items.where(F.col("skipped").isNull())
    labels = (
        items.where(F.col("name").isNotNull())
        .groupBy(F.col("entity_id").alias("key"))
        .agg(F.min("name").alias("value"))
    )
    wanted = kept.select("entity_id", F.explode(F.concat("claims.property", "claims.target")).alias("key"))
    found = wanted.join(labels, "key", "inner").groupBy("entity_id")
    found_labels = found.agg(F.map_from_entries(F.collect_set(F.struct("key", "value"))).alias("labels"))
    return _map_rows(kept.join(found_labels, "entity_id", "left"), wikidata.labelled_entity, SCHEMA)


def parse_pages(records: DataFrame) -> DataFrame:
    """Turn a MediaWiki dump, cut at each `PAGE_END` into the column `value`, into `mediawiki.PAGES`."""
    return _map_rows(records, lambda row: mediawiki.parse_page(row["value"]), mediawiki.PAGES)


def page_entities(pages: DataFrame) -> DataFrame:
    """Return the articles among `PAGES` as entities, with the titles of their redirects as aliases."""
    bare = F.regexp_replace("title", mediawiki.QUALIFIER, "")
    redirects = pages.where(F.col("redirect").isNotNull()).groupBy(F.col("redirect").alias("entity_id"))
    names = redirects.agg(F.sort_array(F.collect_set(F.nullif(bare, F.lit("")))).alias("redirects"))
    articles = pages.where(F.col("entity").isNotNull()).select("entity.*").join(names, "entity_id", "left")
    aliases = F.array_except(F.array_union("aliases", F.coalesce("redirects", F.array())), F.array("name"))
    return articles.withColumn("aliases", aliases).select(*SCHEMA.names)


def page_links(pages: DataFrame) -> DataFrame:
    """Return the articles as CCKS records. A link leads through a redirect, and is NIL if no article is at its end.

    A link to a disambiguation page or a section says nothing about its entity, so it is left out.
    """
    articles = pages.where(F.col("entity").isNotNull())
    is_vague = F.col("skipped").isin(mediawiki.DISAMBIGUATION, mediawiki.SECTION_REDIRECT)
    ends = pages.where(F.col("entity").isNotNull() | is_vague)
    ends = ends.select(F.col("title").alias("end"), F.when(is_vague, _VAGUE).otherwise(F.col("title")).alias("kb_id"))
    names = pages.select("title", "key", F.coalesce("redirect", "title").alias("end")).join(ends, "end", "inner")
    by_title = names.groupBy(F.col("title").alias("target")).agg(F.max("kb_id").alias("by_title"))
    by_key = names.groupBy("key").agg(F.max("kb_id").alias("by_key"))
    links = articles.select("title", F.inline("links")).join(by_title, "target", "left").join(by_key, "key", "left")
    links = links.withColumn("kb_id", F.coalesce("by_title", "by_key", F.lit(NIL))).where(F.col("kb_id") != _VAGUE)
    mentions = F.sort_array(F.collect_set(F.struct("offset", "mention", "kb_id"))).alias("mention_data")
    linked = articles.join(links.groupBy("title").agg(mentions), "title", "inner")
    return linked.select(F.col("title").alias("text_id"), "text", "mention_data")


def _map_rows(
    rows: DataFrame, convert: Callable[[dict[str, Any]], dict[str, Any] | None], schema: pa.Schema
) -> DataFrame:
    return rows.mapInArrow(partial(_convert, convert, schema), from_arrow_schema(schema))


def _convert(
    convert: Callable[[dict[str, Any]], dict[str, Any] | None], schema: pa.Schema, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield pa.RecordBatch.from_pylist(list(filter(None, map(convert, batch.to_pylist()))), schema)
