"""Tables that are looked up by alias: exactly, by near spelling, or wherever an alias occurs in a text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.arrays import offsets_of, ranges
from elcore.kb import search
from elcore.text import Spans, Tokens, fold
from elcore.text.hashing import hash_strings

_ONE_EDIT_FROM, _TWO_EDITS_FROM = 5, 9
_SHORTEST_STEM, _LONGEST_ENDING = 3, 2
_HASHED_AT_ONCE = 1 << 16
_NUMBERS = r"(\d\d+|\b\d\b|\b[ivx]+\b)|."


class NearMatches(NamedTuple):
    query: np.ndarray
    row: np.ndarray
    edits: np.ndarray
    inflected: np.ndarray  # whether the query is the alias plus an ending


class AliasIndex:
    """A table with one row for each key in its sorted column `alias`."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table
        self.aliases = column(table, "alias")
        self._packed = search.pack(self.aliases)

    @classmethod
    def build(cls, table: pa.Table) -> "AliasIndex":
        """Index a sorted table, adding the columns that `near` needs."""
        backward = pc.utf8_reverse(column(table, "alias"))
        order = pc.sort_indices(backward).cast(pa.int32())
        return cls(table.append_column("backward", backward.take(order)).append_column("backward_row", order))

    def __len__(self) -> int:
        return len(self.aliases)

    def find(self, keys: pa.Array) -> np.ndarray:
        """Return the row of each key, or -1."""
        return search.find(self._packed, search.pack(keys))

    def numbers(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Return a column's values in the given rows, and 0 for row -1."""
        return np.where(rows >= 0, column(self.table, name).to_numpy()[rows], 0) if len(self) else np.zeros_like(rows)

    def members(self, name: str, rows: np.ndarray) -> tuple[np.ndarray, pa.Array]:
        """Return the items of a list column in the given rows, and the position in `rows` of each."""
        present = np.flatnonzero(rows >= 0)
        lists = column(self.table, name).take(rows[present])
        return np.repeat(present, pc.list_value_length(lists).to_numpy()), lists.flatten()

    def scan(self, tokens: Tokens, starts: np.ndarray | None = None) -> Spans:
        """Return every occurrence on token boundaries, nested ones included, labelled with its row.

        With `starts`, only those that begin at one of these tokens.
        """
        everywhere = np.arange(len(tokens))
        starts = everywhere if starts is None else starts
        pieces, spaced = _pieces(tokens, tokens.keys, everywhere)
        runs = np.stack((starts, tokens.forms[starts], tokens.documents[1:][tokens.document_of_token[starts]]), axis=1)
        return Spans(*search.scan(self._packed, search.pack(pieces), runs.astype(np.int64), spaced).T)

    def near(self, keys: pa.Array) -> NearMatches:
        """Return aliases that a key may be a misspelling or inflection of. Their numbers must be the same."""
        lengths = pc.utf8_length(keys).to_numpy().astype(np.int64)
        allowed = np.digitize(lengths, (_ONE_EDIT_FROM, _TWO_EDITS_FROM))
        backward = search.near(search.pack(column(self.table, "backward")), search.pack(pc.utf8_reverse(keys)), allowed)
        backward[:, 1] = column(self.table, "backward_row").to_numpy()[backward[:, 1]]
        found = [search.near(self._packed, search.pack(keys), allowed), backward]
        n_misspelled = sum(map(len, found))
        for ending in range(1, _LONGEST_ENDING + 1):
            rows = self.find(pc.utf8_slice_codeunits(keys, 0, -ending))
            queries = np.flatnonzero((rows >= 0) & (lengths - ending >= _SHORTEST_STEM + ending - 1))
            found.append(np.stack((queries, rows[queries], np.full_like(queries, ending)), axis=1))
        query, row, edits = np.concatenate(found).T
        ours, theirs = (
            pc.replace_substring_regex(strings, _NUMBERS, r"\1")
            for strings in (keys.take(query), self.aliases.take(row))
        )
        same = pc.equal(ours, theirs).to_numpy(zero_copy_only=False)
        return NearMatches(query[same], row[same], edits[same], (np.arange(len(query)) >= n_misspelled)[same])


def alias_keys(spellings: pa.Array | pa.ChunkedArray | Sequence[str]) -> pa.StringArray:
    """Return the form in which aliases are compared: folded, with one space between words."""
    return pc.binary_join(pc.utf8_split_whitespace(pc.utf8_trim_whitespace(fold(spellings))), " ")


def span_keys(tokens: Tokens, spans: Spans) -> pa.StringArray:
    """Return `alias_keys` of the spans' texts, without cutting any text."""
    return _join(tokens, tokens.keys, spans)


def span_spellings(tokens: Tokens, spans: Spans) -> pa.StringArray:
    """Return the spans' texts, with one space for each gap."""
    return _join(tokens, tokens.vocabulary, spans)


def column(table: pa.Table, name: str) -> pa.Array:
    """Return a column as one array. Unlike `combine_chunks`, this leaves a memory-mapped one where it is."""
    values = table[name]
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()


def column_hashes(strings: pa.Array) -> np.ndarray:
    """Hash a column of any size. A null counts as an empty string."""
    parts = (strings[first : first + _HASHED_AT_ONCE] for first in range(0, len(strings), _HASHED_AT_ONCE))
    copies = (pa.concat_arrays([part]).fill_null("").cast(pa.string()) for part in parts)
    return np.concatenate([np.zeros(0, np.uint64), *map(hash_strings, copies)])


def pair_keys(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Pack pairs of 32-bit numbers into one number each, which sorts by the left and then by the right."""
    return left.astype(np.int64) << 32 | right


def _join(tokens: Tokens, forms: pa.Array, spans: Spans) -> pa.StringArray:
    offsets, rows = offsets_of(spans.stop - spans.first), ranges(spans.first, spans.stop)
    pieces, spaced = _pieces(tokens, forms, rows)
    spaced[offsets[:-1]] = tokens.forms[spans.first]
    return pc.binary_join(pa.ListArray.from_arrays(offsets, pieces.take(spaced)), "")


def _pieces(tokens: Tokens, forms: pa.Array, rows: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    """Return the forms without and then with a leading space, and which of these each token in `rows` is."""
    pieces = pa.concat_arrays([forms, pc.binary_join_element_wise("", forms, " ")])
    after_gap = tokens.starts[rows] > tokens.ends[rows - 1]
    return pieces, tokens.forms[rows] + after_gap * len(forms)
