import json
import shutil
from pathlib import Path

import pytest

import elcore
from elcore.errors import InputError
from jobs.commands.run import job as run
from jobs.commands.run.settings import RunSettings
from jobs.commands.shared.pipeline import read_pipeline

ROOT = Path(__file__).parents[2]
PIPELINE = """
language = "nl"
archive = "archive.jsonl"
out = "work"
[train]
train = "train.jsonl"
dev = "dev.jsonl"
preset = "crf"
encoder = "none"
epochs = 2
[annotate]
max-rejected = 0.5
"""


def test_only_steps_that_are_out_of_date_run(spark, tmp_path):
    folder = shutil.copytree(ROOT / "jobs/sample/nl", tmp_path / "nl")
    (folder / "pipeline.toml").write_text(PIPELINE, "utf-8-sig", newline="\r\n")

    def steps(**flags):
        summary = run.run(RunSettings(pipeline=str(folder / "pipeline.toml"), **flags))
        return {step.name: step for step in summary.steps if step.run}

    assert list(steps(dry_run=True)) == ["train", "annotate"]
    assert not (folder / "work").exists()
    assert list(steps()) == ["train", "annotate"]
    assert not steps()

    with (folder / "archive.jsonl").open("a") as archive, (folder / "train.jsonl").open("a") as labelled:
        print(json.dumps({"id": "new", "date": "2024-12-31", "text": "Nieuws uit Gent."}), file=archive)
        print(file=labelled)
    night = steps()
    assert (list(night), night["annotate"].result.annotated) == (["annotate"], 1)
    assert list(steps(dry_run=True, retrain=True)) == ["train", "annotate"]

    shutil.rmtree(folder / "work/annotations/year=2020")
    assert steps(dry_run=True)["annotate"].reason == "out changed"


def test_a_pipeline_inside_its_archive_with_many_rejects_settles(spark, sample_model, tmp_path):
    (tmp_path / "news.jsonl").write_bytes((ROOT / "jobs/sample/nl/archive.jsonl").read_bytes() + b"{broken\n" * 9)
    (tmp_path / "pipeline.toml").write_text(
        f'language = "nl"\narchive = "."\nout = "work"\n[features]\nonly = "capitals"\n'
        f'[annotate]\nmodel = "{sample_model}"\n[report]\n'
    )
    first, second = (run.run(RunSettings(pipeline=str(tmp_path / "pipeline.toml"))) for _ in range(2))
    assert [step.result.exit_code for step in first.steps] == [3, 3, 0]
    features, annotate, _ = second.steps
    assert not features.run
    assert (annotate.result.read, annotate.result.rejected, annotate.result.files_read) == (165 + 9, 9, 0)


@pytest.mark.parametrize("name", ["dutch", "chinese"])
def test_the_examples_connect_their_steps(name):
    steps = read_pipeline(str(ROOT / f"conf/{name}.toml"), "local[3]")
    assert list(steps) == ["features", "kb", "aliases", "train", "annotate", "report"]
    assert (steps["train"].features, steps["annotate"].model) == (steps["features"].out, steps["train"].out)
    assert steps["annotate"].master == "local[3]"
    assert all(Path(path).is_file() for path in (steps["annotate"].archive, *steps["kb"].source, steps["train"].dev))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[annotate]", "[anotate]", r"no step \[anotate\]"),
        ("max-rejected", "max-reject", r"\[annotate\] max-reject is not a setting"),
        ("0.5", "5", r"\[annotate\] max-rejected 5"),
        ('"work"', "work", "line 4"),
        ("out =", "prune =", "move prune under its step"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(tmp_path, old, new, message):
    (tmp_path / "pipeline.toml").write_text(PIPELINE.replace(old, new))
    with pytest.raises(InputError, match=message):
        run.run(RunSettings(pipeline=str(tmp_path / "pipeline.toml")))
    assert [path.name for path in tmp_path.iterdir()] == ["pipeline.toml"]


def test_a_new_model_replaces_the_old_only_if_it_is_no_worse(tmp_path):
    folder = shutil.copytree(ROOT / "jobs/sample/nl", tmp_path / "nl")
    (folder / "pipeline.toml").write_text(PIPELINE.partition("[annotate]")[0])
    labelled = (folder / "train.jsonl").read_text("utf-8").splitlines(keepends=True)

    def train(lines, **flags):
        if lines:
            (folder / "train.jsonl").write_text("".join(lines), "utf-8")
        (step,) = run.run(RunSettings(pipeline=str(folder / "pipeline.toml"), retrain=True, **flags)).steps
        return step, elcore.model_id(folder / "work/model")

    first, weak = train(labelled[:8])
    better, good = train(labelled)
    assert (first.comparison, better.comparison.replaced, better.result.model_id) == (None, True, good)
    assert better.comparison.old["tagging"] == pytest.approx(sum(first.result.dev.values()))
    assert not (folder / "work/model-candidate").exists()
    assert not run.run(RunSettings(pipeline=str(folder / "pipeline.toml"))).steps[0].run

    worse, kept = train(labelled[:8])
    assert (worse.comparison.replaced, kept, worse.comparison.new) == (False, good, better.comparison.old)
    forced, taken = train(None, replace=True)
    assert (forced.result, taken) == (None, weak)


def test_a_base_may_name_a_starter(tmp_path):
    (tmp_path / "pipeline.toml").write_text('out = "work"\n[train]\nbase = "nl"\ntrain = "corrected.json"\n')
    assert read_pipeline(str(tmp_path / "pipeline.toml"), None)["train"].base == "nl"
