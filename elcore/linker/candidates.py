"""The candidates of a name, with the features that depend on the name alone."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.kb import KnowledgeBase
from elcore.kb.forms import Form
from elcore.kb.index import AliasIndex, alias_keys, pair_keys
from elcore.kb.kinds import KNOWN, PLACE, are_towns
from elcore.kb.patterns import matches
from elcore.kb.profiles import OUTSIDE_ENTITIES, beginnings
from elcore.linker.choices import NIL, Choices
from elcore.linker.features import feature_rows
from elcore.linker.variants import WAYS, first_name_odds, match_variants

_USUAL_FROM = 2
_SPREAD = 0.03  # The share of a prior that is spread evenly, so that the text can always outvote it.
_UNSEEN_NIL = 0.01
_IF_LIKE_NAME = 0.4  # An alias that begins as the name does is mostly that name in another language.
_FIELDS = ("name", "entity", "way", "possessive", "edits", "count", "is_name", "is_code", "is_acronym")
_PAIR = np.dtype([(name, np.int32) for name in _FIELDS])
_EXACT, _RESPELLED, _INFLECTED, _MISSPELLED = (
    WAYS.index(way) for way in ("exact", "respelled", "inflected", "misspelled")
)
_SURNAME, _DERIVED, _SHORTENED, _BORROWED = (WAYS.index(way) for way in ("surname", "derived", "shortened", "borrowed"))
_FAR_BETTER_KNOWN = 20
_HAN, _PROVINCE = r"^\p{Han}", "..(省|州|自治区|共和国)$"
_INDIRECT = [WAYS.index(way) for way in ("surname", "irregular", "derived")]  # Only the known are named so.
_SHORT_NAME = r"^(\P{Han}{0,3}|\p{Han})$"
_TWO_CHARACTERS = r"^\p{Han}{2}$"  # As most Chinese cities have, and most words.
_TOWN_SUFFIXES = "市县区镇"
_IN_FULL = 0.1  # How often a Chinese town has its suffix, for each time that it has none.
_MOST_MISSED = 2.5  # In log odds.
_LONG_NAME = r"\S{2} .*\S{3}|\p{Han}{4}"

Features = dict[str, np.ndarray]


def candidates_of(kb: KnowledgeBase, keys: pa.Array, language: str | None = None) -> Choices:
    """Return a group for each key: the entities that have it as an alias or, if none does, a near spelling of it.

    Given a language, also those that it is another written form of.
    """
    everyone = np.arange(len(keys))
    named, used = kb.names.find(keys), kb.usage.find(keys)
    exact = np.concatenate([_pairs(kb.names, everyone, named), _pairs(kb.usage, everyone, used)])
    unknown = np.setdiff1d(everyone, exact["name"])
    if language is None:
        pairs = _merge(np.concatenate([exact, *(_near_pairs(index, keys, unknown) for index in (kb.names, kb.usage))]))
        of_nil, of_pairs = _nil_features(kb.usage, used), _pair_features(kb, keys, pairs)
    else:
        variants = _variant_pairs(kb, keys, language)
        variants = variants[(variants["way"] != _INFLECTED) | np.isin(variants["name"], unknown)]
        unexplained = np.setdiff1d(unknown, variants["name"][variants["way"] <= _SURNAME])
        near = np.concatenate([_near_pairs(index, keys, unexplained) for index in (kb.names, kb.usage)])
        pairs = _merge(np.concatenate([exact, variants, near[near["way"] == _MISSPELLED]]))
        pairs = _merge(np.concatenate([pairs, _borrowed_pairs(kb, keys, pairs)]))
        pairs = pairs[~_is_chance_derivation(kb, pairs) & ~_is_town_for_province(kb, keys, pairs)]
        of_nil = _nil_features(kb.usage, used) | {"first_name": np.log1p(first_name_odds(kb.forms, keys))}
        of_pairs = _pair_features(kb, keys, pairs) | _profile_features(kb, keys, pairs)
    return Choices.gather(
        everyone,
        np.r_[everyone, pairs["name"]],
        np.r_[np.full(len(keys), NIL), pairs["entity"]],
        np.concatenate([feature_rows(len(keys), **of_nil), feature_rows(len(pairs), **of_pairs)]),
    )


def _new_pairs(**fields: np.ndarray) -> np.ndarray:
    pairs = np.zeros(len(fields["name"]), _PAIR)
    for name, values in fields.items():
        pairs[name] = values
    return pairs


def _pairs(index: AliasIndex, names: np.ndarray, rows: np.ndarray, **of_rows: np.ndarray) -> np.ndarray:
    owners, members = index.members("candidates", rows)
    stated = {
        name: members.field(name).to_numpy(zero_copy_only=False) for name in _FIELDS if name in members.type.names
    }
    return _new_pairs(name=names[owners], **stated, **{name: values[owners] for name, values in of_rows.items()})


def _near_pairs(index: AliasIndex, keys: pa.Array, names: np.ndarray) -> np.ndarray:
    found = index.near(keys.take(names))
    ways = np.where(found.inflected, _INFLECTED, _MISSPELLED)
    return _pairs(index, names[found.query], found.row, way=ways, edits=found.edits)


def _variant_pairs(kb: KnowledgeBase, keys: pa.Array, language: str) -> np.ndarray:
    parts = [
        _new_pairs(
            name=each.names,
            entity=each.entities,
            way=each.ways,
            possessive=each.possessive,
            is_code=each.forms == Form.CODE,
            is_acronym=each.forms == Form.ACRONYM,
            is_name=each.forms == Form.NAME,
        )
        for each in match_variants(kb.forms, keys, language)
    ]
    return np.concatenate([np.zeros(0, _PAIR), *parts])


def _borrowed_pairs(kb: KnowledgeBase, keys: pa.Array, pairs: np.ndarray) -> np.ndarray:
    """Lend a Chinese alias to far better known namesakes that have none, as from a town Egypt to the country."""
    lenders = pairs[matches(keys, _HAN)[pairs["name"]] & np.isin(pairs["way"], (_EXACT, _SHORTENED))]
    names = alias_keys(kb.take("name", lenders["entity"]).cast(pa.string()))
    found = _pairs(kb.names, np.arange(len(lenders)), kb.names.find(names))
    lenders, entities, shares = lenders[found["name"]], found["entity"], kb.profiles["share"]
    borrows = (found["is_name"] > 0) & (kb.profiles["n_han_aliases"][entities] == 0)
    best_lender = _largest(lenders["name"], shares[lenders["entity"]])
    borrows &= (shares[entities] > _FAR_BETTER_KNOWN * best_lender) & (shares[entities] * OUTSIDE_ENTITIES > 1)
    return _new_pairs(name=lenders["name"], entity=entities, way=np.full(len(entities), _BORROWED))[borrows]


def _is_town_for_province(kb: KnowledgeBase, keys: pa.Array, pairs: np.ndarray) -> np.ndarray:
    """Mark the towns that a name only matches without a suffix which says that it is no town: 吉林省 is not 吉林市."""
    marked = matches(keys, _PROVINCE)[pairs["name"]] & (pairs["way"] != _EXACT)
    marked[marked] = are_towns(kb.take("types", pairs["entity"][marked]))
    return marked


def _merge(pairs: np.ndarray) -> np.ndarray:
    """Leave one row for a name and an entity: its best way to match, with the best evidence of all its rows."""
    keys = pair_keys(pairs["name"], pairs["entity"])
    order = np.lexsort((pairs["edits"], pairs["way"], pairs["possessive"] & (pairs["way"] > _RESPELLED), keys))
    pairs, starts = pairs[order], np.flatnonzero(np.diff(keys[order], prepend=-1))
    merged = pairs[starts]
    is_spelled = (pairs["way"] <= _RESPELLED) & (pairs["possessive"] == 0)
    for name, values in (
        ("count", pairs["count"]),
        ("is_name", pairs["is_name"] * is_spelled),
        ("is_code", pairs["is_code"]),
        ("is_acronym", pairs["is_acronym"]),
    ):
        merged[name] = np.maximum(np.maximum.reduceat(values, starts), merged[name])
    return merged


def _is_chance_derivation(kb: KnowledgeBase, pairs: np.ndarray) -> np.ndarray:
    """Mark derived forms that are also an alias of an entity which is not far less known: Paris is not from Pará."""
    shares = kb.profiles["share"][pairs["entity"]]
    of_namesakes = _largest(pairs["name"], shares * (pairs["way"] <= _RESPELLED))
    return (pairs["way"] == _DERIVED) & (shares < _FAR_BETTER_KNOWN * of_namesakes)


def _largest(names: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return for each row the largest value that its name has."""
    largest = np.zeros(names.max(initial=0) + 1, values.dtype)
    np.maximum.at(largest, names, values)
    return largest[names]


