"""Learning what names mean from an archive's own mentions: link them, count the answers, and link them again."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.arrays import budget_groups
from elcore.kb import KnowledgeBase
from elcore.kb.meanings import MEANINGS, add_up
from elcore.linker.choices import NIL
from elcore.linker.mentions import NO_YEAR, Mentions
from elcore.linker.ranker import Ranker
from elcore.mentions import UNTYPED
from elcore.text import Spans, Tokens
from elcore.text.casing import CASELESS, has_capital
from elcore.text.hashing import combine
from elcore.text.matcher import without_overlaps

_BYTES_AT_ONCE = 1 << 20
UNLIKELY = 0.4  # A less likely entity is not counted, so that guesses cannot add up to a prior.


def count_documents(ranker: Ranker, documents: pa.RecordBatch, types: Sequence[str] | None) -> pa.Table:
    """Return the `MEANINGS` in documents with `date, collection, text, mentions`.

    `types` are those of the tagger that found the mentions. Without them, the KB's aliases are the mentions.
    """
    cuts = budget_groups(pc.binary_length(documents["text"]).to_numpy(), _BYTES_AT_ONCE)
    tables = []
    for part in (documents[first:stop] for first, stop in pairwise(cuts)):
        tokens = ranker.tokenizer(part["text"])
        spans = spot_aliases(ranker.kb, tokens) if types is None else _tagged(ranker, tokens, part["mentions"], types)
        batch = Mentions(tokens, spans, types or [UNTYPED], part["date"], part["collection"])
        tables.append(count_meanings(ranker, batch))
    return add_up(tables)


def count_meanings(ranker: Ranker, batch: Mentions) -> pa.Table:
    """Return the `MEANINGS` of the mentions that have a candidate. A name counts once in each document."""
    if not len(batch):
        return MEANINGS.empty_table()
    batch = ranker.prepared(batch)
    _, in_document = np.unique(combine(0, batch.documents, batch.name_hashes), return_inverse=True)
    parts = 1 / np.bincount(in_document)[in_document]
    collections = pa.nulls(len(batch.tokens.texts)) if batch.collections is None else pa.array(batch.collections)
    bearers, tables = ranker.kb.forms.count(batch.names.dictionary)[batch.name_rows], []
    for decision in ranker.decide(batch, prune=False):
        choices = decision.choices
        rows = np.flatnonzero((decision.probabilities >= UNLIKELY) | (choices.entities == NIL))
        mentions = choices.mentions[choices.groups[rows]]
        columns = {
            "year": pa.array(batch.years[mentions], mask=batch.years[mentions] == NO_YEAR),
            "collection": collections.take(batch.documents[mentions]),
            "alias": batch.names.take(mentions).dictionary_decode(),
            "bearers": bearers[mentions],
            "type": pa.array(batch.types, pa.string()).take(batch.spans.label[mentions]),
            "entity_id": ranker.kb.take("entity_id", choices.entities[rows]),
            "documents": decision.probabilities[rows] * parts[mentions],
        }
        tables.append(pa.table(columns))
    return add_up(tables)


def spot_aliases(kb: KnowledgeBase, tokens: Tokens) -> Spans:
    """Stand in for a tagger: return the aliases that are written as names, and that are no part of a longer one."""
    found = kb.names.scan(tokens)
    cases = tokens.cases[tokens.forms]
    if (cases == CASELESS).all() or tokens.segmented is not None:
        long_enough = pc.utf8_length(kb.names.aliases.take(found.label)).to_numpy() > 1
        found = without_overlaps(found.select(long_enough))
    else:
        capitalized = has_capital(cases)
        found = without_overlaps(found.select(capitalized[found.first] & capitalized[found.stop - 1]))
        inside_sentence = capitalized.copy()
        inside_sentence[tokens.sentences[:-1]] = False
        beside = np.r_[inside_sentence, False]
        found = found.select(~beside[found.first - 1] & ~beside[found.stop])
    return found._replace(label=np.zeros_like(found.label))


def _tagged(ranker: Ranker, tokens: Tokens, mentions: pa.ListArray, types: Sequence[str]) -> Spans:
    starts, ends, kinds = (mentions.flatten().field(name) for name in ("start", "end", "type"))
    first, stop = tokens.cover(pc.list_parent_indices(mentions).to_numpy(), starts.to_numpy(), ends.to_numpy())
    spans = Spans(first, stop, pc.index_in(kinds, pa.array(types)).to_numpy()).select(first < stop)
    return ranker.complete(tokens, spans, np.ones(len(spans.first), np.float32), types)[0]
