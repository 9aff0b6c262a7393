"""What a release stored must open in every later one. The folders beside this file must never change."""

import json
import os
import shutil
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import elcore
from jobs.cli import COMMANDS
from jobs.commands import run_command
from jobs.storage.publish import FORMAT_VERSION

HERE = Path(__file__).parent


@pytest.fixture(params=sorted(HERE.glob("version-*/??")), ids=lambda path: f"{path.parent.name}-{path.name}")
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


@pytest.mark.parametrize("folder", sorted(HERE.glob("version-*/models/*")), ids=lambda path: path.name)
def test_word_pieces_a_transformer_cues_and_a_network_open(folder):
    """The tiny transformer is unsure, so another processor's rounding may change a few of its answers."""
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    found = elcore.load(folder / "model").annotate(list(expected))
    same = [
        pytest.approx(mention, abs=0.02) in [list(each) for each in ours]
        for ours, mentions in zip(found, expected.values(), strict=True)
        for mention in mentions
    ]
    assert sum(same) >= (0.9 if folder.name == "transformer" else 1) * len(same) > 0
    assert any(mention.entity_id for mentions in found for mention in mentions)


def test_a_ledger_of_version_1_keeps_its_ids_and_what_it_held_back(spark, tmp_path):
    nights = shutil.copytree(HERE / "version-1/nights", tmp_path / "nights")
    out, ledger = nights / "annotations", nights / "annotations/_ledger/_manifest.json"
    ledger.write_text(ledger.read_text().replace("/tmp/yearmark-stored", str(nights)))
    for path, file in json.loads(ledger.read_text())["files"].items():
        os.utime(path, ns=(file["modified"] * 10**6,) * 2)
    for path in [*out.glob("_keys/*/*/*.parquet"), *out.glob("_rejected/*.parquet")]:
        table = pq.ParquetFile(path).read()
        sources = pc.replace_substring(table["source"], "/tmp/yearmark-stored", str(nights))
        pq.write_table(table.set_column(table.column_names.index("source"), "source", sources), path)
    before = ds.dataset(out).sort_by("id").to_table()
    assert run("export", annotations=out, format="text", out=tmp_path / "texts.jsonl").documents == 6

    flags = {"archive": nights / "archive", "model": HERE / "version-1/models/lstm/model", "id_field": "url"}
    first, second = (run("annotate", **flags, out=out, prune=True) for _ in range(2))
    assert (first.annotated, first.removed, first.superseded, first.rejected, first.stale) == (0, 0, 1, 1, 1)
    assert (first.files_skipped, second.files_skipped) == (1, 4)
    assert ds.dataset(out).sort_by("id").to_table().equals(before)
    assert pq.read_table(out / "_ledger/files.parquet").num_rows == 4
