"""What the benchmarks of `annotate` share: pinned runs of the real command, and the archives in YEARMARK_DATA."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

Document = dict[str, Any]


class Timing(NamedTuple):
    """`seconds` run from the command's start to its end. `cpu_seconds` are those of all its processes."""

    seconds: float
    cpu_seconds: float
    worker_megabytes: float
    summary: dict[str, Any]


def data_folder(name: str) -> Path:
    if "YEARMARK_DATA" not in os.environ:
        sys.exit("Skipped: YEARMARK_DATA is not set.")
    return Path(os.environ["YEARMARK_DATA"], name)


def read_documents(archive: Path) -> Iterator[Document]:
    for path in sorted(archive.glob("*.jsonl.gz")):
        with gzip.open(path) as lines:
            yield from map(json.loads, lines)


def write_documents(path: Path, documents: Iterable[Document]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(document, ensure_ascii=False) + "\n" for document in documents)
    return path


def timed(arguments: list[str | Path], cores: int) -> Timing:
    """Run `yearmark ARGUMENTS --json`, with all its processes pinned to that many cores."""
    pinned = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    command = ["taskset", "-c", pinned, sys.executable, "-m", "jobs.cli", *arguments, "--json"]
    cpu: dict[int, float] = {}
    peak, started = 0, time.monotonic()
    with tempfile.TemporaryFile("w+") as log, psutil.Popen(command, stdout=subprocess.PIPE, stderr=log) as job:
        while job.poll() is None:
            for process in [job, *job.children(recursive=True)]:
                with suppress(psutil.Error, OSError, IndexError):  # It may have ended.
                    cpu[process.pid] = sum(process.cpu_times()[:2])
                    if "pyspark.daemon" in process.cmdline():
                        status = Path(f"/proc/{process.pid}/status").read_text()
                        peak = max(peak, int(status.split("VmHWM:")[1].split()[0]))
            with suppress(psutil.TimeoutExpired):
                job.wait(0.25)
        seconds, result = time.monotonic() - started, json.loads(job.stdout.readline() or "{}")
        if not result or "error" in result:
            log.seek(0)
            sys.exit(log.read())
    return Timing(seconds, sum(cpu.values()), peak / 1024, result)


def annotate(archive: Path, model: Path, out: Path, cores: int) -> Timing:
    return timed(
        ["annotate", "--master", f"local[{cores}]", "--archive", archive, "--model", model, "--out", out], cores
    )


def start_up(documents: list[Document], model: Path, folder: Path, cores: int) -> Timing:
    """Time a job with next to no text: one short document."""
    tiny = write_documents(folder / "tiny.jsonl", [documents[0] | {"text": documents[0]["text"][:200]}])
    return annotate(tiny, model, Path(tempfile.mkdtemp(dir=folder)), cores)
