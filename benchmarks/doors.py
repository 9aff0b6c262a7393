"""Time and peak memory of every feature, through every interface, on shapes of input that nothing was tuned to.

    python benchmarks/doors.py --nl MODEL --zh MODEL [--shapes ...] [--features ...] [--doors ...] [--cores 2]

Every run is a new process, so start-up counts. The whole table takes hours; the options choose a part.
"""

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle, islice, product
from pathlib import Path

from timed_jobs import YEARMARK, Document, data_folder, read_documents, timed, write_documents

ROOT = Path(__file__).parents[1]
LAUNCHERS = {"cli": YEARMARK, "spark-submit": [str(ROOT / "spark-submit.sh")]}
DOORS = (*LAUNCHERS, "api", "udf")
SENTENCE = {"nl": "Guy Verhofstadt sprak gisteren in Gent.", "zh": "姚明昨天在上海参加了活动。"}

Documents = Iterable[Document]


def titles(documents: Documents) -> Documents:
    lines = [(each["date"], line) for each in documents for line in each["text"].split("\n") if line]
    for number, (date, line) in enumerate(islice(cycle(lines), 1_000_000)):
        start = number // len(lines) * 7 % len(line)
        yield {"id": str(number), "date": date, "text": line[start : start + 40]}


def long_documents(documents: Documents) -> Documents:
    text = "\n".join(each["text"] for each in documents)
    for start in range(0, len(text), 5_000_000):
        yield {"id": str(start), "date": "2020", "text": text[start : start + 5_000_000]}


def ocr_noise(documents: Documents) -> Documents:
    """Replace one character in twenty by another of its document."""
    rng = random.Random(0)
    for each in documents:
        characters = list(each["text"])
        for place in rng.sample(range(len(characters)), len(characters) // 20):
            characters[place] = rng.choice(each["text"])
        yield each | {"text": "".join(characters)}


SHAPES: dict[str, Callable[[list[Document]], Documents]] = {
    "sentence": lambda documents: [documents[0] | {"text": documents[0]["text"][:100]}],
    "archive": iter,
    "titles": titles,
    "long": long_documents,
    "capitals": lambda documents: (each | {"text": each["text"].upper()} for each in documents),
    "ocr": ocr_noise,
    "tenfold": lambda documents: (each | {"id": f"{copy}-{each['id']}"} for copy in range(10) for each in documents),
}


def archive_commands(language: str, model: Path, archive: Path, out: Path) -> dict[str, list[object]]:
    """Return the commands that read an archive or its annotations, in an order in which they can run."""
    source, done = ["--archive", archive], ["--annotations", out / "annotate"]
    commands = {
        "annotate": [*source, "--model", model],
        "features": [*source, "--language", language],
        "aliases": [*source, "--language", language, "--kb", out.parent / "kb"],
        "report": done,
        "export": [*done, "--format", "csv"],
    }
    return {name: [name, *flags, "--out", out / name] for name, flags in commands.items()} | {
        "status": ["status", out / "annotate"]
    }


def other_commands(language: str, model: Path, out: Path) -> dict[str, list[object]]:
    sample = ROOT / "jobs/sample" / language
    labels = ["--train", sample / "train.jsonl", "--dev", sample / "dev.jsonl", "--encoder", "none"]
    return {
        "help": ["--help"],
        "tag": ["tag", "--model", model, SENTENCE[language]],
        "kb": ["kb", "--source", sample / "kb.jsonl", "--language", language, "--out", out / "kb"],
        "train": ["train", *labels, "--language", language, "--out", out / "model"],
        "evaluate": ["evaluate", "--model", model, "--test", sample / "dev.jsonl"],
    }


def use_api(model: str, archive: str) -> int:
    import elcore

    loaded, n_mentions = elcore.load(model), 0
    with Path(archive).open(encoding="utf-8") as lines:
        while batch := lines.readlines(4_000_000):
            n_mentions += sum(map(len, loaded.annotate([json.loads(line)["text"] for line in batch])))
    return n_mentions


def use_udf(model: str, archive: str) -> int:
    from elcore.udf import annotate_udf
    from jobs.spark.session import spark_session

    documents = spark_session().read.json(archive, "text string")
    return documents.select(annotate_udf(model)("text").alias("mentions")).selectExpr("sum(size(mentions))").head()[0]


def runs(language: str, model: Path, folder: Path, options: argparse.Namespace) -> Iterator[tuple[str, list[object]]]:
    """Yield a label and a command. An empty label marks a command that only prepares for others."""
    others = other_commands(language, model, folder)
    launchers = [door for door in options.doors if door in LAUNCHERS]
    yield "", LAUNCHERS["cli"] + others["kb"]
    for door, (name, command) in product(launchers, others.items()):
        if name in options.features:
            yield f"{name:9}{'':9}{door}", LAUNCHERS[door] + command
    documents = list(read_documents(data_folder(f"archive-{language}")))
    for shape in options.shapes:
        archive = write_documents(folder / "archive.jsonl", SHAPES[shape](documents))
        for door in launchers:
            for name, command in archive_commands(language, model, archive, folder / f"{shape}-{door}").items():
                if name in options.features and (name, shape) != ("features", "sentence"):  # Which has too few words.
                    yield f"{name:9}{shape:9}{door}", LAUNCHERS[door] + command
        for door in options.doors:
            if door not in LAUNCHERS and "annotate" in options.features:
                yield f"{'annotate':9}{shape:9}{door}", [sys.executable, __file__, door, model, archive]


def main() -> None:
    features = [*other_commands("nl", ROOT, ROOT), *archive_commands("nl", ROOT, ROOT, ROOT)]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for language in SENTENCE:
        parser.add_argument(f"--{language}", type=Path, help=f"A model for {language}.")
    for name, choices in {"shapes": list(SHAPES), "features": features, "doors": DOORS}.items():
        parser.add_argument(f"--{name}", nargs="*", choices=choices, default=choices)
    parser.add_argument("--cores", type=int, default=2)
    options = parser.parse_args()
    for language in SENTENCE:
        if model := getattr(options, language):
            with tempfile.TemporaryDirectory() as folder:
                for label, command in runs(language, model, Path(folder), options):
                    timing = timed(command, options.cores)
                    if label:
                        memory = ", ".join(f"{role} {timing.megabytes[role]:5,} MB" for role in ("worker", "driver"))
                        print(f"{language} {label:31}{timing.seconds:7.2f} s; {memory}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] in (["api"], ["udf"]):
        print(json.dumps({"mentions": {"api": use_api, "udf": use_udf}[sys.argv[1]](*sys.argv[2:4])}))
    else:
        main()
