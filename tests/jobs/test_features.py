import json
import random
import shutil
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from rich.console import Console

from elcore.errors import InputError
from jobs.commands.features import job as features
from jobs.commands.features import words
from jobs.commands.features.settings import FeaturesSettings

PEOPLE = ["Eddy Merckx", "Johan Cruijff", "Kim Clijsters", "Wout van Aert"]
PLACES = ["Gent", "Brugge", "Leuven", "Utrecht"]
TOPICS = ["begroting", "staking", "verkiezing", "hervorming"]


def write_year(folder, year, people=PEOPLE, topics=TOPICS):
    choose = random.Random(year).choice
    folder.mkdir(exist_ok=True)
    with (folder / f"{year}.jsonl").open("w") as file:
        for number in range(60):
            text = f"Vandaag sprak {choose(people)} lang over de {choose(topics)}. Het regent in {choose(PLACES)}."
            print(json.dumps({"id": number, "date": f"{year}-05-01", "text": text}), file=file)
    return folder


def run(archive, out, **flags):
    defaults = {"language": "nl"} | ({} if "extend" in flags else {"clusters": (4, 14)})
    return features.run(FeaturesSettings(archive=str(archive), out=str(out), **defaults | flags))


def column(folder, table, name, **filters):
    rows = pq.read_table(folder / table).to_pylist()
    return {next(iter(row.values())): row[name] for row in rows if filters.items() <= row.items()}


def description(folder):
    return json.loads((folder / "features.json").read_text())


