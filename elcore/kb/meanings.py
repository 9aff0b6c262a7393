"""What names mean in an archive, by year and by collection, and the priors that follow from that."""

from collections.abc import Sequence
from enum import IntEnum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.kb.index import column, column_hashes
from elcore.kb.kinds import KNOWN, is_other_type, kind_bits
from elcore.kb.profiles import Profiles
from elcore.kb.search import hash_ranges
from elcore.text.hashing import combine, hash_strings

MEANINGS = pa.schema(
    {
        "year": pa.int32(),
        "collection": pa.string(),
        "alias": pa.string(),
        "bearers": pa.int32(),
        "type": pa.string(),
        "entity_id": pa.string(),
        "documents": pa.float64(),
    }
)
"""In how many documents, by expectation, a name of some type means an entity, or NIL where that is null.

`bearers` is what `Forms.count` gave for the name. Once a KB gives another number, what the name meant no longer counts.
"""

WHOLE_ARCHIVE = np.uint64(1)
NO_SCOPE = np.uint64(0)
NIL_KEY = np.uint64(0)
OTHER_TYPE = 0
_NEAREST_YEARS = 3


class Count(IntEnum):
    """What is counted within a scope: the whole archive, a year or a collection. Each is followed by its keys."""

    LINKED = auto()  # documents of all names, as far as they mean an entity
    LINKED_BY_NAME = auto()  # name
    TOPIC = auto()  # topic, by its key
    TOPIC_BY_NAME = auto()  # name, topic
    NAME = auto()  # name, bearers
    MEANING = auto()  # name, bearers, entity by the hash of its id or `NIL_KEY`
    TYPE = auto()  # name, kind or `OTHER_TYPE`
    YEAR = auto()


class Priors:
    """Sums of `MEANINGS` by the hash of their keys. They count topics, so they serve one KB."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table
        self._hashes, self._sums = column(table, "hash").to_numpy(), column(table, "sum").to_numpy()

    @classmethod
    def empty(cls) -> "Priors":
        return cls(pa.table({"hash": np.zeros(0, np.uint64), "sum": np.zeros(0, np.float32)}))

    @classmethod
    def build(cls, meanings: pa.Table, entities: np.ndarray, profiles: Profiles) -> "Priors":
        """`entities` has the KB's row for each row of `meanings`, or -1."""
        names, documents = hash_strings(column(meanings, "alias")), column(meanings, "documents").to_numpy()
        bearers = column(meanings, "bearers").to_numpy()
        years = column(meanings, "year").fill_null(0).to_numpy()
        ids = column(meanings, "entity_id")
        linked, known = np.flatnonzero(ids.is_valid()), np.flatnonzero(entities >= 0)
        topics, owners = profiles.topics_of(entities[known])
        topics = profiles.topic_keys[topics]
        meant = np.where(ids.is_valid(), column_hashes(ids), NIL_KEY)
        spread, n_topics = known[owners], np.bincount(owners)[owners]
        whole = np.full(len(names), WHOLE_ARCHIVE)
        typed, kinds = _typed_rows(column(meanings, "type"))
        counted = [
            (combine(Count.TYPE, whole[typed], names[typed], kinds), documents[typed]),
            (combine(Count.YEAR, _year_scopes(years)), documents * (years > 0)),
        ]
        for scopes in whole, _year_scopes(years), collection_scopes(column(meanings, "collection")):
            inside = documents * (scopes != NO_SCOPE)
            counted += [
                (combine(Count.LINKED, scopes[linked]), inside[linked]),
                (combine(Count.LINKED_BY_NAME, scopes[linked], names[linked]), inside[linked]),
                (combine(Count.TOPIC, scopes[spread], topics), inside[spread] / n_topics),
                (combine(Count.TOPIC_BY_NAME, scopes[spread], names[spread], topics), inside[spread] / n_topics),
                (combine(Count.NAME, scopes, names, bearers), inside),
                (combine(Count.MEANING, scopes, names, bearers, meant), inside),
            ]
        keys, values = map(np.concatenate, zip(*counted, strict=True))
        hashes, positions = np.unique(keys[values > 0], return_inverse=True)
        return cls(pa.table({"hash": hashes, "sum": np.bincount(positions, values[values > 0]).astype(np.float32)}))

    def __len__(self) -> int:
        return len(self._hashes)

    def count(self, what: Count, *keys: np.ndarray) -> np.ndarray:
        """Return the sum for each row of keys, the first of which is the scope."""
        first, stop = hash_ranges(self._hashes, combine(what, *keys))
        return np.where(first < stop, self._sums[first.clip(max=len(self) - 1)], 0).astype(np.float64)

    def year_scopes(self, years: np.ndarray) -> np.ndarray:
        """Return the scope of each year or, where the archive lacks it, of the nearest that is a few years off."""
        distinct, positions = np.unique(years, return_inverse=True)
        scopes = np.full(len(distinct), NO_SCOPE)
        for distance in range(_NEAREST_YEARS, -1, -1):
            for near in _year_scopes(distinct + distance), _year_scopes(distinct - distance):
                scopes = np.where(self.count(Count.YEAR, near) > 0, near, scopes)
        return scopes[positions]


def collection_scopes(collections: pa.Array | Sequence[str | None]) -> np.ndarray:
    names = pa.array(collections, from_pandas=True).cast(pa.string()).fill_null("")
    return np.where(pc.equal(names, "").to_numpy(zero_copy_only=False), NO_SCOPE, hash_strings(names))


def add_up(parts: Sequence[pa.Table]) -> pa.Table:
    """Sum tables of `MEANINGS` into one, in a fixed order."""
    keys = MEANINGS.names[:-1]
    table = pa.concat_tables([MEANINGS.empty_table(), *(part.select(MEANINGS.names).cast(MEANINGS) for part in parts)])
    sums = table.group_by(keys, use_threads=False).aggregate([("documents", "sum")])
    return sums.rename_columns(MEANINGS.names).sort_by([(key, "ascending") for key in keys]).combine_chunks()


def _year_scopes(years: np.ndarray) -> np.ndarray:
    return np.where(years > 0, combine(Count.YEAR, years), NO_SCOPE)


def _typed_rows(types: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows whose type says something, and the kind of each."""
    encoded = types.dictionary_encode()
    kinds, labels = kind_bits(encoded.dictionary) & KNOWN, encoded.indices.to_numpy()
    rows = np.flatnonzero(((kinds != 0) | is_other_type(encoded.dictionary.to_pylist()))[labels])
    return rows, kinds[labels[rows]]
