"""A batch of mentions in their documents, with what linking derives from the text alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from elcore.arrays import ranges, row_at
from elcore.kb.entities import year_in
from elcore.kb.index import alias_keys, span_keys
from elcore.linker.kinds import PERSON, kind_bits
from elcore.text import Spans, Tokens
from elcore.text.casing import CASELESS, LOWER
from elcore.text.hashing import combine, hash_strings

NO_YEAR = 10_000
_LONGEST_SHORT_FORM = 4


@dataclass(frozen=True, eq=False)
class Mentions:
    """`spans` are in order, and their labels index `types`. `dates` has one entry for each document, if given."""

    tokens: Tokens
    spans: Spans
    types: Sequence[str]
    dates: Sequence[Any] | pa.Array | None = None
    spellings: Sequence[str] | None = None  # For labelled mentions, which may cover only a part of a token.

    def __len__(self) -> int:
        return len(self.spans.first)

    @cached_property
    def names(self) -> pa.DictionaryArray:
        """The key of each mention, among the batch's distinct keys."""
        keys = span_keys(self.tokens, self.spans) if self.spellings is None else alias_keys(self.spellings)
        return keys.dictionary_encode()

    @cached_property
    def documents(self) -> np.ndarray:
        return row_at(self.tokens.documents, self.spans.first)

    @cached_property
    def kinds(self) -> np.ndarray:
        return kind_bits(pa.array(self.types, pa.string()))[self.spans.label]

    @cached_property
    def years(self) -> np.ndarray:
        if self.dates is None:
            return np.full(len(self), NO_YEAR)
        return np.array([year_in(str(date)) or NO_YEAR for date in self.dates])[self.documents]

    @cached_property
    def capitalized(self) -> np.ndarray:
        cases = self.tokens.cases[self.tokens.forms[self.spans.stop - 1]]
        return (cases != LOWER) & (cases != CASELESS)

    @cached_property
    def fuller(self) -> np.ndarray:
        """For each mention, the mention that it is a short form of, or -1.

        That is the last earlier one of its type and document which starts or ends with it. A person, whom headlines
        name briefly first, takes the next later one if there is no earlier.
        """
        owners, parts = self._short_forms()
        names = hash_strings(self.names.dictionary)[self.names.indices.to_numpy()]
        positions = np.r_[owners, np.arange(len(self))]
        keys = combine(0, self.documents[positions], self.spans.label[positions], np.r_[parts, names])
        places = np.unique(keys, return_inverse=True)[1] * len(self) + positions
        offers, wanted = np.r_[-1, np.sort(places[: len(owners)]), np.iinfo(np.int64).max], places[len(owners) :]
        after = np.searchsorted(offers, wanted)
        fuller = np.full(len(self), -1)
        for found, allowed in (offers[after], self.kinds == PERSON), (offers[after - 1], True):
            fuller = np.where(allowed & (found // len(self) == wanted // len(self)), found % len(self), fuller)
        sizes = self.spans.stop - self.spans.first
        fuller[sizes[fuller] <= sizes] = -1  # Only `spellings` can cause this, and it would make a cycle.
        while (chained := (fuller >= 0) & (fuller[fuller] >= 0)).any():
            fuller[chained] = fuller[fuller[chained]]
        return fuller

    def windows(self, mentions: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
        """Return `first` and `stop` of the tokens within `reach` of where each mention starts or ends.

        A window stays inside its document, and is at most 2.5 times `reach` long.
        """
        first, stop, documents = self.spans.first[mentions], self.spans.stop[mentions], self.documents[mentions]
        low, high = self.tokens.documents[documents], self.tokens.documents[documents + 1]
        return np.maximum(low, first - reach), np.minimum(high, np.minimum(stop, first + reach // 2) + reach)

    def _short_forms(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the mention and the hashed key of every short beginning and ending."""
        first, stop, _ = self.spans
        n_parts = np.minimum(stop - first - 1, _LONGEST_SHORT_FORM)
        owners, lengths = np.repeat(np.arange(len(self)), n_parts), ranges(np.ones_like(n_parts), n_parts + 1)
        first, stop, owners = first[owners], stop[owners], np.tile(owners, 2)
        parts = Spans(np.r_[first, stop - lengths], np.r_[first + lengths, stop], owners)
        return owners, hash_strings(span_keys(self.tokens, parts))
