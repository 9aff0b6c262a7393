"""Refuses requests for GPUs that Spark would answer with a hang, or with a silent run on the CPU."""

from typing import Any
from urllib.parse import urlsplit

from pyspark import SparkConf, SparkContext

from elcore.errors import InputError

_EXECUTOR = "spark.executor.resource.gpu.amount"
_TASK = "spark.task.resource.gpu.amount"


def check_gpu_properties(conf: SparkConf) -> None:
    """Call this before Spark starts."""
    asked = [key for key in (_EXECUTOR, _TASK) if _amount(conf, key)]
    master = conf.get("spark.master", "")
    if asked and master.partition("[")[0] == "local":
        raise InputError(
            f"{asked[0]} asks for GPUs, which Spark cannot assign under --master {master}. "
            "Use a cluster's master (local-cluster[1,4,8192] on one machine), or drop the GPU properties."
        )
    if len(asked) == 1:
        raise InputError(f"GPUs need both {_EXECUTOR} and {_TASK}, but only {asked[0]} is set.")
    if asked and master.startswith("local-cluster") and not _amount(conf, "spark.worker.resource.gpu.amount"):
        raise InputError(f"{master} has no GPUs. Set spark.worker.resource.gpu.amount and .discoveryScript.")


def check_workers_have_gpus(context: SparkContext) -> None:
    """A standalone master keeps an application waiting for ever, so ask it what its workers have."""
    wanted, master = _amount(context.getConf(), _EXECUTOR), context.master
    if (
        wanted
        and master.startswith("spark://")
        and "," not in master
        and max(_worker_gpus(context), default=0) < wanted
    ):
        raise InputError(
            f"{_EXECUTOR} is {wanted:g}, but no worker of {master} has that many GPUs. Start the workers with "
            "spark.worker.resource.gpu.amount and .discoveryScript, or drop the GPU properties."
        )


def _amount(conf: SparkConf, key: str) -> float:
    return float(conf.get(key, "0"))


def _worker_gpus(context: SparkContext) -> list[int]:
    jvm: Any = context._jvm
    spark, url = jvm.org.apache.spark, urlsplit(context.master)
    master = spark.SparkEnv.get().rpcEnv().setupEndpointRef(spark.rpc.RpcAddress(url.hostname, url.port), "Master")
    request = getattr(getattr(spark.deploy, "DeployMessages$RequestMasterState$"), "MODULE$")
    workers = master.askSync(request, jvm.scala.reflect.ClassTag.AnyRef()).workers()
    gpus = [worker.resourcesInfo().get("gpu") for worker in workers if worker.isAlive()]
    return [len(each.get().addresses()) for each in gpus if each.isDefined()]
