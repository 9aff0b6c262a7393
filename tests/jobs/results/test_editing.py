"""The exports that an editor works on: unknown names, and documents to review."""

import csv
import json
import shutil
from contextlib import closing

import lxml.etree
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from elcore.corpus import read_examples
from elcore.errors import InputError
from elcore.kb import KnowledgeBase
from elcore.mentions import ANNOTATION, Mention
from jobs.answers.engine import define_tables
from jobs.answers.groups import group_unlinked
from jobs.answers.local_engine import LocalEngine

# A mention is its spelling, its type, its link, and the group that it should be in.
DOCUMENTS = [
    [("Donald Trump", "PER", None, "donald trump"), ("Trump", "PER", None, "donald trump")],
    [("Donald Trump", "PER", None, "donald trump"), ("Trumps", "PER", None, "donald trump")],
    [("Trump, Donald", "PER", None, "donald trump"), ("Mr. Trump", "PER", None, "donald trump")],
    [("TRUMP", "PER", None, "donald trump")],
    [("Melania Trump", "PER", None, "melania trump"), ("Trump", "PER", None, "melania trump")],
    [("George Washington", "PER", None, "george washington"), ("Washington", "LOC", None, "washington")],
    [("Wim Kok", "PER", None, "wim kok"), ("Ada Kok", "PER", None, "ada kok"), ("Kok", "PER", None, "kok")],
    [("Raad van State", "ORG", None, "raad van state"), ("RvS", "ORG", None, "raad van state")],
    [("Eddy Merckx", "PER", "merckx", None), ("Merckx", "PER", None, "merckx")],
    [(text, "PER", None, "jan de wit") for text in ("De Wit Jan", "De Wit Jan", "Jan de Wit", "De Wit")],
    [("Frans", "PER", None, "frans"), ("Frans", "PER", None, "frans"), ("Fran", "PER", None, "fran")],
]


def engine_over(rows, folder):
    schema = pa.schema([*((name, pa.string()) for name in ("id", "date", "text_hash", "model_id")), *ANNOTATION])
    pq.write_table(pa.Table.from_pylist(rows, schema), folder / "a.parquet")
    engine = LocalEngine({2000: [str(folder / "a.parquet")]}, may_repeat=False)
    define_tables(engine)
    return closing(engine)


def test_spellings_are_grouped_and_namesakes_kept_apart(tmp_path):
    rows = [
        {"id": str(id), "mentions": [Mention(n, n, *each[:2], 1, each[2])._asdict() for n, each in enumerate(found)]}
        for id, found in enumerate(DOCUMENTS)
    ]
    with engine_over(rows, tmp_path) as engine:
        group_unlinked(engine)
        found = engine.rows("SELECT text, subject FROM grouped ORDER BY CAST(id AS int), start")
    assert [(row["text"], row["subject"].partition(":")[2]) for row in found] == [
        (text, group) for document in DOCUMENTS for text, _, _, group in document if group
    ]


def test_the_list_of_unknown_names_becomes_a_kb(two_years, tmp_path):
    out = tmp_path / "unknown.csv"
    two_years.run("export", annotations=two_years.out, format="unknown", out=out)
    with out.open(encoding="utf-8-sig", newline="") as file:
        (row,) = (row for row in csv.DictReader(file) if "aese" in row["name"])
    assert {row["name"], row["aliases"]} == {"Anaïs D’Haese", "Anais D'haese"}
    assert [row[key] for key in ("documents", "first_date", "last_date")] == ["48", "2024-01-02", "2024-12-08"]
    assert "aese trok veel publiek" in row["example"]

    two_years.run("kb", source=out, language="nl", out=tmp_path / "kb")
    kb = KnowledgeBase.open(tmp_path / "kb")
    assert kb.take("name", kb.find([row["id"]])).to_pylist() == [row["name"]]
    with pytest.raises(InputError, match="may have been edited"):
        two_years.run("export", annotations=two_years.out, format="unknown", out=out)


def test_spark_lists_the_same_unknown_names(annotated, hadoop_root, tmp_path):
    shutil.copytree(annotated.out, tmp_path / "remote")
    for name, annotations in {"local.csv": annotated.out, "remote.csv": f"{hadoop_root}/remote"}.items():
        annotated.run("export", annotations=annotations, format="unknown", out=tmp_path / name)
    assert (tmp_path / "remote.csv").read_bytes() == (tmp_path / "local.csv").read_bytes()


def test_label_studio_tasks_that_are_accepted_read_back_as_annotated(annotated, tmp_path):
    annotated.run("export", annotations=annotated.out, format="label-studio", years=2025, out=tmp_path / "review")
    tasks = json.loads((tmp_path / "review" / "tasks.json").read_bytes())
    (tmp_path / "done.json").write_text(json.dumps([task | {"annotations": task["predictions"]} for task in tasks]))
    examples = read_examples(tmp_path / "done.json")
    assert {each.id for each in examples} > annotated.hard_texts.keys()
    labels = lxml.etree.parse(tmp_path / "review" / "labeling-config.xml").xpath("//Label/@value")
    assert labels == ["LOC", "ORG", "PER"]
    for example in examples:
        assert example.text == annotated.texts[example.id]
        assert [(*each[:2], each.type, each.entity_id) for each in example.mentions] == [
            (each["start"], each["end"], each["type"], each["entity_id"])
            for each in annotated.rows[example.id]["mentions"]
        ]


def test_doccano_gets_utf_16_offsets_and_they_read_back_as_annotated(annotated, tmp_path):
    annotated.run("export", annotations=annotated.out, format="doccano", years=2025, out=tmp_path)
    rows = [json.loads(line) for line in (tmp_path / "documents.jsonl").read_bytes().splitlines()]
    assert {"emoji", "rare_han"} < {row["text_id"] for row in rows}
    for row, example in zip(rows, read_examples(tmp_path / "documents.jsonl"), strict=True):
        units, expected = row["text"].encode("utf-16-le"), annotated.rows[example.id]["mentions"]
        assert example.text == annotated.texts[example.id]
        assert [each[:3] for each in example.mentions] == [(m["start"], m["end"], m["text"]) for m in expected]
        shown = [units[2 * start : 2 * end].decode("utf-16-le") for start, end, _ in row["label"]]
        assert shown == [each["text"] for each in expected]
        assert set(row["entity_links"].values()) == {each["entity_id"] for each in expected} - {None}


def test_a_seed_fixes_the_draw(annotated, tmp_path):
    def draw(seed):
        annotated.run("export", annotations=annotated.out, format="doccano", limit=10, seed=seed, out=tmp_path)
        return {each.id for each in read_examples(tmp_path / "documents.jsonl")}

    assert len(draw(0)) == 10
    assert draw(0) == draw(0) != draw(1)


def test_spark_draws_the_same_documents(annotated, hadoop_root, tmp_path):
    shutil.copytree(annotated.out, tmp_path / "remote")
    for name, annotations in {"a": annotated.out, "b": f"{hadoop_root}/remote"}.items():
        annotated.run("export", annotations=annotations, format="doccano", out=tmp_path / name)
    assert len(read_examples(tmp_path / "a" / "documents.jsonl")) == 40
    assert (tmp_path / "a" / "documents.jsonl").read_bytes() == (tmp_path / "b" / "documents.jsonl").read_bytes()
