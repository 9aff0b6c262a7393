"""What the archive knows about words and phrases: the feature tables, joined for look-up."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from elcore.arrow_files import map_table, write_table
from elcore.errors import InputError
from elcore.feature_folder import DESCRIPTION, TABLES, read_description
from elcore.text import CASES, fold
from elcore.text.hashing import HashIndex, hash_strings

_SMOOTHING = 0.2  # λ in the paper's p(c|w)
_PHRASES = pa.schema({"phrase": pa.string(), "cluster": pa.int32()})


@dataclass(frozen=True, eq=False)
class Lexicon:
    """`words` has `word` and `hash`, then `capitals`, `vector` and one `clusters_N` per granularity, where present."""

    words: pa.Table
    phrases: pa.Table
    origins: dict[str, str]  # By table: an id that changes when its cluster numbers or vectors mean something else.

    @classmethod
    def empty(cls) -> "Lexicon":
        return cls(pa.schema({"word": pa.string(), "hash": pa.uint64()}).empty_table(), _PHRASES.empty_table(), {})

    @classmethod
    def from_features(cls, folder: Path, language: str) -> "Lexicon":
        """Join the tables that `yearmark features` wrote."""
        about = read_description(folder / DESCRIPTION)
        if about.language != language:
            raise InputError(f"{folder}: holds features for {about.language!r}, but the model is for {language!r}.")
        tables = {name: parquet.read_table(folder / name) for name in TABLES.values() if (folder / name).exists()}
        origins = {name: origin for name, origin in about.origins.items() if name in tables}
        phrases = tables.pop(TABLES["phrases"], _PHRASES.empty_table()).select(_PHRASES.names).cast(_PHRASES)
        words = _join(tables) if tables else cls.empty().words
        return cls(words, phrases.sort_by("phrase"), origins)

    @classmethod
    def load(cls, folder: Path, origins: dict[str, str]) -> "Lexicon":
        return cls(map_table(folder / "words.arrow"), map_table(folder / "phrases.arrow"), origins)

    def save(self, folder: Path) -> None:
        write_table(self.words, folder / "words.arrow")
        write_table(self.phrases, folder / "phrases.arrow")

    def replaced_by(self, other: "Lexicon") -> "Lexicon":
        """Return the parts of an extended lexicon that this one has too, as a model has weights for no others."""
        if changed := [name for name, origin in self.origins.items() if other.origins.get(name) != origin]:
            raise InputError(f"--features: {', '.join(changed)} do not extend the model's. Use `features --extend`.")
        if missing := set(self.words.column_names) - set(other.words.column_names):
            raise InputError(f"--features: the model also needs {', '.join(sorted(missing))}. Extend every table.")
        phrases = other.phrases if len(self.phrases) else self.phrases
        return Lexicon(other.words.select(self.words.column_names), phrases, self.origins)

    @cached_property
    def _index(self) -> HashIndex:
        return HashIndex(self.words["hash"].to_numpy())

    def rows(self, key_hashes: np.ndarray) -> np.ndarray:
        """Return each word's row, or -1. The methods below take these rows."""
        return self._index.find(key_hashes)

    def clusters(self, rows: np.ndarray) -> list[np.ndarray]:
        """Return the words' clusters at each granularity, coarsest first, with -1 for none."""
        names = [name for name in self.words.column_names if name.startswith("clusters_")]
        return [self._values(name, rows, -1)[:, 0] for name in names]

    def capitals(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the smoothed p(c|w) as [words, 5], and how often each word was counted."""
        counts = np.zeros((len(rows), len(CASES)), np.float32)
        if "capitals" in self.words.column_names:
            counts = self._values("capitals", rows, 0)
        return (counts + _SMOOTHING) / (counts + _SMOOTHING).sum(1, keepdims=True), counts.sum(1)

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        """Return unit vectors as [words, width], zero for unknown words. Without vectors the width is 0."""
        if "vector" not in self.words.column_names:
            return np.zeros((len(rows), 0), np.float32)
        return self._values("vector", rows, 0).astype(np.float32)

    def _values(self, name: str, rows: np.ndarray, default: int) -> np.ndarray:
        column = self.words[name].chunk(0)
        values = column.flatten().to_numpy().reshape(len(column), -1)[rows]
        values[rows < 0] = default
        return values


def _join(tables: dict[str, pa.Table]) -> pa.Table:
    words = pc.unique(pa.concat_arrays([fold(table["word"]) for table in tables.values()])).sort()
    columns = {"word": words, "hash": pa.array(hash_strings(words))}

    def add(name: str, table: pa.Table, values: np.ndarray, default: int) -> None:
        spread = np.full((len(words), values.shape[1]), default, values.dtype)
        rows, firsts = np.unique(pc.index_in(fold(table["word"]), words).to_numpy(), return_index=True)
        spread[rows] = values[firsts]  # Of words with one key, the most frequent comes first.
        columns[name] = pa.FixedSizeListArray.from_arrays(spread.ravel(), values.shape[1])

    if table := tables.get(TABLES["capitals"]):
        add("capitals", table, np.stack([table[case].to_numpy() for case in CASES], 1).astype(np.float32), 0)
    if table := tables.get(TABLES["words"]):
        for size in sorted(pc.unique(table["n_clusters"]).to_pylist()):
            part = table.filter(pc.field("n_clusters") == size)
            add(f"clusters_{size}", part, part["cluster"].to_numpy().astype(np.int32)[:, None], -1)
    if table := tables.get(TABLES["vectors"]):
        vectors = pc.list_flatten(table["vector"]).to_numpy().reshape(len(table), -1)
        vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
        add("vector", table, vectors.astype(np.float16), 0)
    return pa.table(columns)
