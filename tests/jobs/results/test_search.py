import io
import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from rich.console import Console

from elcore.errors import InputError
from jobs.answers.keys import search_keys
from jobs.search import search, trends

STORED = Path(__file__).parents[2] / "stored"


def matching(archive, keep):
    """Return the document of each mention that passes a test."""
    return [row for row in archive.rows.values() for each in row["mentions"] if keep(each)]


def printed(summary):
    console = Console(file=io.StringIO(), width=200, markup=False, force_terminal=False)
    summary.render(console)
    return console.file.getvalue()


def test_an_entity_is_counted_under_every_spelling(annotated):
    rows = matching(annotated, lambda each: each["entity_id"] == "van-gogh")
    found = search(annotated.out, entity="van-gogh", limit=1000)
    assert (found.documents, found.mentions) == (len({row["id"] for row in rows}), len(rows))
    assert dict(zip(found.hits["id"], found.hits["mentions"], strict=True)) == Counter(row["id"] for row in rows)
    assert found.hits["text"].nunique() > 1
    assert found.matched["name"].tolist() == ["Vincent van Gogh"]
    for moment in found.timeline.itertuples():
        count = sum(row["year"] == int(moment.period) for row in rows)
        tokens = sum(row["n_tokens"] for row in annotated.rows.values() if row["year"] == int(moment.period))
        assert (moment.mentions, moment.per_million) == (count, pytest.approx(1e6 * count / tokens, abs=0.06))


def test_a_snippet_is_an_exact_slice_even_of_hard_text(annotated):
    answer = annotated.run("search", annotations=annotated.out, name="GENT", limit=1000)
    assert {hit.id for hit in answer.hits} == {row["id"] for row in matching(annotated, lambda m: m["text"] == "Gent")}
    assert answer.undated == 1
    for hit in answer.hits:
        text = annotated.texts[hit.id]
        assert text[hit.start : hit.end] == "Gent"
        assert text[hit.snippet_start :].startswith(hit.snippet)
        assert hit.snippet_start <= hit.start < hit.end <= hit.snippet_start + len(hit.snippet)
    shown = printed(answer)
    assert "in [Gent]" in shown
    assert not set(shown) & set("\x1b\0\r\x85\x7f")


def test_a_document_that_is_more_about_the_name_comes_first(annotated):
    ids = search(annotated.out, entity="gent", from_=2025, limit=100).hits["id"].tolist()
    assert (ids[0], ids[-1]) == ("twice", "no_full_stop")


@pytest.mark.parametrize(
    ("spelling", "query"),
    [("D’Haese", "d'haese"), ("Belgie\u0308", "BELGIË"), ("Den\nHaag", " den  haag"), ("廣州", "广州"), ("İz", "iz")],
)
def test_keys_ignore_case_accents_and_script(spelling, query):
    assert search_keys([spelling]) == search_keys([query]) != search_keys([f"{query}x"])


def test_an_unlinked_name_is_found_in_all_its_spellings(two_years):
    rows = matching(two_years, lambda each: "aese" in each["text"])
    assert search(two_years.out, name="ANAIS d'haese").documents == len(rows) == 48
    whole_word = search(two_years.out, name="anais")
    assert (whole_word.documents, whole_word.related["mentions"].tolist()) == (0, [48])
    assert search(two_years.out, name="anais", partial=True).documents == 48
    assert search(two_years.out, name="anai", partial=True).documents == 0


def test_a_name_that_only_the_kb_spells_finds_its_entity(two_years):
    found = search(two_years.out, name="rembrandt van rijn")
    assert (found.documents, set(found.hits["text"])) == (24, {"Rembrandt"})


def test_dates_are_inclusive_and_a_short_archive_has_months(two_years):
    found = search(two_years.out, name="Amsterdam", from_="2023-11-08", until="2024-02")
    expected = Counter(row["date"][:7] for row in two_years.rows.values() if "2023-11-08" <= row["date"] < "2024-03")
    assert dict(zip(found.timeline["period"], found.timeline["documents"], strict=True)) == expected
    assert search(two_years.out, name="Amsterdam", until=2022).documents == 0


