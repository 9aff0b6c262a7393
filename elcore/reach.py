"""What must be done again for a document when a model gets another KB, other priors or other rules."""

from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.arrays import budget_groups, row_at, rows_of
from elcore.kb.kinds import KNOWN, kind_bits
from elcore.linker.reach import Change
from elcore.mentions import Redo
from elcore.model import Model
from elcore.rules.names import changed_names
from elcore.text import PhraseMatcher
from elcore.text.tokenizer import Texts, as_texts

_BATCH_CHARACTERS = 1_000_000


class Reach:
    """Compares two models from one folder. A document needs the higher `Redo` of that by text and that by mentions.

    The answer may be too high but never too low: what is kept is exactly what the new model would give.
    """

    def __init__(self, old: Model, new: Model) -> None:
        self._old, self._new = old, new
        self._change, self._relinks_all = None, False
        # How mentions are mended depends on having a linker, and on its generation.
        self._retags_all = _generation(old) != _generation(new)
        if old.linker and new.linker and not self._retags_all:
            self._change = Change(old.linker.kb, new.linker.kb, new.tokenizer, new.linker.generation)
            self._relinks_all = (
                self._change.reaches_all
                or old.linker.min_score != new.linker.min_score
                or _types_of_new_kinds(old) != _types_of_new_kinds(new)
            )

    def by_text(self, texts: Texts) -> np.ndarray:
        strings = as_texts(texts)
        if self._retags_all:
            return np.full(len(strings), Redo.EVERYTHING, np.int8)
        passages, _, documents = self._new.cut(strings)
        owners, redo = rows_of(documents), np.zeros(len(strings), np.int8)
        for first, stop in pairwise(budget_groups(np.array(list(map(len, passages)), np.int64), _BATCH_CHARACTERS)):
            np.maximum.at(redo, owners[first:stop], self._by_passage(passages[first:stop]))
        return redo

    def by_mentions(self, names: pa.ListArray) -> np.ndarray:
        """`names` has for each document the texts of the mentions that the old model found."""
        distinct = names.flatten().dictionary_encode()
        is_reached = np.full(len(distinct.dictionary), self._relinks_all)
        if self._change and len(is_reached) and not self._relinks_all:
            is_reached = self._change.reaches_names(distinct.dictionary)
        owners = np.repeat(np.arange(len(names)), names.value_lengths().to_numpy())
        redo = np.zeros(len(names), np.int8)
        redo[owners[is_reached[distinct.indices.to_numpy()]]] = Redo.LINKS
        return redo

    def _by_passage(self, passages: list[str]) -> np.ndarray:
        redo = np.zeros(len(passages), np.int8)
        if self._change:
            redo[self._change.reaches_texts(passages)] = Redo.LINKS
            redo[self._change.changes_mentions(passages)] = Redo.EVERYTHING
        if self._changed_phrases:
            tokens = self._new.tokenizer(passages, segment=False)
            tokens = replace(tokens, sentences=np.unique(tokens.documents))  # A tagger may part sentences otherwise.
            redo[row_at(tokens.documents, self._changed_phrases.find(tokens).first)] = Redo.EVERYTHING
        return redo

    @cached_property
    def _changed_phrases(self) -> PhraseMatcher | None:
        """A rule acts only where its name stands, and so does an alias in the tagger's dictionary."""
        old, new = self._old, self._new
        old_rules = old.rules.rules if old.rules else []
        new_rules = new.rules.rules if new.rules else []
        phrases = changed_names(old_rules, new_rules, new.tokenizer)
        if old.tagger.aliases is not None and new.tagger.aliases is not None:
            for these, those in (old.tagger.aliases, new.tagger.aliases), (new.tagger.aliases, old.tagger.aliases):
                phrases += these.filter(pc.invert(pc.is_in(these, those))).to_pylist()
        return PhraseMatcher(phrases, new.tokenizer) if phrases else None


def _generation(model: Model) -> int | None:
    return model.linker.generation if model.linker else None


def _types_of_new_kinds(model: Model) -> list[str]:
    """Return the types of person, place or organization that only rules give. The linker reads all types by them."""
    kinds = kind_bits(pa.array(model.types, pa.string())) & KNOWN
    tagged = np.bitwise_or.reduce(kinds[: len(model.tagger.architecture.types)])
    return [name for name, kind in zip(model.types, kinds, strict=True) if kind & ~tagged]
