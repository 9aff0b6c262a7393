"""Which documents a change of the KB can reach. The others keep their mentions and links to the last digit.

Whatever linking reads from a KB about a name is hashed into a mark, and the marks under two KBs are compared. A feature
that reads something new from the KB must add it here.
"""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.arrays import row_at
from elcore.kb import KnowledgeBase
from elcore.kb.index import column, column_hashes
from elcore.linker.candidates import candidates_of
from elcore.linker.choices import NIL
from elcore.linker.mentions import Mentions
from elcore.linker.overlap import Rarity
from elcore.linker.ranker import GENERATION
from elcore.linker.whole_names import possible_names
from elcore.text import Spans, Tokenizer, Tokens
from elcore.text.hashing import combine, hash_strings
from elcore.text.tokenizer import Texts

_READINGS = "PER", "LOC"  # Only a person's name is read without its title.


class Change:
    """Two KBs with their statistics, as one linker of `generation` would use them."""

    def __init__(
        self, old: KnowledgeBase, new: KnowledgeBase, tokenizer: Tokenizer, generation: int = GENERATION
    ) -> None:
        self._old, self._new, self._tokenizer, self._generation = old, new, tokenizer, generation

    @cached_property
    def reaches_all(self) -> bool:
        """Whether any link may differ: the archive's priors are others, or the linker is of the first generation."""
        if self._generation == 1:
            return not (self._same_entities and self._old.usage.table.equals(self._new.usage.table))
        return not self._old.meanings.equals(self._new.meanings)

    def changes_mentions(self, texts: Texts) -> np.ndarray:
        """Mark the documents in which the KB may mend the tagger's mentions in another way."""
        if self._generation == 1 or self._same_entities:
            return np.zeros(len(texts), np.bool_)
        tokens = self._tokenizer(texts)
        return _whole_name_marks(self._old, tokens) != _whole_name_marks(self._new, tokens)

    def reaches_names(self, texts: Texts) -> np.ndarray:
        """Mark the texts of mentions, linked or not, that may change any link in a document which has them."""
        tokens = self._tokenizer(texts, segment=False)
        filled = np.flatnonzero(np.diff(tokens.documents))
        rows, labels = np.repeat(filled, len(_READINGS)), np.tile(np.arange(len(_READINGS)), len(filled))
        batch = Mentions(tokens, Spans(tokens.documents[rows], tokens.documents[rows + 1], labels), _READINGS)
        old, new = (each.of_names(batch, self._tokenizer.language) for each in self._marks)
        return np.isin(np.arange(len(texts)), rows[old != new])

    def reaches_texts(self, texts: Texts) -> np.ndarray:
        """Mark the documents that hold a word which has become rarer or commoner in the KB's descriptions."""
        if not len(self._reweighed_words):
            return np.zeros(len(texts), np.bool_)
        words = self._tokenizer(texts).words
        is_reweighed = np.isin(hash_strings(words.keys), self._reweighed_words)[words.forms]
        return np.isin(np.arange(len(texts)), words.document_of_token[is_reweighed])

    @cached_property
    def _same_entities(self) -> bool:
        return self._old.entities.equals(self._new.entities)

    @cached_property
    def _marks(self) -> tuple["_Marks", "_Marks"]:
        return _Marks(self._old), _Marks(self._new)

    @cached_property
    def _reweighed_words(self) -> np.ndarray:
        if self._same_entities:
            return np.zeros(0, np.uint64)
        old, new = (Rarity.of(kb, self._tokenizer, steady=True) for kb in (self._old, self._new))
        words = np.union1d(old.words.hashes, new.words.hashes)
        return words[old(words) != new(words)]


class _Marks:
    def __init__(self, kb: KnowledgeBase) -> None:
        self._kb = kb

    def of_names(self, batch: Mentions, language: str) -> np.ndarray:
        kb, bare = self._kb, batch.bare(self._kb.names, language)
        keys = bare.names.dictionary
        choices, used = candidates_of(kb, keys, language), kb.usage.find(keys)
        rows = combine(0, *choices.features.view(np.uint32).T)
        is_entity = choices.entities != NIL
        rows[is_entity] = combine(0, rows[is_entity], self._of_entities(choices.entities[is_entity]))
        counts = kb.usage.numbers("lower_count", used), kb.usage.numbers("archive_count", used), kb.forms.count(keys)
        return combine(0, hash_strings(keys), _sums(choices.groups, rows, len(keys)), *counts)[bare.name_rows]

    def _of_entities(self, entities: np.ndarray) -> np.ndarray:
        kb, profiles = self._kb, self._kb.profiles
        entities, positions = np.unique(entities, return_inverse=True)
        types = pc.binary_join(kb.take("types", entities), pa.scalar("\n", pa.large_string()))
        texts = [types, *(kb.take(name, entities) for name in ("entity_id", "name", "description"))]
        numbers = [profiles[name][entities] for name in profiles.table.column_names if name != "topics"]
        numbers.append(kb.take("since", entities).fill_null(0).to_numpy())
        topics, owners = profiles.topics_of(entities)
        of_topics = combine(0, profiles.topic_keys[topics], _bits(profiles.topic_shares[topics]), self._counted[topics])
        marks = combine(0, *map(column_hashes, texts), *map(_bits, numbers), _sums(owners, of_topics, len(entities)))
        return marks[positions]

    @cached_property
    def _counted(self) -> np.ndarray:
        """For each topic, a mark of the entities that add to its counts in the archive, and of their parts."""
        kb, profiles = self._kb, self._kb.profiles
        meant = kb.find(pc.unique(column(kb.meanings, "entity_id")))
        meant = meant[meant >= 0]
        topics, owners = profiles.topics_of(meant)
        marks = combine(0, profiles.topic_keys[meant], profiles.n_topics(meant))
        return _sums(topics, marks[owners], len(profiles.topic_keys))


def _whole_name_marks(kb: KnowledgeBase, tokens: Tokens) -> np.ndarray:
    marks = np.zeros(len(tokens.texts), np.uint64)
    for way, names in enumerate(possible_names(kb, tokens) if len(tokens) else ()):
        marks += _sums(row_at(tokens.documents, names.first), combine(way, *names), len(marks))
    return marks


def _bits(numbers: np.ndarray) -> np.ndarray:
    return numbers.astype(np.float64).view(np.uint64) if numbers.dtype.kind == "f" else numbers


def _sums(owners: np.ndarray, marks: np.ndarray, size: int) -> np.ndarray:
    """Add up each owner's marks. They are stirred first, so that two changes do not cancel out."""
    sums = np.zeros(size, np.uint64)
    np.add.at(sums, owners, combine(0, marks, np.zeros_like(marks), np.zeros_like(marks)))
    return sums
