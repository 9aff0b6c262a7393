"""Topics: what entities have in common. An entity's topics are itself, its facts and its part of the map.

A fact that names an entity is that entity, so a town and its province share a topic, as do two towns in it.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.arrays import offsets_of, ranges, rows_of
from elcore.kb.coordinates import grid_cells
from elcore.kb.index import AliasIndex, alias_keys, column, column_hashes, pair_keys
from elcore.kb.patterns import matches
from elcore.text.hashing import combine

_LONGEST_VALUE = 100
_LOW_HALF = (1 << 32) - 1
_NO_WORD = r"^\PL*$"
_SAMPLED_FACTS = 20_000
_MOSTLY = 0.8
_MAX_NAMESAKES = 256
_FIT_WEIGHT = 4.0  # In log odds, against the entities' shares.
_SMALLER_BY = 4  # How much less known than its holder the entity may be that a fact names, unless their facts fit.


class Statements(NamedTuple):
    """The facts that tell. A statement is a distinct predicate and value."""

    owners: np.ndarray  # [facts]
    of_fact: np.ndarray  # [facts]
    keys: np.ndarray  # [statements] hashes, sorted
    values: pa.Array  # [statements] folded
    with_long_text: np.ndarray  # The owners of facts that are too long to be statements.


def entity_topics(entities: pa.Table, names: AliasIndex, shares: np.ndarray) -> tuple[dict[str, pa.Array], np.ndarray]:
    """Return each entity's `topics`, whether it `shares_topics` and `is_described` by words besides, and topics' keys.

    Topics are rows of `entities`, and higher numbers for shared facts that name no entity and for cells of the map.
    A key is a hash that stays the same when the KB changes, as does the order of an entity's topics.
    """
    size = entities.num_rows
    owners, statements, keys, values, with_long_text = _statements(entities, names)
    referents = _referents(names, names.find(values), owners, statements, shares)
    shared = (referents < 0) & (np.bincount(statements, minlength=len(values)) > 1)
    topics = np.where(shared, size + np.cumsum(shared) - 1, referents)[statements]
    everyone = np.arange(size)
    located, cells = grid_cells(entities)
    cells, in_cell = np.unique(cells, return_inverse=True)
    cell_topics = size + shared.sum() + in_cell
    holders = np.r_[everyone, owners[topics >= 0], located]
    pairs = np.unique(pair_keys(holders, np.r_[everyone, topics[topics >= 0], cell_topics]))
    holders, held = pairs >> 32, (pairs & _LOW_HALF).astype(np.int32)
    has_company = np.bincount(held) > 1
    columns = {
        "shares_topics": pa.array((np.bincount(holders, has_company[held]) > 0).astype(np.int8)),
        "topics": pa.ListArray.from_arrays(offsets_of(np.bincount(holders)), held),
        "is_described": pa.array(np.isin(everyone, np.r_[owners[topics < 0], with_long_text]).astype(np.int8)),
    }
    return columns, np.r_[column_hashes(column(entities, "entity_id")), keys[shared], cells]


def _statements(entities: pa.Table, names: AliasIndex) -> Statements:
    """Numbers, long texts and an entity's own aliases do not tell."""
    lists = column(entities, "facts")
    owners, values = pc.list_parent_indices(lists).to_numpy(), lists.flatten().field("object")
    encoded = lists.flatten().field("predicate").dictionary_encode()
    predicates = encoded.indices.to_numpy()
    short = pc.utf8_length(values).to_numpy() <= _LONGEST_VALUE
    rows = np.flatnonzero(short & ~_lists_aliases(names, owners, predicates, values)[predicates])
    rows = rows[~matches(values.take(rows), _NO_WORD)]
    hashes = combine(0, column_hashes(encoded.dictionary)[predicates[rows]], column_hashes(values.take(rows)))
    keys, first, of_fact = np.unique(hashes, return_index=True, return_inverse=True)
    return Statements(owners[rows], of_fact, keys, alias_keys(values.take(rows[first])), owners[~short])


def _lists_aliases(names: AliasIndex, owners: np.ndarray, predicates: np.ndarray, values: pa.Array) -> np.ndarray:
    """Mark the predicates whose values are mostly aliases of the entity itself."""
    sample = np.random.default_rng(0).choice(len(owners), min(len(owners), _SAMPLED_FACTS), replace=False)
    starts = pc.utf8_slice_codeunits(values.take(sample), 0, _LONGEST_VALUE)
    facts, named = names.members("candidates", names.find(alias_keys(starts)))
    own = sample[facts][named.field("entity").to_numpy() == owners[sample[facts]]]
    size = predicates.max(initial=-1) + 1
    return np.bincount(predicates[own], minlength=size) > _MOSTLY * np.bincount(predicates[sample], minlength=size)


def _referents(
    names: AliasIndex, aliases: np.ndarray, owners: np.ndarray, statements: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Return the entity that each statement names, or -1. `aliases` has each statement's row in `names`.

    Of namesakes it is the one whose own facts fit those of an entity that has the statement: the Georgia that is in
    the United States for Atlanta, and the other for Tbilisi.
    """
    n_namesakes = np.diff(column(names.table, "candidates").offsets.to_numpy())[aliases]
    asked, named = names.members("candidates", np.where(n_namesakes <= _MAX_NAMESAKES, aliases, -1))
    candidates = named.field("entity").to_numpy()
    holders = owners[np.unique(statements, return_index=True)[1]][asked]

    held = pair_keys(owners, statements)
    offsets = offsets_of(np.bincount(owners, minlength=len(shares)))
    n_facts = np.diff(offsets)[candidates]
    pair_of_fact = rows_of(offsets_of(n_facts))
    facts = statements[ranges(offsets[candidates], offsets[candidates + 1])]
    n_shared = np.bincount(pair_of_fact, np.isin(pair_keys(holders[pair_of_fact], facts), held), len(asked))
    fits = n_shared == n_facts

    is_holder = np.isin(pair_keys(candidates, asked), held)
    possible = np.flatnonzero(~is_holder & (fits | (shares[candidates] * _SMALLER_BY >= shares[holders])))
    scores = np.log(shares[candidates]) + _FIT_WEIGHT * (n_shared + fits)
    best_last = possible[np.argsort(scores[possible], kind="stable")]
    referents = np.full(len(aliases), -1)
    referents[asked[best_last]] = candidates[best_last]
    return referents
