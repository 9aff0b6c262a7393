"""Comparing a tagger's types with a KB's, which seldom share a vocabulary."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.kb.patterns import matches
from elcore.mentions import UNTYPED
from elcore.text import fold
from elcore.text.hashing import hash_strings

_FAMILIES = (
    "per|pers|person|people|human|persoon|mens|mensch|q5|politician|politicus|officeholder|人|人物|人名|人类",
    "loc|gpe|location|place|city|town|village|settlement|municipality|country|state|province|region|river|capital"
    "|plaats|locatie|stad|hoofdstad|dorp|gemeente|land|staat|provincie|rivier|ort|stadt|gemeinde|fluss"
    "|地点|地名|城市|国家|省|县",
    "org|organi[sz]ation|company|business|enterprise|party|club|team|university|agency"
    "|organisatie|bedrijf|onderneming|partij|voetbalclub|universiteit|unternehmen|partei|verein"
    "|组织|机构|公司|企业|政党|大学",
)
_TOWNS = "city|town|village|settlement|stad|dorp|stadt|城市|镇|村"
PERSON, PLACE, ORGANIZATION = 1, 2, 4
KNOWN = PERSON | PLACE | ORGANIZATION
_OTHER_BITS = 60


def kind_bits(types: pa.Array) -> np.ndarray:
    """Return a bit for each type: that of the family which its last word names, or else one chosen by its hash."""
    encoded = types.dictionary_encode()
    keys = fold(encoded.dictionary)
    bits = 1 << (len(_FAMILIES) + hash_strings(keys) % _OTHER_BITS).astype(np.int64)
    for family, words in enumerate(_FAMILIES):
        bits[_end_in(keys, words)] = 1 << family
    return bits[encoded.indices.to_numpy()]


def entity_kinds(types: pa.ListArray) -> np.ndarray:
    """Return, for each entity's list of types, the bits of them all."""
    kinds = np.zeros(len(types), np.int64)
    np.bitwise_or.at(kinds, pc.list_parent_indices(types).to_numpy(), kind_bits(types.flatten()))
    return kinds


def are_towns(types: pa.ListArray) -> np.ndarray:
    """Mark the entities of which a type says that they are a town or a village."""
    is_town = _end_in(fold(types.flatten()), _TOWNS)
    return np.isin(np.arange(len(types)), pc.list_parent_indices(types).to_numpy()[is_town])


def is_other_type(types: Sequence[str]) -> np.ndarray:
    """Mark those of a tagger's types that say "no person, place or organization", as MISC does beside PER."""
    known = kind_bits(pa.array(types, pa.string())) & KNOWN != 0
    return ~known & known.any() & np.array([each != UNTYPED for each in types], np.bool_)


def conflict(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Whether one is a person and the other a place or an organization. Those two often stand for each other."""
    both_known = (ours & KNOWN != 0) & (theirs & KNOWN != 0)
    one_is_person = ours & PERSON != theirs & PERSON
    return both_known & one_is_person & (ours & theirs == 0)


def _end_in(keys: pa.Array, words: str) -> np.ndarray:
    return matches(keys, rf"(^|[ _])({words})$")
