"""The jobs on real HDFS, YARN and S3, against the same jobs on a local disk."""

import json
import os
import re
import shutil
import site
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from random import Random

import psutil
import pyarrow.dataset as ds
import pytest

from jobs.commands.annotate import job as annotate
from jobs.commands.annotate.settings import AnnotateSettings
from jobs.commands.pack.job import write_environment
from jobs.commands.run import job as run
from jobs.commands.run.settings import RunSettings
from jobs.spark.jvm import FLAGS
from jobs.storage import locate
from jobs.storage.local import LocalFileSystem
from tests.platforms.servers import SECRET
from tests.standalone import ROOT, as_options, completed, kill_tree, published, standalone_cluster, submit, wait_for

SAMPLE = ROOT / "jobs/sample/nl"
PIPELINE = """
language = "nl"
archive = "archive/**/*.jsonl"
out = "out"
features = { clusters = [16], min_count = 2 }
kb = { source = "kb.jsonl", format = "ccks" }
aliases = {}
annotate = { rules = "rules.csv" }
report = {}
"""
LATE_NEWS = {"id": "late", "date": "2020-05-05", "text": "Mark Rutte bezocht gisteren Philips in Eindhoven."}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    lines = (SAMPLE / "archive.jsonl").read_text("utf-8").splitlines(keepends=True)
    for number, name in enumerate(("a.jsonl", "deep/er/_b.jsonl", "deep/c d; isDirectory=true.jsonl")):
        (folder / "archive" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "archive" / name).write_text("".join(lines[number::3]), "utf-8")
    shutil.copyfile(SAMPLE / "kb.jsonl", folder / "kb.jsonl")
    (folder / "rules.csv").write_text("action,name,type\ntag,bezoekers,GROUP\n")
    (folder / "pipeline.toml").write_text(PIPELINE)
    return folder


@pytest.fixture(scope="module")
def late_news(tmp_path_factory):
    path = tmp_path_factory.mktemp("late") / "late.jsonl"
    path.write_text(json.dumps(LATE_NEWS) + "\n")
    return path


@pytest.fixture(scope="module")
def local_results(spark, inputs, late_news, tmp_path_factory):
    folder = shutil.copytree(inputs, tmp_path_factory.mktemp("local") / "work")
    run.run(RunSettings(pipeline=str(folder / "pipeline.toml")))
    shutil.copyfile(late_news, folder / "archive/late.jsonl")
    run.run(RunSettings(pipeline=str(folder / "pipeline.toml")))
    return results(folder / "out")


def results(out):
    """Return what the steps of the pipeline made, without its paths and times."""
    tables = {
        f"{step}/{folder.name}": ds.dataset(folder, partitioning="hive").to_table()
        for step in ("features", "aliases")
        for folder in (out / step).iterdir()
        if folder.name[0] not in "_." and (folder.suffix == ".parquet" or any(folder.rglob("*.parquet")))
    }
    vectors = tables.pop("features/word_vectors").sort_by("word")["vector"].combine_chunks().flatten().to_numpy()
    rows = {name: sorted(map(repr, table.to_pylist())) for name, table in tables.items()}
    names = re.findall(r"<mark[^>]*>([^<]*)</mark>", (out / "report.html").read_text("utf-8"))
    assert names
    return {"annotations": published(out / "annotations"), "report": names, **rows}, vectors


def assert_same(out, expected):
    exact, vectors = results(out)
    assert exact == expected[0]
    assert vectors == pytest.approx(expected[1], abs=0.01)  # Their last digits follow the number of BLAS threads.


def on_yarn(folder, mode):
    """Packing torch takes minutes, so dependencies come by path, unless YEARMARK_PACKED names the output of `pack`.

    The packed Python does not see the checkout.
    """
    packed, by_path = os.environ.get("YEARMARK_PACKED"), {}
    if not packed:
        write_environment(packed := folder / "environment.tar.gz", [])
        by_path = {f"spark.{env}.PYTHONPATH": site.getsitepackages()[0] for env in ("executorEnv", "yarn.appMasterEnv")}
    properties = by_path | {
        "spark.yarn.dist.archives": f"{packed}#environment",
        "spark.yarn.appMasterEnv.SPARK_LOCAL_IP": "127.0.0.1",
        "spark.yarn.jars": f"local:{site.getsitepackages()[0]}/pyspark/jars/*",
        "spark.executor.instances": 2,
        "spark.executor.cores": 1,
        "spark.executor.memory": "1g",
        "spark.executor.memoryOverhead": "1g",
        "spark.driver.memory": "1g",
        "spark.executor.extraJavaOptions": FLAGS,
        "spark.driver.extraJavaOptions": FLAGS,
        "spark.sql.shuffle.partitions": 2,
        "spark.speculation": "true",
        "spark.speculation.quantile": 0.1,
        "spark.speculation.multiplier": 1,
    }
    return ["--properties-file", ROOT / "conf/yarn.properties", "--deploy-mode", mode, *as_options(properties)]


