"""`aliases --archive` learns what names mean, and `attach` freezes that in a model."""

import json
import re

import pyarrow.dataset as ds
import pytest

import elcore
from elcore.errors import InputError
from elcore.kb import KnowledgeBase
from elcore.linker.mentions import Mentions
from elcore.linker.ranker import Ranker
from elcore.text import Spans, Tokenizer
from jobs.cli import COMMANDS
from jobs.commands import run_command

KB = """id,name,type,popularity,province
herman,Herman De Croo,person,,
alexander,Alexander De Croo,person,,
overijssel,Overijssel,province,1100000,
limburg,Limburg,province,900000,
hasselt-nl,Hasselt,city,7000,Overijssel
hasselt-be,Hasselt,city,77000,Limburg
zwolle,Zwolle,city,130000,Overijssel
kampen,Kampen,city,50000,Overijssel
genk,Genk,city,66000,Limburg
"""
DOCUMENTS = [
    ("1995-03-01", "Het Belang", "Gisteren sprak Herman De Croo in Genk over de begroting."),
    ("2021-03-01", "Het Belang", "Gisteren sprak Alexander De Croo in Genk over de begroting."),
    ("2021-03-01", "De Stentor", "De trein van Zwolle naar Kampen valt vandaag uit."),
    ("2021-03-01", "De Stentor", "De markt in Hasselt gaat niet door."),
]


def run(command, **flags):
    return run_command(COMMANDS[command].parse({name: str(value) for name, value in flags.items()}))


def learn(folder, language, **flags):
    run("kb", source=folder / "kb.csv", language=language, out=folder / f"kb-{language}")
    inputs = {"kb": folder / f"kb-{language}", "archive": folder / "archive.jsonl", "language": language}
    return run("aliases", **inputs, **({"collection_field": "paper", "out": folder / f"stats-{language}"} | flags))


def link(kb, language, name, kind, date=None, collection=None):
    ranker = Ranker(Tokenizer(language), kb)
    tokens = ranker.tokenizer([name])
    spans = Spans(tokens.documents[:1], tokens.documents[1:], tokens.documents[:1])
    (decision,) = ranker.decide(Mentions(tokens, spans, [kind], [date], [collection]))
    return kb.take("entity_id", decision.choices.entities[decision.answers(ranker.min_score)])[0].as_py()


@pytest.fixture(scope="module")
def folder(tmp_path_factory, spark):
    folder = tmp_path_factory.mktemp("meanings")
    (folder / "kb.csv").write_text(KB)
    rows = [
        {"id": str(number), "date": date, "paper": paper, "text": text}
        for number, (date, paper, text) in enumerate(DOCUMENTS * 10)
    ]
    (folder / "archive.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder


@pytest.fixture(scope="module")
def tagger(folder):
    """A tagger that knows the archive's sentences by heart."""
    rows = []
    for *_, text in DOCUMENTS * 10:
        names = re.finditer(r"(?P<PER>\w+ De Croo)|(?P<LOC>Genk|Zwolle|Kampen|Hasselt)", text)
        rows.append({"text": text, "spans": [[*name.span(), name.lastgroup] for name in names]})
    labelled = folder / "labelled.jsonl"
    labelled.write_text("\n".join(map(json.dumps, rows)))
    run("train", train=labelled, dev=labelled, language="nl", preset="crf", encoder="none", out=folder / "tagger")
    return folder / "tagger"


@pytest.fixture(scope="module")
def learned(folder, tagger):
    summary = learn(folder, "nl", model=tagger)
    assert (summary.archive_documents, summary.collections) == (40, 2)
    return KnowledgeBase.open(folder / "kb-nl", folder / "stats-nl")


def test_a_surname_means_who_was_in_the_news_that_year(learned, folder):
    assert link(KnowledgeBase.open(folder / "kb-nl"), "nl", "De Croo", "PER", "1995") is None
    answers = [link(learned, "nl", "De Croo", "PER", date) for date in ("1995-06-01", "2021-06-01", "2023-01-01")]
    assert answers == ["herman", "alexander", "alexander"]


def test_a_town_is_the_one_near_the_paper(learned):
    answers = [link(learned, "nl", "Hasselt", "LOC", "2021", paper) for paper in ("De Stentor", "Het Belang")]
    assert answers == ["hasselt-nl", "hasselt-be"]


def test_meanings_are_kept_by_year_and_count_each_document_once(learned, folder):
    assert sorted(path.name for path in (folder / "stats-nl/meanings").iterdir()) == ["year=1995", "year=2021"]
    rows = ds.dataset(folder / "stats-nl/meanings/year=2021").to_table().to_pylist()
    assert sum(row["documents"] for row in rows if row["alias"] == "zwolle") == pytest.approx(10, abs=0.01)


def test_a_model_keeps_the_priors_also_when_its_kb_is_replaced(learned, folder, tagger):
    run("attach", model=tagger, kb=folder / "kb-nl", aliases=folder / "stats-nl", out=folder / "model")
    for model in elcore.load(folder / "model"), elcore.load(folder / "model", kb=folder / "kb-nl"):
        assert link(model.linker.kb, "nl", "Hasselt", "LOC", "2021", "De Stentor") == "hasselt-nl"
    flags = {"model": folder / "model", "mention": "Hasselt", "collection": "De Stentor"}
    (mention,) = run("explain", text="De weg van Zwolle naar Hasselt is dicht.", **flags).mentions
    assert mention["candidates"][0]["evidence"]["collection_topics"] > 0
    assert (mention["entity_id"], mention["candidates"][0]["supported_by"]) == ("hasselt-nl", ["Zwolle"])
    assert run("explain", text="Naar Hasselt.", min_link_score=1, **flags).mentions[0]["entity_id"] is None


def test_without_a_starter_the_kb_finds_the_names(folder):
    learn(folder, "fy")
    kb = KnowledgeBase.open(folder / "kb-fy", folder / "stats-fy")
    assert link(kb, "fy", "Hasselt", "LOC", "2021", "De Stentor") == "hasselt-nl"


def test_a_collection_field_that_no_document_has_is_refused(folder):
    with pytest.raises(InputError, match='"krant"'):
        learn(folder, "fy", collection_field="krant", out=folder / "refused")
    assert not (folder / "refused").exists()
