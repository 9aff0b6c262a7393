"""A standalone Spark cluster on loopback, and jobs as processes that can be killed. The crash script uses it too."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import pyarrow.dataset as ds

from jobs.spark.jvm import launch_environment

ROOT = Path(__file__).parents[1]
LOOPBACK = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false"}


class Cluster(NamedTuple):
    options: list[str]
    workers: list[subprocess.Popen]

    def executors(self):
        return [child for worker in self.workers for child in psutil.Process(worker.pid).children()]


@contextmanager
def standalone_cluster(folder):
    """Start a master and two workers. Each has two cores, and one GPU that only a stand-in nvidia-smi sees."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "nvidia-smi").write_text("#!/bin/sh\necho 0\n")
    (folder / "nvidia-smi").chmod(0o755)
    port = free_port()
    launch, url = launch_environment(), f"spark://127.0.0.1:{port}"
    gpus = f"-Dspark.worker.resource.gpu.amount=1 -Dspark.worker.resource.gpu.discoveryScript={ROOT}/conf/find-gpus.sh"
    environment = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "CUDA_VISIBLE_DEVICES")
    } | {
        "SPARK_HOME": launch["SPARK_HOME"],
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_DAEMON_JAVA_OPTS": f"{launch['SPARK_SUBMIT_OPTS']} -Dspark.master.rest.enabled=false",
        "SPARK_WORKER_OPTS": gpus,
        "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}",
    }
    with ExitStack() as stack:

        def start(name, main, ready, host, *arguments):
            command = [f"{launch['SPARK_HOME']}/bin/spark-class", f"org.apache.spark.deploy.{main}"]
            command += ["--host", host, "--webui-port", "0", *arguments]
            log = folder / f"{name}.log"
            with log.open("w") as file:
                process = subprocess.Popen(command, cwd=folder, env=environment, stdout=file, stderr=file)
            stack.callback(kill_tree, process)
            deadline = time.monotonic() + 180
            while ready not in log.read_text():
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            return process

        start("master", "master.Master", "ALIVE", "127.0.0.1", "--port", str(port))
        size = ["--cores", "2", "--memory", "2g"]
        workers = [
            start(host, "worker.Worker", "Successfully registered", host, *size, "--work-dir", folder / host, url)
            for host in ("127.0.0.1", "localhost")  # Spark starts a speculative copy only under another host name.
        ]
        properties = LOOPBACK | {
            "spark.sql.shuffle.partitions": "2",
            "spark.executor.extraJavaOptions": launch["SPARK_SUBMIT_OPTS"],
        }
        yield Cluster(["--master", url, *as_options(properties)], workers)


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


def as_options(properties):
    return [part for key, value in properties.items() for part in ("--conf", f"{key}={value}")]


def wait_for(job, words):
    """Read a job's progress up to a line with these words."""
    seen = []
    for line in job.stderr:
        seen.append(line)
        if words in line:
            return
    raise AssertionError("".join(seen))


def submit(*arguments, **variables):
    """Start spark-submit.sh, with pipes for its result and its progress."""
    environment = os.environ | {"YEARMARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"} | variables
    command = [ROOT / "spark-submit.sh", *arguments]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def completed(*arguments, status=0, **variables):
    """Run a command through spark-submit.sh, and return its summary."""
    with submit(*arguments, "--json", **variables) as job:
        result, log = job.communicate()
    assert job.returncode == status, log[-6000:]
    return json.loads(result)


def kill_tree(process):
    """Send SIGKILL to a process that we started, and to all its descendants."""
    victims = []
    with suppress(psutil.NoSuchProcess):
        victims = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    for each in victims:
        with suppress(psutil.NoSuchProcess):
            each.kill()
    process.wait()
    for each in victims:
        with suppress(psutil.NoSuchProcess):
            while each.status() != psutil.STATUS_ZOMBIE or each.num_threads() > 1:
                time.sleep(0.05)


def published(out):
    """Return the sorted documents of an output with their mentions, as a plain reader finds them."""
    rows = ds.dataset(out, partitioning="hive").to_table().to_pylist()
    fields = ("start", "end", "text", "type", "entity_id")
    return sorted(
        (row["year"] or 0, row["id"], row["text_hash"], [[each[name] for name in fields] for each in row["mentions"]])
        for row in rows
    )
