"""Word clusters at each granularity: from nothing, from earlier ones, or from a checkpoint."""

import io
import time
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from cluster_features.cluster_files import cluster_table, imported_table, parse_clusters
from cluster_features.counts import Vocabulary, positions
from cluster_features.exchange.objective import Problem
from cluster_features.exchange.search import State, first_state, search
from cluster_features.shards import Shards, SparkShards
from cluster_features.tally import keys_of
from elcore.errors import InputError
from elcore.formats.files import open_text
from elcore.text import Tokenizer
from jobs.commands.features.folder import FeatureFolder, keep_missing, table_fingerprint
from jobs.commands.features.settings import FeaturesSettings
from jobs.commands.shared.summary import progress
from jobs.storage import FileSystem, local_file
from jobs.storage.base import hidden_beside
from jobs.storage.fingerprints import fingerprint

Granularities = dict[int, pa.Table | None]
"""For each number of clusters, the rows of `word_clusters` that must stay."""


class Clustering(BaseModel):
    """How the exchange went for one number of clusters."""

    n_clusters: int
    new_words: int
    sweeps: int
    resumed_after: int
    converged: bool
    perplexity: float
    seconds: float


@dataclass(frozen=True)
class Checkpoints:
    """The state of a distributed exchange after its last sweep, kept beside the output until that is published."""

    fs: FileSystem
    path: str

    @classmethod
    def beside(cls, out: FeatureFolder) -> "Checkpoints":
        return cls(out.fs, hidden_beside(out.path, "checkpoints"))

    def load(self, key: str) -> State | None:
        if not self.fs.exists(f"{self.path}/{key}.npz"):
            return None
        with np.load(io.BytesIO(self.fs.read(f"{self.path}/{key}.npz"))) as saved:
            return State(saved["clusters"], int(saved["sweeps"]), float(saved["objective"]), bool(saved["converged"]))

    def save(self, key: str, state: State) -> None:
        content, draft = io.BytesIO(), f"{self.path}/{key}.draft"
        np.savez(content, **state._asdict())
        self.fs.write(draft, content.getvalue())
        self.fs.sync(draft)
        self.fs.rename(draft, f"{self.path}/{key}.npz")

    def clear(self) -> None:
        self.fs.delete(self.path)


def split_granularities(table: pa.Table) -> dict[int, pa.Table]:
    return {n: table.filter(pc.field("n_clusters") == n) for n in table["n_clusters"].unique().to_pylist()}


def plan_granularities(settings: FeaturesSettings, tokenizer: Tokenizer, earlier: pa.Table | None) -> Granularities:
    """Take the granularities from the table to extend, else from the files to import, else from --clusters."""
    planned: Granularities = {} if earlier is None else {**split_granularities(earlier)}
    for path in settings.import_clusters:
        with open_text(local_file(path), settings.encoding) as lines:
            clusters = parse_clusters(lines, path)
        table = imported_table(clusters, keys_of(pa.array(clusters), tokenizer).to_pylist())
        if (n_clusters := table["n_clusters"][0].as_py()) in planned:
            raise InputError(f"{path}: is the second file with {n_clusters} clusters. Import one of each size.")
        planned[n_clusters] = table
    if earlier is not None and "clusters" in settings.model_fields_set and set(settings.clusters) != planned.keys():
        raise InputError(f"{settings.extend}: has {','.join(map(str, planned))} clusters. Leave out --clusters.")
    return dict(sorted(planned.items())) or dict.fromkeys(sorted(settings.clusters))


def check_enough_words(vocabulary: Vocabulary, planned: Granularities, settings: FeaturesSettings) -> None:
    for n_clusters, fixed in planned.items():
        if fixed is None and len(vocabulary) < n_clusters:
            raise InputError(
                f"{settings.archive}: has {len(vocabulary):,} words that occur {settings.min_count} times or more, "
                f"fewer than {n_clusters:,} clusters. Lower --clusters or --min-count."
            )
        if fixed is not None and (positions(vocabulary.words, fixed["word"]) < 0).all():
            raise InputError(
                f"{settings.archive}: has no word of the given clusters. Check that the two belong together."
            )


@dataclass(frozen=True)
class WordClusterer:
    """`counts_id` names the counts, so that a checkpoint of other counts is never taken up."""

    neighbours: Shards
    vocabulary: Vocabulary
    settings: FeaturesSettings
    checkpoints: Checkpoints
    counts_id: str

    def cluster(self, n_clusters: int, fixed: pa.Table | None) -> tuple[pa.Table, Clustering]:
        """Cluster the vocabulary around the `fixed` rows."""
        started, settings, words = time.perf_counter(), self.settings, self.vocabulary.words
        known = np.full(len(words), -1)
        if fixed is not None:
            known = np.append(fixed["cluster"], -1)[positions(words, fixed["word"])]
        sides = 1 if settings.objective == "forward" else 2
        problem = Problem(self.vocabulary.counts, n_clusters, sides, np.flatnonzero(known < 0))
        start_id = table_fingerprint(pa.table({"word": words, "known": known}))
        key = fingerprint((self.counts_id, start_id, n_clusters, sides, settings.seed))

        distributed = isinstance(self.neighbours, SparkShards)
        first = (distributed and self.checkpoints.load(key)) or first_state(known, n_clusters, settings.seed)
        if first.sweeps:
            progress(f"{n_clusters} clusters: resuming after sweep {first.sweeps}.")
        state = first
        for state in search(self.neighbours, problem, first, settings.seed, settings.max_sweeps, progress):
            if distributed:
                self.checkpoints.save(key, state)
        ending = "converged" if state.converged else "not converged; --max-sweeps stopped it"
        progress(f"{n_clusters} clusters: {ending} after {state.sweeps} sweeps.")

        report = Clustering(
            n_clusters=n_clusters,
            new_words=len(problem.movable),
            sweeps=state.sweeps,
            resumed_after=first.sweeps,
            converged=state.converged,
            perplexity=np.exp(-state.objective),
            seconds=time.perf_counter() - started,
        )
        return keep_missing(cluster_table(words, problem.counts[:-2], n_clusters, state.clusters), fixed), report
