"""Counting words and their neighbours in blocks of bounded size. A block has its own vocabulary and one year."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cluster_features.capitals import count_cases
from cluster_features.matrices import count_pairs, one_hot, pack
from elcore.arrays import budget_groups
from elcore.text import CASES, Tokenizer, fold

BATCH_BYTES = 1 << 20
BLOCK_TOKENS = 1 << 22
BLOCK_SPELLINGS = 1 << 21
MODULUS = 1 << 62

YearBatch = tuple[int | None, pa.RecordBatch]
BLOCK = pa.schema(
    {
        "year": pa.int32(),
        "digest": pa.int64(),
        "documents": pa.int64(),
        "rejects": pa.list_(pa.struct({"reason": pa.string(), "rows": pa.int64()})),
        "sentences": pa.int64(),
        "tokens": pa.int64(),
        "pairs": pa.int64(),
        "word": pa.list_(pa.string()),
        **dict.fromkeys(("count", *CASES), pa.list_(pa.int32())),
        # One packed matrix [left word, right word] for each distance; the last index is the sentence boundary.
        "neighbours": pa.list_(pa.binary()),
    }
)


@dataclass
class _Year:
    """What was read of one year since the last block."""

    digest: int = 0
    documents: int = 0
    rejects: Counter[str] = field(default_factory=Counter)
    keys: list[pa.StringArray] = field(default_factory=list)
    cases: list[np.ndarray] = field(default_factory=list)
    streams: list[np.ndarray] = field(default_factory=list)  # Indices into `keys`, and -1 after each sentence.

    def block(self, year: int | None, window: int) -> pa.RecordBatch:
        encoded = pa.concat_arrays(self.keys).dictionary_encode()
        ids, boundary = encoded.indices.to_numpy(), len(encoded.dictionary)
        tables = np.split(ids, np.cumsum([len(keys) for keys in self.keys[:-1]], dtype=np.int64))
        parts = (np.append(table, boundary)[stream] for table, stream in zip(tables, self.streams, strict=True))
        stream = np.concatenate([[boundary], *parts], dtype=np.int32)
        shape = (boundary + 1, boundary + 1)
        neighbours = [count_pairs(stream[:-1], stream[1:], shape)]
        if window == 2:
            inside = stream[1:-1] != boundary
            neighbours.append(count_pairs(stream[:-2][inside], stream[2:][inside], shape))
        counts = neighbours[0].sum(axis=1)
        cases = one_hot(ids, boundary).T @ np.concatenate(self.cases)
        totals = (self.digest, self.documents, list(self.rejects.items()), counts[-1], counts[:-1].sum())
        pairs = sum(matrix.nnz for matrix in neighbours)
        words = pa.ListArray.from_arrays([0, boundary], encoded.dictionary)
        lists = ([column.astype(np.int32)] for column in (counts[:-1], *cases.T))
        scalars = ([value] for value in (year, *totals, pairs))
        return pa.record_batch([*scalars, words, *lists, [list(map(pack, neighbours))]], BLOCK)


def count_blocks(batches: Iterable[YearBatch], tokenizer: Tokenizer, window: int) -> Iterator[pa.RecordBatch]:
    """Turn rows `year, text, reason` into BLOCK rows, counting neighbours up to `window` (1 or 2) words apart."""
    years: dict[int | None, _Year] = defaultdict(_Year)
    n_tokens = n_spellings = 0
    for year, rows in batches:
        words, tally = tokenizer(rows["text"]).words, years[year]
        tally.digest = (tally.digest + digest(rows)) % MODULUS
        tally.documents += rows["reason"].null_count
        tally.rejects.update(rows["reason"].drop_null().to_pylist())
        tally.keys.append(keys_of(words.vocabulary, tokenizer))
        tally.cases.append(count_cases(words))
        tally.streams.append(np.insert(words.forms, words.sentences[1:], -1))
        n_tokens, n_spellings = n_tokens + len(words), n_spellings + len(words.vocabulary)
        if n_tokens >= BLOCK_TOKENS or n_spellings >= BLOCK_SPELLINGS:
            yield from (years.pop(each).block(each, window) for each in list(years))
            n_tokens = n_spellings = 0
    yield from (tally.block(each, window) for each, tally in years.items())


def keys_of(spellings: pa.StringArray, tokenizer: Tokenizer) -> pa.StringArray:
    """Return the word that each spelling counts as. Pretokenized words must come back as other tools know them."""
    return pc.utf8_lower(spellings) if tokenizer.pretokenized else fold(spellings)


def split_by_year(batches: Iterable[pa.RecordBatch]) -> Iterator[YearBatch]:
    """Yield batches of one year each."""
    for batch in batches:
        for year in batch["year"].unique().to_pylist():
            rows = batch.filter(batch["year"].is_null() if year is None else pc.equal(batch["year"], year))
            yield from ((year, part) for part in split_by_size(rows))


def split_by_size(rows: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    """Yield batches with about BATCH_BYTES of `text`."""
    cuts = budget_groups(pc.binary_length(rows["text"]).fill_null(0).to_numpy(), BATCH_BYTES)
    return (rows[start:stop] for start, stop in pairwise(cuts))


def digest(rows: pa.RecordBatch) -> int:
    """Hash texts so that the sum, modulo MODULUS, does not depend on their order or batching."""
    texts = pc.coalesce(rows["reason"], rows["text"], "").cast(pa.binary()).to_pylist()
    return sum(int.from_bytes(hashlib.sha256(text).digest()[:8]) for text in texts) % MODULUS
