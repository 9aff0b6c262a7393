"""The table of entities that every source is read into."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.errors import InputError
from elcore.kb.index import column

Entity = dict[str, Any]
"""A row of `SCHEMA`."""

SCHEMA = pa.schema(
    {
        "entity_id": pa.string(),
        "name": pa.string(),
        "aliases": pa.list_(pa.string()),
        "types": pa.list_(pa.string()),
        "description": pa.string(),
        "facts": pa.list_(pa.struct({"predicate": pa.string(), "object": pa.string()})),
        "popularity": pa.float32(),
        "since": pa.int32(),
    }
)
POPULARITY = "popularity|populariteit|热度"
SINCE = (
    "since|born|dob|birth.?(date|day|year)|(date|year).of.birth|founded|inception"
    "|geboren|geboortedatum|geboortejaar|opgericht|geburtsdatum|gegründet"
    "|(出生|成立|创立|创办|发行|上映|出版|首播)(日期|时间)"
)
_YEAR = re.compile(r"(?<!\d)(\d{4})(?:\d{4})?(?!\d)")
_BEFORE_OUR_ERA = re.compile(r"^-|前|\bBC|v\. ?Chr", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(\.\d+)?")


def make_entity(
    entity_id: str,
    name: str,
    aliases: Iterable[str] = (),
    types: Iterable[str] = (),
    facts: Iterable[tuple[str, str]] = (),
    popularity: float | None = None,
    since: int | None = None,
) -> Entity:
    """Return an entity whose description is its facts joined.

    `since`, the year in which it came to exist, and `popularity` default to what facts with such names say.
    Empty aliases are kept, for `clean` to count.
    """
    stated = list(dict.fromkeys((predicate.strip(), value.strip()) for predicate, value in facts if value.strip()))
    if popularity is None:
        numbers = (value for predicate, value in stated if re.fullmatch(POPULARITY, predicate.lower()))
        popularity = next((float(value) for value in numbers if _NUMBER.fullmatch(value)), None)
    if since is None:
        years = (year_in(value) for predicate, value in stated if re.fullmatch(SINCE, predicate.lower()))
        since = min(filter(None, years), default=None)
    return {
        "entity_id": entity_id.strip(),
        "name": name.strip(),
        "aliases": list(dict.fromkeys(alias.strip() for alias in aliases)),
        "types": list(dict.fromkeys(filter(None, map(str.strip, types)))),
        "description": "\n".join(f"{predicate}: {value}" for predicate, value in stated),
        "facts": [{"predicate": predicate, "object": value} for predicate, value in stated],
        "popularity": popularity,
        "since": since,
    }


def year_in(value: str) -> int | None:
    """Return the four-digit year of our era in a date, however that is written."""
    found = _YEAR.search(value)
    return int(found[1]) if found and not _BEFORE_OUR_ERA.search(value) else None


def facts_named(entities: pa.Table, patterns: Iterable[str]) -> Iterator[tuple[np.ndarray, pa.Array]]:
    """Yield for each pattern the owners and values of the facts whose predicate it matches."""
    facts = column(entities, "facts")
    owners, values = pc.list_parent_indices(facts).to_numpy(), facts.flatten().field("object")
    predicates = facts.flatten().field("predicate").dictionary_encode()
    for pattern in patterns:
        named = pc.match_substring_regex(predicates.dictionary, f"^({pattern})$", ignore_case=True)
        rows = np.flatnonzero(named.to_numpy(zero_copy_only=False)[predicates.indices.to_numpy()])
        yield owners[rows], values.take(rows)


def names_and_aliases(entities: pa.Table) -> tuple[pa.Array, np.ndarray]:
    """Return all names, in order, and then all aliases, with the row of the entity that each belongs to."""
    aliases = column(entities, "aliases")
    owners = np.r_[np.arange(entities.num_rows), pc.list_parent_indices(aliases).to_numpy()]
    return pa.concat_arrays([column(entities, "name"), aliases.flatten()]), owners


def clean(entities: pa.Table) -> tuple[pa.Table, Counter[str]]:
    """Return one row per id, sorted by id, and a count of each irregularity that was met.

    Rows with one id are merged and empty aliases are dropped. An entity without facts stays, and so does one
    without a name, which labels can still reach.
    """
    if not entities.num_rows:
        raise InputError("The source holds no entities in this language. Check --source and --language.")
    merged = _merge_duplicates(widen(entities.select(SCHEMA.names)).sort_by("entity_id"))
    aliases = merged["aliases"].combine_chunks()
    filled = pc.not_equal(aliases.flatten(), "").to_numpy(zero_copy_only=False)
    offsets = np.r_[0, np.cumsum(filled)][aliases.offsets.to_numpy()]
    aliases = pa.ListArray.from_arrays(offsets, aliases.flatten().filter(filled))
    counts = Counter(
        duplicate_ids=entities.num_rows - merged.num_rows,
        empty_aliases=int((~filled).sum()),
        without_name=pc.sum(pc.equal(merged["name"], "")).as_py(),
        without_facts=pc.sum(pc.equal(merged["description"], "")).as_py(),
    )
    return merged.set_column(SCHEMA.get_field_index("aliases"), "aliases", aliases), counts


def widen(table: pa.Table) -> pa.Table:
    """Return a table whose strings have 64-bit offsets, so that a column of any size can be one array."""

    def wide(kind: pa.DataType) -> pa.DataType:
        if pa.types.is_list(kind):
            return pa.list_(wide(kind.value_type))
        if pa.types.is_struct(kind):
            return pa.struct({field.name: wide(field.type) for field in kind})
        return pa.large_string() if pa.types.is_string(kind) else kind

    return table.cast(pa.schema({field.name: wide(field.type) for field in table.schema}))


def run_offsets(values: pa.ChunkedArray) -> np.ndarray:
    """Return where each run of equal values starts, and then where the last one ends."""
    return np.r_[0, pc.run_end_encode(values.combine_chunks()).run_ends.to_numpy()].astype(np.int32)


def _merge_duplicates(entities: pa.Table) -> pa.Table:
    offsets = run_offsets(entities["entity_id"])
    sizes = np.diff(offsets)
    if sizes.max() == 1:
        return entities
    groups = zip(offsets[:-1][sizes > 1], sizes[sizes > 1], strict=True)
    merged = [_merge(entities.slice(first, size).to_pylist()) for first, size in groups]
    single = entities.take(offsets[:-1][sizes == 1])
    return pa.concat_tables([single, pa.Table.from_pylist(merged, entities.schema)]).sort_by("entity_id")


def _merge(rows: list[Entity]) -> Entity:
    """Unite rows under the first name; the other names become aliases."""
    name, *others = list(dict.fromkeys(row["name"] for row in rows if row["name"])) or [""]
    return make_entity(
        rows[0]["entity_id"],
        name,
        [alias for row in rows for alias in row["aliases"]] + others,
        [kind for row in rows for kind in row["types"]],
        [(fact["predicate"], fact["object"]) for row in rows for fact in row["facts"]],
        max((row["popularity"] for row in rows if row["popularity"] is not None), default=None),
        min((row["since"] for row in rows if row["since"] is not None), default=None),
    )
