"""The whole `annotate` job on one core, beside spaCy's bare NER loop and our own bare Python API.

python benchmarks/annotate.py --language nl [--model MODEL] [--news] [--runs 3]
"""

import argparse
import os
import random
import tempfile
from collections import deque
from functools import partial
from pathlib import Path
from statistics import median

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import pyarrow.dataset as ds
import spacy
from in_process import seconds
from news_feed import feed
from spacy.training import Example
from timed_jobs import Document, annotate, data_folder, read_documents, start_up, write_documents

import elcore
from elcore.corpus import read_examples
from elcore.formats.markup import strip_html

SAMPLE = Path(__file__).parents[1] / "jobs/sample"
SAMPLED = {"nl": 600_000, "zh": 120_000}  # The characters that spaCy is timed on.


def spacy_speed(language: str, texts: list[str], characters: int) -> float:
    """Return the characters a second of spaCy's default NER, at its better batch size, on random paragraphs.

    Its speed follows its architecture, so a short training on the bundled sample is enough.
    """
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank(language)
    nlp.add_pipe("ner")
    examples = [
        Example.from_dict(nlp.make_doc(each.text), {"entities": [(m.start, m.end, m.type) for m in each.mentions]})
        for each in read_examples(SAMPLE / language / "train.jsonl", "utf-8")
    ]
    optimizer = nlp.initialize(lambda: examples)
    for batch in spacy.util.minibatch(examples * 5, 16):
        nlp.update(batch, sgd=optimizer)
    paragraphs = [paragraph for text in texts for paragraph in text.split("\n") if paragraph]
    sample = random.Random(0).sample(paragraphs, len(paragraphs) * characters // sum(map(len, paragraphs)))
    trials = (seconds(partial(deque, nlp.pipe(sample, batch_size=size), maxlen=0))[0] for size in (32, 256))
    return sum(map(len, sample)) / min(trials)


def bare_seconds(model: Path, documents: list[Document]) -> float:
    loaded = elcore.load(model)
    texts, dates = [each["text"] for each in documents], [each["date"] for each in documents]
    loaded.annotate([texts[0][:200]])
    return seconds(lambda: loaded.annotate(texts, dates))[0]


def check(out: Path, documents: list[Document]) -> int:
    """Check that each document is there once, with exact offsets. Return the number of mentions."""
    texts, n_mentions = {each["id"]: each["text"] for each in documents}, 0
    for batch in ds.dataset(out).to_batches(columns=["id", "mentions"], batch_size=64):
        for row in batch.to_pylist():
            text = texts.pop(row["id"])
            assert all(text[each["start"] : each["end"]] == each["text"] for each in row["mentions"])
            n_mentions += len(row["mentions"])
    assert not texts
    return n_mentions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--language", choices=["nl", "zh"], required=True)
    parser.add_argument("--model", type=Path, help="Default: the starter.")
    parser.add_argument("--news", action="store_true", help="Short items with HTML, in place of the archive.")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    model = arguments.model or elcore.starter(arguments.language)
    with tempfile.TemporaryDirectory() as scratch:
        folder, archive, flags = Path(scratch), data_folder(f"archive-{arguments.language}"), []
        if arguments.news:
            items = list(feed())
            archive, flags = write_documents(folder / "feed.jsonl", items), ["--strip-html"]
            documents = [each | {"text": strip_html(each["text"]), "date": None} for each in items]
        else:
            documents = list(read_documents(archive))
        texts = [each["text"] for each in documents]
        bare = bare_seconds(model, documents)  # First, so that kernels are compiled and files cached.
        empty = start_up(documents, model, folder, cores=1)
        jobs, peers = [], []
        for run in range(arguments.runs):
            jobs.append(annotate(archive, model, folder / f"out-{run}", 1, *flags))
            peers.append(sum(map(len, texts)) / spacy_speed(arguments.language, texts, SAMPLED[arguments.language]))
            print(f"run {run + 1}: job {jobs[-1].seconds:.1f} s, spaCy {peers[-1]:.0f} s", flush=True)
        n_mentions = check(folder / "out-0", documents)
    job, peer = median(each.seconds for each in jobs), median(peers)
    tokens = jobs[0].summary["tokens"]
    print(f"{len(documents):,} documents, {tokens:,} tokens, {n_mentions:,} mentions; all there once, offsets exact")
    for name, spent in (("whole job", job), ("Python API", bare), ("spaCy, from a sample", peer)):
        print(f"{name:22} {spent:7.1f} s {tokens / spent:10,.0f} tokens/s {peer / spent:5.1f} times spaCy")
    print(
        f"start-up {empty.seconds:.1f} s; beyond it the job has {bare / (job - empty.seconds):.0%} of the API's speed"
    )
    print(f"peak memory of a Python worker: {max(each.megabytes['worker'] for each in jobs):,.0f} MB")


if __name__ == "__main__":
    main()
