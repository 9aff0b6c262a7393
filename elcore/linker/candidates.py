"""The candidates of a name, with the features that depend on the name alone."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.kb import KnowledgeBase
from elcore.kb.index import AliasIndex
from elcore.linker.choices import NIL, Choices
from elcore.linker.features import feature_rows

_USUAL_FROM = 2
_SPREAD = 0.03  # The share of a prior that is spread evenly, so that the text can always outvote it.
_UNSEEN_NIL = 0.01
_PAIR = np.dtype([(name, np.int64) for name in ("name", "entity", "count", "is_name", "edits", "inflected")])
_EXACT = -1


def candidates_of(kb: KnowledgeBase, keys: pa.Array) -> Choices:
    """Return a group for each key: the entities that have it as an alias or, if none does, a near spelling of it."""
    everyone = np.arange(len(keys))
    named, used = kb.names.find(keys), kb.usage.find(keys)
    exact = np.concatenate([_pairs(kb.names, everyone, named), _pairs(kb.usage, everyone, used)])
    unknown = np.setdiff1d(everyone, exact["name"])
    near = [_near_pairs(index, keys, unknown) for index in (kb.names, kb.usage)]
    pairs = _merge(np.concatenate([exact, *near]))
    return Choices.gather(
        everyone,
        np.r_[everyone, pairs["name"]],
        np.r_[np.full(len(keys), NIL), pairs["entity"]],
        np.concatenate([_nil_features(kb.usage, used), _pair_features(kb, keys, pairs)]),
    )


def _pairs(
    index: AliasIndex,
    names: np.ndarray,
    rows: np.ndarray,
    edits: np.ndarray | None = None,
    inflected: np.ndarray | None = None,
) -> np.ndarray:
    owners, members = index.members("candidates", rows)
    pairs = np.zeros(len(owners), _PAIR)
    pairs["name"] = names[owners]
    pairs["edits"] = _EXACT if edits is None else edits[owners]
    pairs["inflected"] = 0 if inflected is None else inflected[owners]
    for name in {"entity", "count", "is_name"} & set(members.type.names):
        pairs[name] = members.field(name).to_numpy(zero_copy_only=False)
    return pairs


def _near_pairs(index: AliasIndex, keys: pa.Array, names: np.ndarray) -> np.ndarray:
    found = index.near(keys.take(names))
    return _pairs(index, names[found.query], found.row, found.edits, found.inflected)


def _merge(pairs: np.ndarray) -> np.ndarray:
    """Leave one row for a name and an entity, with the best evidence of all its rows."""
    keys = pairs["name"] << 32 | pairs["entity"]
    order = np.argsort(keys)
    pairs, starts = pairs[order], np.flatnonzero(np.diff(keys[order], prepend=-1))
    merged = pairs[starts]
    for name, best in ("count", np.maximum), ("is_name", np.maximum), ("inflected", np.maximum), ("edits", np.minimum):
        merged[name] = best.reduceat(pairs[name], starts)
    return merged


def _pair_features(kb: KnowledgeBase, keys: pa.Array, pairs: np.ndarray) -> np.ndarray:
    names, counts = pairs["name"], pairs["count"]
    n_rivals = np.bincount(names)[names]

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(names, values)[names]

    def log_share(values: np.ndarray) -> np.ndarray:
        return np.log((1 - _SPREAD) * values / total(values) + _SPREAD / n_rivals)

    exact = pairs["edits"] == _EXACT
    misspelled = ~exact & (pairs["inflected"] == 0)
    # One edit changes more of a Chinese name than of an alphabetic one, about in proportion to its bytes.
    edit_size = pc.binary_length(keys).to_numpy()[names] / pc.utf8_length(keys).to_numpy()[names] ** 2
    popularity = log_share(kb.take("popularity", pairs["entity"]).fill_null(0).to_numpy() + 1.0) + np.log(n_rivals)
    return feature_rows(
        len(pairs),
        exact=exact,
        is_name=exact * pairs["is_name"],
        misspelled=misspelled,
        edit_rate=misspelled * pairs["edits"] * edit_size,
        inflected=pairs["inflected"],
        prior=log_share(counts + 1 / n_rivals),
        labelled=counts > 0,
        usual=counts >= _USUAL_FROM,
        popularity=popularity,
        popularity_if_unlabelled=popularity / (1 + total(counts)),
        links=log_share(kb.link_counts(pairs["entity"]) + 1.0) + np.log(n_rivals),
    )


def _nil_features(usage: AliasIndex, rows: np.ndarray) -> np.ndarray:
    nil, linked = usage.numbers("nil_count", rows), usage.numbers("link_count", rows)
    return feature_rows(
        len(rows),
        nil=1,
        nil_prior=np.log1p(nil / _UNSEEN_NIL) - np.log1p(linked),
        nil_odds=np.log((nil + 0.5) / (linked + 0.5)),
        nil_labels=np.log1p(nil + linked),
    )
