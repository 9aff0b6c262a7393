import gzip
import json
import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from elcore.errors import InputError
from jobs.commands.shared.archive_settings import ArchiveSettings
from jobs.spark.archive import read_archive
from jobs.storage.listing import list_files
from jobs.storage.publish import publish


@pytest.fixture
def archive(tmp_path):
    folder = tmp_path / "nieuws"
    (folder / "2003").mkdir(parents=True)
    rows = [{"id": str(number), "date": "2001", "text": f"{number} " + "woord " * 200} for number in range(1500)]
    (folder / "_big.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (folder / "b [1].csv.gz").write_bytes(gzip.compress(b"id,date,text\ncsv,2002,Gent\nbad,2002,caf\xe9\n"))
    (folder / "2003" / "a.txt").write_text("Luik")
    pq.write_table(pa.table({"id": ["parquet"], "date": [2004], "text": ["Brugge"]}), folder / "c.parquet")
    (folder / "_SUCCESS").touch()
    return folder


@pytest.mark.parametrize("through_hadoop", [False, True])
def test_every_row_of_every_file_is_read_once(spark, archive, hadoop_root, through_hadoop):
    settings = ArchiveSettings(archive=f"{hadoop_root}/nieuws" if through_hadoop else str(archive))
    rows = read_archive(spark, settings).selectExpr("id", "year", "reason", "spark_partition_id() AS task").collect()
    expected = [(str(number), 2001) for number in range(1500)] + [
        ("csv", 2002),
        ("2003/a.txt", 2003),
        ("parquet", 2004),
    ]
    assert sorted((row.id, row.year) for row in rows if row.reason is None) == sorted(expected)
    assert ["--encoding" in row.reason for row in rows if row.reason] == [True]
    assert sum(row.task == 0 for row in rows if row.year == 2001) == 750


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("b [1].csv.gz", ["b [1].csv.gz"]),
        ("*.parquet", ["c.parquet"]),
        ("20*", ["2003/a.txt"]),
        ("**/*.txt", ["2003/a.txt"]),
        ("2003/a.txt", ["2003/a.txt"]),
        ("{c,d}.{parquet,csv}", ["c.parquet"]),
    ],
)
def test_a_file_or_a_glob(archive, pattern, names):
    assert [file.name for file in list_files(None, ArchiveSettings(archive=f"{archive}/{pattern}"))] == names


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no archive files"),
        (b"id,datum,tekst\n1,2001,Gent\n", 'no field "text"; found id, datum, tekst.*--text-field'),
        (b"text\nBelgi\xeb\n", "--encoding"),
        (b"text\nGent\nBelgi\xeb\nLi\xe8ge\n", "a.csv:3.*--encoding"),
        (b"date,text\n01/02/2024,Gent\n", "a.csv:2.*--date-order"),
        (b"date,text\n25/03/01,Gent\n", "no century"),
        (b"id,datum,text\n1,2001-03-25,Gent\n", "--date-field datum"),
    ],
)
def test_a_wrong_option_stops_the_job_before_it_starts(tmp_path, content, message):
    if content:
        (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        list_files(None, ArchiveSettings(archive=str(tmp_path)))


def names(archive, **flags):
    return sorted(file.name for file in list_files(None, ArchiveSettings(archive=str(archive), **flags)))


def test_links_lead_to_each_file_once_and_under_its_own_name(tmp_path):
    for path in ("a/2001/x.txt", "elsewhere/deep/y.txt", "store/0f3c", "pool/z.txt"):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text("Gent")
    links = {"0-current": "a/2001", "latest.txt": "a/2001/x.txt", "loop": "a", "more": "elsewhere"}
    for link, target in (links | {"hashed.txt": "store/0f3c", "picked.txt": "pool/z.txt"}).items():
        (tmp_path / "a" / link).symlink_to(tmp_path / target)
    assert names(tmp_path / "a") == ["2001/x.txt", "hashed.txt", "more/deep/y.txt", "picked.txt"]
    assert names(tmp_path / "a/0-current") == names(tmp_path / "a/0*/*.txt") == ["2001/x.txt"]


def test_what_is_left_out(tmp_path):
    for name in ("a.txt", "b.md", "README.md", "scan.jp2", ".hidden/c.txt", "drafts/d.txt", "e.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("Gent")
    with publish(tmp_path / "features", "features") as staging:
        Path(staging, "clusters.tsv").write_text("Gent\t1")
    exclude = (str(tmp_path / "drafts"), str(tmp_path / "e.*"))
    assert names(tmp_path, exclude=exclude, archive_format="text") == ["a.txt", "b.md"]
    assert names(tmp_path / "README.md", archive_format="text") == ["README.md"]


def test_a_file_whose_name_is_not_utf8_is_read(spark, tmp_path):
    (tmp_path / os.fsdecode(b"Belgi\xeb.txt")).write_text("Gent")
    rows = read_archive(spark, ArchiveSettings(archive=str(tmp_path))).collect()
    assert [(row.id, row.text) for row in rows] == [("Belgi\ufffd.txt", "Gent")]


@pytest.mark.parametrize(
    ("marker", "data", "kind"),
    [
        ("_delta_log/00000000000000000000.json", "year=2001", "Delta"),
        (".hoodie/hoodie.properties", "year=2001", "Hudi"),
        ("metadata/v1.metadata.json", "data/year=2001", "Iceberg"),
    ],
)
@pytest.mark.parametrize("chosen", ["", "news", "news/{data}", "news/**/*.parquet", "news/{data}/a.parquet"])
def test_a_table_is_not_read_as_loose_files(tmp_path, marker, data, kind, chosen):
    for name in (marker, f"{data}/a.parquet"):
        (tmp_path / "news" / name).parent.mkdir(parents=True)
    (tmp_path / "news" / marker).write_text("{}")
    pq.write_table(pa.table({"id": ["a"], "date": [2001], "text": ["Gent"]}), tmp_path / "news" / data / "a.parquet")
    with pytest.raises(InputError, match=f"{kind} table"):
        list_files(None, ArchiveSettings(archive=str(tmp_path / chosen.format(data=data))))
