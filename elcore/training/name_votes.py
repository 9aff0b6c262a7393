"""Counting which type each name has in an archive."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.kb.kinds import PERSON, kind_bits
from elcore.tagger.name_types import NameTypes, name_hashes
from elcore.text import Spans, Tokenizer

VOTES = pa.schema({"text": pa.string(), "type": pa.string(), "votes": pa.int64()})
_MIN_VOTES = 2


def votes_of(annotations: pa.StructArray) -> pa.Table:
    """Return how often each name was found with each type."""
    mentions = pa.Table.from_struct_array(annotations.field("mentions").flatten())
    counted = mentions.group_by(["text", "type"], use_threads=False).aggregate([([], "count_all")])
    return counted.rename_columns({"count_all": "votes"}).select(VOTES.names).cast(VOTES)


def count_name_types(found: pa.Table, tokenizer: Tokenizer, types: Sequence[str]) -> NameTypes:
    """Add up `VOTES` by key. A person's full name also votes for its last word."""
    names = tokenizer(found["text"], segment=False)
    first, stop = names.documents[:-1], names.documents[1:]
    labels = pc.index_in(found["type"], pa.array(types)).to_numpy()
    is_person = (kind_bits(pa.array(types)) == PERSON)[labels]
    whole = np.flatnonzero(first < stop)
    with_surname = np.flatnonzero(is_person & (stop - first > 1) & (not tokenizer.by_character))
    rows = np.concatenate((whole, with_surname))
    voted_for = Spans(np.concatenate((first[whole], stop[with_surname] - 1)), stop[rows], labels[rows])
    hashes, name = np.unique(name_hashes(names, voted_for), return_inverse=True)
    votes = np.zeros((len(hashes), len(types)), np.float32)
    np.add.at(votes, (name, voted_for.label), found["votes"].to_numpy()[rows])
    kept = votes.sum(1) >= _MIN_VOTES
    return NameTypes(hashes[kept], votes[kept])
