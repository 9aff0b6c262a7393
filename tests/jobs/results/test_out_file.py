"""`--out` replaces an earlier output of its kind, and nothing else."""

import os
import shutil
from pathlib import Path

import pytest

import jobs
from elcore.errors import InputError

SAMPLE = Path(jobs.__file__).parent / "sample" / "nl"
COMMANDS = {"export": {"format": "csv"}, "report": {}}
RELEASED = {
    "csv": '\ufeffyear,id,date,start,end,text,type,score,entity_id,link_score,entity_name\n2019,"a",,0,4,"Gent"',
    "jsonl": '{"year":null,"id":"a\\"","date":null,"start":0,"end":4,"text":"Gent"}\n',
    "keywords": '{"year":2019,"id":"a","date":"2019","keywords":[],"entity_ids":[]}\n',
    "text": '{"year":2019,"id":"a","date":"2019-01-02","text":"Gent"}\n',
    "ccks": f'{{"text_id":"a","text":"{"Gent " * 9999}","mention_data":[{{"kb_id":"NIL","mention":"Gent"}}]}}\n',
    "conll": "-DOCSTART- O\n\nGent B-LOC\n",
    "report": '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n<title>Yearmark: out</title>',
    "empty": "",
}


@pytest.fixture(params=COMMANDS)
def write(request, annotated):
    return lambda out: annotated.run(request.param, annotations=annotated.out, out=out, **COMMANDS[request.param])


def test_a_users_file_is_never_replaced(annotated, write, tmp_path):
    shutil.copy(SAMPLE / "kb.jsonl", tmp_path)
    shutil.copy(SAMPLE / "train.jsonl", tmp_path)
    (tmp_path / "people.csv").write_text("id,name\n1,Gent\n")
    (tmp_path / "ned.train").write_text("-DOCSTART- -DOCSTART- O\nGent N B-LOC\n")
    (tmp_path / "index.html").write_text("<!doctype html><title>Home</title>")
    (tmp_path / "link").symlink_to(tmp_path / "kb.jsonl")
    before = {path: path.read_bytes() for path in (*tmp_path.iterdir(), annotated.archive)}
    os.mkfifo(tmp_path / "pipe")
    for target in (*before, tmp_path / "pipe", tmp_path):
        with pytest.raises(InputError, match="--out"):
            write(target)
    assert {path: path.read_bytes() for path in before} == before


def test_nothing_is_written_inside_a_yearmark_folder(annotated, write, tmp_path):
    bare_model = shutil.copytree(annotated.model, tmp_path / "model", ignore=shutil.ignore_patterns("_*"))
    kb = annotated.model.with_name("kb")
    for folder in (annotated.out / "year=2020", annotated.model / "tagger" / "new", bare_model, kb / "index"):
        with pytest.raises(InputError, match="is inside"):
            write(folder / "a")
        assert not (folder / "a").exists()


@pytest.mark.parametrize("earlier", RELEASED)
def test_only_an_output_of_the_same_kind_is_replaced(annotated, tmp_path, earlier):
    out = tmp_path / "out"
    out.write_text(RELEASED[earlier], "utf-8")
    same, other = ("report", "export") if earlier == "report" else ("export", "report")
    annotated.run(same, annotations=annotated.out, out=out, years="2019", **COMMANDS[same])
    assert out.read_text("utf-8") != RELEASED[earlier]
    with pytest.raises(InputError, match=f"not an earlier {other}"):
        annotated.run(other, annotations=annotated.out, out=out, **COMMANDS[other])
