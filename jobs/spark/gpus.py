"""Refuses requests for GPUs that Spark would answer with a hang, or with a silent run on the CPU."""

from typing import Any
from urllib.parse import urlsplit

from pyspark import SparkConf, SparkContext

from elcore.errors import InputError
from elcore.shipping import runs_in_one_process
from elcore.udf import TASK_GPUS

_EXECUTOR = "spark.executor.resource.gpu.amount"


def check_gpu_properties(conf: SparkConf) -> None:
    """Call this when the JVM runs, but Spark has not started."""
    asked = [key for key in (_EXECUTOR, TASK_GPUS) if _amount(conf, key)]
    master = conf.get("spark.master", "")
    if asked and runs_in_one_process(master):
        raise InputError(
            f"{asked[0]} asks for GPUs, which Spark cannot assign under --master {master}. "
            "Use a cluster's master (local-cluster[1,4,8192] on one machine), or drop the GPU properties."
        )
    if len(asked) == 1:
        raise InputError(f"GPUs need both {_EXECUTOR} and {TASK_GPUS}, but only {asked[0]} is set.")
    if asked and master.startswith("local-cluster") and not _amount(conf, "spark.worker.resource.gpu.amount"):
        raise InputError(f"{master} has no GPUs. Set spark.worker.resource.gpu.amount and .discoveryScript.")
    wanted = _amount(conf, _EXECUTOR)
    one_master = master.startswith("spark://") and "," not in master
    if wanted and one_master and max(_worker_gpus(conf, master), default=0) < wanted:
        raise InputError(
            f"{_EXECUTOR} is {wanted:g}, but no worker of {master} has that many GPUs. Start the workers with "
            "spark.worker.resource.gpu.amount and .discoveryScript, or drop the GPU properties."
        )


def _amount(conf: SparkConf, key: str) -> float:
    return float(conf.get(key, "0"))


def _worker_gpus(conf: SparkConf, master: str) -> list[int]:
    """Ask a standalone master how many GPUs each of its workers has."""
    jvm: Any = SparkContext._jvm
    spark, url = jvm.org.apache.spark, urlsplit(master)
    secret_file = getattr(spark.SecurityManager, "$lessinit$greater$default$3")()
    security = spark.SecurityManager(conf._jconf, jvm.scala.Option.empty(), secret_file)
    client = spark.rpc.RpcEnv.create("yearmark", "localhost", 0, conf._jconf, security, True)
    try:
        endpoint = client.setupEndpointRef(spark.rpc.RpcAddress(url.hostname, url.port), "Master")
        request = getattr(getattr(spark.deploy, "DeployMessages$RequestMasterState$"), "MODULE$")
        workers = endpoint.askSync(request, jvm.scala.reflect.ClassTag.AnyRef()).workers()
    finally:
        client.shutdown()
    gpus = [worker.resources().get("gpu") for worker in workers if worker.isAlive()]
    return [each.get().addresses().size() for each in gpus if each.isDefined()]
