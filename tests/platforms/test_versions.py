"""Other versions of Spark, and Spark Connect."""

import json
import os
import subprocess
import sys

import pytest
from pyspark.sql import functions as F

import elcore
from elcore.errors import InputError
from elcore.frames import in_partitions
from jobs.spark.jvm import launch_environment
from jobs.spark.versions import check_version
from tests.platforms.components import SPARK_3, other_pyspark, packages
from tests.standalone import LOOPBACK, ROOT, as_options, completed, free_port, kill_tree, published

SAMPLE = ROOT / "jobs/sample/nl"
_ON_CONNECT = """
import json, sys
from pyspark.sql import SparkSession
from elcore import starter
from elcore.udf import annotate_udf

port, rules, *texts = sys.argv[1:]
spark = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").getOrCreate()  # It waits for the server.
rows = spark.createDataFrame([(text,) for text in texts], "text string")
found = rows.select(annotate_udf(starter("nl"), rules=rules)("text")).collect()
print(json.dumps([[[mention.text, mention.type] for mention in mentions] for (mentions,) in found]))
"""


@pytest.mark.parametrize("version", [SPARK_3, "4.0.6"])
def test_the_demo_gives_the_mentions_that_its_models_find(version, tmp_path):
    summary = completed("demo", "--out", tmp_path, **other_pyspark(version))
    for language, outcome in summary["languages"].items():
        lines = (SAMPLE.parent / language / "archive.jsonl").read_text("utf-8").splitlines()
        texts = {row["id"]: row["text"] for row in map(json.loads, lines)}
        found = {id: [each[:4] for each in mentions] for _, id, _, mentions in published(outcome["annotations"])}
        expected = elcore.load(tmp_path / language / "model").annotate(list(texts.values()))
        assert [found[id] for id in texts] == [[[m.start, m.end, m.text, m.type] for m in each] for each in expected]


@pytest.mark.parametrize("version", [SPARK_3, None])
def test_a_properties_file_adds_to_the_clusters_defaults(version, tmp_path):
    (tmp_path / "spark-defaults.conf").write_text("spark.master local[1]\nspark.task.resource.gpu.amount 1")
    (tmp_path / "ours.properties").write_text("spark.master yarn\n")
    variables = {"SPARK_CONF_DIR": str(tmp_path), "HADOOP_CONF_DIR": str(tmp_path)}
    command = ["annotate", "--archive", SAMPLE / "archive.jsonl", "--language", "nl", "--out", tmp_path / "out"]
    variables |= other_pyspark(version) if version else {}
    summary = completed("--properties-file", tmp_path / "ours.properties", *command, status=2, **variables)
    assert "only spark.task.resource.gpu.amount is set" in summary["error"]  # Under local[1] it says otherwise.


@pytest.mark.parametrize(
    ("pyspark", "jar", "message"),
    [
        ("3.4.4", "2.12-3.4.4", "not supported"),
        ("5.0.0.dev1", "2.13-5.0.0", "not supported"),
        ("4.3.0", "2.12-3.5.1-amzn-0", "holds Spark 3.5.1"),
    ],
)
def test_an_unsupported_spark_is_refused(tmp_path, pyspark, jar, message):
    (tmp_path / "jars").mkdir()
    (tmp_path / "jars" / f"spark-core_{jar}.jar").touch()
    with pytest.raises(InputError, match=message):
        check_version(pyspark, tmp_path)


@pytest.mark.parametrize("count", [1, 7, 64])
def test_rows_reach_the_partition_that_they_name(spark, count):
    rows = in_partitions(spark.range(3 * count), count, F.expr(f"id % {count}"))
    assert all(id % count == partition for id, partition in rows.selectExpr("id", "spark_partition_id()").collect())


def test_the_udf_works_on_spark_connect(tmp_path):
    texts = ["Mark Rutte sprak in Den Haag.", "De trein rijdt niet."]
    (tmp_path / "rules.csv").write_text("action,name,type\ntag,trein,THING\n")
    _, path = packages("grpcio", "grpcio-status", "zstandard")
    variables = os.environ | launch_environment() | {"PYTHONPATH": path, "PYSPARK_PYTHON": sys.executable}
    port = str(free_port())
    properties = {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.connect.grpc.binding.port": port}
    start = [f"{variables['SPARK_HOME']}/bin/spark-submit", "--master", "local[1]", *as_options(LOOPBACK | properties)]
    start += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    server = subprocess.Popen(start, env=variables, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        command = [sys.executable, "-c", _ON_CONNECT, port, tmp_path / "rules.csv", *texts]
        done = subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True)
    finally:
        kill_tree(server)
    assert done.returncode == 0, done.stderr[-4000:]
    assert json.loads(done.stdout.splitlines()[-1]) == [
        [["Mark Rutte", "PER"], ["Den Haag", "LOC"]],
        [["trein", "THING"]],
    ]
