"""spark-submit.sh against a real master and workers, and jobs that are killed."""

import json
import site
import subprocess

import pytest
import torch
from pyspark import SparkConf

from elcore.errors import InputError
from jobs.commands.annotate import job as annotate
from jobs.commands.annotate.settings import AnnotateSettings
from jobs.commands.pack.job import write_environment
from jobs.spark.gpus import check_gpu_properties
from tests.standalone import ROOT, as_options, kill_tree, published, standalone_cluster, submit, wait_for

ARCHIVE = str(ROOT / "jobs/sample/nl/archive.jsonl")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with standalone_cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture(scope="module")
def undisturbed(spark, sample_model, tmp_path_factory):
    out = tmp_path_factory.mktemp("local") / "out"
    annotate.run(AnnotateSettings(archive=ARCHIVE, model=str(sample_model), out=str(out)))
    return published(out)


@pytest.fixture
def command(sample_model, tmp_path):
    return ["annotate", "--archive", ARCHIVE, "--model", sample_model, "--out", tmp_path / "out", "--json"]


def test_a_cluster_that_loses_an_executor_gives_the_same_mentions(cluster, undisturbed, command, tmp_path):
    # Packing torch takes minutes, so dependencies come by path. The packed Python does not see the checkout.
    write_environment(tmp_path / "environment.tar.gz", [])
    properties = {
        "spark.archives": f"{tmp_path}/environment.tar.gz#environment",
        "spark.pyspark.python": "environment/bin/python",
        "spark.executorEnv.PYTHONPATH": site.getsitepackages()[0],
    }
    with submit(*cluster.options, *as_options(properties), *command) as job:
        wait_for(job, "Annotating")
        cluster.executors()[0].kill()
        result, log = job.communicate()
    assert job.returncode == 0, log
    assert json.loads(result)["annotated"] == len(undisturbed)
    assert published(tmp_path / "out") == undisturbed


def test_a_killed_driver_is_resumed(undisturbed, command, sample_model, tmp_path):
    with submit("--master", "local[1]", *command, "--piece-characters", "15000") as job:
        wait_for(job, "2019: published")
        kill_tree(job)
    survivors = published(tmp_path / "out")
    assert 0 < len(survivors) < len(undisturbed)
    summary = annotate.run(AnnotateSettings(archive=ARCHIVE, model=str(sample_model), out=str(tmp_path / "out")))
    assert summary.annotated <= len(undisturbed) - len(survivors)
    assert published(tmp_path / "out") == undisturbed


@pytest.mark.skipif(torch.cuda.is_available(), reason="the stand-in GPU is real here")
@pytest.mark.parametrize(("amount", "message"), [(1, "Spark assigned GPU 0, but"), (2, "no worker of spark://")])
def test_gpus_are_scheduled_and_never_replaced_by_the_cpu(cluster, command, tmp_path, amount, message):
    properties = {
        "spark.executor.resource.gpu.amount": amount,
        "spark.task.resource.gpu.amount": 0.5,
        "spark.cores.max": 2,
        "spark.executor.cores": 2,
        "spark.task.maxFailures": 1,
    }
    with submit(*cluster.options, *as_options(properties), *command) as job:
        result, log = job.communicate()
    assert job.returncode == 2, log
    assert message in json.loads(result)["error"]
    assert not list(tmp_path.glob("out/year=*"))


@pytest.mark.parametrize(
    ("master", "roles", "message"),
    [
        ("local[2]", ["executor", "task"], "cannot assign"),
        ("yarn", ["executor"], "need both"),
        ("local-cluster[1,1,1024]", ["executor", "task"], "has no GPUs"),
    ],
)
def test_requests_for_gpus_that_would_hang_are_refused(master, roles, message):
    conf = SparkConf(loadDefaults=False).setMaster(master)
    conf.setAll([(f"spark.{role}.resource.gpu.amount", "1") for role in roles])
    with pytest.raises(InputError, match=message):
        check_gpu_properties(conf)


@pytest.mark.parametrize(
    ("found", "visible", "addresses"),
    [("0 1 2", {}, ["0", "1", "2"]), ("0 1 2", {"CUDA_VISIBLE_DEVICES": "2"}, ["0"]), ("", {}, None)],
)
def test_the_discovery_script_numbers_gpus_as_cuda_does(tmp_path, found, visible, addresses):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nprintf '%s\\n' {found}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    script = subprocess.run(ROOT / "conf/find-gpus.sh", env={"PATH": f"{tmp_path}:/usr/bin:/bin", **visible}, stdout=-1)
    assert (json.loads(script.stdout)["addresses"] if script.returncode == 0 else None) == addresses