def _pair_features(kb: KnowledgeBase, keys: pa.Array, pairs: np.ndarray) -> Features:
    names, counts = pairs["name"], pairs["count"]
    n_rivals = np.bincount(names)[names]

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(names, values)[names]

    def log_share(values: np.ndarray) -> np.ndarray:
        return np.log((1 - _SPREAD) * values / total(values) + _SPREAD / n_rivals)

    ways = {way: pairs["way"] == position for position, way in enumerate(WAYS)}
    # One edit changes more of a Chinese name than of an alphabetic one, about in proportion to its bytes.
    edit_size = pc.binary_length(keys).to_numpy()[names] / pc.utf8_length(keys).to_numpy()[names] ** 2
    popularity = log_share(kb.take("popularity", pairs["entity"]).fill_null(0).to_numpy() + 1.0) + np.log(n_rivals)
    return ways | {
        "is_name": (pairs["way"] <= _RESPELLED) * pairs["is_name"],
        "possessive": pairs["possessive"],
        "edit_rate": ways["misspelled"] * pairs["edits"] * edit_size,
        "prior": log_share(counts + 1 / n_rivals),
        "labelled": counts > 0,
        "usual": counts >= _USUAL_FROM,
        "popularity": popularity,
        "popularity_if_unlabelled": popularity / (1 + total(counts)),
        "links": log_share(kb.link_counts(pairs["entity"]) + 1.0) + np.log(n_rivals),
    }


