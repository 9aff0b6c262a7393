"""What a night costs, how the job scales to two cores, and what a giant document or a million files do.

python benchmarks/nights.py --model MODEL [--only nights|cores|giant|files|million|centuries]
"""

import argparse
import tempfile
from itertools import groupby
from pathlib import Path

from timed_jobs import Document, Timing, annotate, data_folder, read_documents, start_up, write_documents


def show(name: str, timing: Timing) -> None:
    counts = f"{timing.summary['annotated']:,} of {timing.summary['read']:,} annotated"
    costs = f"{timing.cpu_seconds:.1f} CPU s, worker {timing.megabytes['worker']:,.0f} MB"
    print(f"{name}: {timing.seconds:.1f} s ({costs}), {counts}", flush=True)


def copies(documents: list[Document], numbers: range) -> list[Document]:
    return [each | {"id": f"{each['id']}-{number}"} for each in documents for number in numbers]


def nights(documents: list[Document], model: Path, folder: Path) -> None:
    """Ten times the archive; then a night with nothing new, and one with 1% more documents in the latest year."""
    archive, out = folder / "archive", folder / "out"
    for year, group in groupby(documents, lambda each: each["date"][:4]):
        write_documents(archive / f"{year}.jsonl", copies(list(group), range(10)))
    show("start-up", empty := start_up(documents, model, folder, cores=2))
    show("ten times the archive", full := annotate(archive, model, out, cores=2))
    show("nothing new", annotate(archive, model, out, cores=2))
    new = [each | {"date": documents[-1]["date"]} for each in copies(documents[::10], range(10, 11))]
    write_documents(archive / "tonight.jsonl", new)
    show("1% new", night := annotate(archive, model, out, cores=2))
    print(f"beyond start-up, {(night.seconds - empty.seconds) / (full.seconds - empty.seconds):.1%} of the full run")


def cores(documents: list[Document], model: Path, folder: Path) -> None:
    archive, seconds = write_documents(folder / "archive.jsonl", documents), {}
    for count in (1, 2):
        show(f"start-up on {count}", empty := start_up(documents, model, folder, count))
        show(f"archive on {count}", full := annotate(archive, model, folder / f"out-{count}", count))
        seconds[count] = full.seconds - empty.seconds
    print(f"beyond start-up, two cores are {seconds[1] / seconds[2]:.2f} times as fast as one")


def giant(documents: list[Document], model: Path, folder: Path) -> None:
    text = "\n".join(each["text"] for each in documents)[:10_000_000]
    rows = [*documents[:5000], documents[0] | {"id": "giant", "text": text}]
    show(
        "one document of 10M characters", annotate(write_documents(folder / "a.jsonl", rows), model, folder / "out", 2)
    )


def files(documents: list[Document], model: Path, folder: Path) -> None:
    """An archive of one short text a file grows; each size gets a night with work and an idle one."""
    written = 0
    for size in (20_000, 200_000, 1_000_000):
        for number in range(written, size):
            path = folder / f"archive/{2000 + number % 20}/{1 + number // 20 % 12:02}/krant/artikel-{number:07}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(documents[number % len(documents)]["text"][:20], "utf-8")
        written = size
        for night in ("new files", "idle"):
            timing = annotate(folder / "archive", model, folder / "out", 2)
            show(f"{size:,} files, {night}", timing)
            print(
                f"  driver {timing.megabytes['driver']:,} MB, its JVM {timing.megabytes['driver_jvm']:,} MB", flush=True
            )


def million(documents: list[Document], model: Path, folder: Path) -> None:
    """A night with one new document, in an archive of a million titles over ten years."""
    archive, out = folder / "archive", folder / "out"
    texts = [each["text"][:20] for each in documents]
    for year in range(2015, 2025):
        titles = ({"id": number, "date": year, "text": texts[number % len(texts)]} for number in range(100_000))
        write_documents(archive / f"{year}.jsonl", titles)
    show("start-up", empty := start_up(documents, model, folder, cores=2))
    show("a million titles", annotate(archive, model, out, cores=2))
    write_documents(archive / "tonight.jsonl", [documents[0] | {"date": "2024-12-31"}])
    show("one new document", night := annotate(archive, model, out, cores=2))
    print(f"{night.cpu_seconds / empty.cpu_seconds:.2f} times the CPU time of a job with one document")


def centuries(documents: list[Document], model: Path, folder: Path) -> None:
    """The same documents, a tenth of the archive, over 10 years and over 400."""
    seconds = {}
    for count in (10, 400):
        dated = (each | {"date": str(2024 - number % count)} for number, each in enumerate(documents[::10]))
        timing = annotate(write_documents(folder / f"{count}.jsonl", dated), model, folder / f"out-{count}", 2)
        show(f"{count} years", timing)
        seconds[count] = timing.cpu_seconds
    print(f"400 years take {seconds[400] / seconds[10]:.2f} times the CPU time of 10")


def main() -> None:
    parts = {part.__name__: part for part in (nights, cores, giant, files, million, centuries)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    documents = sorted(read_documents(data_folder("archive-zh")), key=lambda each: each["date"])
    for name in [arguments.only] if arguments.only else parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](documents, arguments.model, Path(folder))


if __name__ == "__main__":
    main()
