import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from elcore.errors import InputError
from jobs.commands.shared.archive_settings import ArchiveSettings
from jobs.spark.archive import list_files, read_archive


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
