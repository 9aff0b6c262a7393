"""Alias statistics. Every count is a number of texts, and the counts of two sets of texts add up."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.arrays import budget_groups, offsets_of, row_sums, rows_of
from elcore.kb.index import AliasIndex, alias_keys, column, pair_keys
from elcore.text import Spans, Tokenizer, Tokens
from elcore.text.casing import LOWER, has_capital
from elcore.text.hashing import hash_strings

NIL = "NIL"
LABELLED = pa.schema(
    {"text": pa.string(), "mention_data": pa.list_(pa.struct({"mention": pa.string(), "kb_id": pa.string()}))}
)
"""Labelled texts. A `kb_id` is an entity of the KB, `NIL`, or null where the text has no link labels."""

COUNTERS = ("text_count", "link_count", "nil_count", "label_count", "archive_count", "lower_count")
COUNTS = pa.schema({"alias": pa.string(), "entity_id": pa.string(), **dict.fromkeys(COUNTERS, pa.int64())})
"""A row without `entity_id` counts for the alias. A row with one holds that candidate's `link_count`."""

_CANDIDATE = pa.struct({"entity_id": pa.string(), "count": pa.int64(), "prior": pa.float64()})
STATISTICS = pa.schema(
    {
        "alias": pa.string(),
        **dict.fromkeys(COUNTERS[:2], pa.int64()),
        "link_probability": pa.float64(),
        "candidates": pa.list_(_CANDIDATE),
        **dict.fromkeys(COUNTERS[2:], pa.int64()),
    }
)
_FILTER_RATIO = 5
_BYTES_AT_ONCE = 1 << 21


def dictionary_of(*keys: pa.Array) -> AliasIndex:
    """Return an index of the distinct, non-empty keys in several arrays."""
    distinct = pc.unique(pa.chunked_array([each.cast(pa.large_string()) for each in keys]))
    return AliasIndex(pa.table({"alias": distinct.filter(pc.not_equal(distinct, "")).sort()}))


def labelled_keys(labelled: pa.Table) -> pa.Array:
    """Return the alias of every mention in a `LABELLED` table."""
    return alias_keys(column(labelled, "mention_data").flatten().field("mention"))


def fingerprints(labelled: pa.Table) -> np.ndarray:
    """Return a hash of each labelled text, by which to tell later whether it was counted."""
    return hash_strings(column(labelled, "text")).view(np.int64)


def count_labelled(labelled: pa.Table, dictionary: AliasIndex, tokenizer: Tokenizer) -> list[pa.Table]:
    """Return `COUNTS` of where the dictionary's aliases occur in `LABELLED` texts, and how they are labelled."""
    return [_count_labelled(part, dictionary, tokenizer) for part in _parts(labelled)]


def count_archive(documents: pa.Table, dictionary: AliasIndex, tokenizer: Tokenizer) -> list[pa.Table]:
    """Return `COUNTS` of where the dictionary's aliases occur in unlabelled texts, and where in lower case."""
    return [_count_archive(tokenizer(part["text"], segment=False), dictionary) for part in _parts(documents)]


def summarize(added: Sequence[pa.Table], removed: Sequence[pa.Table] = ()) -> pa.Table:
    """Sum tables of `COUNTS` into `STATISTICS`, sorted by alias, with each alias's commonest candidate first."""
    negated = [
        _counts(each["alias"], each["entity_id"], **{n: pc.negate(each[n]) for n in COUNTERS}) for each in removed
    ]
    counts = _add_up(pa.concat_tables([COUNTS.empty_table(), *added, *negated]))
    aliases = counts.filter(pc.field("entity_id").is_null() & (pc.field("text_count") > 0)).sort_by("alias")
    links = counts.filter(pc.field("entity_id").is_valid() & (pc.field("link_count") > 0))
    links = links.append_column("row", pc.index_in(links["alias"], column(aliases, "alias"))).drop_null()
    links = links.sort_by([("row", "ascending"), ("link_count", "descending"), ("entity_id", "ascending")])
    offsets = offsets_of(np.bincount(column(links, "row").to_numpy(), minlength=aliases.num_rows))
    uses = column(links, "link_count").to_numpy()
    priors = uses / row_sums(uses, offsets)[rows_of(offsets)]
    candidates = pa.StructArray.from_arrays([column(links, "entity_id"), uses, priors], fields=list(_CANDIDATE))
    totals = {name: column(aliases, name).to_numpy().clip(min=0) for name in COUNTERS}
    derived = {
        "link_probability": totals["link_count"] / (totals["text_count"] - totals["archive_count"]).clip(min=1),
        "candidates": pa.ListArray.from_arrays(offsets, candidates),
    }
    return pa.table({"alias": aliases["alias"], **totals, **derived}, STATISTICS)


