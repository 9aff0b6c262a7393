"""Telling the sources of a KB apart, and reading those that need no Spark."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from elcore.errors import InputError
from elcore.formats.files import format_suffix, open_text, read_json_lines, read_table
from elcore.formats.records import SURROGATE, UNREADABLE, field_key, no_field
from elcore.formats.table_rows import scan_table
from elcore.kb.entities import POPULARITY, SCHEMA, SINCE, Entity, make_entity, year_in
from elcore.kb.mediawiki import article_entity

Format = Literal["ccks", "table", "articles", "wikidata", "mediawiki", "kb"]

_ID_COLUMNS = ("entity_id", "kb_id", "subject_id", "id", "identifier", "uri")
_NAME_COLUMNS = ("name|naam|名称", "subject|label|title|titel|pref(erred)?_?(label|name)", ".+_name")
_ALIAS_COLUMNS = (
    "alias(es|sen)?|synonyms?|synoniemen|alt(ernative)?_?(label|name)s?|(.+_)?(full|short)_name|别名|简称|全称"
)
_TYPE_COLUMNS = "types?|soort|类型"
_ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Columns:
    """The columns of an authority list. One that is not given is recognized by its name."""

    id_column: str | None = None
    name_column: str | None = None
    alias_columns: tuple[str, ...] = ()
    type_column: str | None = None
    popularity_column: str | None = None
    since_column: str | None = None
    separator: str = "|"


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
        return _collect(_read_list(path, encoding, columns), path)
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


def _read_list(path: str | Path, encoding: str, columns: Columns) -> Iterator[Entity]:
    """Yield an entity for each row. Every column but those of id, name and type also gives a fact."""
    id_column, header = _find_header(path, encoding, columns)

    def chosen(flag: str, given: Iterable[str | None], *patterns: str) -> list[str]:
        names = [field_key(name) for name in given if name]
        if missing := [name for name in names if name not in header]:
            raise InputError(f"{path}: {no_field(missing[0], header)}. Check --{flag}.")
        return names or [name for pattern in patterns for name in header if re.fullmatch(pattern, name)]

    names = chosen("name-column", [columns.name_column], *_NAME_COLUMNS)
    if not names:
        raise InputError(f"{path}: {no_field('name', header)}. Pass --name-column.")
    aliases = [name for name in chosen("alias-columns", columns.alias_columns, _ALIAS_COLUMNS) if name != names[0]]
    types = chosen("type-column", [columns.type_column], _TYPE_COLUMNS)
    popularity, since = (
        chosen("popularity-column", [columns.popularity_column], POPULARITY),
        chosen("since-column", [columns.since_column], SINCE),
    )
    facts = [name for name in header if name not in (id_column, names[0], *types)]
    facts.sort(key=lambda name: name in (*aliases, *popularity))  # The network reads only a description's start.

    def split(row: dict[str, str], names: list[str]) -> list[str]:
        return [value for name in names if row[name].strip() for value in row[name].split(columns.separator)]

    for line, row in read_table(path, [id_column, names[0]], encoding):
        if not row[id_column].strip():
            raise InputError(f'{path}:{line}: "{id_column}" is empty. Give every entity an id.')
        yield make_entity(
            row[id_column],
            row[names[0]],
            split(row, aliases),
            split(row, types),
            [(name, value) for name in facts for value in split(row, [name])],
            next((_count(value, f"{path}:{line}") for value in split(row, popularity)), None),
            min(filter(None, (_year(value, f"{path}:{line}") for value in split(row, since))), default=None),
        )


def _find_header(path: str | Path, encoding: str, columns: Columns) -> tuple[str, list[str]]:
    """Return the id column and all columns."""
    reason = "holds no entities"
    for name in [columns.id_column] if columns.id_column else _ID_COLUMNS:
        with open_text(path, encoding, newline="") as stream:
            first = next(scan_table(stream, [name], encoding), None)
        if first is None:
            raise InputError(f"{path}: holds no entities.")
        if not (first.reason or "").startswith(UNREADABLE):
            return field_key(name), list(next(read_table(path, [name], encoding))[1])
        if name in (columns.id_column, "id"):
            reason = str(first.reason).removeprefix(f"{UNREADABLE}: ")
    raise InputError(f"{path}: {reason}. Pass --id-column.")


def _year(value: str, place: str) -> int | None:
    """Refuse a spreadsheet's day number, and a date without its century."""
    if re.fullmatch(r"\d{5}(\.\d+)?|\d\d?[-/.]\d\d?[-/.]\d\d", value.strip()):
        raise InputError(f'{place}: write the date "{value}" with a four-digit year, such as 1970-12-21.')
    return year_in(value)


def _count(value: str, place: str) -> float:
    """Refuse 1.234 as well as 1,234, since either may mean a thousand times as much."""
    if not re.fullmatch(r"(?![1-9]\d{0,2}\.\d{3}$)\d{1,20}(\.\d+)?([eE][+-]?[01]?\d)?", value.strip()):
        raise InputError(f'{place}: write the popularity "{value}" as a plain number, such as 1234 or 0.5.')
    return float(value)
