"""Telling the sources of a KB apart, and reading those that need no Spark."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from elcore.errors import InputError
from elcore.formats.files import is_parquet, open_text, read_json_lines, read_parquet
from elcore.formats.records import no_field, without_surrogates
from elcore.formats.sources import FORMATS
from elcore.formats.streams import bounded_lines, format_suffix
from elcore.kb import list_files
from elcore.kb.authority_lists import Account, Columns, id_columns, read_list
from elcore.kb.entities import SCHEMA, Entity, make_entity
from elcore.kb.list_files import GEONAMES_LINE
from elcore.kb.mediawiki import article_entity
from elcore.kb.wikidata import BROKEN, parse_item

Format = Literal["ccks", "table", "json", "parquet", "geonames", "articles", "wikidata", "mediawiki", "kb"]
DESCRIPTIONS: dict[Format, str] = {
    "ccks": "CCKS records",
    "table": "a CSV or TSV list",
    "json": "a list in JSON",
    "parquet": "a list in Parquet",
    "geonames": "a file of GeoNames",
    "articles": "linked articles",
    "wikidata": "a Wikidata dump",
    "mediawiki": "a MediaWiki dump",
    "kb": "a knowledge base",
}

_ROWS_AT_ONCE = 50_000
_OTHER_FORMATS = {
    "RDF": (".ttl", ".nt", ".nq", ".rdf", ".owl", ".jsonld"),
    "a spreadsheet": (".xlsx", ".xls", ".ods"),
    "MARC": (".mrc", ".marc"),
}


def source_format(path: str | Path, encoding: str) -> Format:
    """Recognize a local source by its content."""
    if Path(path).is_dir():
        return "kb" if Path(path, "entities").is_dir() else "parquet"
    for name, suffixes in _OTHER_FORMATS.items():
        if format_suffix(path) in suffixes:
            raise InputError(f"{path}:1: seems to be {name}, which is not read. Save it as CSV with an id and a name.")
    if is_parquet(path):
        return "parquet"
    with open_text(path, encoding) as stream:
        head = stream.read(1 << 16).lstrip()
    if GEONAMES_LINE.fullmatch(head.partition("\n")[0]):
        return "geonames"
    if format_suffix(path) in (".csv", ".tsv"):
        return "table"
    if head.startswith("<"):
        if "<mediawiki" not in head:
            raise InputError(f"{path}:1: this XML is not a MediaWiki dump; it starts with {head[:80]!r}.")
        return "mediawiki"
    if not head.startswith(("{", "[")) and format_suffix(path) not in FORMATS["json"].suffixes:
        return "table"
    return _json_format(next(read_json_lines(path, encoding), (0, {}))[1])


def _json_format(record: dict[str, Any]) -> Format:
    if "subject_id" in record or ("subject" in record and "id" not in record):
        return "ccks"
    if "claims" in record or any(isinstance(record.get(name), dict) for name in ("labels", "entities")):
        return "wikidata"
    return "articles" if {"title", "text"} <= record.keys() or {"title", "links"} <= record.keys() else "json"


def read_source(
    path: str | Path, kind: Format, encoding: str, columns: Columns, account: Account | None = None
) -> pa.Table:
    """Return the entities of a source that is not a dump, as they are, and fill in the `account` of a list."""
    match kind:
        case "kb":
            return pq.read_table(Path(path, "entities"), schema=SCHEMA)
        case "ccks":
            return _collect(_read_ccks(path, encoding), path)
        case "articles":
            return _collect(_read_articles(path, encoding), path)
        case "geonames":
            rows, columns = list_files.geonames_rows(path, encoding), Columns()
        case "parquet":
            rows = list_files.record_rows(path, lambda: read_parquet(path))
        case "json":
            rows = list_files.record_rows(path, lambda: read_json_lines(path, encoding))
        case _:
            rows = list_files.table_rows(path, encoding, id_columns(columns))
    if not rows.header:
        raise InputError(f"{path}: holds no entities.")
    return _collect(read_list(path, rows, columns, account or Account()), path)


def wikidata_lines(path: str | Path, encoding: str) -> Iterator[str]:
    """Yield items one to a line, from JSON that is laid out in any way, or wrapped as Wikidata's API returns it."""
    for _, record in read_json_lines(path, encoding):
        wrapped = record.get("entities")
        items = wrapped.values() if isinstance(wrapped, dict) else [record]
        yield from (json.dumps(item) + "\n" for item in items if not (isinstance(item, dict) and "missing" in item))


def has_item_lines(path: str | Path) -> bool:
    """Tell whether a Wikidata file has an item on each line, as the dumps do."""
    with open_text(path) as stream:
        lines = (line for line in islice(bounded_lines(stream), 10) if line.strip("[ \n"))
        first = parse_item(next(lines, "").strip(), "en")
    return first is None or first["skipped"] != BROKEN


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
    return "" if value is None else without_surrogates(str(value))


def _texts(values: Any) -> list[str]:
    return [] if values is None else [_text(each) for each in (values if isinstance(values, list) else [values])]