def test_yarn_gives_the_local_results_in_client_and_in_cluster_mode(
    hdfs, yarn, inputs, late_news, local_results, tmp_path
):
    work = f"{hdfs.root}/pipeline"
    hdfs.upload(inputs, work)
    completed(*hdfs.options, *on_yarn(tmp_path, "client"), "run", f"{work}/pipeline.toml", **yarn)
    hdfs.upload(late_news, f"{work}/archive/late.jsonl")
    with submit(*hdfs.options, *on_yarn(tmp_path, "cluster"), "run", f"{work}/pipeline.toml", **yarn) as job:
        _, log = job.communicate()
    assert job.returncode == 0, log[-6000:]
    hdfs.download(f"{work}/out", tmp_path / "out")
    assert_same(tmp_path / "out", local_results)


def test_s3_gives_the_local_results_and_its_key_is_written_nowhere(s3, inputs, late_news, local_results, tmp_path):
    work, traces = f"{s3.root}/pipeline", tmp_path / "traces"
    traces.mkdir()
    properties = {
        "spark.eventLog.enabled": "true",
        "spark.eventLog.compress": "false",
        "spark.eventLog.dir": traces,
        "spark.local.dir": traces,
        "spark.broadcast.UDFCompressionThreshold": 0,  # Every closure goes through a file.
    }
    s3.upload(inputs, work)
    command = [*s3.options, *as_options(properties), "run", f"{work}/pipeline.toml"]
    with submit(*command, TMPDIR=str(traces)) as job:
        wait_for(job, "Running report")
        held = files_with(SECRET, traces)
        result, log = job.communicate()
    assert job.returncode == 0, log[-6000:]
    assert held == []
    assert any(path.name.startswith("events_") for path in files_with("SparkListenerJobStart", traces))
    assert not files_with(SECRET, traces)
    assert SECRET not in result + log
    s3.upload(late_news, f"{work}/archive/late.jsonl")
    completed(*command)
    s3.download(f"{work}/out", tmp_path / "out")
    assert_same(tmp_path / "out", local_results)


def files_with(words, top):
    """A running job may delete any of them."""
    found = []
    for path in (Path(folder, name) for folder, _, names in os.walk(top) for name in names):
        with suppress(FileNotFoundError):
            found += [path] if path.is_file() and words.encode() in path.read_bytes() else []
    return found


@contextmanager
def frozen(job):
    """Hold a job's driver still, so that it keeps its lock for as long as a test needs."""
    children = []
    for child in psutil.Process(job.pid).children():
        with suppress(psutil.NoSuchProcess):
            child.suspend()
            children.append(child)
    try:
        yield
    finally:
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.resume()


def test_a_kill_a_rival_and_an_outage_lose_and_double_nothing(server, spark, sample_model, inputs, tmp_path):
    work = f"{server.root}/faults"
    server.upload(inputs / "archive", f"{work}/archive")
    server.upload(sample_model, f"{work}/model")
    flags = ["--archive", f"{work}/archive", "--model", f"{work}/model", "--out", f"{work}/out"]
    command = [*server.options, "--master", "local[1,4]", "annotate", *flags]
    with submit(*command, "--piece-characters", "15000") as first:
        wait_for(first, "Annotating")
        with frozen(first):
            assert "another run" in completed(*command, status=2)["error"]
        wait_for(first, "2019: published")
        time.sleep(0.05)  # Into the next year's swap.
        kill_tree(first)
    with submit(*command, "--piece-characters", "15000") as second:
        wait_for(second, "Annotating")
        with server.away():
            time.sleep(3)
        second.communicate()
    completed(*command)
    server.download(f"{work}/out", tmp_path / "remote")
    assert published(tmp_path / "remote") == annotated_locally(inputs, sample_model, tmp_path)


