"""`annotate` from HDFS and from S3 on loopback, against the same archive on the local disk.

python benchmarks/remote.py [--server hdfs|s3] [--files 20000]

The servers are those of tests/platforms, and share the cores with the job. The output is local.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from timed_jobs import data_folder, read_documents, timed, write_documents

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT))

from tests.platforms import servers  # noqa: E402

SERVERS = {"hdfs": servers.hadoop, "s3": servers.s3}


def write_archives(folder: Path, n_files: int) -> None:
    """The Dutch archive as two large files, and cut into many small ones. `tiny` is for the start-up."""
    documents = list(read_documents(data_folder("archive-nl")))
    write_documents(folder / "tiny/a.jsonl", [documents[0] | {"text": documents[0]["text"][:200]}])
    for half in range(2):
        write_documents(folder / f"large/{half}.jsonl", documents[half::2])
    text = "\n".join(each["text"] for each in documents)
    size = len(text) // n_files
    for number in range(n_files):
        document = {"id": number, "date": str(2015 + number % 10), "text": text[number * size : (number + 1) * size]}
        write_documents(folder / f"small/{number % 100}/{number}.jsonl", [document])


def seconds(archives: str, options: list[str], folder: Path) -> dict[str, float]:
    command = [ROOT / "spark-submit.sh", *options, "--master", "local[2]", "annotate", "--language", "nl"]
    return {
        shape: timed([*command, "--archive", f"{archives}/{shape}", "--out", tempfile.mkdtemp(dir=folder)]).seconds
        for shape in ("tiny", "large", "small")
    }


def show(name: str, times: dict[str, float], local: dict[str, float]) -> None:
    print(f"{name}: start-up {times['tiny']:.1f} s")
    for shape in ("large", "small"):
        ratio = (times[shape] - times["tiny"]) / (local[shape] - local["tiny"])
        print(f"  {shape} files {times[shape]:.1f} s; beyond start-up {ratio:.2f} times local", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", choices=SERVERS)
    parser.add_argument("--files", type=int, default=20_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_archives(folder / "archives", arguments.files)
        local = seconds(f"{folder}/archives", [], folder)
        show("local", local, local)
        for name in [arguments.server] if arguments.server else SERVERS:
            with SERVERS[name](folder / name) as server:
                server.upload(folder / "archives", f"{server.root}/archives")
                show(name, seconds(f"{server.root}/archives", server.options, folder), local)


if __name__ == "__main__":
    main()
