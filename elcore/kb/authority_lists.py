"""Entities from an authority list: a table with an entity in each row."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from elcore.errors import InputError
from elcore.formats.records import field_key, no_field
from elcore.kb.entities import POPULARITY, SINCE, Entity, make_entity, year_in
from elcore.kb.list_files import Cells, Number, Rows

_ID_COLUMNS = ("entity_id", "kb_id", "subject_id", "id", "identifier", "uri", "geonameid")
_NAME_COLUMNS = (
    "name|naam|名称",
    "subject|label|title|titel|pref(erred)?_?(label|name)",
    "(?!(first|last|given|family|middle|nick)_name).+_name",
)
_ALIAS_COLUMNS = (
    "alias(es|sen)?|synonyms?|synoniemen|alt(ernative)?_?(label|name)s?|(.+_)?(full|short)_name|别名|简称|全称"
)
_TYPE_COLUMNS = "types?|soort|类型"
_TOTAL = re.compile(r"((grand|sub|eind) ?)?(total|totaal|sum|summe|gesamt|[合总總小][计計]):?", re.IGNORECASE)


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


@dataclass
class Account:
    """What was made of a source: the columns that each role was read from, and the records left out, by reason."""

    columns: dict[str, list[str]] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)


def id_columns(columns: Columns) -> tuple[str, ...]:
    """Return the names that the column of ids may have."""
    return (columns.id_column,) if columns.id_column else _ID_COLUMNS


def read_list(path: str | Path, rows: Rows, columns: Columns, account: Account) -> Iterator[Entity]:
    """Yield an entity for each row. Every column but those of id, name and type also gives a fact."""
    roles = account.columns = _roles(path, rows.header, columns)
    (id_column,), (name_column,) = roles["id"], roles["name"]
    facts = [name for name in rows.header if name not in (id_column, name_column, *roles["type"])]
    # The network reads only a description's start.
    facts.sort(key=lambda name: name in (*roles["aliases"], *roles["popularity"]))

    def split(row: Cells, names: list[str]) -> list[str]:
        cells = (cell for name in names for cell in row.get(name, ()) if cell.strip())
        return [
            value for cell in cells for value in ([cell] if isinstance(cell, Number) else cell.split(columns.separator))
        ]

    for line, row in rows.rows:
        (id, *_), (name, *other_names) = row.get(id_column, [""]), row.get(name_column, [""])
        if not (id.strip() and name.strip()) and _TOTAL.fullmatch((id + name).strip()):
            account.skipped["row_of_totals"] += 1
            continue
        if not id.strip():
            raise InputError(f'{path}:{line}: "{id_column}" is empty. Give every entity an id.')
        yield make_entity(
            id,
            name,
            [*other_names, *split(row, roles["aliases"])],
            split(row, roles["type"]),
            [(fact, value) for fact in facts for value in split(row, [fact])],
            next((_count(value, f"{path}:{line}") for value in split(row, roles["popularity"])), None),
            min(filter(None, (_year(value, f"{path}:{line}") for value in split(row, roles["since"]))), default=None),
        )


def _roles(path: str | Path, header: list[str], columns: Columns) -> dict[str, list[str]]:
    def chosen(flag: str, given: Iterable[str | None], *patterns: str) -> list[str]:
        names = [field_key(name) for name in given if name]
        if missing := [name for name in names if name not in header]:
            raise InputError(
                f"{path}:1: {no_field(missing[0], header)}. Check --{flag}; for one source, write --{flag} FILE=COLUMN."
            )
        return names or [name for pattern in patterns for name in header if re.fullmatch(pattern, name)]

    roles = {
        "id": chosen("id-column", [columns.id_column], *_ID_COLUMNS)[:1],
        "name": chosen("name-column", [columns.name_column], *_NAME_COLUMNS)[:1],
    }
    for role, found in roles.items():
        if not found:
            raise InputError(f"{path}:1: {no_field(role, header)}. Pass --{role}-column.")
    aliases = chosen("alias-columns", columns.alias_columns, _ALIAS_COLUMNS)
    return roles | {
        "aliases": [name for name in aliases if name not in roles["name"]],
        "type": chosen("type-column", [columns.type_column], _TYPE_COLUMNS),
        "popularity": chosen("popularity-column", [columns.popularity_column], POPULARITY),
        "since": chosen("since-column", [columns.since_column], SINCE),
    }


def _year(value: str, place: str) -> int | None:
    """Refuse a spreadsheet's day number, and a date without its century."""
    if re.fullmatch(r"\d{5}(\.\d+)?|\d\d?[-/.]\d\d?[-/.]\d\d", value.strip()):
        raise InputError(f'{place}: write the date "{value}" with a four-digit year, such as 1970-12-21.')
    return year_in(value)


def _count(value: str, place: str) -> float:
    """Refuse 1.234 as well as 1,234, since either may mean a thousand times as much."""
    if isinstance(value, Number):
        return float(value)
    if not re.fullmatch(r"(?![1-9]\d{0,2}\.\d{3}$)\d{1,20}(\.\d+)?([eE][+-]?[01]?\d)?", value.strip()):
        raise InputError(f'{place}: write the popularity "{value}" as a plain number, such as 1234 or 0.5.')
    return float(value)
