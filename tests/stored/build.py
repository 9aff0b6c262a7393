"""Store a small output of each kind for test_stored.py. Run it once for each new format version, and never again.

python tests/stored/build.py
"""

import json
import shutil
from pathlib import Path

import elcore
from elcore.corpus import read_examples
from jobs.commands import run_command
from jobs.commands.demo.job import SAMPLE
from jobs.commands.shared.pipeline import build_steps
from jobs.storage.publish import FORMAT_VERSION

WORK = Path("/tmp/yearmark-stored")  # Manifests record paths, so build where they say nothing about the machine.
MODELS = {"nl": "lstm", "zh": "crf"}


def build(language: str, target: Path) -> None:
    folder = shutil.copytree(SAMPLE / language, WORK / language)
    pipeline = {
        "language": language,
        "archive": "archive.jsonl",
        "out": "out",
        "features": {"clusters": [16], "min_count": 3, "phrase_clusters": 4},
        "kb": {"source": "kb.jsonl"},
        "aliases": {"labelled": "train.jsonl"},
        "train": {"train": "train.jsonl", "dev": "dev.jsonl", "encoder": "none", "preset": MODELS[language]},
        "annotate": {},
    }
    steps = build_steps(pipeline, folder / "pipeline.toml")
    steps["features"] = steps["features"].model_copy(update={"kb": steps["kb"].out})
    for name in ("kb", "features", "aliases", "train", "annotate"):
        run_command(steps[name])
    shutil.copytree(folder / "out", target, ignore=shutil.ignore_patterns(".*", "_work"))
    shutil.copy(folder / "archive.jsonl", target)
    texts = [example.text for example in read_examples(folder / "dev.jsonl")]
    expected = dict(zip(texts, elcore.load(target / "model").annotate(texts), strict=True))
    (target / "expected.json").write_text(json.dumps(expected, ensure_ascii=False), "utf-8")


if __name__ == "__main__":
    for each in MODELS:
        build(each, Path(__file__).parent / f"version-{FORMAT_VERSION}" / each)
    shutil.rmtree(WORK)