def _profile_features(kb: KnowledgeBase, keys: pa.Array, pairs: np.ndarray) -> Features:
    profiles, names, entities = kb.profiles, pairs["name"], pairs["entity"]

    def name_matches(pattern: str) -> np.ndarray:
        return matches(keys, pattern)[names]

    unlabelled = 1 / (1 + np.bincount(names, pairs["count"])[names])
    prominence = np.log(profiles["share"][entities] * OUTSIDE_ENTITIES)
    is_spelled = pairs["way"] <= _RESPELLED
    n_aliases = np.where(name_matches(_HAN), profiles["n_han_aliases"][entities], profiles["n_other_aliases"][entities])
    is_qualified = profiles["is_qualified"][entities]
    has_plain_rival = np.bincount(names, pairs["is_name"] * (1 - is_qualified))[names] > 0
    is_like_name = beginnings(keys)[names] == profiles["beginning"][entities]

    topics, owners = profiles.topics_of(entities)
    is_namesake = np.isin(pair_keys(names[owners], topics), pair_keys(names, entities))
    is_namesake[is_namesake] = profiles.n_topics(topics[is_namesake]) > 1  # A country outranks its capital.
    in_namesake = is_spelled & (np.bincount(owners, is_namesake & (topics != entities[owners]), len(pairs)) > 0)
    is_explained = (pairs["is_name"] > 0) | (pairs["is_acronym"] > 0) | in_namesake
    by_alias = (is_spelled | (pairs["way"] >= _INFLECTED)) * ~is_explained * unlabelled
    shortness = name_matches(_SHORT_NAME) + name_matches(_TWO_CHARACTERS) / 2
    return {
        "namesakes": np.log(np.bincount(names)[names]) * unlabelled,  # Without labels, `prior` is minus this.
        "prominence": prominence,
        "prominence_if_unlabelled": prominence * unlabelled,
        "one_of_many_aliases": np.log(n_aliases.clip(min=1)) * np.where(is_like_name, _IF_LIKE_NAME, 1) * by_alias,
        "prominence_if_indirect": prominence * np.isin(pairs["way"], _INDIRECT) * unlabelled,
        "place": (profiles["kinds"][entities] & KNOWN == PLACE) * unlabelled,
        "qualified": is_qualified * has_plain_rival * unlabelled,
        "in_namesake": in_namesake,
        "code": pairs["is_code"],
        "short_name": shortness * is_spelled * (pairs["is_acronym"] == 0) * unlabelled,
        "long_name": name_matches(_LONG_NAME) & is_spelled,
        "never_in_full": _full_names_missed(kb, keys, pairs) * unlabelled,
    }


def _full_names_missed(kb: KnowledgeBase, keys: pa.Array, pairs: np.ndarray) -> np.ndarray:
    """Return by how much, on a log scale, the archive has a Chinese town's full name too seldom for its short one.

    One that often has 长征 but never 长征镇 means the Long March.
    """
    short = np.flatnonzero(matches(keys, _TWO_CHARACTERS))
    n_full, has_full = np.zeros(len(keys)), np.zeros(len(pairs), np.bool_)
    for suffix in _TOWN_SUFFIXES if len(short) else ():
        full = pc.binary_join_element_wise(keys.take(short), suffix, "")
        n_full[short] += kb.usage.numbers("archive_count", kb.usage.find(full))
        towns = _pairs(kb.names, short, kb.names.find(full))
        has_full |= np.isin(pair_keys(pairs["name"], pairs["entity"]), pair_keys(towns["name"], towns["entity"]))
    expected = _IN_FULL * kb.usage.numbers("archive_count", kb.usage.find(keys))
    return np.log((expected + 1) / (n_full + 1)).clip(0, _MOST_MISSED)[pairs["name"]] * has_full


def _nil_features(usage: AliasIndex, rows: np.ndarray) -> Features:
    nil, linked = usage.numbers("nil_count", rows), usage.numbers("link_count", rows)
    return {
        "nil": np.ones(len(rows)),
        "nil_prior": np.log1p(nil / _UNSEEN_NIL) - np.log1p(linked),
        "nil_odds": np.log((nil + 0.5) / (linked + 0.5)),
        "nil_labels": np.log1p(nil + linked),
    }
