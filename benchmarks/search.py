"""Time `search` and `report` on an archive, and check search's counts against a plain loop.

    python benchmarks/search.py --language nl --work FOLDER [--copies 10] [flags for annotate]

Every run is a new process, so start-up counts. The annotations stay in FOLDER for the next run.
"""

import argparse
import shutil
import unicodedata
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from timed_jobs import YEARMARK, Timing, data_folder, timed

RANKS = (1, 100, 10_000)


def multiplied(annotations: Path, n_copies: int) -> Path:
    """Return annotations that hold each document that many times, under other ids."""
    target = annotations.with_name(f"{annotations.name}-{n_copies}")
    if not target.exists():
        for path in shutil.copytree(annotations, target).glob("year=*/*.parquet"):
            table = pq.ParquetFile(path).read()
            with pq.ParquetWriter(path, table.schema, compression="zstd") as writer:
                for copy in range(n_copies):
                    ids = pc.binary_join_element_wise(table["id"], "~" * copy, "")
                    writer.write_table(table.set_column(table.column_names.index("id"), table.field("id"), ids))
    return target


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
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--copies", type=int, default=1)
    options, annotate_flags = parser.parse_known_args()
    work, annotations = options.work, options.work / "annotations"
    if not annotations.exists():
        flags = ["--archive", data_folder(f"archive-{options.language}"), "--language", options.language]
        show("annotate", timed([*YEARMARK, "annotate", *flags, *annotate_flags, "--out", annotations]))
    ranked = documents_by_name(annotations).most_common()
    if options.copies > 1:
        annotations = multiplied(annotations, options.copies)

    def run(command: str, *flags: object) -> Timing:
        return timed([*YEARMARK, command, "--annotations", annotations, *flags])

    for rank in RANKS:
        name, expected = ranked[rank - 1]
        timing = run("search", f"--name={name}", "--limit", 10 * options.copies)  # Ten different texts.
        assert timing.summary["documents"] == expected * options.copies, (name, expected, timing.summary["documents"])
        assert all(hit["text"] in hit["snippet"] for hit in timing.summary["hits"])
        show(f"search, name {rank:,}", timing, f"{name}: {timing.summary['documents']:,} documents")
    show("search, rising", run("search"))
    report = work / f"report-{options.copies}.html"
    timing = run("report", "--out", report)
    show("report", timing, f"{timing.summary['mentions']:,} mentions, {report.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
