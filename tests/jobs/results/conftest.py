"""One archive, annotated once by a real tagger and linker, for all tests of what comes out."""

import json
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import pyarrow.dataset as ds
import pytest

import jobs
from jobs.cli import COMMANDS
from jobs.commands import run_command

SAMPLE = Path(jobs.__file__).parent / "sample" / "nl"

SENTENCE = "Het regende de hele dag in Gent."
HARD_TEXTS = {
    "emoji": f"👩‍👩‍👧 🇳🇱 mooi. {SENTENCE}",
    "rare_han": f"𠮷𠀀 staat er. {SENTENCE}",
    "dotted_i": f"İİİ ß ﬁ ǆ. {SENTENCE}",
    "combining": f"Een cafe\u0301 en e\u0301e\u0301n ree\u0308. {SENTENCE}",
    "zero_width": f"\ufeff\u200bEen\u200d woord\u00ad. {SENTENCE}",
    "no_break_spaces": SENTENCE.replace(" ", "\u00a0"),
    "doubled_spaces": "  " + SENTENCE.replace(" ", "  "),
    "line_breaks": f"Kop\r\n\r\nEen\rregel.\u2028\x85\f{SENTENCE}\n",
    "twice": f"{SENTENCE} {SENTENCE}",
    "nul": f"\0\0 a\0b. {SENTENCE}\0",
    "surrogate": f"\ud83d half. {SENTENCE}",
    "ocr": f"~^ ,.;'' i*.t.lP ■□ }}{{ \x1b[0m \x7f 1l|I. {SENTENCE}",
    "long_token": "a" * 300_000 + f". {SENTENCE}",
    "no_full_stop": "en het regende maar door " * 2000 + SENTENCE,
    "markup": f'</script><script>window.attacked = 1</script><img src=x onerror="window.attacked = 1">. {SENTENCE}',
}
OTHER_TEXTS = {"null": None, "empty": "", "blank": " \t\r\n\u3000", "dash": "De reis ging van Gent—Brugge."}


def run(command, **values):
    values = {key: str(value) if isinstance(value, Path) else value for key, value in values.items()}
    return run_command(COMMANDS[command].parse(values))


def read_rows(out):
    """Return annotations by id, as pyarrow reads them."""
    return {row["id"]: row for row in ds.dataset(out, partitioning="hive").to_table().to_pylist()}


@pytest.fixture(scope="session")
def annotated(spark, tmp_path_factory):
    """The sample, hard texts in 2025 and a broken line. `rows` is the output by id."""
    folder = tmp_path_factory.mktemp("results")
    documents = [json.loads(line) for line in (SAMPLE / "archive.jsonl").read_text("utf-8").splitlines()]
    documents += [{"id": id, "date": "2025", "text": text} for id, text in (HARD_TEXTS | OTHER_TEXTS).items()]
    documents.append({"id": '=SUM(1,"<b>")', "date": "onbekend", "text": SENTENCE})
    lines = [json.dumps({"id": each["id"], "date": each["date"], "body": each["text"]}) for each in documents]
    archive, out = folder / "_archive.jsonl", folder / "annotations"
    archive.write_text("\n".join([*lines, '{"body": "<script>window.attacked = 1</script>']))

    run("kb", source=SAMPLE / "kb.jsonl", language="nl", out=folder / "kb")
    labelled = {"train": SAMPLE / "train.jsonl", "dev": SAMPLE / "dev.jsonl"}
    run("train", **labelled, language="nl", preset="crf", encoder="none", kb=folder / "kb", out=folder / "model")
    summary = run("annotate", archive=archive, text_field="body", model=folder / "model", out=out)
    return SimpleNamespace(
        run=run,
        read_rows=read_rows,
        archive=archive,
        model=folder / "model",
        out=out,
        summary=summary,
        texts={each["id"]: (each["text"] or "").replace("\ud83d", "\ufffd") for each in documents},
        hard_texts=HARD_TEXTS,
        rows=read_rows(out),
    )


@pytest.fixture(scope="session")
def without_kb(spark, sample_model, tmp_path_factory):
    """The sample, annotated by a model that does not link."""
    out = tmp_path_factory.mktemp("without-kb") / "annotations"
    run("annotate", archive=SAMPLE / "archive.jsonl", model=sample_model, out=out)
    return SimpleNamespace(run=run, out=out, rows=read_rows(out))


@pytest.fixture(scope="session")
def two_years(annotated, tmp_path_factory):
    """A short archive with a known story: Rembrandt keeps to Leiden, and in 2024 people arrive whom the KB lacks."""
    folder = tmp_path_factory.mktemp("two years [it's]")
    filler = " Het was een rustige week en er gebeurde verder niet veel." * 12
    everywhere = "Het regende de hele dag in Amsterdam."
    newcomer = "Anaïs D’Haese", "Anais D'haese"
    texts = {}
    for year, number in product((2023, 2024), range(96)):
        story = ""
        if number % 8 == 0:
            story = "Een lezing over Rembrandt trok veel publiek. Het regende de hele dag in Leiden."
        elif year == 2024 and number % 2:
            story = f"Een lezing over {newcomer[number % 4 == 3]} trok veel publiek."
        elif year == 2024 or number == 1:
            story = "Het regende de hele dag in Parijs."
        date = f"{year}-{1 + number // 8:02}-{1 + number % 8:02}"
        texts[date] = f"{everywhere} {story}{filler} Nummer {number} {year}."
    lines = [json.dumps({"id": f"d{date}", "date": date, "text": text}) for date, text in texts.items()]
    (folder / "news.jsonl").write_text("\n".join(lines))
    run("annotate", archive=folder / "news.jsonl", model=annotated.model, out=folder / "annotations")
    return SimpleNamespace(run=run, out=folder / "annotations", rows=read_rows(folder / "annotations"))
