"""Word clustering beside ClusterCat: one tokenized file, the same cores, one scorer.

usage: python benchmarks/clusters.py ARCHIVE --language nl --clustercat PROGRAM --work FOLDER [--clusters 200 800]
"""

import argparse
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from in_process import archive_batches, seconds
from timed_jobs import YEARMARK, timed

from elcore.text import Tokenizer

MIN_COUNT = 3


def write_corpus(archive: str, language: str, path: Path) -> None:
    """Write lower-cased words, one sentence a line."""
    with path.open("w", encoding="utf-8") as corpus:
        for batch in archive_batches(archive):
            words = Tokenizer(language)(batch["text"]).words
            spellings = pc.replace_substring_regex(pc.utf8_lower(words.vocabulary), r"[\s\pZ]", "_")
            sentences = pa.ListArray.from_arrays(words.sentences, spellings.take(words.forms))
            corpus.writelines(f"{line}\n" for line in pc.binary_join(sentences, " ").to_pylist())


class Scorer:
    """Training-set perplexity of p(cluster | neighbour) p(word | cluster), computed without the product's code.

    Rare words count as one word, and that word and the sentence boundary each have a cluster to themselves.
    """

    def __init__(self, corpus: Path) -> None:
        lines = pa.array(corpus.read_text(encoding="utf-8").replace("\n", " \n\t").split("\t")[:-1])
        tokens = pc.split_pattern(lines, " ").flatten().dictionary_encode()
        words, ids = tokens.dictionary.to_pandas(), tokens.indices.to_numpy()
        self.words = words.where(np.bincount(ids) >= MIN_COUNT, " ")
        ids = pd.factorize(self.words)[0][ids]
        self.words = self.words.drop_duplicates()
        self.bigrams = pd.DataFrame({"left": np.roll(ids, 1), "right": ids}).value_counts().reset_index()

    def perplexities(self, path: Path) -> tuple[float, float]:
        """Return the perplexity reading forward and reading backward."""
        given = dict(line.split("\t")[:2] for line in path.read_text(encoding="utf-8").split("\n")[:-1])
        given |= {" ": "rare", "\n": "boundary"}
        clusters = pd.factorize(pd.Series([given[word] for word in self.words]))[0]
        return self._perplexity(clusters, "left", "right"), self._perplexity(clusters, "right", "left")

    def _perplexity(self, clusters: np.ndarray, history: str, word: str) -> float:
        rows = self.bigrams.assign(cluster=clusters[self.bigrams[word]])

        def total(*keys: str) -> pd.Series:
            return rows.groupby(list(keys))["count"].transform("sum")

        probability = total(history, "cluster") / total(history) * total(word) / total("cluster")
        return float(np.exp(-np.average(np.log(probability), weights=rows["count"])))


def run_yearmark(corpus: Path, language: str, n_clusters: int, flags: list[str]) -> tuple[dict, Path]:
    """Run into a new folder, so that no counts are reused."""
    out = corpus.parent / f"yearmark-{time.time_ns()}"
    command = [*YEARMARK, "features", "--archive", corpus, "--language", language, "--out", out]
    timing = timed([*command, "--pretokenized", "--only", "words", "--clusters", n_clusters, *flags])
    row = {"seconds": timing.seconds, "exchange_seconds": timing.summary["exchange_seconds"]}
    return row, out / f"clusters-{n_clusters}.tsv"


def run_clustercat(program: str, corpus: Path, n_clusters: int, cores: int) -> tuple[dict, Path]:
    out = corpus.parent / f"clustercat-{corpus.stem}-{n_clusters}.tsv"
    options = ["--classes", n_clusters, "--threads", cores, "--min-count", MIN_COUNT]
    command = list(map(str, [program, "--in", corpus, "--out", out, *options]))
    return {"seconds": seconds(lambda: subprocess.run(command, capture_output=True, check=True))[0]}, out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive")
    parser.add_argument("--language", required=True)
    parser.add_argument("--work", type=Path, required=True, help="folder for the corpus and the clusterings")
    parser.add_argument("--clustercat", help="path of the clustercat program")
    parser.add_argument("--clusters", type=int, nargs="+", default=[200, 800])
    parser.add_argument("--shards", type=int, help="also run distributed, with one executor process per core")
    arguments = parser.parse_args()

    cores = len(os.sched_getaffinity(0))
    arguments.work.mkdir(parents=True, exist_ok=True)
    corpus = arguments.work / f"{arguments.language}.txt"
    write_corpus(arguments.archive, arguments.language, corpus)
    scorer = Scorer(corpus)
    modes = {"yearmark": ["--master", f"local[{cores}]", "--exchange", "local"]}
    if arguments.shards:
        cluster = ["--master", f"local-cluster[{cores},1,1024]", "--shards", str(arguments.shards)]
        modes["yearmark distributed"] = [*cluster, "--exchange", "distributed"]
    for n_clusters in arguments.clusters:
        runs = {name: run_yearmark(corpus, arguments.language, n_clusters, flags) for name, flags in modes.items()}
        if arguments.clustercat:
            runs["clustercat"] = run_clustercat(arguments.clustercat, corpus, n_clusters, cores)
        for name, (row, path) in runs.items():
            forward, backward = scorer.perplexities(path)
            row |= {"forward": forward, "backward": backward, "mean": (forward * backward) ** 0.5}
            print(name, n_clusters, *(f"{key}={value:.2f}" for key, value in row.items()), sep="\t", flush=True)


if __name__ == "__main__":
    main()