def counts_in(statistics: pa.Table) -> pa.Table:
    """Return the `COUNTS` that `summarize` turns into these statistics."""
    candidates = column(statistics, "candidates")
    links, owners = candidates.flatten(), statistics["alias"].take(pc.list_parent_indices(candidates))
    of_aliases = _counts(statistics["alias"], None, **{name: statistics[name] for name in COUNTERS})
    return pa.concat_tables([of_aliases, _counts(owners, links.field("entity_id"), link_count=links.field("count"))])


def passes_filter(statistics: pa.Table) -> np.ndarray:
    """Su's filter: whether labelled texts label an alias often enough, against how often they pass it over.

    An alias that no labelled text holds is judged by the archive, where lower case counts as passing it over.
    """
    texts, labels, archive, lower = (
        column(statistics, name).to_numpy() for name in ("text_count", "label_count", "archive_count", "lower_count")
    )
    by_labels = (texts - archive - labels + 1) / (labels + 1)
    by_case = (lower + 1) / (archive - lower + 1)
    return np.where(texts > archive, by_labels, by_case) < _FILTER_RATIO


def _parts(texts: pa.Table) -> list[pa.Table]:
    offsets = budget_groups(pc.binary_length(texts["text"]).fill_null(0).to_numpy(), _BYTES_AT_ONCE)
    return [texts[first:stop] for first, stop in pairwise(offsets)]


def _count_labelled(labelled: pa.Table, dictionary: AliasIndex, tokenizer: Tokenizer) -> pa.Table:
    mentions = column(labelled, "mention_data")
    rows = dictionary.find(labelled_keys(labelled))
    ids = mentions.flatten().field("kb_id").filter(rows >= 0)
    texts, rows = pc.list_parent_indices(mentions).to_numpy()[rows >= 0], rows[rows >= 0]
    nil = pc.equal(ids, NIL).fill_null(False).to_numpy(zero_copy_only=False)
    linked = ids.is_valid().to_numpy(zero_copy_only=False) & ~nil
    tokens = tokenizer(labelled["text"], segment=False)
    found = dictionary.scan(tokens)
    links = pa.table({"text": texts, "alias": dictionary.aliases.take(rows), "entity_id": ids}).filter(linked)
    links = links.group_by(["alias", "entity_id"], use_threads=False).aggregate([("text", "count_distinct")])
    found_in = tokens.document_of_token[found.first]
    parts = [
        _per_text(dictionary, np.r_[found_in, texts], np.r_[found.label, rows], "text_count"),
        _per_text(dictionary, texts, rows, "label_count"),
        _per_text(dictionary, texts[linked], rows[linked], "link_count"),
        _per_text(dictionary, texts[nil], rows[nil], "nil_count"),
        _counts(links["alias"], links["entity_id"], link_count=links["text_count_distinct"]),
    ]
    return _add_up(pa.concat_tables(parts))


def _count_archive(tokens: Tokens, dictionary: AliasIndex) -> pa.Table:
    found = dictionary.scan(tokens)
    documents, lower = tokens.document_of_token[found.first], _in_lower_case(tokens, found)
    parts = [
        _per_text(dictionary, documents, found.label, "text_count", "archive_count"),
        _per_text(dictionary, documents[lower], found.label[lower], "lower_count"),
    ]
    return _add_up(pa.concat_tables(parts))


def _per_text(dictionary: AliasIndex, texts: np.ndarray, rows: np.ndarray, *counters: str) -> pa.Table:
    """Count, for each row of the dictionary, the distinct texts that it is paired with."""
    distinct_pairs = np.unique(pair_keys(rows, texts))
    rows, totals = np.unique(distinct_pairs >> 32, return_counts=True)
    return _counts(dictionary.aliases.take(rows), None, **dict.fromkeys(counters, totals))


def _counts(aliases: pa.Array, entity_ids: pa.Array | None, **counters: pa.Array) -> pa.Table:
    ids = pa.nulls(len(aliases), pa.string()) if entity_ids is None else entity_ids
    zeros = dict.fromkeys(COUNTERS, np.zeros(len(aliases), np.int64))
    return pa.table({"alias": aliases, "entity_id": ids, **zeros, **counters}).cast(COUNTS)


def _add_up(counts: pa.Table) -> pa.Table:
    sums = counts.group_by(["alias", "entity_id"], use_threads=False).aggregate([(name, "sum") for name in COUNTERS])
    return sums.rename_columns({f"{name}_sum": name for name in COUNTERS}).select(COUNTS.names)


def _in_lower_case(tokens: Tokens, spans: Spans) -> np.ndarray:
    cases = tokens.cases[tokens.forms]
    lower = offsets_of(cases == LOWER)
    capitals = offsets_of(has_capital(cases))
    return (lower[spans.stop] > lower[spans.first]) & (capitals[spans.stop] == capitals[spans.first])
