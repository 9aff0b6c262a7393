"""The taggers' exact-span F1 on the test sets, and the paper's Tables 4 and 5 on our data.

    python benchmarks/accuracy.py presets --work W [--sets conll2002-nl ...] [--presets crf lstm] [--seeds 3]
    python benchmarks/accuracy.py ablation --work W [--presets crf]

Features and models are kept in W, and a later run builds only those that are missing. YEARMARK_DATA names the data.
"""

import argparse
import re
import shutil
import subprocess
import sys
import time
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from timed_jobs import YEARMARK, data_folder, write_documents

import elcore
from elcore.corpus import Example, read_examples
from elcore.scoring import tagging_scores


class DataSet(NamedTuple):
    language: str
    train: str
    dev: str
    test: str
    archive: str | None


SETS = {
    "conll2002-nl": DataSet("nl", "ned.train", "ned.testa", "ned.testb", "archive-nl"),
    "hipe2020-de": DataSet("de", "train.tsv", "dev.tsv", "test.tsv", None),
    "resume-zh": DataSet("zh", "train.bmes", "dev.bmes", "test.bmes", "archive-zh"),
    "ccks2019": DataSet("zh", "train.jsonl", "dev.jsonl", "test.jsonl", "archive-zh"),
}
DUTCH = "conll2002-nl"
PLAIN = ("--language", "nl", "--encoder", "none", "--preset", "crf")
SECOND_CORPUS = "wikineural-nl/val.conllu"


def yearmark(*arguments: object) -> None:
    subprocess.run([*YEARMARK, *map(str, arguments)], check=True, stdout=sys.stderr)


class Bench:
    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work = data, work

    def features(self, name: str) -> Path | None:
        """As in the paper, the Dutch phrases are the names that a first, plain model finds."""
        language, *_, archive = SETS[name]
        if archive is None:
            return None
        out = self.work / f"features-{language}"
        if not out.exists():
            source = ["--model", self.build("train", name, "first", *PLAIN)] if name == DUTCH else []
            yearmark("features", "--archive", self.data / archive, "--language", language, "--out", out, *source)
        return out

    def model(self, name: str, preset: str, seed: int) -> Path:
        if preset == "no-labels":
            return self.distilled_without_labels(name, seed)
        features = self.features(name)
        options = ["--features", features] if features else []
        if preset == "distilled":
            options += ["--teacher", self.model(name, "transformer", 0), "--archive", self.data / SETS[name].archive]
            return self.build("distill", name, f"{preset}-{seed}", "--seed", seed, *options)
        options += ["--language", SETS[name].language, "--preset", preset]
        return self.build("train", name, f"{preset}-{seed}", "--seed", seed, *options)

    def distilled_without_labels(self, name: str, seed: int) -> Path:
        """The student gets the archive and the bare text of the training file."""
        out, archive = self.work / f"{name}-no-labels-{seed}", self.work / f"{name}-text"
        if not out.exists():
            teacher = self.work / f"{name}-transformer-0"
            teacher = teacher if teacher.exists() else self.model(name, "transformer", 0)
            shutil.copytree(self.data / SETS[name].archive, archive, copy_function=shutil.copyfile, dirs_exist_ok=True)
            archive.chmod(0o755)
            examples = read_examples(self.data / name / SETS[name].train)
            write_documents(archive / "train.jsonl", ({"text": as_typed(each).text} for each in examples))
            yearmark("distill", "--teacher", teacher, "--archive", archive, "--seed", seed, "--out", out)
        return out

    def build(self, command: str, name: str, variant: str, *options: object) -> Path:
        out, folder = self.work / f"{name}-{variant}", self.data / name
        if not out.exists():
            started = time.monotonic()
            yearmark(
                command, "--train", folder / SETS[name].train, "--dev", folder / SETS[name].dev, "--out", out, *options
            )
            print(f"{out.name}: trained in {time.monotonic() - started:.0f} s", file=sys.stderr)
        return out

    def measure(self, name: str, folder: Path) -> dict[str, float]:
        model = elcore.load(folder)
        test = read_examples(self.data / name / SETS[name].test)
        seen = {
            each.text for example in read_examples(self.data / name / SETS[name].train) for each in example.mentions
        }

        def run(examples: list[Example]) -> tuple[list, list]:
            return [each.mentions for each in examples], model.annotate([each.text for each in examples])

        gold, found = run(test)
        scores = tagging_scores(gold, found)
        unseen = ([[each for each in mentions if each.text not in seen] for mentions in side] for side in (gold, found))
        results = {
            "F1": scores["f1"],
            "unseen": tagging_scores(*unseen)["f1"],
            "calibration": scores["calibration_error"],
        }
        if name == DUTCH:
            results["capitals"] = tagging_scores(*run([example.in_capitals() for example in test]))["f1"]
            results["raw"] = tagging_scores(*run([as_typed(example) for example in test]))["f1"]
        return results