def test_a_speculative_copy_of_a_writing_task_doubles_nothing(server, spark, sample_model, inputs, tmp_path):
    """The first attempt of one task stalls in the model, so that Spark starts a copy on the other worker."""
    work, events = f"{server.root}/speculation", tmp_path / "events"
    server.upload(inputs / "archive", f"{work}/archive")
    events.mkdir()
    properties = {
        "spark.speculation": "true",
        "spark.speculation.quantile": 0.5,
        "spark.speculation.multiplier": 1,
        "spark.speculation.efficiency.enabled": "false",
        "spark.speculation.task.duration.threshold": "1s",
        "spark.python.daemon.module": "stalling_daemon",
        "spark.executorEnv.PYTHONPATH": Path(__file__).parent / "stalling",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.compress": "false",
        "spark.eventLog.dir": events,
    }
    flags = ["--archive", f"{work}/archive", "--model", sample_model, "--out", f"{work}/out"]
    with standalone_cluster(tmp_path / "cluster") as cluster:
        completed(*server.options, *cluster.options, *as_options(properties), "annotate", *flags)
    logged = [json.loads(line) for path in events.rglob("events_*") for line in path.read_text().splitlines()]
    copies = [each for each in logged if each["Event"] == "SparkListenerTaskEnd" and each["Task Info"]["Speculative"]]
    assert any(each.get("Task Metrics", {}).get("Output Metrics", {}).get("Records Written") for each in copies)
    server.download(f"{work}/out", tmp_path / "remote")
    assert published(tmp_path / "remote") == annotated_locally(inputs, sample_model, tmp_path)


def annotated_locally(inputs, model, folder):
    annotate.run(AnnotateSettings(archive=str(inputs / "archive"), model=str(model), out=str(folder / "local")))
    return published(folder / "local")


def test_an_unreadable_file_is_a_reject(hdfs, sample_model, inputs, tmp_path):
    hdfs.upload(inputs / "archive", f"{hdfs.root}/forbidden")
    hdfs.forbid(f"{hdfs.root}/forbidden/a.jsonl")
    flags = ["--archive", f"{hdfs.root}/forbidden", "--model", sample_model, "--out", tmp_path / "out"]
    completed("annotate", *flags, status=3, HADOOP_USER_NAME="reader")
    (reject,) = ds.dataset(tmp_path / "out/_rejected").to_table().to_pylist()
    assert (reject["source"], reject["reason"]) == (
        f"{hdfs.root}/forbidden/a.jsonl",
        "unreadable file: Permission denied",
    )
    assert len(published(tmp_path / "out")) == sum(
        len(path.read_bytes().splitlines()) for path in inputs.glob("archive/deep/**/*.jsonl")
    )


@pytest.mark.parametrize(
    "pattern", ["**/*.jsonl", "**", "*/*", "archive/{a,deep/c*}.jsonl", "**/er/**", "[k-p]*", "none/*", "?b.*"]
)
def test_a_glob_means_what_it_does_locally(hdfs, spark, inputs, pattern):
    fs, top = locate(f"{hdfs.root}/globs", spark)
    if not fs.exists(top):
        hdfs.upload(inputs, top)
    found = {path[len(top) :] for path in fs.glob(f"{top}/{pattern}")}
    assert found == {path[len(str(inputs)) :].rstrip("/") for path in LocalFileSystem().glob(f"{inputs}/{pattern}")}


def test_a_remote_file_reads_and_seeks_as_a_local_one(hdfs, spark, tmp_path):
    random = Random(0)
    (tmp_path / "bytes").write_bytes(random.randbytes(9_000_000))
    hdfs.upload(tmp_path / "bytes", f"{hdfs.root}/bytes")
    fs, path = locate(f"{hdfs.root}/bytes", spark)
    with fs.opener()(path) as remote, (tmp_path / "bytes").open("rb") as local:
        for _ in range(200):
            if random.random() < 0.5:
                where = random.choice([(random.randrange(9_100_000), 0), (-random.randrange(100), 2), (70_000, 1)])
                assert remote.seek(*where) == local.seek(*where)
            count = random.choice([1, 5000, 65_536, 5_000_000, -1])
            assert remote.read(count) == local.read(count)


def test_a_fault_halfway_is_not_taken_for_the_end_of_the_file(hdfs, spark, tmp_path):
    (tmp_path / "damaged").write_bytes(bytes(1_234_567))
    hdfs.upload(tmp_path / "damaged", f"{hdfs.root}/damaged")
    hdfs.damage(1_234_567)
    fs, path = locate(f"{hdfs.root}/damaged", spark)
    with fs.opener()(path) as remote, pytest.raises(OSError, match="checksum"):
        remote.read()
