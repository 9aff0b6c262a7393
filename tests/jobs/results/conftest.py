"""One archive, annotated once by a real tagger and linker, for all tests of what comes out."""

import json
from pathlib import Path
from types import SimpleNamespace

import duckdb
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


@pytest.fixture(scope="session")
def annotated(spark, tmp_path_factory):
    """The sample, hard texts in 2025 and a broken line. `rows` is the output as DuckDB reads it, by id."""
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
    table = duckdb.read_parquet(f"{out}/year=*/*.parquet", hive_partitioning=True).to_arrow_table()
    return SimpleNamespace(
        run=run,
        archive=archive,
        model=folder / "model",
        out=out,
        summary=summary,
        texts={each["id"]: (each["text"] or "").replace("\ud83d", "\ufffd") for each in documents},
        hard_texts=HARD_TEXTS,
        rows={row["id"]: row for row in table.to_pylist()},
    )


@pytest.fixture(scope="session")
def without_kb(spark, sample_model, tmp_path_factory):
    """The sample, annotated by a model that does not link."""
    out = tmp_path_factory.mktemp("without-kb") / "annotations"
    run("annotate", archive=SAMPLE / "archive.jsonl", model=sample_model, out=out)
    return SimpleNamespace(run=run, out=out)
