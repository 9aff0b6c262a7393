"""A batch of mentions in their documents, with what linking derives from the text alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.arrays import ranges, row_at
from elcore.kb.entities import year_in
from elcore.kb.index import AliasIndex, alias_keys, pair_keys, span_keys, span_spellings
from elcore.kb.kinds import KNOWN, PERSON, is_other_type, kind_bits
from elcore.kb.meanings import NO_SCOPE, collection_scopes
from elcore.kb.patterns import replaced
from elcore.kb.profiles import spelling_hashes
from elcore.linker.spellings import AFTER_TITLE, LOWER_CASE, bare_names, shapes_of, starts_with_title
from elcore.linker.variants import POSSESSIVE
from elcore.linker.wording import wording_of
from elcore.mentions import UNTYPED
from elcore.text import Spans, Tokens
from elcore.text.casing import has_capital
from elcore.text.hashing import combine, hash_strings

NO_YEAR = 10_000
_LONGEST_SHORT_FORM = 4


@dataclass(frozen=True, eq=False)
class Mentions:
    """`spans` are in order, and their labels index `types`. `dates` and `collections` have an entry a document."""

    tokens: Tokens
    spans: Spans
    types: Sequence[str]
    dates: Sequence[Any] | pa.Array | None = None
    collections: Sequence[str | None] | pa.Array | None = None
    spellings: pa.Array | None = None  # Where a name is only a part of its tokens.
    bare_in: str | None = None  # The language, once `bare` has read the names.

    def __len__(self) -> int:
        return len(self.spans.first)

    @property
    def is_bare(self) -> bool:
        return self.bare_in is not None

    @property
    def in_compound(self) -> np.ndarray:
        return self.is_bare & (self.spans.label == len(self.types) - 1)

    def bare(self, aliases: AliasIndex, language: str) -> "Mentions":
        """Return the mentions without titles, out of compounds and joined over line ends, unless they are aliases.

        A name in a compound has no type: the tagger's is that of the compound.
        """
        if self.is_bare:
            return self
        written = span_spellings(self.tokens, self.spans) if self.spellings is None else self.spellings
        titled = (self.kinds == PERSON) & starts_with_title(self.tokens, self.spans, wording_of(language).titles)
        titled[titled] = aliases.find(alias_keys(written.filter(titled))) < 0
        untitled = replaced(written.filter(titled), r"^\S+ ", "")
        spellings, in_compound = bare_names(pc.replace_with_mask(written, pa.array(titled), untitled), aliases)
        labels = np.where(in_compound, len(self.types), self.spans.label)
        spans = Spans(self.spans.first + titled, self.spans.stop, labels)
        return replace(self, spans=spans, types=(*self.types, UNTYPED), spellings=spellings, bare_in=language)

    @cached_property
    def names(self) -> pa.DictionaryArray:
        """The key of each mention, among the batch's distinct keys."""
        if self.spellings is None:
            return span_keys(self.tokens, self.spans).dictionary_encode()
        distinct = self.spellings.dictionary_encode()
        return alias_keys(distinct.dictionary).dictionary_encode().take(distinct.indices)

    @cached_property
    def name_rows(self) -> np.ndarray:
        return self.names.indices.to_numpy()

    @cached_property
    def name_hashes(self) -> np.ndarray:
        return hash_strings(self.names.dictionary)[self.name_rows]

    @cached_property
    def spelling_hashes(self) -> np.ndarray:
        return spelling_hashes(self.spellings)

    @cached_property
    def documents(self) -> np.ndarray:
        return row_at(self.tokens.documents, self.spans.first)

    @cached_property
    def document_names(self) -> np.ndarray:
        """A number that the mentions of one name in one document share."""
        return pair_keys(self.documents, self.name_rows)

    @cached_property
    def neighbours(self) -> np.ndarray:
        """[2, pairs], sorted: the `document_names` that at most one token parts, unless they are amid a list."""
        is_close = (self.spans.first[1:] - self.spans.stop[:-1] <= 1) & (np.diff(self.documents) == 0)
        in_list = np.r_[is_close[1:], False] & np.r_[False, is_close[:-1]]
        first = np.flatnonzero(is_close & ~in_list[: len(is_close)])
        return np.unique(np.stack((self.document_names[first], self.document_names[first + 1])), axis=1)

    @cached_property
    def kinds(self) -> np.ndarray:
        return kind_bits(pa.array(self.types, pa.string()))[self.spans.label]

    @cached_property
    def of_other_type(self) -> np.ndarray:
        return is_other_type(self.types)[self.spans.label]

    @cached_property
    def shapes(self) -> np.ndarray:
        """How each is written: the bits that `elcore.linker.spellings` names. Only bare mentions have any."""
        if self.spellings is None or self.bare_in is None:
            return np.zeros(len(self), np.int64)
        shapes = shapes_of(self.tokens, self.spans, self.spellings, wording_of(self.bare_in).titles)
        # One title says what the name is throughout its document.
        return shapes | AFTER_TITLE * np.isin(self.document_names, self.document_names[shapes & AFTER_TITLE != 0])

    @cached_property
    def is_word(self) -> np.ndarray:
        """Whether each is a common word rather than a name: in lower case, and no person, place or organization."""
        return (self.shapes & LOWER_CASE != 0) & (self.kinds & KNOWN == 0)

    @cached_property
    def years(self) -> np.ndarray:
        if self.dates is None:
            return np.full(len(self), NO_YEAR)
        dates = pa.array(self.dates, from_pandas=True).cast(pa.string()).fill_null("").dictionary_encode()
        years = np.array([year_in(date) or NO_YEAR for date in dates.dictionary.to_pylist()], np.int64)
        return years[dates.indices.to_numpy()[self.documents]]

    @cached_property
    def collection_scopes(self) -> np.ndarray:
        if self.collections is None:
            return np.full(len(self), NO_SCOPE)
        return collection_scopes(self.collections)[self.documents]

    @cached_property
    def capitalized(self) -> np.ndarray:
        cases = self.tokens.cases[self.tokens.forms[self.spans.stop - 1]]
        return has_capital(cases)

    @cached_property
    def fuller(self) -> np.ndarray:
        """For each mention, the mention that it is a short form of, or -1.

        That is the last earlier one of its type and document which starts or ends with it. A person, whom headlines
        name briefly first, takes the next later one if there is no earlier. Of bare mentions, a possessive follows
        too, and one without a telling type follows a person.
        """
        fuller = self._holding(self.name_hashes, self.spans.label, self.kinds == PERSON)
        if self.is_bare:
            untold = self.of_other_type | self.in_compound
            fuller = np.where((fuller < 0) & (untold | (self.kinds == PERSON)), self.fuller_person, fuller)
        sizes = self.spans.stop - self.spans.first
        fuller[sizes[fuller] <= sizes] = -1  # Only `spellings` can cause this, and it would make a cycle.
        while (chained := (fuller >= 0) & (fuller[fuller] >= 0)).any():
            fuller[chained] = fuller[fuller[chained]]
        return fuller

    @cached_property
    def fuller_person(self) -> np.ndarray:
        """For each mention of whatever type, a person whose name starts or ends with it or its owner's name, or -1."""
        persons = np.flatnonzero(kind_bits(pa.array(self.types, pa.string())) == PERSON)
        if not len(persons):
            return np.full(len(self), -1)
        labels, everyone = np.full(len(self), persons[0]), np.ones(len(self), np.bool_)
        owners = hash_strings(pc.replace_substring_regex(self.names.dictionary, POSSESSIVE, r"\1"))[self.name_rows]
        as_written, as_possessive = (self._holding(names, labels, everyone) for names in (self.name_hashes, owners))
        fuller = np.where(as_written >= 0, as_written, as_possessive)
        # A compound holds a surname: regering-Michel is not that of a Michel De Maegd.
        last_words = hash_strings(pc.replace_substring_regex(self.names.dictionary, ".* ", ""))[self.name_rows]
        return np.where(self.in_compound & (last_words != last_words[fuller]), -1, fuller)

    def windows(self, mentions: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
        """Return `first` and `stop` of the tokens within `reach` of where each mention starts or ends.

        A window stays inside its document, and is at most 2.5 times `reach` long.
        """
        first, stop, documents = self.spans.first[mentions], self.spans.stop[mentions], self.documents[mentions]
        low, high = self.tokens.documents[documents], self.tokens.documents[documents + 1]
        return np.maximum(low, first - reach), np.minimum(high, np.minimum(stop, first + reach // 2) + reach)

    def _holding(self, names: np.ndarray, labels: np.ndarray, looks_ahead: np.ndarray) -> np.ndarray:
        """Return the nearest earlier mention that has each name as a short form and has that label, or else a later."""
        keys, owners = self._short_forms
        if not len(keys):
            return np.full(len(self), -1)
        wanted = combine(0, self.documents, labels, names)
        first, stop = keys.searchsorted(wanted), keys.searchsorted(wanted, side="right")
        # Among the short forms with one key, which are in the text's order, find the place of each mention.
        places = keys.searchsorted(keys) * len(self) + owners
        later = places.searchsorted(first * len(self) + np.arange(len(self))).clip(first, stop)
        ahead = np.where(looks_ahead & (later < stop), owners[later.clip(max=len(keys) - 1)], -1)
        return np.where(later > first, owners[later - 1], ahead)

    @cached_property
    def _short_forms(self) -> tuple[np.ndarray, np.ndarray]:
        """A hash of the document, label and key of every short beginning and ending, sorted, and its mention."""
        first, stop, _ = self.spans
        n_parts = np.minimum(stop - first - 1, _LONGEST_SHORT_FORM)
        owners, lengths = np.repeat(np.arange(len(self)), n_parts), ranges(np.ones_like(n_parts), n_parts + 1)
        first, stop, owners = first[owners], stop[owners], np.tile(owners, 2)
        parts = Spans(np.r_[first, stop - lengths], np.r_[first + lengths, stop], owners)
        keys = combine(0, self.documents[owners], self.spans.label[owners], hash_strings(span_keys(self.tokens, parts)))
        order = np.lexsort((owners, keys))
        return keys[order], owners[order]
