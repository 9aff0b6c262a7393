"""What a release stored must open in every later one. The folders beside this file must never change."""

import json
import shutil
from pathlib import Path

import pyarrow.dataset as ds
import pytest

import elcore
from jobs.cli import COMMANDS
from jobs.commands import run_command
from jobs.storage.publish import FORMAT_VERSION

HERE = Path(__file__).parent


@pytest.fixture(params=sorted(HERE.glob("version-*/*")), ids=lambda path: f"{path.parent.name}-{path.name}")
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / request.param.name)


def run(command, **flags):
    return run_command(COMMANDS[command].parse({name: str(value) for name, value in flags.items()}))


def assert_gives_expected_mentions(stored, model):
    expected = json.loads((stored / "expected.json").read_text("utf-8"))
    for found, mentions in zip(elcore.load(model).annotate(list(expected)), expected.values(), strict=True):
        assert [list(mention) for mention in found] == [pytest.approx(mention, abs=0.01) for mention in mentions]


def test_the_current_version_is_stored():
    assert (HERE / f"version-{FORMAT_VERSION}").is_dir()


def test_a_model_gives_the_same_mentions(stored):
    assert_gives_expected_mentions(stored, stored / "model")


def test_features_kb_and_aliases_go_into_a_model(stored):
    inputs = {name: stored / name for name in ("model", "features", "kb", "aliases")}
    run("attach", **inputs, out=stored / "attached")
    assert_gives_expected_mentions(stored, stored / "attached")


def test_features_extend_and_annotations_carry_on(stored, spark):
    archive = stored / "archive.jsonl"
    run("features", archive=archive, language=stored.name, extend=stored / "features", out=stored / "extended")
    old, new = (
        ds.dataset(stored / name / "word_clusters").sort_by("word").to_table() for name in ("features", "extended")
    )
    assert old.equals(new)

    night = run("annotate", archive=archive, model=stored / "model", out=stored / "annotations")
    assert (night.annotated, night.unchanged) == (0, len(archive.read_text("utf-8").splitlines()))
