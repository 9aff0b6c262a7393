"""`demo`: the whole pipeline on the bundled sample."""

from pathlib import Path
from typing import Any

import pyarrow.dataset as ds
from pydantic import BaseModel
from rich.console import Console

import elcore
from elcore.formats.files import read_json_lines
from elcore.mentions import Mention
from jobs.commands import run_command
from jobs.commands.demo.settings import DemoSettings
from jobs.commands.shared.pipeline import build_steps
from jobs.commands.shared.summary import Summary, progress
from jobs.commands.tag.job import highlight

SAMPLE = Path(__file__).parents[2] / "sample"
LANGUAGES = {"nl": "Dutch", "zh": "Chinese"}
_SHOWN = 3


class Outcome(BaseModel):
    """One language's results. `examples` are texts with their mentions, as read back from the Parquet files.

    `by_starter` are the same texts as the starter tags them, which has never seen the sample.
    """

    documents: int
    mentions: int
    examples: list[tuple[str, list[Mention]]]
    by_starter: list[tuple[str, list[Mention]]]
    annotations: str
    report: str


class DemoSummary(Summary):
    languages: dict[str, Outcome]

    def render(self, console: Console) -> None:
        for language, outcome in self.languages.items():
            console.print(f"{LANGUAGES[language]}, with the starter (--language {language})", style="bold")
            for text, mentions in outcome.by_starter:
                console.print("-", highlight(text, mentions))
            found = f"{outcome.mentions:,} mentions in {outcome.documents:,} documents"
            console.print(f"{LANGUAGES[language]}, trained on the sample and its KB: {found}", style="bold")
            for text, mentions in outcome.examples:
                console.print("-", highlight(text, mentions))
            console.print(f"Parquet: {outcome.annotations}\nReport:  {outcome.report}\n")
        console.print("The sample is tiny, model-written and model-labelled: it shows the steps, not the accuracy.")


def run(settings: DemoSettings) -> DemoSummary:
    return DemoSummary(languages={language: _run_language(language, settings) for language in LANGUAGES})


def _run_language(language: str, settings: DemoSettings) -> Outcome:
    pipeline = {
        "language": language,
        "master": settings.master,
        "archive": "archive.jsonl",
        "out": str(Path(settings.out, language).resolve()),
        "features": {"clusters": [16, 40], "min_count": 2},
        "kb": {"source": "kb.jsonl"},
        "aliases": {"labelled": "train.jsonl"},
        "train": {"train": "train.jsonl", "dev": "dev.jsonl", "encoder": "none"},
        "annotate": {},
        "report": {},
    }
    steps: dict[str, Any] = build_steps(pipeline, SAMPLE / language / "demo.toml")
    for name, step in steps.items():
        progress(f"== {LANGUAGES[language]}: {name}")
        run_command(step)
    texts = {row["id"]: row["text"] for _, row in read_json_lines(steps["annotate"].archive)}
    rows = ds.dataset(steps["annotate"].out).sort_by("id").to_table().to_pylist()
    examples = [(texts[row["id"]], [Mention(**each) for each in row["mentions"]]) for row in rows[:_SHOWN]]
    shown = [text for text, _ in examples]
    by_starter = zip(shown, elcore.load(elcore.starter(language)).annotate(shown), strict=True)
    return Outcome(
        by_starter=list(by_starter),
        documents=len(rows),
        mentions=sum(len(row["mentions"]) for row in rows),
        examples=examples,
        annotations=steps["annotate"].out,
        report=steps["report"].out,
    )
