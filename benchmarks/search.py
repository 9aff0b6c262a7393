"""Time `search`, `report` and `export` on an archive, and check search's counts against a plain loop.

    python benchmarks/search.py --language nl --model MODEL --work FOLDER [--copies 10]

Every run is a new process, so start-up counts. The annotations stay in FOLDER for the next run.
"""

import argparse
import gzip
import json
import unicodedata
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path

import pyarrow.dataset as ds
from timed_jobs import YEARMARK, Timing, data_folder, timed

RANKS = (1, 100, 10_000)


def copies_of(archive: Path, n_copies: int, folder: Path) -> Path:
    """Copy each file. A copy's documents get other ids, and other text hashes."""
    if n_copies == 1:
        return archive
    folder.mkdir(parents=True, exist_ok=True)
    for path in sorted(archive.glob("*.jsonl.gz")):
        documents = list(map(json.loads, gzip.decompress(path.read_bytes()).splitlines()))
        for copy in range(n_copies):
            if not (target := folder / f"{copy}-{path.name}").exists():
                rows = (row | {"id": f"{copy}-{row['id']}", "text": f"{row['text']}\n{copy}"} for row in documents)
                lines = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
                target.write_bytes(gzip.compress(lines.encode(), compresslevel=1))
    return folder


@cache
def plain(spelling: str) -> str:
    decomposed = unicodedata.normalize("NFKD", spelling.replace("’", "'").casefold())
    return " ".join("".join(each for each in decomposed if not unicodedata.combining(each)).split())


def documents_by_name(annotations: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for batch in ds.dataset(annotations).to_batches(columns=["mentions"], batch_size=100):
        spellings, bounds = batch["mentions"].values.field("text"), batch["mentions"].offsets.to_pylist()
        for start, stop in pairwise(bounds):
            counts.update(set(map(plain, spellings[start:stop].to_pylist())))
    return counts


def show(label: str, timing: Timing, note: str = "") -> None:
    memory = timing.megabytes["driver"]
    print(f"{label:22}{timing.seconds:7.1f} s;{timing.cpu_seconds:7.1f} s of CPU;{memory:6,} MB  {note}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--language", choices=["nl", "zh"], required=True)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--copies", type=int, default=1)
    options = parser.parse_args()
    work, annotations = options.work, options.work / "annotations"
    archive = copies_of(data_folder(f"archive-{options.language}"), options.copies, work / "archive")
    show(
        "annotate", timed([*YEARMARK, "annotate", "--archive", archive, "--model", options.model, "--out", annotations])
    )

    def run(command: str, *flags: object) -> Timing:
        return timed([*YEARMARK, command, "--annotations", annotations, *flags])

    ranked = documents_by_name(annotations).most_common()
    for rank in RANKS:
        name, expected = ranked[rank - 1]
        timing = run("search", f"--name={name}")
        assert timing.summary["documents"] == expected, (name, expected, timing.summary["documents"])
        assert all(hit["text"] in hit["snippet"] for hit in timing.summary["hits"])
        show(f"search, name {rank:,}", timing, f"{name}: {expected:,} documents")
    show("search, rising", run("search"))
    timing = run("report", "--out", work / "report.html")
    size = (work / "report.html").stat().st_size / 1e6
    show("report", timing, f"{timing.summary['mentions']:,} mentions, {size:.1f} MB")
    show("export, csv", run("export", "--format", "csv", "--out", work / "mentions.csv"))


if __name__ == "__main__":
    main()