def content(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def phrases(tmp_path_factory):
    path = tmp_path_factory.mktemp("phrases") / "phrases.txt"
    path.write_text("\n".join([*PEOPLE, *PLACES, "", "GENT", "Remco Evenepoel"]))
    return str(path)


@pytest.fixture(scope="module")
def first(spark, tmp_path_factory, phrases):
    """The archive of 2019, its features, and their summary."""
    root = tmp_path_factory.mktemp("first")
    archive = write_year(root / "archive", 2019)
    return archive, root / "features [1]", run(archive, root / "features [1]", phrases=phrases, phrase_clusters=2)


def test_writes_the_tables_of_the_design(first):
    archive, out, summary = first
    assert {table: pq.read_table(out / table).column_names for table in summary.tables} == {
        "word_clusters": ["word", "count", "n_clusters", "cluster"],
        "capitals": ["word", "lower", "title", "upper", "mixed", "caseless"],
        "word_vectors": ["word", "vector"],
        "phrase_clusters": ["phrase", "count", "cluster", "similarity"],
    }
    texts = " ".join(json.loads(line)["text"] for line in (archive / "2019.jsonl").read_text().splitlines())
    assert column(out, "word_clusters", "count", n_clusters=4) == Counter(texts.lower().replace(".", " .").split())
    assert column(out, "capitals", "title")["gent"] == texts.count("Gent")
    assert "vandaag" not in column(out, "capitals", "title")
    assert column(out, "phrase_clusters", "count") == {each: texts.count(each) for each in PEOPLE + PLACES}
    clusters = column(out, "phrase_clusters", "cluster")
    assert sorted([clusters[each] for each in kind] for kind in (PEOPLE, PLACES)) == [[0] * 4, [1] * 4]
    console = Console(record=True, width=120)
    summary.render(console)
    assert "Eddy Merckx" in console.export_text()


@pytest.mark.parametrize("exchange", ["local", "distributed"])
def test_extending_keeps_the_old_and_places_the_new(first, tmp_path, phrases, exchange):
    old, new = first[1], tmp_path / "new"
    archive = write_year(tmp_path / "archive", 2020, [*PEOPLE[1:], "Remco Evenepoel"], [*TOPICS[1:], "coronacrisis"])
    summary = run(archive, new, extend=str(old), phrases=phrases, exchange=exchange, shards=1, max_sweeps=1)
    assert (summary.years_counted, summary.years_reused, summary.exchange) == ([2020], [2019], exchange)
    assert description(new) == description(old)
    for table, name, filters in [
        ("word_clusters", "cluster", {"n_clusters": 4}),
        ("word_clusters", "cluster", {"n_clusters": 14}),
        ("word_vectors", "vector", {}),
        ("phrase_clusters", "cluster", {}),
    ]:
        assert column(old, table, name, **filters).items() < column(new, table, name, **filters).items()
    clusters, vectors = column(new, "word_clusters", "cluster", n_clusters=14), column(new, "word_vectors", "vector")
    assert clusters["coronacrisis"] in {clusters[each] for each in TOPICS}
    target = vectors.pop("coronacrisis")
    assert max(vectors, key=lambda word: sum(a * b for a, b in zip(vectors[word], target, strict=True))) in TOPICS
    clusters = column(new, "phrase_clusters", "cluster")
    assert clusters["Remco Evenepoel"] == clusters["Eddy Merckx"]


def test_only_new_and_changed_years_are_recounted(spark, tmp_path, hadoop_root):
    archive = tmp_path / "archive"
    for year in (2018, 2019, 2020):
        write_year(archive, year)
    run(archive, f"{hadoop_root}/again", only="words")
    (archive / "2018.jsonl").unlink()
    write_year(archive, 2020, topics=["lockdown"])
    write_year(archive, 2021)
    summary = run(archive, f"{hadoop_root}/again", only="words")
    assert (summary.years_counted, summary.years_reused) == ([2020, 2021], [2019])
    run(archive, tmp_path / "fresh", only="words")
    assert pq.read_table(tmp_path / "again" / "word_clusters") == pq.read_table(tmp_path / "fresh" / "word_clusters")


def test_phrases_from_a_model_are_added_beside_the_other_tables(spark, tmp_path, sample_model):
    archive, out = Path(features.__file__).parents[2] / "sample" / "nl" / "archive.jsonl", tmp_path / "features"
    run(archive, out, only="words")
    before, clusters = description(out), pq.read_table(out / "word_clusters")
    run(archive, out, only="phrases", model=str(sample_model))
    assert "Amsterdam" in column(out, "phrase_clusters", "cluster")
    assert (pq.read_table(out / "word_clusters"), description(out)["lineage"]) == (clusters, before["lineage"])
    run(archive, out, only="words", seed=1)
    assert description(out)["lineage"] != before["lineage"]
    assert (out / "phrase_clusters").exists()


def test_an_interrupted_exchange_resumes(first, tmp_path, monkeypatch):
    def interrupt(message):
        if "sweep 2" in message:
            raise KeyboardInterrupt

    flags = {"only": "words", "clusters": 4, "exchange_memory": 1e-9, "shards": 2, "max_sweeps": 2}
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(words, "progress", interrupt)
        run(first[0], tmp_path / "out", **flags)
    summary = run(first[0], tmp_path / "out", **flags)
    assert (summary.exchange, summary.clusterings[0].resumed_after) == ("distributed", 1)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_exported_clusters_come_back_and_pretokenized_words_stay_as_given(first, tmp_path):
    (tmp_path / "corpus.tok").write_text("over de straße … over de staking\n" * 3)
    exported = str(first[1] / "clusters-14.tsv")
    run(tmp_path / "corpus.tok", tmp_path / "out", only="words", pretokenized=True, import_clusters=exported)
    given, found = (column(each, "word_clusters", "cluster", n_clusters=14) for each in (first[1], tmp_path / "out"))
    assert found == given | {word: found[word] for word in ("straße", "…")}


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("", {}, "holds no text"),
        ('{"text": "een twee een twee een twee"}', {}, "has 2 words .* fewer than 4 clusters"),
        ('{"text": "een"}', {"language": "de", "extend": True}, "was made with --language nl"),
        ('{"text": "een"}', {"clusters": 5, "extend": True}, "has 4,14 clusters"),
    ],
)
def test_unusable_input_leaves_the_earlier_output(first, tmp_path, text, flags, message):
    out, before = first[1], content(first[1])
    (tmp_path / "archive.jsonl").write_text(text)
    with pytest.raises(InputError, match=message):
        run(tmp_path / "archive.jsonl", out, **flags | ({"extend": str(out)} if flags else {}))
    assert content(out) == before


def test_too_many_rejects_give_status_3_and_are_published(spark, tmp_path):
    archive = write_year(tmp_path / "archive", 2019)
    with (archive / "2019.jsonl").open("a") as file:
        file.write("{broken\n")
    summary = run(archive, tmp_path / "out", only="capitals")
    assert (summary.documents, summary.rejected, summary.exit_code, summary.tables) == (60, 1, 3, ["capitals"])


def test_only_some_tables_for_other_words_are_refused(first, tmp_path):
    out = shutil.copytree(first[1], tmp_path / "features")
    before = content(out)
    with pytest.raises(InputError, match="was made with --language nl"):
        run(first[0], out, language="zh", segmenter="jieba", only=("capitals",))
    assert content(out) == before
