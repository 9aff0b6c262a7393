"""What the benchmarks share: pinned runs of the real command, and the archives in YEARMARK_DATA."""

import gzip
import json
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

Document = dict[str, Any]
YEARMARK = [sys.executable, "-m", "jobs.cli"]


class Timing(NamedTuple):
    """`seconds` run from the command's start to its end. `cpu_seconds` are those of all its processes."""

    seconds: float
    cpu_seconds: float
    megabytes: Counter[str]  # The largest peak of a worker, the driver, driver_jvm and executor_jvm.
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


def timed(command: Sequence[object], cores: int | None = None) -> Timing:
    """Run a command with `--json`, and with all its processes pinned to that many cores."""
    pinned = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    command = ["taskset", "-c", pinned, *map(str, command), *([] if "--help" in command else ["--json"])]
    cpu: dict[int, float] = {}
    peaks, started = Counter(), time.monotonic()
    with (
        tempfile.TemporaryFile("w+") as out,
        tempfile.TemporaryFile("w+") as log,
        psutil.Popen(command, stdout=out, stderr=log) as job,
    ):
        while job.poll() is None:
            for process in [job, *job.children(recursive=True)]:
                with suppress(psutil.Error, OSError, IndexError):  # It may have ended.
                    cpu[process.pid] = sum(process.cpu_times()[:2])
                    role = _role(process)  # First: a child of the JVM shows the JVM's peak until it starts its program.
                    peak = Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
                    peaks |= {role: int(peak) // 1024}
            with suppress(psutil.TimeoutExpired):
                job.wait(0.25)
        seconds = time.monotonic() - started
        out.seek(0)
        log.seek(0)
        if job.returncode not in (0, 3):
            sys.exit(log.read())
        printed = out.read()
    return Timing(seconds, sum(cpu.values()), peaks, json.loads(printed) if printed.startswith("{") else {})


def _role(process: psutil.Process) -> str:
    command = " ".join(process.cmdline())
    if "org.apache.spark" in command:
        return "executor_jvm" if "ExecutorBackend" in command else "driver_jvm"
    return "worker" if "pyspark.daemon" in command else "driver"


def annotate(archive: Path, model: Path, out: Path, cores: int, *more_flags: str) -> Timing:
    flags = [*more_flags, "--master", f"local[{cores}]", "--archive", archive, "--model", model, "--out", out]
    return timed([*YEARMARK, "annotate", *flags], cores)


def start_up(documents: list[Document], model: Path, folder: Path, cores: int) -> Timing:
    """Time a job with next to no text: one short document."""
    tiny = write_documents(folder / "tiny.jsonl", [documents[0] | {"text": documents[0]["text"][:200]}])
    return annotate(tiny, model, Path(tempfile.mkdtemp(dir=folder)), cores)
