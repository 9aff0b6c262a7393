"""Su's three overlaps of a text with an entity (characters, words, fact values), and that of the nearby names.

In alphabetic scripts every letter overlaps, so there a word's first four characters stand in for the character.
"""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from elcore.jit import kernel
from elcore.kb import KnowledgeBase
from elcore.kb.profiles import in_steps
from elcore.linker.descriptions import EntityCache, describe
from elcore.linker.features import OVERLAPS
from elcore.linker.mentions import Mentions
from elcore.text import Tokenizer, Tokens
from elcore.text.casing import LOWER, TITLE
from elcore.text.hashing import HashIndex, combine, hash_strings

CHARACTER, WORD, FACT = 1, 2, 4
N_MARKS = 8
_FACT_START = 8
_STEM = 4
_DESCRIPTION_TOKENS, _MAX_FACTS, _FACT_TOKENS, _FACT_CHARACTERS = 128, 48, 16, 100
_SLOTS = 512  # More than a description's two hashes a token and two a fact.
_CAPACITY = 1 << 15
_NEARBY_NAMES = 12
_SAMPLE, _STEADY_SAMPLE = 2000, 2048
_RARE_BELOW = 32  # In descriptions. A word that fewer hold, and under a quarter of them, counts as unique.
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Hashed(NamedTuple):
    """For each token, the hashes of its key, its first characters and its word, and how telling that word is."""

    keys: np.ndarray
    stems: np.ndarray
    words: np.ndarray
    weights: np.ndarray


class Overlap(NamedTuple):
    marks: np.ndarray  # [pairs, window] CHARACTER | WORD | FACT for each token
    sums: np.ndarray  # [pairs, OVERLAPS] the weight of what overlaps, outside the mention itself


class Rarity(NamedTuple):
    """How rare some words are in the KB's descriptions, from 0 to 1. Any other word has 1."""

    words: HashIndex
    values: np.ndarray

    @classmethod
    def of(cls, kb: KnowledgeBase, tokenizer: Tokenizer, steady: bool) -> "Rarity":
        """Count in a sample. If `steady`, ids choose it and counts move in steps: new entities change little."""
        if steady:
            n_entities = float(in_steps(np.array(len(kb)), 4))
            size = min(n_entities, _STEADY_SAMPLE)
            draws = combine(0, kb.profiles.topic_keys[: len(kb)], np.zeros(len(kb), np.int64)) / 2.0**64
            sample = np.flatnonzero(draws <= size / n_entities)
        else:
            sample = np.linspace(0, len(kb) - 1, min(len(kb), _SAMPLE)).astype(np.int64)
            size = len(sample)
        words = describe(kb, tokenizer, sample, _DESCRIPTION_TOKENS).words
        hashes, keys = np.unique(hash_strings(words.keys), return_inverse=True)
        spread = np.bincount(np.unique(keys[words.forms] << 32 | words.document_of_token) >> 32)
        if steady:
            spread = np.where(spread < min(_RARE_BELOW, size / 4), 1, in_steps(spread, 4).clip(max=size))
        return cls(HashIndex(hashes), np.r_[np.log((size + 1) / spread) / np.log(size + 1), 1].astype(np.float32))

    def __call__(self, hashes: np.ndarray) -> np.ndarray:
        return self.values[self.words.find(hashes)]


class Overlapper:
    """Compares texts with the entities of one KB, each of which it turns into a small hash set once."""

    def __init__(self, kb: KnowledgeBase, tokenizer: Tokenizer, steady: bool = True) -> None:
        self._kb, self._tokenizer = kb, tokenizer
        self._cache, self._rarity = self._new_cache(_CAPACITY), Rarity.of(kb, tokenizer, steady)

    def hash(self, tokens: Tokens) -> Hashed:
        """Prepare a text. Words weigh less the more descriptions hold them, and little if they are short."""
        words = tokens.words
        hashes, lengths = hash_strings(words.keys), pc.utf8_length(words.keys).to_numpy()
        telling = lengths >= np.where(words.cases == LOWER, 5, np.where(words.cases == TITLE, 3, 2))
        weights = self._rarity(hashes) * np.where(telling, 1, np.where(lengths > 3, 0.6, 0.05))
        forms = words.forms[tokens.word_of_token]
        stems = hash_strings(pc.utf8_slice_codeunits(tokens.keys, 0, _STEM))
        keys = hash_strings(tokens.keys)
        return Hashed(keys[tokens.forms], stems[tokens.forms], hashes[forms], weights.astype(np.float32)[forms])

    def compare(self, text: Hashed, batch: Mentions, mentions: np.ndarray, entities: np.ndarray, reach: int) -> Overlap:
        """Compare the window around each mention with the entity beside it."""
        low, high = batch.windows(mentions, reach)
        result = Overlap(
            np.zeros((len(mentions), (high - low).max(initial=0)), np.uint8),
            np.zeros((len(mentions), len(OVERLAPS)), np.float32),
        )
        # A name's namesakes must fit in the cache together, or every mention of it would describe them all anew.
        if len(entities) > self._cache.capacity and (needed := 2 * len(np.unique(entities))) > self._cache.capacity:
            self._cache = self._new_cache(2 * needed)
        spans = np.stack((batch.spans.first, batch.spans.stop, batch.documents), axis=1).astype(np.int64)
        pairs = np.stack((self._cache.slots(entities), mentions, low, high), axis=1)
        _compare(self._cache.stores[0], pairs, spans, *text, result.marks, result.sums)
        return result

    def _new_cache(self, capacity: int) -> EntityCache:
        return EntityCache(self._hash_sets, np.empty((capacity, _SLOTS), np.uint32))

    def _hash_sets(self, entities: np.ndarray) -> tuple[np.ndarray]:
        sets = np.zeros((len(entities), _SLOTS), np.uint32)
        tokens = describe(self._kb, self._tokenizer, entities, _DESCRIPTION_TOKENS)
        hashed = self.hash(tokens)
        _add_tokens(sets, tokens.document_of_token, hashed.stems, hashed.words)

        facts = pc.list_slice(self._kb.take("facts", entities), 0, _MAX_FACTS)
        values = facts.flatten().field("object")
        short = pc.less_equal(pc.utf8_length(values), _FACT_CHARACTERS)
        tokens = self._tokenizer(values.filter(short), segment=False)
        owners = pc.list_parent_indices(facts).filter(short).to_numpy().copy()
        _add_facts(sets, owners, tokens.documents, hash_strings(tokens.keys)[tokens.forms])
        return (sets,)


