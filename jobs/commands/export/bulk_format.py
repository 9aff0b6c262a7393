"""A document as OpenSearch and Elasticsearch index it."""

import hashlib
from typing import Any

import orjson
import pyarrow as pa

from elcore.formats.exports import Names, names_by_document
from elcore.formats.tasks import Batches
from jobs.annotations.years import UNDATED, label

SOURCES = pa.schema(
    {
        "y": pa.int32(),
        "_id": pa.string(),
        "fingerprint": pa.string(),
        "text_hash": pa.string(),
        "n_mentions": pa.int32(),
        "source": pa.string(),
    }
)
_MAX_ID_BYTES = 512
_KEYWORD = {"type": "keyword", "ignore_above": 2000}
_NAME = {
    "name": {"type": "text", "analyzer": "folded", "fields": {"keyword": _KEYWORD}},
    "entity_id": _KEYWORD,
    "type": _KEYWORD,
    "score": {"type": "float"},
    "link_score": {"type": "float"},
    "mentions": {"type": "integer"},
    "offsets": {"type": "integer", "index": False, "doc_values": False},
}
MAPPING = {
    "settings": {
        "index.mapping.nested_objects.limit": 1_000_000,  # A book can have more names than the default of 10,000.
        "analysis": {"analyzer": {"folded": {"tokenizer": "standard", "filter": ["lowercase", "asciifolding"]}}},
    },
    "mappings": {
        "properties": {
            "id": _KEYWORD,
            "year": {"type": "integer"},
            "date": {"type": "date", "format": "strict_date_optional_time"},
            "text_hash": _KEYWORD,
            "keywords": _KEYWORD,
            "entity_ids": _KEYWORD,
            "names": {"type": "nested", "properties": _NAME},
            "text": {"type": "text", "analyzer": "folded"},
        }
    },
}
"""The body of the request that creates the index."""


def as_sources(entity_names: Names, max_keywords: int, batches: Batches) -> Batches:
    """Yield batches of `SOURCES`: each document as JSON, without its text, and a hash of that."""
    for batch in batches:
        documents = batch.select(["id", "year", "date", "text_hash"]).to_pylist()
        rows = []
        for document, names in zip(documents, names_by_document(batch, entity_names), strict=True):
            year = UNDATED if document["year"] is None else document["year"]
            source = orjson.dumps(_source(document, names, max_keywords))
            rows.append(
                {
                    "y": year,
                    "_id": _index_id(year, document["id"]),
                    "fingerprint": hashlib.sha256(source).hexdigest()[:24],
                    "text_hash": document["text_hash"],
                    "n_mentions": sum(name["mentions"] for name in names),
                    "source": source,
                }
            )
        yield pa.RecordBatch.from_pylist(rows, SOURCES)


def _source(document: dict[str, Any], names: list[dict[str, Any]], max_keywords: int) -> dict[str, Any]:
    return (
        document
        | {
            "date": None if document["year"] is None else document["date"],  # A server refuses a date like "unknown".
            "keywords": [name["name"] for name in names[:max_keywords]],
            "entity_ids": [name["entity_id"] for name in names if name["entity_id"]],
            "names": names,
        }
    )


def _index_id(year: int, id: str) -> str:
    """An id is unique only within its year."""
    whole = f"{label(year)}:{id}"
    return whole if len(whole.encode()) <= _MAX_ID_BYTES else f"{label(year)}:{hashlib.sha256(id.encode()).hexdigest()}"
