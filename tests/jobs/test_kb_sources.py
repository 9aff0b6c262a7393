"""The sources of a KB as people have them."""

import datetime as dt
import gzip
import json
import shutil
import subprocess
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from elcore.errors import InputError
from elcore.kb.mediawiki import parse_page
from elcore.kb.wikitext import PlainText, parse
from jobs.commands.kb import job as kb
from jobs.commands.kb.settings import KbSettings

CASES = Path(__file__).with_name("kb_cases")


@pytest.fixture
def build(tmp_path):
    def build(*sources, **flags):
        paths = tuple(str(CASES / source) for source in sources)
        summary = kb.run(KbSettings(source=paths, language="nl", out=str(tmp_path / "kb"), **flags))
        return summary, {row["entity_id"]: row for row in pq.read_table(tmp_path / "kb/entities").to_pylist()}

    return build


@pytest.mark.parametrize(
    ("name", "field", "expected"),
    [
        ("geonames-no-header.txt", "aliases", {"1": ["The Hague", "La Haye"], "2": []}),
        ("geonames-no-header.txt", "popularity", {"1": 500_000, "2": 70_000}),
        ("list-dob.csv", "since", {"p1": 1938}),
        ("list-total-row.csv", "popularity", {"p1": 1200, "p2": 950}),
        ("list.json", "name", {"p1": "Wim Kok"}),
    ],
)
def test_lists(build, name, field, expected):
    assert {id: row[field] for id, row in build(name)[1].items()} == expected


def test_geonames_as_it_is_downloaded(build, tmp_path):
    with zipfile.ZipFile(tmp_path / "NL.zip", "w") as archive:
        archive.writestr("readme.txt", "")
        archive.write(CASES / "geonames-no-header.txt", "NL.txt")
    assert build(tmp_path / "NL.zip")[1] == build("geonames-no-header.txt")[1]


def test_a_list_is_the_same_in_csv_json_parquet_zip_and_a_pipe(build, tmp_path):
    row = {"ID": 7, "name": "Gent", "aliases": ["Gand", "Ghent"], "founded": dt.date(1180, 1, 2), "popularity": 12.5}
    content = "ID,name,aliases,founded,popularity\n7,Gent,Gand|Ghent,1180-01-02,12.5\n"
    (tmp_path / "a.csv").write_text(content)
    (tmp_path / "a.json").write_text(json.dumps([row], default=str))
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "a.parquet")
    shutil.make_archive(tmp_path / "a", "zip", tmp_path, "a.csv")
    with subprocess.Popen(["cat", tmp_path / "a.csv"], stdout=subprocess.PIPE) as cat:
        names = ("a.csv", "a.json", "a.parquet", "a.zip", f"/dev/fd/{cat.stdout.fileno()}")
        first, *others = (build(tmp_path / name)[1] for name in names)
    assert (first["7"]["aliases"], first["7"]["since"]) == (["Gand", "Ghent"], 1180)
    assert others == [first] * 4


def test_a_list_loses_the_guard_against_formulas(build, tmp_path):
    (tmp_path / "a.csv").write_text("id,name\n1,'@home\n2,''s-Hertogenbosch\n3,'t Zand\n")
    assert [row["name"] for row in build(tmp_path / "a.csv")[1].values()] == ["@home", "'s-Hertogenbosch", "'t Zand"]


def test_each_source_has_its_own_columns_and_tells_them(build, tmp_path):
    (tmp_path / "a.csv").write_text("nr,wie\n1,Kok\n")
    (tmp_path / "b.csv").write_text("code,first_name,full_name\n2,Guy,Guy Verhofstadt\n")
    flags = {"id_column": ("nr", "b.csv=code"), "name_column": "a.csv=wie"}
    summary, entities = build(tmp_path / "a.csv", tmp_path / "b.csv", **flags)
    assert [row["name"] for row in entities.values()] == ["Kok", "Guy Verhofstadt"]
    assert summary.sources[str(tmp_path / "b.csv")] == "a CSV or TSV list (id from code; name from full_name)"


def test_a_refusal_names_the_file_the_line_and_the_format(build, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id": 1, "name": "Gent"}\n{"name": "Luik"}\n')
    with pytest.raises(InputError, match=r'(?s)a\.jsonl:2: "id" is empty.*a list in JSON'):
        build(tmp_path / "a.jsonl")


@pytest.mark.parametrize(
    ("wikitext", "text", "targets"),
    [
        (
            "{{w|Wim Kok}} in {{nowrap|[[Den Haag]]}} over {{lang|fr|[[Le Monde]]}}.",
            "Wim Kok in Den Haag over Le Monde.",
            ["Wim Kok", "Den Haag", "Le Monde"],
        ),
        ("{{Zie ook|[[A]]}}\nIn {{onbekend|rood|[[Gent]]}}{{efn|[[B]]}}.", "\nIn Gent.", ["Gent"]),
        ("{{ill|Jan Smit|de|lt=Smit}}, {{tsl|en|Houston|休斯敦}}", "Smit, 休斯敦", ["Jan Smit", "休斯敦"]),
        ("-{H|zh-cn:甲;zh-tw:乙;}-于-{zh-tw:休士頓; zh-cn:[[休斯敦]];}-，-{上海}--{}-", "于休斯敦，上海", ["休斯敦"]),
    ],
)
def test_wikitext_keeps_its_names(wikitext, text, targets):
    plain = PlainText().read(parse(wikitext))
    assert (plain.text, [link["target"] for link in plain.links]) == (text, targets)
    assert all(plain.text.startswith(link["mention"], link["offset"]) for link in plain.links)


@pytest.mark.parametrize("template", ["Disambiguation|geo", "Place name disambiguation", "hndis", "消歧義"])
def test_disambiguation_pages(template):
    assert parse_page(f"<page><revision><text>{{{{{template}}}}}</text></revision>")["skipped"] == "disambiguation"


def test_wiki_links_reach_their_article_or_are_left_out(build, spark, tmp_path):
    _, entities = build("wiki-links-and-redirects.xml")
    assert set(entities) == {"Ajax (play)", "Jan Smit", "De Band", "毛泽东", "周恩來"}
    assert entities["De Band"]["aliases"] == []
    lines = b"".join(gzip.decompress(path.read_bytes()) for path in (tmp_path / "kb/links").glob("part-*"))
    links = {each["mention"]: each["kb_id"] for line in lines.splitlines() for each in json.loads(line)["mention_data"]}
    assert links == {"Bergen": "NIL", "毛澤東": "毛泽东"}


def test_dumps_in_other_layouts_and_encodings(build, spark):
    assert set(build("wiki-utf16.xml", encoding="utf-16")[1]) == {"Gent"}
    summary, entities = build("wikidata-indented.json", "wikidata-name-disambiguation.json")
    assert ([row["name"] for row in entities.values()], summary.duplicate_ids) == (["Wim Kok"], 0)
    with pytest.raises(InputError, match="Left out: wiki page: 1"):
        build("wikidata-name-disambiguation.json")


def test_a_broken_record_of_a_dump_is_given_with_its_line(build, spark, tmp_path):
    whole = (CASES / "wikidata-name-disambiguation.json").read_text().strip()
    (tmp_path / "dump.json").write_text(f"{whole}\n{whole[:50]}\n")
    with pytest.raises(InputError, match=r"(?s)dump\.json:2: a record is broken.*a Wikidata dump"):
        build(tmp_path / "dump.json")
