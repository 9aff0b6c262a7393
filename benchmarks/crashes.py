"""Kill `annotate` at random moments, and fill its disk; the rerun must give what an undisturbed run gives.

python benchmarks/crashes.py --model DUTCH_MODEL [--driver-kills 20] [--executor-kills 10] [--small-disk FOLDER]

Each trial is a second night on the bundled sample, which changes, adds and prunes documents in most years.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stderr, suppress
from pathlib import Path

import psutil
from timed_jobs import write_documents

from jobs.commands.annotate import job as annotate
from jobs.commands.annotate.settings import AnnotateSettings
from tests.standalone import ROOT, kill_tree, published, standalone_cluster, submit

PIECE = 25_000
Victims = Callable[[subprocess.Popen], list[psutil.Process]]


class Trials:
    def __init__(self, folder: Path, model: str) -> None:
        self.folder, self.model, self.archive = folder, model, folder / "archive.jsonl"
        documents = list(map(json.loads, (ROOT / "jobs/sample/nl/archive.jsonl").read_text("utf-8").splitlines()))
        write_documents(self.archive, [each for each in documents[::2] if each["date"] < "2024"])
        self.run(folder / "first")
        edited = [each | {"text": f"Gent. {each['text']}"} if n % 3 else each for n, each in enumerate(documents)]
        write_documents(self.archive, [each for each in edited[5:] if not each["date"].startswith("2020")])
        self.run(folder / "undisturbed")
        self.before, self.after = published(folder / "first"), published(folder / "undisturbed")

    def run(self, out: Path) -> int:
        settings = AnnotateSettings(
            archive=str(self.archive), model=self.model, out=str(out), prune=True, piece_characters=PIECE
        )
        with Path(os.devnull).open("w") as silence, redirect_stderr(silence):
            return annotate.run(settings).annotated

    def reset(self, out: Path) -> Path:
        shutil.rmtree(out, ignore_errors=True)
        return shutil.copytree(self.folder / "first", out)

    def verify(self, name: str, out: Path) -> None:
        """Right after the crash each year is wholly old or wholly new; after the rerun all is new."""
        seen, states = published(out), Counter[str]()
        for year in {row[0] for row in self.before + self.after}:
            now, old, new = ([row for row in rows if row[0] == year] for rows in (seen, self.before, self.after))
            states["new" if now == new else "old" if now == old else "between renames"] += 1
            assert now in (old, new) or (not now and (out / f"_work/swaps/year~{year}").exists()), (name, year)
        again = self.run(out)
        assert published(out) == self.after, name
        print(f"{name}: years {dict(states)}; the rerun annotated {again} and matches", flush=True)

    def disturb(self, options: list[str], delay: float | None, victims: Victims) -> tuple[float, bool]:
        """Start the job, and kill `delay` seconds into its work. Return the work's duration, and whether we hit."""
        out = self.reset(self.folder / "out")
        flags = [
            "--archive",
            self.archive,
            "--model",
            self.model,
            "--out",
            out,
            "--prune",
            "--piece-characters",
            str(PIECE),
        ]
        with submit(*options, "annotate", *flags) as job:
            next(line for line in job.stderr if "Reading" in line)
            started, hit = time.monotonic(), False
            with suppress(subprocess.TimeoutExpired):
                job.wait(delay)
            with suppress(psutil.NoSuchProcess):
                for victim in victims(job) if job.poll() is None else []:
                    victim.kill()
                    hit = True
            job.communicate()
            kill_tree(job)
        return time.monotonic() - started, hit

    def kill(self, options: list[str], targets: dict[str, Victims], count: int, dice: random.Random) -> None:
        duration, _ = self.disturb(options, None, lambda job: [])
        assert published(self.folder / "out") == self.after
        while count:
            name, delay = list(targets)[count % len(targets)], dice.uniform(0, duration)
            if self.disturb(options, delay, targets[name])[1]:
                self.verify(f"{name} killed at {delay:.1f} of {duration:.1f} s", self.folder / "out")
                count -= 1

    def fill_disk(self, disk: Path) -> None:
        """Leave the job more and more room, until it has enough."""
        for room in range(0, 10**7, 40_000):
            out, ballast = self.reset(disk / "yearmark-out"), disk / "yearmark-ballast"
            ballast.write_bytes(bytes(shutil.disk_usage(disk).free - room))
            try:
                self.run(out)
                break
            except Exception as error:
                assert "No space left" in str(error), error
            finally:
                ballast.unlink()
            self.verify(f"disk full after {room:,} bytes", out)
        shutil.rmtree(out)


def descendants(job: subprocess.Popen, word: str = "") -> list[psutil.Process]:
    children = psutil.Process(job.pid).children(recursive=True)
    return [each for each in children if word in " ".join(each.as_dict(["cmdline"], ad_value=[])["cmdline"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--driver-kills", type=int, default=20)
    parser.add_argument("--executor-kills", type=int, default=10)
    parser.add_argument("--small-disk", type=Path, help="An empty file system of a few MB, such as a tmpfs, to fill.")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.small_disk and shutil.disk_usage(arguments.small_disk).total > 2**27:
        parser.error("--small-disk will be filled, so it must be a file system of at most 128 MB")
    dice = random.Random(arguments.seed)
    with tempfile.TemporaryDirectory() as folder:
        trials = Trials(Path(folder), arguments.model)
        if arguments.small_disk:
            trials.fill_disk(arguments.small_disk)
        if arguments.driver_kills:
            drivers: dict[str, Victims] = {
                "whole job": lambda job: [*descendants(job), psutil.Process(job.pid)],
                "driver JVM": lambda job: [psutil.Process(job.pid)],
                "driver Python": lambda job: descendants(job, "driver.py"),
            }
            trials.kill(["--master", "local[1]"], drivers, arguments.driver_kills, dice)
        if arguments.executor_kills:
            with standalone_cluster(Path(folder, "cluster")) as cluster:
                executors: dict[str, Victims] = {
                    "executor JVMs": lambda job: cluster.executors(),
                    "Python workers": lambda job: [
                        p for worker in cluster.workers for p in descendants(worker, "pyspark.daemon")
                    ],
                }
                options = [*cluster.options, "--conf", "spark.executor.cores=1", "--conf", "spark.cores.max=1"]
                trials.kill(options, executors, arguments.executor_kills, dice)


if __name__ == "__main__":
    main()
