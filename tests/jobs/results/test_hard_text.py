"""Text that breaks other tools, from the file to the mention."""

import re
from pathlib import Path

import pytest

import elcore
from jobs.commands.train import job as train
from jobs.commands.train.settings import TrainSettings


def places(name, text):
    return [match.span() for match in re.finditer(name, text)]


def test_every_row_is_annotated_or_rejected(annotated):
    summary = annotated.summary
    assert (summary.read, summary.annotated, summary.rejected) == (len(annotated.texts) + 1, len(annotated.texts), 1)
    assert annotated.rows.keys() == annotated.texts.keys()


def test_every_offset_is_exact(annotated):
    for id, row in annotated.rows.items():
        assert [annotated.texts[id][each["start"] : each["end"]] for each in row["mentions"]] == [
            each["text"] for each in row["mentions"]
        ]


def test_the_name_after_hard_text_is_found_by_the_job_and_by_the_model(annotated):
    texts = annotated.hard_texts
    direct = dict(zip(texts, elcore.load(annotated.model).annotate(list(texts.values())), strict=True))
    expected = {id: places("Gent", text) for id, text in texts.items()}
    assert {id: [each[:2] for each in direct[id] if each.entity_id == "gent"] for id in texts} == expected
    assert {
        id: [(each["start"], each["end"]) for each in annotated.rows[id]["mentions"] if each["entity_id"] == "gent"]
        for id in texts
    } == expected


def test_no_text_has_no_mentions(annotated):
    assert [annotated.rows[id]["mentions"] for id in ("null", "empty", "blank")] == [[], [], []]


def test_a_dash_parts_two_names(annotated):
    assert [each["text"] for each in annotated.rows["dash"]["mentions"]] == ["Gent", "Brugge"]


@pytest.fixture(scope="module")
def chinese_model(tmp_path_factory):
    sample, out = Path(train.__file__).parents[2] / "sample" / "zh", tmp_path_factory.mktemp("zh") / "model"
    labelled = {"train": str(sample / "train.jsonl"), "dev": str(sample / "dev.jsonl")}
    train.run(TrainSettings(**labelled, language="zh", preset="crf", encoder="none", out=str(out)))
    return elcore.load(out)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("𠮷𠀀😀。记者昨天到达杭州。", "杭州"),
        ("今天杭州下了一场小雨" * 5000, "杭州"),
        ("iPhone 15和Wi-Fi都很常见。记者昨天到达杭州。", "杭州"),
        ("記者昨天到達廣州。", "廣州"),
        ("\u3000\u3000记者昨天到达杭州。\r\n记者昨天到达杭州。", "杭州"),
    ],
    ids=["rare", "no_punctuation", "latin", "traditional", "twice"],
)
def test_chinese(chinese_model, text, name):
    (mentions,) = chinese_model.annotate([text])
    assert all(text[each.start : each.end] == each.text for each in mentions)
    assert [each[:2] for each in mentions if each.text == name] == places(name, text)


def test_a_latin_word_inside_chinese_is_not_cut(chinese_model):
    text = "记者昨天到达Amsterdam。图书馆新购了一本关于Rembrandt的书。"
    (mentions,) = chinese_model.annotate([text])
    edges = {edge for each in mentions for edge in each[:2]}
    assert not [edge for start, end in places("[A-Za-z]+", text) for edge in edges if start < edge < end]
