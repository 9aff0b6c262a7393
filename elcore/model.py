"""A trained model: texts in, mentions out."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.arrays import budget_groups, offsets_of, row_at, row_sums, rows_of
from elcore.budget import Budget
from elcore.devices import choose_device, threads_for
from elcore.errors import InputError
from elcore.kb import KnowledgeBase
from elcore.linker import Linker
from elcore.mentions import ANNOTATION, MENTION, RULES, Mention
from elcore.model_folder import model_id, write_about
from elcore.rules.book import RuleBook
from elcore.rules.fired import by_document, by_passage
from elcore.tagger.tagger import Tagger
from elcore.text import Spans, Tokens
from elcore.text.folding import as_strings
from elcore.text.hashing import hash_strings
from elcore.text.passages import passage_starts
from elcore.text.tokenizer import Texts, as_texts

# In characters. A longer document is read in passages, and context does not reach across them.
_PASSAGE_LIMIT = {False: 500_000, True: 100_000}  # By whether each character is a token.
_GPU_THREADS = 3


class _Batch(NamedTuple):
    mentions: pa.StructArray
    counts: np.ndarray  # [3, passages]: of mentions, of tokens and of unknown tokens
    rules: pa.ListArray  # Those that fired in each passage.


class Model:
    """Use one instance from one thread at a time."""

    def __init__(self, tagger: Tagger, linker: Linker | None = None, identity: str = "") -> None:
        self.tagger, self.linker, self.id = tagger, linker, identity
        self.tokenizer = tagger.tokenizer
        self.rules: RuleBook | None = None
        self._passage_limit = _PASSAGE_LIMIT[self.tokenizer.by_character]
        self._budget = Budget(2 * self._passage_limit)
        self._turn = Lock()  # At the encoder and the linker, which have caches.

    @classmethod
    def load(
        cls, folder: Path, device: str, features: Path | None, kb: KnowledgeBase | None, exact: bool = False
    ) -> "Model":
        """Open a model folder, with `features` and `kb` in place of its own where they are given.

        `exact` is for a model that is to learn; see `Tagger.load`.
        """
        own_id = model_id(folder)
        tagger = Tagger.load(folder / "tagger", choose_device(device), features, exact)
        linker = Linker.load(folder / "linker", tagger, kb) if kb is not None or (folder / "linker").exists() else None
        if linker and kb is not None and tagger.aliases is not None:
            tagger.use_aliases(linker.kb.spotting_aliases())
        return cls(tagger, linker, own_id)

    def save(self, folder: Path, compact: bool = False) -> None:
        """Write the model into an empty folder, which gives it its id."""
        self.tagger.save(folder / "tagger", compact)
        if self.linker:
            self.linker.save(folder / "linker")
        plan = self.tagger.architecture
        self.id = write_about(folder, {"language": self.tokenizer.language, "preset": plan.preset, "types": plan.types})

    def annotate(
        self, texts: Texts, dates: Sequence[str | None] | None = None, collections: Sequence[str | None] | None = None
    ) -> list[list[Mention]]:
        """Return each text's mentions, in order. ISO `dates` and `collections` inform the links."""
        mentions = self.annotate_arrow(texts, dates, collections).field("mentions")
        flat = list(map(Mention, *(field.to_pylist() for field in mentions.flatten().flatten())))
        return [flat[first:stop] for first, stop in pairwise(mentions.offsets.to_pylist())]

    def annotate_arrow(
        self, texts: Texts, dates: Any = None, collections: Any = None, earlier: pa.StructArray | None = None
    ) -> pa.StructArray:
        """Return an `ANNOTATION` for each text, with `RULES` if the model has any.

        Unknown tokens are words that the archive's features lack. Given the `earlier` annotations of the same texts,
        this keeps their mentions and only links them again.
        """
        strings = as_texts(texts)
        passages, origins, documents = self.cut(strings)
        about = _about_texts(len(strings), dates=dates, collections=collections)
        if earlier is not None:
            about = about.append_column("mentions", earlier.field("mentions"))
        about = about.take(rows_of(documents))
        batches = self._in_batches(passages, lambda tokens, rows: self._annotate(tokens, origins[rows], about[rows]))
        mentions = pa.concat_arrays([pa.array([], MENTION), *(batch.mentions for batch in batches)])
        counts = [np.zeros((3, 0), np.int64), *(batch.counts for batch in batches)]
        n_mentions, n_tokens, n_unknown = (row_sums(values, documents) for values in np.hstack(counts))
        lists = pa.ListArray.from_arrays(offsets_of(n_mentions).astype(np.int32), mentions)
        columns = [lists, n_tokens.astype(np.int32), n_unknown.astype(np.int32)]
        if not self.rules:
            return pa.StructArray.from_arrays(columns, fields=ANNOTATION)
        fired = [batch.rules for batch in batches]
        rules = by_document(fired, documents, None if earlier is None else earlier.field(RULES.name))
        return pa.StructArray.from_arrays([*columns, rules], fields=[*ANNOTATION, RULES])

    @property
    def types(self) -> Sequence[str]:
        """The tagger's types, and then those that only rules give."""
        return self.rules.types if self.rules else self.tagger.architecture.types

    def find(self, tokens: Tokens, wanted: Spans | None = None) -> tuple[Spans, np.ndarray]:
        """Return the mentions and their scores, before any rule. The `wanted` spans are sure to be read."""
        spans, scores = self.tagger.tag(tokens, self._turn, wanted)
        if not self.linker:
            return spans, scores
        with self._turn:
            return self.linker.complete(tokens, spans, scores, self.tagger.architecture.types)

    def link(self, tokens: Tokens, spans: Spans, dates: Any, collections: Any) -> tuple[pa.Array, pa.Array]:
        """Return each mention's entity id and link score, before any rule."""
        if not self.linker or not len(spans.first):
            return pa.nulls(len(spans.first), pa.string()), pa.nulls(len(spans.first), pa.float32())
        with self._turn:
            entities, confidences = self.linker.link(tokens, spans, self.types, dates, collections)
        return entities, pa.array(confidences, pa.float32(), from_pandas=True)

    def cut(self, texts: list[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
        """Return the passages, where each starts in its text, and the offsets of each text's passages."""
        if max(map(len, texts), default=0) <= self._passage_limit:
            return texts, np.zeros(len(texts), np.int32), np.arange(len(texts) + 1)
        starts = [list(passage_starts(text, self._passage_limit)) for text in texts]
        passages = [
            text[a:b] for text, cuts in zip(texts, starts, strict=True) for a, b in pairwise([*cuts, len(text)])
        ]
        return passages, np.concatenate(starts, dtype=np.int32), offsets_of(list(map(len, starts)))

    def _in_batches(self, passages: list[str], work: Callable[[Tokens, slice], _Batch]) -> list[_Batch]:
        """Tokenize runs of passages and work on them. With a GPU, threads prepare and finish batches side by side."""
        sizes = np.fromiter(map(len, passages), np.int64, len(passages))
        cuts = budget_groups(sizes, self._budget.most).tolist()

        def within_memory(first: int, stop: int) -> list[_Batch]:
            def work_on(part: slice) -> _Batch:
                rows = slice(first + part.start, first + part.stop)
                return work(self.tokenizer(passages[rows]), rows)

            return self._budget.spend(sizes[first:stop], work_on)

        with threads_for(self.tagger.architecture.preset), ThreadPoolExecutor(_GPU_THREADS) as pool:
            each = pool.map if self.tagger.calibration.is_cuda and len(cuts) > 2 else map
            return list(chain.from_iterable(each(within_memory, cuts[:-1], cuts[1:])))

    def _annotate(self, tokens: Tokens, origins: np.ndarray, about: pa.RecordBatch) -> _Batch:
        types, fired = self.types, []
        if self.rules:
            matches = self.rules.match(tokens, about["dates"])
        if "mentions" in about.schema.names:
            spans, scores = _as_spans(about["mentions"], tokens, origins, types)
        else:
            spans, scores = self.find(tokens, matches if self.rules else None)
            if self.rules:
                spans, scores, on_mentions = self.rules.respan(tokens, matches, spans, scores)
                fired.append(on_mentions)
        passage = row_at(tokens.documents, spans.first)
        entities, link_scores = self.link(tokens, spans, about["dates"], about["collections"])
        if self.rules:
            entities, link_scores, on_links = self.rules.relink(tokens, matches, spans, entities, link_scores)
            fired.append(on_links)
        columns = [
            tokens.starts[spans.first] + origins[passage],
            tokens.ends[spans.stop - 1] + origins[passage],
            pa.array(tokens.span_texts(spans), pa.string()),
            pa.array(types, pa.string()).take(spans.label),
            scores,
            entities.cast(pa.string()),
            link_scores,
        ]
        counts = np.bincount(passage, minlength=len(origins)), np.diff(tokens.documents), self._count_unknown(tokens)
        return _Batch(pa.StructArray.from_arrays(columns, fields=MENTION), np.stack(counts), by_passage(fired, tokens))

    def _count_unknown(self, tokens: Tokens) -> np.ndarray:
        lexicon, words = self.tagger.lexicon, tokens.words
        if not len(lexicon.words):
            return np.zeros(len(tokens.texts), np.int64)
        is_unknown_word = lexicon.rows(hash_strings(words.keys)) < 0
        unknown = np.flatnonzero(is_unknown_word[words.forms[tokens.word_of_token]])
        return np.diff(unknown.searchsorted(tokens.documents))


def _as_spans(
    mentions: pa.ListArray, tokens: Tokens, origins: np.ndarray, types: Sequence[str]
) -> tuple[Spans, np.ndarray]:
    """Return the mentions that lie in each passage, given all those of its document, and their scores."""
    flat, passage = mentions.flatten(), rows_of(offsets_of(mentions.value_lengths().to_numpy()))
    start, end = (flat.field(name).to_numpy() - origins[passage] for name in ("start", "end"))
    inside = (start >= 0) & (start < np.array(list(map(len, tokens.texts)))[passage])
    first, stop = tokens.cover(passage[inside], start[inside], end[inside])
    labels = pc.index_in(flat.field("type"), pa.array(types, pa.string())).to_numpy().astype(np.int64)
    return Spans(first, stop, labels[inside]), flat.field("score").to_numpy()[inside]


def _about_texts(n_texts: int, **given: Any) -> pa.RecordBatch:
    """Return a column of strings for each sequence that has an entry for every text, and of nulls for each None."""
    columns = {}
    for name, values in given.items():
        if values is not None and len(values) != n_texts:
            raise InputError(f"got {n_texts} texts but {len(values)} {name}.")
        columns[name] = as_strings(pa.nulls(n_texts) if values is None else pa.array(values, from_pandas=True))
    return pa.record_batch(columns)
