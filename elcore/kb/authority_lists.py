"""Entities from a CSV or TSV authority list."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from elcore.errors import InputError
from elcore.formats.files import open_text, read_table
from elcore.formats.records import UNREADABLE, field_key, no_field
from elcore.formats.rows.table_rows import scan_table
from elcore.kb.entities import POPULARITY, SINCE, Entity, make_entity, year_in

_ID_COLUMNS = ("entity_id", "kb_id", "subject_id", "id", "identifier", "uri")
_NAME_COLUMNS = ("name|naam|名称", "subject|label|title|titel|pref(erred)?_?(label|name)", ".+_name")
_ALIAS_COLUMNS = (
    "alias(es|sen)?|synonyms?|synoniemen|alt(ernative)?_?(label|name)s?|(.+_)?(full|short)_name|别名|简称|全称"
)
_TYPE_COLUMNS = "types?|soort|类型"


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


def read_list(path: str | Path, encoding: str, columns: Columns) -> Iterator[Entity]:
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
