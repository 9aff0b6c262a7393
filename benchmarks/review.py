"""What 40 corrected documents teach the Dutch starter, drawn at random as `export` does, or chosen by doubt.

    python benchmarks/review.py [--split dev] [--model MODEL]

CoNLL-2002's training file is the archive, and its labels stand in for the editor.
"""

import argparse
import hashlib
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import pyarrow as pa
from accuracy import as_typed
from timed_jobs import data_folder, write_documents
from unknown_names import engine_over

import elcore
from elcore.corpus import Example, read_examples
from elcore.scoring import tagging_scores
from jobs.answers.engine import Engine
from jobs.commands import run_command
from jobs.commands.export.review import at_random
from jobs.commands.train.settings import TrainSettings

DOCUMENTS, SEEDS = 40, range(3)
_AFFORDABLE_TOKENS = 1000
"""A longer document counts for as much less as it is longer, since someone has to read it."""
_CANDIDATES_PER_PLACE = 20


def most_doubtful(engine: Engine, count: int) -> list[str]:
    """Take the text with the most doubt (1 − score) about spellings that no earlier one has, `count` times."""
    engine.keep(
        "doubts",
        f"""
        SELECT text_hash, lower(text) AS spelling,
            max((1 - CAST(score AS double)) / greatest(1, n_tokens / {_AFFORDABLE_TOKENS})) AS doubt
        FROM found GROUP BY ALL""",
    )
    doubts: dict[str, dict[str, float]] = defaultdict(dict)
    for row in engine.rows(f"""
        WITH candidates AS (
            SELECT text_hash FROM doubts GROUP BY text_hash
            ORDER BY round(sum(doubt), 6) DESC, text_hash LIMIT {_CANDIDATES_PER_PLACE * count}
        )
        SELECT * FROM doubts SEMI JOIN candidates USING (text_hash) ORDER BY text_hash, spelling"""):
        doubts[row["text_hash"]][row["spelling"]] = row["doubt"]
    return _covering(doubts, count)


def _covering(doubts: dict[str, dict[str, float]], count: int) -> list[str]:
    holders = defaultdict(list)
    for text_hash, spellings in doubts.items():
        for spelling in spellings:
            holders[spelling].append(text_hash)
    gains = {text_hash: sum(spellings.values()) for text_hash, spellings in doubts.items()}
    chosen: list[str] = []
    while gains and len(chosen) < count:
        best = max(gains, key=gains.__getitem__)
        chosen.append(best)
        del gains[best]
        for spelling in doubts[best]:
            for other in gains.keys() & holders.pop(spelling, ()):
                gains[other] -= doubts[other][spelling]
    return chosen


def f1(model: Path, examples: list[Example]) -> float:
    found = elcore.load(model).annotate([each.text for each in examples])
    return 100 * tagging_scores([each.mentions for each in examples], found)["f1"]


def f1_after(base: Path, corrected: list[Example], seed: int, test: list[Example]) -> float:
    rows = ({"text": each.text, "mentions": [(m.start, m.end, m.type) for m in each.mentions]} for each in corrected)
    with tempfile.TemporaryDirectory() as scratch:
        train, out = write_documents(Path(scratch, "corrected.jsonl"), rows), Path(scratch, "model")
        run_command(TrainSettings.parse({"base": str(base), "train": str(train), "seed": seed, "out": str(out)}))
        return f1(out, test)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--model", type=Path, help="In place of the starter.")
    parser.add_argument("--choose", nargs="+", choices=("random", "doubtful"), default=("random", "doubtful"))
    options = parser.parse_args()
    base = options.model or elcore.starter("nl")
    files = ("ned.train", {"dev": "ned.testa", "test": "ned.testb"}[options.split])
    archive, test = ([as_typed(each) for each in read_examples(data_folder("conll2002-nl") / name)] for name in files)
    by_hash = {hashlib.sha256(each.text.encode()).hexdigest(): each for each in archive}
    found = elcore.load(base).annotate_arrow(pa.array([each.text for each in by_hash.values()])).to_pylist()
    with engine_over([row | {"id": key, "text_hash": key} for key, row in zip(by_hash, found, strict=True)]) as engine:
        choices = {
            "random": [at_random(engine, DOCUMENTS, seed) for seed in SEEDS],
            "doubtful": [most_doubtful(engine, DOCUMENTS) for _ in SEEDS],
        }
    print(f"{'before':10}F1 {f1(base, test):.1f}", flush=True)
    for name in options.choose:
        draws = choices[name]
        scores = [f1_after(base, [by_hash[key] for key in draws[seed]], seed, test) for seed in SEEDS]
        words = fmean(sum(len(by_hash[key].text.split()) for key in draw) for draw in draws)
        by_seed = ", ".join(f"{score:.1f}" for score in scores)
        print(f"{name:10}F1 {fmean(scores):.1f} ({by_seed}), from {words:,.0f} words", flush=True)


if __name__ == "__main__":
    main()