def test_companions_are_ranked_by_association(two_years):
    companions = search(two_years.out, entity="rembrandt").companions
    assert companions[["name", "together"]].iloc[0].tolist() == ["Leiden", 24]
    others = len(matching(two_years, lambda each: each["entity_id"] != "rembrandt"))
    assert companions["lift"][0] == pytest.approx((24 / 48) / (24 / others), abs=0.01)  # Amsterdam is there as often.


def test_new_and_rising_names(two_years):
    found = trends(two_years.out, from_=2024)
    assert found[["documents", "earlier"]].to_numpy().tolist() == [[48, 0], [36, 1]]
    assert found["name"][1] == "Parijs"
    last_month = two_years.run("search", annotations=two_years.out)
    assert (last_month.first_day, last_month.documents) == ("2024-12-01", 8)
    assert "Parijs" in printed(last_month)
    with pytest.raises(InputError, match="later --from"):
        trends(two_years.out, from_=2023)


@pytest.mark.parametrize("query", ["'; DROP TABLE stored; --", "%", ".*", "\\", "[bold]", "\u0301", "a\0"])
def test_a_query_is_only_text(annotated, query):
    assert search(annotated.out, name=query, partial=True).documents == 0
    assert search(annotated.out, entity=query).hits.empty


@pytest.mark.parametrize(
    "flags",
    [{"from_": "2024-13"}, {"until": "2024' OR '1"}, {"from_": 2024, "until": "2023-12"}, {"entity": "gent"}],
)
def test_wrong_flags_are_refused(tmp_path, flags):
    with pytest.raises(InputError, match=r"--(from|until|entity)"):
        search(tmp_path, name="Gent", **flags)


def test_the_command_imports_neither_spark_nor_torch(annotated):
    command = [sys.executable, "-X", "importtime", "-m", "jobs.cli", "search", "--annotations", annotated.out]
    done = subprocess.run([*command, "--name", "Gent", "--from", "2025", "--json"], capture_output=True, check=True)
    assert {"id", "date", "start", "end", "snippet"} <= json.loads(done.stdout)["hits"][0].keys()
    assert b"pyspark" not in done.stderr
    assert b"torch" not in done.stderr


def test_spark_gives_the_same_answers_for_remote_annotations(annotated, hadoop_root, tmp_path):
    shutil.copytree(annotated.out, tmp_path / "remote")
    for flags in ({"name": "gogh", "partial": True}, {"from": "2024"}):
        remote = annotated.run("search", annotations=f"{hadoop_root}/remote", **flags)
        assert remote == annotated.run("search", annotations=annotated.out, **flags)


@pytest.mark.parametrize("stored", sorted(STORED.glob("version-*/??")), ids=lambda path: path.name)
def test_stored_annotations_are_searched_and_reported(annotated, stored, tmp_path):
    rows = annotated.read_rows(stored / "annotations").values()
    spelling = next(each["text"] for row in rows for each in row["mentions"])
    moved = {"annotations": stored / "annotations", "archive": stored / "archive.jsonl", "kb": stored / "kb"}
    answer = annotated.run("search", name=spelling, **moved)
    assert answer.documents == sum(any(each["text"] == spelling for each in row["mentions"]) for row in rows)
    assert all(spelling in hit.snippet for hit in answer.hits)
    assert annotated.run("report", out=tmp_path / "report.html", **moved).documents == len(rows)


def test_without_the_texts_there_are_still_counts(annotated, tmp_path):
    (tmp_path / "other.jsonl").write_text('{"body": "Iets anders."}')
    found = search(annotated.out, entity="van-gogh", archive=tmp_path / "other.jsonl")
    assert found.documents
    assert found.hits["snippet"].isna().all()


def test_a_document_counts_once_in_files_that_a_user_rearranged(annotated, tmp_path):
    copy = shutil.copytree(annotated.out, tmp_path / "copy")
    ours = next((copy / "year=2025").glob("*.parquet"))
    shutil.copy(ours, ours.with_name("a.parquet"))
    ours.rename(ours.with_name("b.parquet"))
    assert search(copy, name="Gent").mentions == search(annotated.out, name="Gent").mentions