def as_typed(example: Example) -> Example:
    """Undo a CoNLL file's tokenization: punctuation is attached, and a sentence with a full stop runs on."""
    pieces = [" " if character == "\n" else character for character in example.text]
    for match in re.finditer(r" (?=[.,:;!?)])|(?<=\() |\n(?=\n)", example.text):
        pieces[match.start()] = ""
    for quoted in re.finditer(r"""(?<!\S)(["']) [^\n]+? \1(?!\S)""", example.text):
        pieces[quoted.start() + 1] = pieces[quoted.end() - 2] = ""
    for match in re.finditer(r"(?<![.!?])\n\n", example.text):
        pieces[match.start() + 1] = "\n"
    moved = [0, *accumulate(map(len, pieces))]
    mentions = [each._replace(start=moved[each.start], end=moved[each.end]) for each in example.mentions]
    return example._replace(text="".join(pieces), mentions=mentions)


def report(label: str, runs: list[dict[str, float]]) -> None:
    means = "  ".join(f"{measure} {100 * fmean(run[measure] for run in runs):.1f}" for measure in runs[0])
    print(f"{label:40}{means}  (F1 by seed: {', '.join(format(100 * run['F1'], '.1f') for run in runs)})", flush=True)


def presets(bench: Bench, options: argparse.Namespace) -> None:
    for name in options.sets:
        for preset in options.presets or ("crf", "lstm"):
            seeds = range(1 if preset == "transformer" else options.seeds)
            report(f"{name} {preset}", [bench.measure(name, bench.model(name, preset, seed)) for seed in seeds])


def ablation(bench: Bench, options: argparse.Namespace) -> None:
    """Each step adds to the one before. No pretrained embeddings are used, as the paper had none."""
    steps = {"base": (), "second corpus": (), "capitals": ("capitals",), "word clusters": ("capitals", "word_clusters")}
    steps["phrase clusters"] = (*steps["word clusters"], "phrase_clusters")
    source = bench.features(DUTCH)
    for preset in options.presets or ("crf",):
        for step, tables in steps.items():
            variant = f"{preset}-{step.replace(' ', '-')}"
            flags = ["--language", "nl", "--preset", preset, "--encoder", "none"]
            flags += ["--train", bench.data / SECOND_CORPUS] if step != "base" else []
            if tables:
                features = bench.work / f"features-nl-{variant}"
                for table in tables:
                    shutil.copytree(source / table, features / table, dirs_exist_ok=True)
                shutil.copy(source / "features.json", features)
                flags += ["--features", features]
            models = [
                bench.build("train", DUTCH, f"{variant}-{seed}", "--seed", seed, *flags)
                for seed in range(options.seeds)
            ]
            report(f"{preset} + {step}", [bench.measure(DUTCH, model) for model in models])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=("presets", "ablation"))
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--presets", nargs="+", choices=("crf", "lstm", "distilled", "no-labels", "transformer"))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    {"presets": presets, "ablation": ablation}[arguments.table](Bench(data_folder("."), arguments.work), arguments)