@kernel
def _mix(left: np.uint64, right: np.uint64) -> np.uint64:
    value = (left ^ left >> np.uint64(29)) * _ODD
    return value + right


@kernel
def _place(sets: np.ndarray, row: int, kind: int, value: np.uint64) -> tuple[np.int64, np.uint32]:
    """Return the slot of a set that holds a value or else is free for it, and what stands for the value there."""
    mixed = _mix(value + np.uint64(kind), np.uint64(0))
    slot, stamp = np.int64(mixed >> np.uint64(55)), np.uint32(mixed >> np.uint64(16) | np.uint64(1))
    while sets[row, slot] and sets[row, slot] != stamp:
        slot = (slot + 1) % _SLOTS
    return slot, stamp


@kernel
def _add(sets: np.ndarray, row: int, kind: int, value: np.uint64) -> None:
    slot, stamp = _place(sets, row, kind, value)
    sets[row, slot] = stamp


@kernel
def _has(sets: np.ndarray, row: int, kind: int, value: np.uint64) -> bool:
    return sets[row, _place(sets, row, kind, value)[0]] != 0


@kernel
def _add_tokens(sets: np.ndarray, owners: np.ndarray, stems: np.ndarray, words: np.ndarray) -> None:
    for token in range(len(owners)):
        _add(sets, owners[token], CHARACTER, stems[token])
        _add(sets, owners[token], WORD, words[token])


@kernel
def _add_facts(sets: np.ndarray, owners: np.ndarray, offsets: np.ndarray, keys: np.ndarray) -> None:
    for fact in range(len(owners)):
        if 0 < offsets[fact + 1] - offsets[fact] <= _FACT_TOKENS:
            value = np.uint64(0)
            for token in range(offsets[fact], offsets[fact + 1]):
                value = _mix(value, keys[token])
            _add(sets, owners[fact], _FACT_START, keys[offsets[fact]])
            _add(sets, owners[fact], FACT, value)


@kernel
def _is_new(seen: np.ndarray, n_seen: int, value: np.uint64) -> bool:
    for position in range(n_seen):
        if seen[position] == value:
            return False
    seen[n_seen] = value
    return True


@kernel
def _compare(
    sets: np.ndarray,
    pairs: np.ndarray,
    spans: np.ndarray,
    keys: np.ndarray,
    stems: np.ndarray,
    words: np.ndarray,
    weights: np.ndarray,
    marks: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill `marks` and `sums`. Each word and fact counts once, and the mention's own words not at all."""
    seen = np.empty(_SLOTS + marks.shape[1] * _FACT_TOKENS, np.uint64)
    for pair in range(len(pairs)):
        row, mention, low, high = pairs[pair, 0], pairs[pair, 1], pairs[pair, 2], pairs[pair, 3]
        first, stop = spans[mention, 0], min(spans[mention, 1], high)
        n_seen, whole = 0, np.uint64(0)
        for token in range(first, stop):
            n_seen += _is_new(seen, n_seen, words[token])
            whole = _mix(whole, keys[token])
        n_own = n_seen
        n_seen += _is_new(seen, n_seen, _mix(whole, np.uint64(FACT)))
        for token in range(low, high):
            if not _has(sets, row, CHARACTER, stems[token]):
                continue
            in_words = _has(sets, row, WORD, words[token])
            marks[pair, token - low] |= CHARACTER | WORD * in_words
            if _is_new(seen, n_seen, words[token]):
                n_seen += 1
                sums[pair, 1 if in_words else 0] += weights[token]
        for token in range(low, high):
            if not _has(sets, row, _FACT_START, keys[token]):
                continue
            value, weight = np.uint64(0), np.float32(0)
            for last in range(token, min(high, token + _FACT_TOKENS)):
                value, weight = _mix(value, keys[last]), max(weight, weights[last])
                if _has(sets, row, FACT, value):
                    for inside in range(token, last + 1):
                        marks[pair, inside - low] |= FACT
                    if (token < first or last >= stop) and _is_new(seen, n_seen, _mix(value, np.uint64(FACT))):
                        n_seen += 1
                        sums[pair, 2] += weight
        n_seen = n_own
        for other in range(max(0, mention - _NEARBY_NAMES), min(len(spans), mention + _NEARBY_NAMES + 1)):
            if spans[other, 2] == spans[mention, 2]:
                for token in range(spans[other, 0], spans[other, 1]):
                    if _has(sets, row, WORD, words[token]) and _is_new(seen, n_seen, words[token]):
                        n_seen += 1
                        sums[pair, 3] += weights[token]
