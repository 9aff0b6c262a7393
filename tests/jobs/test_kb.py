import bz2
import gzip
import json
from xml.sax.saxutils import escape

import pyarrow.parquet as pq
import pytest

from elcore.corpus import read_examples
from elcore.errors import InputError
from elcore.kb import KnowledgeBase
from jobs.commands.aliases import job as aliases
from jobs.commands.aliases.settings import AliasesSettings
from jobs.commands.kb import job as kb
from jobs.commands.kb.settings import KbSettings


@pytest.fixture
def build(tmp_path):
    def build(name, content, *more, language="nl", out=tmp_path / "kb", **settings):
        data = (content if isinstance(content, str) else json_lines(content)).encode()
        (tmp_path / name).write_bytes({"gz": gzip.compress, "z2": bz2.compress}.get(name[-2:], bytes)(data))
        summary = kb.run(KbSettings(source=(*more, str(tmp_path / name)), language=language, out=str(out), **settings))
        return summary, {row["entity_id"]: row for row in pq.read_table(tmp_path / "kb/entities").to_pylist()}

    return build


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def page(title, text="", ns=0, redirect=None):
    target = f'<redirect title="{redirect}" />' if redirect else ""
    return f"<page><title>{title}</title><ns>{ns}</ns>{target}<revision><text>{escape(text)}</text></revision></page>\n"


def item(entity_id, label, language="nl", **claims):
    def statement(value):
        if value.startswith("Q"):
            found = {"type": "wikibase-entityid", "value": {"entity-type": "item", "numeric-id": int(value[1:])}}
        else:
            found = {"type": "time", "value": {"time": f"+{value}T00:00:00Z", "precision": 11}}
        return [{"rank": "normal", "mainsnak": {"datavalue": found}}]

    kind = "item" if entity_id.startswith("Q") else "property"
    statements = {name: statement(value) for name, value in claims.items()} or []
    return {"type": kind, "id": entity_id, "labels": {language: {"value": label}}, "claims": statements}


def test_irregular_records_are_counted_and_nothing_is_lost(build):
    born = [{"predicate": "出生日期", "object": "1964年9月10日"}, {"predicate": "职业", "object": "企业家"}]
    records = [
        {"subject_id": 7, "subject": "马云", "alias": ["Jack Ma", " "], "type": ["Human"], "data": born[:1]},
        {"subject_id": "8", "subject": "杭州"},
        {"subject_id": "7", "subject": "馬雲", "data": born},
    ]
    summary, entities = build("kb_data", records, language="zh")
    assert (summary.entities, summary.duplicate_ids, summary.empty_aliases, summary.without_facts) == (2, 1, 1, 1)
    assert entities["7"]["aliases"] == ["Jack Ma", "馬雲"]
    assert entities["7"]["description"] == "出生日期: 1964年9月10日\n职业: 企业家"
    assert (entities["7"]["facts"], entities["7"]["since"]) == (born, 1964)


def test_a_list_is_read_by_its_column_names(build):
    _, entities = build("list.tsv", "kb_id\tstock_name\tstock_full_name\tstock_code\n0\t大悦城\t大悦城控股\t000031\n")
    assert (entities["0"]["name"], entities["0"]["aliases"]) == ("大悦城", ["大悦城控股"])
    assert {"predicate": "stock_code", "object": "000031"} in entities["0"]["facts"]


def test_a_list_takes_other_columns_and_extends_a_kb(build, tmp_path):
    build("first.csv", "id,name\n1,Gent\n")
    columns = {
        "id_column": "Nr",
        "name_column": "Wie",
        "alias_columns": "ook",
        "since_column": "vanaf",
        "separator": "/",
    }
    _, entities = build(
        "more.csv", "Nr;Wie;Ook;Vanaf\n007;Ajax;AFC/Godenzonen;18-03-1900\n", str(tmp_path / "kb"), **columns
    )
    assert set(entities) == {"1", "007"}
    assert (entities["007"]["aliases"], entities["007"]["since"]) == (["AFC", "Godenzonen"], 1900)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "nr,name\n1,Gent\n", "found nr, name. Pass --id-column"),
        ("a.csv", "id,wie\n1,Gent\n", "Pass --name-column"),
        ("a.csv", "id,name\n1,Gent\n,Luik\n", 'a.csv:3: "id" is empty'),
        ("a.csv", "id,name,popularity\n1,Gent,1.234\n", "a.csv:2: write the popularity"),
        ("a.jsonl", '{"subject_id": "1"}\n', "No entity has a name"),
        ("a.csv", "id,name,born\n1,Gent,25923\n", "a.csv:2: write the date"),
        ("a.csv", "", "holds no entities"),
        ("a.jsonl", '{"subject_id": "1"}\n{"subject": "Gent"}\n', 'a.jsonl:2: no field "subject_id"'),
        ("a.jsonl", '{"subject_id": "1", "data": ["x"]}\n', 'a.jsonl:1: "data" must be'),
        ("a.xml", "<html/>", "not a MediaWiki dump"),
    ],
)
def test_a_bad_source_is_named_and_leaves_the_earlier_kb(build, tmp_path, name, content, message):
    build("good.csv", "id,name\n1,Gent\n")
    with pytest.raises(InputError, match=message):
        build(name, content)
    assert len(KnowledgeBase.open(tmp_path / "kb")) == 1


