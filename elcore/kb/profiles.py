"""What linking needs to know of each entity, worked out once for a KB: its kind, share, dates and topics.

Figures that sum over the whole KB move in coarse steps, so that a few new entities leave the others' links as they are.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.arrays import offsets_of, ranges, rows_of
from elcore.kb.index import AliasIndex, alias_keys, column, column_hashes
from elcore.kb.kinds import KNOWN, PLACE, entity_kinds
from elcore.kb.lifetimes import lifetimes
from elcore.kb.patterns import matches, replaced
from elcore.kb.topics import entity_topics

OUTSIDE_ENTITIES = 20_000
"""How many entities of each kind are taken to be missing from any KB."""

_POPULARITY_POWER = 0.9
_FACTS_POWER = 2.5
_RARELY_STATED = 0.01
_KINDS_APART_FROM = 1000  # A larger KB may join sources, whose popularities count different things.
_IF_UNSTATED = 0.4  # Against the average of a kind in which other types do have a popularity.
_BEGINNING = 3
_HAN = r"^\p{Han}"


class Profiles:
    """A row for each entity. Topics below the number of entities are those entities; the rest are shared facts."""

    def __init__(self, table: pa.Table, topic_table: pa.Table) -> None:
        self.table, self.topic_table = table, topic_table
        topics = column(table, "topics")
        self.topic_offsets, self.topics = topics.offsets.to_numpy(), topics.values.to_numpy()
        self.topic_keys, self.topic_shares = (column(topic_table, name).to_numpy() for name in ("key", "share"))

    @classmethod
    def build(cls, entities: pa.Table, names: AliasIndex) -> "Profiles":
        kinds = entity_kinds(column(entities, "types"))
        shares = _shares(entities, kinds)
        topics, keys = entity_topics(entities, names, shares)
        columns = {"kinds": kinds, **topics, **lifetimes(entities), **_about_names(entities)}
        return cls._with_shares(pa.table(columns), shares, keys)

    def with_popularity(self, entities: pa.Table) -> "Profiles":
        """Return the profiles of the same entities with another popularity."""
        return self._with_shares(self.table.drop_columns("share"), _shares(entities, self["kinds"]), self.topic_keys)

    def __getitem__(self, name: str) -> np.ndarray:
        return column(self.table, name).to_numpy()

    def n_topics(self, entities: np.ndarray) -> np.ndarray:
        return self.topic_offsets[entities + 1] - self.topic_offsets[entities]

    def topics_of(self, entities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the topics of these entities, and the position in `entities` of each topic's owner."""
        first, stop = self.topic_offsets[entities], self.topic_offsets[entities + 1]
        return self.topics[ranges(first, stop)], rows_of(offsets_of(stop - first))

    @classmethod
    def _with_shares(cls, table: pa.Table, shares: np.ndarray, keys: np.ndarray) -> "Profiles":
        topics = column(table, "topics")
        holders, held = rows_of(topics.offsets.to_numpy()), topics.values.to_numpy()
        topic_shares = np.bincount(held, shares[holders])
        is_place = column(table, "kinds").to_numpy() & PLACE != 0
        may_grow = np.bincount(held, ~is_place[holders]) > 0
        steps = np.where(may_grow, 4, 2)  # Editors add people and organizations far more often than places.
        table = table.append_column("share", pa.array(shares, pa.float32()))
        return cls(table, pa.table({"key": keys, "share": in_steps(topic_shares, steps).astype(np.float32)}))


def in_steps(values: np.ndarray, factor: float | np.ndarray) -> np.ndarray:
    """Round positive values to the nearest power of `factor`."""
    return factor ** np.round(np.log(values) / np.log(factor))


def _shares(entities: pa.Table, kinds: np.ndarray) -> np.ndarray:
    """Return the chance that a name of an entity's kind means that entity, before anything is known of the text.

    Where a type has no popularity, its entities count as average ones, and those with more facts as better known.
    """
    popularity = column(entities, "popularity").fill_null(0).to_numpy().astype(np.float64)
    joined_types = pc.binary_join(column(entities, "types"), pa.scalar("|", pa.large_string()))
    types = joined_types.dictionary_encode().indices.to_numpy()
    stated = (np.bincount(types, popularity > 0) > _RARELY_STATED * np.bincount(types))[types]
    n_facts = pc.list_value_length(column(entities, "facts")).to_numpy()
    weights = np.where(stated, (popularity + 1) ** _POPULARITY_POWER, (n_facts + 1.0) ** _FACTS_POWER)
    families = kinds & KNOWN
    peers = 2 * families + stated if len(kinds) >= _KINDS_APART_FROM else stated.astype(np.int64)
    average = np.bincount(peers, weights)[peers] / np.bincount(peers)[peers]
    shares = weights / in_steps(average * (np.bincount(families)[families] + OUTSIDE_ENTITIES), 2**0.5)
    shares[~stated & (np.bincount(families, stated) > 0)[families]] *= _IF_UNSTATED
    return shares


def _about_names(entities: pa.Table) -> dict[str, np.ndarray]:
    """A name `is_qualified` where the id adds brackets to it, as encyclopedias do for all but its main meaning."""
    names, aliases = column(entities, "name"), column(entities, "aliases")
    owners = pc.list_parent_indices(aliases).to_numpy()
    is_han = matches(aliases.flatten(), _HAN)
    ids = column(entities, "entity_id")
    is_qualified = pc.and_(pc.equal(replaced(ids, r" \([^(]*\)$", ""), names), pc.not_equal(ids, names))
    return {
        "n_han_aliases": np.bincount(owners[is_han], minlength=len(names)).astype(np.int32),
        "n_other_aliases": np.bincount(owners[~is_han], minlength=len(names)).astype(np.int32),
        "is_qualified": is_qualified.to_numpy(zero_copy_only=False).astype(np.int8),
        "spelling": spelling_hashes(names),
        "beginning": beginnings(alias_keys(pc.utf8_slice_codeunits(names, 0, 2 * _BEGINNING).cast(pa.string()))),
    }


def beginnings(keys: pa.Array) -> np.ndarray:
    """Hash the first letters of alias keys, without their accents."""
    bare = pc.replace_substring_regex(pc.utf8_normalize(keys, "NFKD"), r"\p{Mn}", "")
    return column_hashes(pc.utf8_slice_codeunits(bare, 0, _BEGINNING)).astype(np.uint32)


def spelling_hashes(names: pa.Array) -> np.ndarray:
    """Hash names in their own case, but for the first letter, which a sentence or a title may have changed."""
    return column_hashes(pc.utf8_slice_codeunits(names, 1))
