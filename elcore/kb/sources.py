"""Telling the sources of a KB apart, and reading those that need no Spark."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from elcore.errors import InputError
from elcore.formats.files import format_suffix, open_text, read_json_lines
from elcore.formats.records import SURROGATE, no_field
from elcore.kb.authority_lists import Columns, read_list
from elcore.kb.entities import SCHEMA, Entity, make_entity
from elcore.kb.mediawiki import article_entity

Format = Literal["ccks", "table", "articles", "wikidata", "mediawiki", "kb"]

_ROWS_AT_ONCE = 50_000


def source_format(path: str | Path, encoding: str) -> Format:
    """Recognize a local source by its suffix or its first record."""
    if Path(path, "entities").is_dir():
        return "kb"
    if format_suffix(path) in (".csv", ".tsv"):
        return "table"
    with open_text(path, encoding) as stream:
        head = stream.read(4096).lstrip()
    if head.startswith("<"):
        if "<mediawiki" not in head:
            raise InputError(f"{path}: this XML is not a MediaWiki dump.")
        return "mediawiki"
    if not head.startswith(("{", "[")) and format_suffix(path) not in (".json", ".jsonl", ".ndjson"):
        return "table"
    _, record = next(read_json_lines(path, encoding), (0, {}))
    if "labels" in record or "claims" in record:
        return "wikidata"
    return "articles" if "title" in record and "subject_id" not in record else "ccks"


def read_source(path: str | Path, kind: Format, encoding: str, columns: Columns) -> pa.Table:
    """Return the entities of a source that is not a dump, as they are."""
    if kind == "kb":
        return pq.read_table(Path(path, "entities"), schema=SCHEMA)
    if kind == "table":
        return _collect(read_list(path, encoding, columns), path)
    return _collect(_read_ccks(path, encoding) if kind == "ccks" else _read_articles(path, encoding), path)


def _collect(entities: Iterator[Entity], path: str | Path) -> pa.Table:
    tables = [SCHEMA.empty_table()]
    while rows := list(islice(entities, _ROWS_AT_ONCE)):
        tables.append(pa.Table.from_pylist(rows, SCHEMA))
    if len(tables) == 1:
        raise InputError(f"{path}: holds no entities.")
    return pa.concat_tables(tables)


def _read_ccks(path: str | Path, encoding: str) -> Iterator[Entity]:
    for line, record in read_json_lines(path, encoding):
        try:
            if not _text(record.get("subject_id")).strip():
                raise ValueError(no_field("subject_id", (name for name in record if name != "subject_id")))
            facts = [
                (_text(each["predicate"]), value)
                for each in record.get("data") or ()
                for value in _texts(each["object"])
            ]
            yield make_entity(
                _text(record["subject_id"]),
                _text(record.get("subject")),
                _texts(record.get("alias")),
                _texts(record.get("type")),
                facts,
            )
        except (KeyError, TypeError):
            raise InputError(
                f'{path}:{line}: "data" must be a list of objects with "predicate" and "object".'
            ) from None
        except ValueError as error:
            raise InputError(f"{path}:{line}: {error}.") from None


def _read_articles(path: str | Path, encoding: str) -> Iterator[Entity]:
    """Yield an entity for each article, and one without facts for each target of `links` that has no article."""
    titles: set[str] = set()
    targets: set[str] = set()
    for line, record in read_json_lines(path, encoding):
        try:
            title = _text(record["title"]).strip()
            if not title:
                raise ValueError
            titles.add(title)
            targets.update(_text(target).strip() for _, _, target in record.get("links") or ())
            yield article_entity(title, _text(record["text"]), [], [])
        except (KeyError, TypeError, ValueError):
            raise InputError(
                f'{path}:{line}: an article needs "title", "text" and "links" [start, end, target].'
            ) from None
    yield from (article_entity(target, "", [], []) for target in sorted(targets - titles - {""}))


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        raise ValueError(f"expected a text, found {value!r:.60}")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else SURROGATE.sub("\ufffd", str(value))


def _texts(values: Any) -> list[str]:
    return [] if values is None else [_text(each) for each in (values if isinstance(values, list) else [values])]
