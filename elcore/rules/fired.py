"""Which rules fired where."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.arrays import offsets_of, row_at, rows_of
from elcore.text import Tokens

_CHANGES_MENTIONS = "^(tag|ignore) "


class Fired(NamedTuple):
    """Each time that a rule decided something: the first token of its name, and the rule as it is spelled out."""

    token: np.ndarray
    rule: pa.Array


def by_passage(fired: Sequence[Fired], tokens: Tokens) -> pa.ListArray:
    return _lists([(row_at(tokens.documents, each.token), each.rule) for each in fired], len(tokens.texts))


def by_document(batches: Sequence[pa.ListArray], documents: np.ndarray, earlier: pa.ListArray | None) -> pa.ListArray:
    """Join the lists of the passages, whose offsets are `documents`.

    Where mentions were only linked again, the rules that made those mentions are among the `earlier` ones.
    """
    passages = pa.concat_arrays([_lists([], 0), *batches])
    parts = [(rows_of(documents)[_owners(passages)], passages.flatten())]
    if earlier is not None:
        holds = pc.match_substring_regex(earlier.flatten(), _CHANGES_MENTIONS).to_numpy(zero_copy_only=False)
        parts.append((_owners(earlier)[holds], earlier.flatten().filter(holds)))
    return _lists(parts, len(documents) - 1)


def _owners(lists: pa.ListArray) -> np.ndarray:
    return np.repeat(np.arange(len(lists)), lists.value_lengths().fill_null(0).to_numpy())


def _lists(parts: Sequence[tuple[np.ndarray, pa.Array]], n_lists: int) -> pa.ListArray:
    """Return sorted lists, and null for an empty one. A part has rules, and the number of each one's list."""
    if not parts:
        return pa.nulls(n_lists, pa.list_(pa.string()))
    owners, rules = np.concatenate([part[0] for part in parts]), pa.concat_arrays([part[1] for part in parts])
    ordered = pa.record_batch({"owner": owners, "rule": rules}).sort_by([("owner", "ascending"), ("rule", "ascending")])
    sizes = np.bincount(owners, minlength=n_lists)
    return pa.ListArray.from_arrays(offsets_of(sizes).astype(np.int32), ordered["rule"], mask=pa.array(sizes == 0))
