"""Nights with rules and a KB beside the model."""

import json
from pathlib import Path

import pytest

import elcore
import jobs
from elcore.errors import InputError
from elcore.udf import annotate_udf
from jobs.cli import COMMANDS
from jobs.commands import run_command

SAMPLE = Path(jobs.__file__).parent / "sample" / "nl"
DOCUMENTS = [json.loads(line) for line in (SAMPLE / "archive.jsonl").read_text("utf-8").splitlines()][::3]


def run(command, **flags):
    return run_command(COMMANDS[command].parse({name: str(value) for name, value in flags.items()}))


def save_rules(path, lines):
    path.write_text("\n".join(["action,name,type,entity_id,near,from", *lines]), "utf-8")
    return str(path)


def save_kb(path, *places):
    """Write the sample's KB with some more entities."""
    added = [json.dumps({"subject_id": name.lower(), "subject": name, "type": ["LOC"]}) for name in places]
    path.write_text((SAMPLE / "kb.jsonl").read_text("utf-8") + "\n".join(added), "utf-8")
    return path


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    return run("kb", source=SAMPLE / "kb.jsonl", language="nl", out=tmp_path_factory.mktemp("kb") / "kb").out


def test_edits_of_the_kb_and_the_rules_redo_little_and_give_what_a_full_run_gives(nights, kb, tmp_path):
    ids, dates, texts = ([each[field] for each in DOCUMENTS] for field in ("id", "date", "text"))
    nights.write("all.jsonl", *zip(ids, dates, texts, strict=True))

    def night(**additions):
        summary, model = nights.run(**additions), elcore.load(nights.model, **additions)
        full, rows = dict(zip(ids, model.annotate_arrow(texts, dates).to_pylist(), strict=True)), nights.rows()
        assert {row["id"]: {field: row[field] for field in full[row["id"]]} for row in rows} == full
        assert {row["model_id"] for row in rows} == {model.id}
        return summary

    own = run("kb", source=SAMPLE / "kb.jsonl", language="nl", out=tmp_path / "kb").out
    assert night(kb=own).annotated == len(DOCUMENTS)

    run("kb", source=save_kb(tmp_path / "kb.jsonl", "Veldhoven"), language="nl", out=own)
    rules = save_rules(tmp_path / "rules.csv", ["ignore,Rotterdam", "tag,archief,WORK", "ignore,Nergens"])
    foreseen, summary = nights.run(kb=own, rules=rules, dry_run=True), night(kb=own, rules=rules)
    assert (foreseen.annotated, foreseen.relinked) == (summary.annotated, summary.relinked)
    assert 0 < summary.relinked < summary.annotated < len(DOCUMENTS)
    fired = [rule for row in nights.rows() for rule in row["rules"] or []]
    assert [each.fired for each in summary.rules] == [fired.count(each.rule) for each in summary.rules]
    assert fired and summary.rules[-1].fired == 0

    summary = night(kb=own, rules=rules, min_link_score=0.99)
    assert summary.relinked == summary.annotated == sum(bool(row["mentions"]) for row in nights.rows())
    assert sorted(path.name.partition("-")[0] for path in (nights.out / "_copies").iterdir()) == ["kb", "rules"]

    next((nights.out / "_copies").glob("rules-*")).write_text("action,name\nignore,Gent")
    assert night(kb=own).annotated == len(DOCUMENTS)


def test_every_interface_follows_a_rule(spark, sample_model, kb, tmp_path):
    text, rules = "Hij woont in Amsterdam bij de bakker.", ["ignore,Amsterdam", "tag,bakker,PER,van-gogh"]
    flags = {"kb": kb, "rules": save_rules(tmp_path / "rules.csv", rules)}
    (row,) = spark.sql(f"SELECT '{text}' AS text").select(annotate_udf(sample_model, **flags)("text")).collect()
    tagged = run("tag", text=text, model=sample_model, **flags).documents[0].mentions
    for mentions in (row[0], tagged):
        assert [(each["text"], each["entity_id"]) for each in mentions] == [("bakker", "van-gogh")]
    explained = run("explain", text=text, model=sample_model, **flags)
    assert [each["line"] for each in explained.rules] == [2, 3]


def test_a_link_to_an_unknown_entity_stops_the_run_before_it_starts(nights, kb, tmp_path):
    with pytest.raises(InputError, match=r'rules.csv:2: the KB has no entity "7"'):
        nights.run(kb=kb, rules=save_rules(tmp_path / "rules.csv", ["link,Gent,,7"]))
    assert not nights.out.exists()


def test_a_document_whose_collection_changes_is_annotated_again(nights):
    for papers in (["Trouw", "Parool"], ["Trouw", "NRC"]):
        rows = [{"id": number, "date": "2001", "text": "Gent", "paper": each} for number, each in enumerate(papers)]
        nights.write("all.jsonl", *map(json.dumps, rows))
        summary = nights.run(collection_field="paper")
    assert summary.annotated == 1
    assert sorted(row["collection"] for row in nights.rows()) == ["NRC", "Trouw"]


@pytest.mark.parametrize("trains", [False, True])
def test_a_pipeline_passes_on_tonights_kb_without_training(spark, sample_model, tmp_path, trains):
    def night():
        steps = run("run", pipeline=tmp_path / "pipeline.toml").steps
        run("export", annotations=tmp_path / "work/annotations", format="jsonl", out=tmp_path / "mentions.jsonl")
        rows = map(json.loads, (tmp_path / "mentions.jsonl").read_text().splitlines())
        return [step.name for step in steps if step.run], {row["entity_name"] for row in rows} - {None}

    training = f'[train]\ntrain = "{SAMPLE}/train.jsonl"\ndev = "{SAMPLE}/dev.jsonl"\npreset = "crf"\nencoder = "none"'
    (tmp_path / "news.jsonl").write_text('{"text": "Hij woonde in Amsterdam. Het bedrijf is gevestigd in Zwolle."}')
    (tmp_path / "pipeline.toml").write_text(
        'language = "nl"\narchive = "news.jsonl"\nout = "work"\n[kb]\nsource = "kb.jsonl"\n[annotate]\n'
        + (training if trains else f'model = "{sample_model}"')
    )
    save_kb(tmp_path / "kb.jsonl")
    assert night() == (["kb", *["train"] * trains, "annotate"], {"Amsterdam"})
    save_kb(tmp_path / "kb.jsonl", "Zwolle")
    assert night() == (["kb", "annotate"], {"Amsterdam", "Zwolle"})
