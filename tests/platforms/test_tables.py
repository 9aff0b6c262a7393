"""Tables as archives, in Spark's own catalog and in Iceberg, and annotations published to Iceberg."""

import datetime as dt
import json
import os
import subprocess
import sys

import pytest

from elcore.errors import InputError
from jobs.commands.annotate import job as annotate
from jobs.commands.annotate.settings import AnnotateSettings
from jobs.commands.search import job as search
from jobs.commands.search.settings import SearchSettings
from tests.platforms.components import HADOOP_OF_SPARK_3, SPARK_3, jars, other_pyspark
from tests.standalone import ROOT, published

ARCHIVE = ROOT / "jobs/sample/nl/archive.jsonl"
DOCUMENTS = [json.loads(line) for line in ARCHIVE.read_text("utf-8").splitlines()]


@pytest.fixture
def night(spark, sample_model, tmp_path):
    """Makes the table `news` of these rows, and annotates it."""

    def run(rows, schema="id string, date string, text string", **flags):
        spark.sql("DROP TABLE IF EXISTS news")
        folder = tmp_path / f"table-{len(list(tmp_path.iterdir()))}"
        spark.createDataFrame(rows, schema).repartition(3).write.option("path", str(folder)).saveAsTable("news")
        settings = {"archive": "table:news", "model": str(sample_model), "out": str(tmp_path / "out")}
        return annotate.run(AnnotateSettings(**settings | flags))

    yield run
    spark.sql("DROP TABLE IF EXISTS news")


def test_nights_on_a_table_end_as_a_run_on_a_file_does(night, sample_model, tmp_path, capsys):
    assert night([*DOCUMENTS, DOCUMENTS[0]]).annotated == len(DOCUMENTS)
    capsys.readouterr()
    assert night([DOCUMENTS[0], *DOCUMENTS[::-1]]).annotated == 0
    assert "Reading" not in capsys.readouterr().err

    edited = [each for each in DOCUMENTS if not each["date"].startswith("2021")]
    edited[0] = edited[0] | {"date": "2030-01-01"}
    edited[-1] = edited[-1] | {"text": "Philips verhuist naar Utrecht."}
    edited.append({"id": "undated", "date": None, "text": "Ajax won."})
    assert night(edited, prune=True, max_pruned=1).annotated == 3
    (tmp_path / "edited.jsonl").write_text("".join(json.dumps(each) + "\n" for each in edited))
    annotate.run(
        AnnotateSettings(archive=str(tmp_path / "edited.jsonl"), model=str(sample_model), out=str(tmp_path / "file"))
    )
    assert published(tmp_path / "out") == published(tmp_path / "file")
    from_table, from_file = (
        search.run(SearchSettings(annotations=str(tmp_path / out), name="Philips")).hits for out in ("out", "file")
    )
    assert from_table == from_file and "Philips" in from_table[0].snippet


def test_the_field_options_apply_to_a_table(night, tmp_path):
    rows = [(2**60 + 1, dt.date(1995, 6, 30), ("<p>Ajax won.</p>",), {"a": "b"}), (2, None, None, None)]
    schema = "`Item.No` long, datum date, body struct<value: string>, tags map<string, string>"
    fields = {"id_field": "item.no", "text_field": "body.value", "strip_html": True}
    with pytest.raises(InputError, match="--date-field datum"):
        night(rows, schema, **fields)
    with pytest.raises(InputError, match='no field "text"'):
        night(rows, schema)
    night(rows, schema, **fields, date_field="datum")
    assert [row[:2] for row in published(tmp_path / "out")] == [(0, "2"), (1995, str(2**60 + 1))]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"archive": "table:absent"}, "cannot be found"),
        ({"table": "copy"}, "Iceberg or Delta"),
        ({"out": "table:copy"}, "add --table"),
    ],
)
def test_a_wrong_table_is_refused_before_any_work(night, tmp_path, flags, message):
    with pytest.raises(InputError, match=message):
        night(DOCUMENTS, **flags)
    assert not (tmp_path / "out").exists()


def test_iceberg_in_and_out(server, sample_model, tmp_path):
    needed = ["org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.10.2"]
    needed += [f"org.apache.hadoop:hadoop-aws:{HADOOP_OF_SPARK_3}"] if server.root.startswith("s3a:") else []
    properties = server.properties | {
        "spark.driver.extraClassPath": os.pathsep.join(jars(*needed)),
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "hadoop",
        "spark.sql.catalog.lake.warehouse": f"{server.root}/lake",
    }
    (tmp_path / "spark-defaults.conf").write_text("".join(f"{key} {value}\n" for key, value in properties.items()))
    variables = os.environ | other_pyspark(SPARK_3) | {"SPARK_CONF_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.platforms.iceberg_nights", ARCHIVE, sample_model, server.root]
    done = subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-6000:]
