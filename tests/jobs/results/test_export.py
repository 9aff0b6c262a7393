import csv
import gzip
import json
import shutil

import pyarrow as pa
import pytest

from elcore.corpus import read_examples
from elcore.formats.exports import as_csv, unguarded


@pytest.fixture
def export(annotated, tmp_path):
    def export(format, name="export", **flags):
        summary = annotated.run("export", annotations=annotated.out, format=format, out=tmp_path / name, **flags)
        return tmp_path / name, summary

    return export


def json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_mentions_as_json_lines_and_csv(annotated, export):
    rows = json_lines(export("jsonl")[0])
    in_order = sorted(annotated.rows.values(), key=lambda row: (row["year"] or 0, row["id"]))
    assert [(row["id"], row["start"], row["text"], row["entity_id"]) for row in rows] == [
        (row["id"], each["start"], each["text"], each["entity_id"]) for row in in_order for each in row["mentions"]
    ]
    assert {row["entity_name"] for row in rows if row["entity_id"] == "van-gogh"} == {"Vincent van Gogh"}

    with export("csv")[0].open(encoding="utf-8-sig", newline="") as file:
        cells = list(csv.DictReader(file))
    assert cells[0]["id"] == '\'=SUM(1,"<b>")'
    assert [(row["id"].removeprefix("'"), int(row["end"]), row["text"].removeprefix("'")) for row in cells] == [
        (row["id"], row["end"], row["text"]) for row in rows
    ]


def test_a_guarded_cell_gives_its_value_back():
    values = ["=1+1", " @home", "'s-Hertogenbosch", "''", "\tx", "-", "Gent"]
    cells = [cell for (cell,) in csv.reader(as_csv(pa.table({"a": values}), with_header=False).decode().splitlines())]
    assert [cell[0] for cell in cells] == [*"''''''", "G"]
    assert list(map(unguarded, cells)) == list(map(unguarded, [*cells[:2], values[2], *cells[3:]])) == values


def test_ccks_lines_can_be_trained_on(annotated, export):
    examples = read_examples(export("ccks", "export.jsonl")[0])
    assert {each.id: each.text for each in examples} == annotated.texts
    for example in examples:
        assert [(each.start, each.text, each.type, each.entity_id) for each in example.mentions] == [
            (each["start"], each["text"], each["type"], each["entity_id"])
            for each in annotated.rows[example.id]["mentions"]
        ]


def test_conll_can_be_trained_on(annotated, export):
    path, _ = export("conll", years="2024-2025", archive=annotated.archive)
    rows = sorted((row["year"], id) for id, row in annotated.rows.items() if row["year"] in (2024, 2025))
    assert [
        [(each.text.replace(" ", ""), each.type) for each in example.mentions] for example in read_examples(path)
    ] == [
        [("".join(each["text"].split()), each["type"]) for each in annotated.rows[id]["mentions"]]
        for _, id in rows
        if annotated.texts[id].strip()
    ]


def test_keywords(export):
    rows = {row["id"]: row for row in json_lines(export("keywords", years="2025")[0])}
    assert (rows["twice"]["keywords"], rows["twice"]["entity_ids"]) == (["Gent"], ["gent"])
    assert rows["empty"]["keywords"] == []


def test_only_the_text_that_was_annotated_is_exported(annotated, export, tmp_path):
    changed = tmp_path / "changed.jsonl"
    changed.write_text(annotated.archive.read_text().replace("Brugge", "Luik"))
    path, summary = export("text", archive=changed)
    kept = {id: text for id, text in annotated.texts.items() if "Brugge" not in text}
    assert {row["id"]: row["text"] for row in json_lines(path)} == kept
    assert summary.without_text == len(annotated.texts) - len(kept) > 0


def test_ccks_has_nil_labels_only_from_a_model_that_links(export, without_kb, tmp_path):
    linked = read_examples(export("ccks")[0])
    assert all(each.linked for each in linked if each.mentions)
    without_kb.run("export", annotations=without_kb.out, format="ccks", out=tmp_path / "plain")
    plain = read_examples(tmp_path / "plain")
    assert any(each.mentions for each in plain)
    assert not any(each.linked for each in plain)


def test_spark_writes_the_same_file_from_remote_annotations(annotated, export, hadoop_root, tmp_path):
    shutil.copytree(annotated.out, tmp_path / "remote")
    for _ in range(2):
        annotated.run("export", annotations=f"{hadoop_root}/remote", format="csv", out=f"{hadoop_root}/remote.csv")
    assert (tmp_path / "remote.csv").read_bytes() == export("csv")[0].read_bytes()


@pytest.mark.parametrize("format", ["csv", "ccks"])
def test_parts_hold_the_lines_of_the_single_file(export, format):
    (file, whole), (folder, parts) = export(format), export(format, "folder", parts=True)
    files = sorted(folder.glob("part-*"))
    n_header = int(format == "csv")
    lines = file.read_bytes().split(b"\n")[:-1]
    split = [path.read_bytes().split(b"\n")[:-1] for path in files]
    assert all(each[:n_header] == lines[:n_header] for each in split)
    assert sorted(line for each in split for line in each[n_header:]) == sorted(lines[n_header:])
    assert (parts.documents, parts.mentions, parts.files) == (whole.documents, whole.mentions, len(files))


def test_scans_and_subtitles_give_their_texts_and_places(annotated, tmp_path):
    word = '<String CONTENT="{}" HPOS="{}" VPOS="5" WIDTH="40" HEIGHT="10"/><SP/>'
    words = "".join(word.format(text, 50 * number) for number, text in enumerate(["Het", "regende", "in", "Gent."]))
    page = f'<alto><Layout><Page><TextBlock ID="b"><TextLine>{words}</TextLine></TextBlock></Page></Layout></alto>'
    link = '<FLocat xmlns:xlink="http://www.w3.org/1999/xlink" xlink:href="1.xml"/>'
    archive, out = tmp_path / "archive", tmp_path / "annotations"
    archive.mkdir()
    (archive / "mets.xml").write_text(f'<mets><fileSec><fileGrp><file ID="f">{link}</file></fileGrp></fileSec></mets>')
    (archive / "1.xml.gz").write_bytes(gzip.compress(page.encode()))
    (archive / "news.srt").write_text("1\n00:00:03,100 --> 00:00:05,000\nHet regende weer in Gent.\n")
    annotated.run("annotate", archive=archive, model=annotated.model, out=out)

    texts = ["Het regende in Gent.", "Het regende weer in Gent."]
    annotated.run("export", annotations=out, format="text", out=tmp_path / "texts")
    assert [row["text"] for row in json_lines(tmp_path / "texts")] == texts
    assert [hit.snippet for hit in annotated.run("search", annotations=out, name="Gent").hits] == texts
    annotated.run("export", annotations=out, format="jsonl", with_places=True, out=tmp_path / "places")
    assert [(row["text"], row["boxes"], row["time_start"]) for row in json_lines(tmp_path / "places")] == [
        ("Gent", ["150,5,40,10"], None),
        ("Gent", None, "00:00:03.100"),
    ]
