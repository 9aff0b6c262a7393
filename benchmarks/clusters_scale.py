"""Time and memory of word clustering on generated archives whose vocabulary grows with their size.

usage: python benchmarks/clusters_scale.py --work FOLDER [--millions 13 130] [flags for `yearmark features`]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from timed_jobs import YEARMARK, timed

CLASSES = 1000
SENTENCE, DOCUMENT, FILE = 20, 25, 2000  # Words in a sentence, sentences in a document, documents in a file.


def zipf(random: np.random.Generator, exponent: float, size: int) -> np.ndarray:
    """Draw ranks from 0, with no largest one."""
    return np.minimum(random.pareto(exponent - 1, size), 1e12).astype(np.int64)


def write_million(path: Path, number: int, exponent: float) -> None:
    """Write a million words from a chain of hidden classes, each with an endless supply of ever rarer words."""
    random, n_sentences = np.random.default_rng(number), DOCUMENT * FILE
    successors = np.random.default_rng(0).pareto(0.25, (CLASSES, 4096)).clip(0, 1e12).astype(np.int64) % CLASSES
    hidden, words = np.zeros(n_sentences, np.int64), []
    for _ in range(SENTENCE):
        hidden = successors[hidden, zipf(random, 1.25, n_sentences) % 4096]
        words.append(zipf(random, exponent, n_sentences) * CLASSES + hidden)
    texts = pa.array(np.column_stack(words).ravel()).cast(pa.string())
    for size, separator in ((SENTENCE, " "), (DOCUMENT, "\n")):
        texts = pc.binary_join(pa.ListArray.from_arrays(np.arange(0, len(texts) + 1, size), texts), separator)
    pq.write_table(pa.table({"date": [f"{2000 + number // 13}-01-01"] * FILE, "text": texts}), path)


def measure(command: list[object]) -> dict[str, float]:
    """Run a job; return its figures, the CPU time of all its processes, and the largest resident size by role."""
    _, cpu_seconds, megabytes, summary = timed(command)
    figures = {key: summary[key] for key in ("tokens", "words", "word_pairs", "seconds", "exchange_seconds")}
    figures |= {"sweeps": summary["clusterings"][-1]["sweeps"], "cpu_seconds": cpu_seconds}
    return figures | {f"{role}_mb": peak for role, peak in megabytes.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--work", type=Path, required=True, help="folder for the archives and the results")
    parser.add_argument("--millions", type=int, nargs="+", default=[13, 130], help="sizes in millions of tokens")
    parser.add_argument("--exponent", type=float, default=1.72, help="Zipf exponent; lower gives more rare words")
    arguments, flags = parser.parse_known_args()
    for millions in arguments.millions:
        archive = arguments.work / f"archive-{millions}-{arguments.exponent}"
        archive.mkdir(parents=True, exist_ok=True)
        for number in range(millions):
            if not (path := archive / f"{number}.parquet").exists():
                write_million(path, number, arguments.exponent)
        out = arguments.work / f"features-{time.time_ns()}"
        command = [*YEARMARK, "features", "--archive", archive, "--out", out]
        row = measure([*command, "--language", "nl", "--pretokenized", "--only", "words", *flags])
        print(*(f"{key}={value:,.0f}" for key, value in row.items()), sep="\t", flush=True)


if __name__ == "__main__":
    main()