def test_link_targets_without_an_article_become_entities(build):
    _, entities = build(
        "a.jsonl", [{"title": "Ajax (club)", "text": "Uit Mokum.\nMeer.", "links": [[4, 9, "Amsterdam"]]}]
    )
    assert {key: (row["name"], row["description"]) for key, row in entities.items()} == {
        "Ajax (club)": ("Ajax", "sense: club\nsummary: Uit Mokum."),
        "Amsterdam": ("Amsterdam", ""),
    }


def test_wikidata_claims_get_their_labels(build, spark, hadoop_root):
    terms = {"aliases": {"nl": [{"value": "Cruyff"}]}, "descriptions": {"nl": {"value": "voetballer"}}}
    records = [
        item("Q1", "Johan Cruijff", "mul", P569="1947-04-25", P31="Q5", P19="Q404") | terms,
        item("Q5", "mens"),
        item("P569", "geboortedatum"),
        item("Q2", "Only English", "en"),
        item("Q3", "Ajax", P31="Q4167410"),
    ]
    dump = "[\n" + ",\n".join(map(json.dumps, records)) + "\n]\n"
    summary, entities = build("dump.json.gz", dump, out=f"{hadoop_root}/kb")
    assert summary.skipped == {"not_an_item": 1, "no_label_in_language": 1, "wiki_page": 1}
    assert set(entities) == {"Q1", "Q5"}
    assert [entities["Q1"][name] for name in ("aliases", "types", "since")] == [["Cruyff"], ["mens"], 1947]
    assert entities["Q1"]["description"] == "summary: voetballer\nP31: mens\ngeboortedatum: 1947-04-25"


def test_a_mediawiki_dump_gives_entities_links_and_statistics(build, spark, tmp_path):
    club = (
        "{{Infobox voetbalclub|opgericht=[[18 maart]] 1900|logo=a.png}}\n[[Bestand:A.jpg|thumb|[[Gent]]]]\n"
        "'''Ajax'''<ref>[[Gent]]</ref> is een [[mokum]]se club uit [[Amsterdam|de hoofdstad]] &amp; [[Nergens]].\n\n"
        "== Meer ==\n[[Categorie:Club]]"
    )
    pages = [
        page("Ajax (club)", club),
        page("Amsterdam", "Stad van [[Ajax_(club)|Ajax]]."),
        page("Mokum", redirect="Amsterdam"),
        page("Ajax", "{{dp}}"),
        page("Overleg:Ajax", ns=1),
    ]
    summary, entities = build("dump.xml.bz2", f"<mediawiki><siteinfo/>{''.join(pages)}</mediawiki>")
    assert summary.skipped == {"disambiguation": 1, "not_an_article": 1}
    assert entities["Amsterdam"]["aliases"] == ["Mokum"]
    assert [entities["Ajax (club)"][name] for name in ("name", "types", "since")] == ["Ajax", ["voetbalclub"], 1900]
    assert "summary: Ajax is een mokumse club uit de hoofdstad & Nergens.\n" in entities["Ajax (club)"]["description"]
    parts = [path for path in (tmp_path / "kb/links").glob("part-*") if gzip.decompress(path.read_bytes())]
    links = {(each.text, each.entity_id) for path in parts for text in read_examples(path) for each in text.mentions}
    assert links == {
        ("mokumse", "Amsterdam"),
        ("de hoofdstad", "Amsterdam"),
        ("Nergens", None),
        ("Ajax", "Ajax (club)"),
    }

    labels = [
        {"mention": "AJAX", "offset": "0", "kb_id": "Amsterdam"},
        {"mention": "Luik", "offset": "5", "kb_id": "?"},
    ]
    (tmp_path / "labelled.jsonl").write_text(
        json_lines([{"text_id": "1", "text": "AJAX Luik", "mention_data": labels}])
    )
    documents = [{"id": number, "date": "2020", "text": "mokum, Ajax en Ajax"} for number in range(4)]
    (tmp_path / "archive.jsonl").write_text(json_lines(documents) + "{broken\n")
    paths = {name: str(tmp_path / f"{name}.jsonl") for name in ("labelled", "archive")}
    counted = aliases.run(AliasesSettings(kb=str(tmp_path / "kb"), language="nl", out=str(tmp_path / "s"), **paths))
    assert (counted.labelled_texts, counted.archive_documents, counted.rejected) == (3, 4, 1)
    assert (counted.labels_outside_kb, counted.added, counted.filtered) == (1, 2, 1)
    ajax = next(row for row in pq.read_table(tmp_path / "s/aliases").to_pylist() if row["alias"] == "ajax")
    assert (ajax["text_count"], ajax["link_count"], ajax["link_probability"]) == (7, 2, 2 / 3)
    assert ajax["candidates"] == [
        {"entity_id": name, "count": 1, "prior": 0.5} for name in ("Ajax (club)", "Amsterdam")
    ]
    spotted = KnowledgeBase.open(tmp_path / "kb", tmp_path / "s").spotting_aliases().to_pylist()
    assert sorted(spotted) == ["ajax", "ajax (club)", "amsterdam", "de hoofdstad", "mokumse"]


def test_a_dump_that_is_cut_short_is_refused(spark, tmp_path):
    whole = gzip.compress(json_lines(item(f"Q{number}", str(number**9)) for number in range(500)).encode())
    (tmp_path / "dump.json.gz").write_bytes(whole[:-200])
    with pytest.raises(InputError, match="cut short"):
        kb.run(
            KbSettings(
                source=str(tmp_path / "dump.json.gz"), format="wikidata", language="nl", out=str(tmp_path / "kb")
            )
        )
