"""Run docs/start.md line by line, in a new folder, with the `yearmark` that is installed beside this interpreter.

python scripts/follow_start.py WHEEL [--inputs FOLDER]

FOLDER holds the files that the page reads: archive, people.csv, rules.csv, ned.train, ned.testa and ned.testb.
Without it, the bundled sample stands in for them.
"""

import argparse
import csv
import json
import os
import random
import re
import shutil
import string
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SAMPLE = ROOT / "jobs/sample/nl"
_BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def write_stand_ins(folder: Path) -> None:
    (folder / "archive").mkdir()
    copies = {"archive/news.jsonl": "archive", "ned.train": "train", "ned.testa": "dev", "ned.testb": "dev"}
    for name, sample in copies.items():
        shutil.copy(SAMPLE / f"{sample}.jsonl", folder / name)
    (folder / "archive/2024-filler.txt").write_text(_made_up_text(), "utf-8")
    entities = map(json.loads, (SAMPLE / "kb.jsonl").read_text("utf-8").splitlines())
    with (folder / "people.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "name"), *((each["subject_id"], each["subject"]) for each in entities)])
    (folder / "rules.csv").write_text("action,name,type,entity_id\ntag,Kamer,ORG,\n", "utf-8")


def _made_up_text() -> str:
    """The sample alone has fewer words than `features` makes clusters."""
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(3000)]
    return "\n".join(" ".join(rng.choices(words, k=12)) + "." for _ in range(5000))


def follow(page: str, wheel: Path, folder: Path) -> None:
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, block in _BLOCK.findall(page):
        if language == "python":
            subprocess.run([sys.executable, "-c", block], cwd=folder, env=environment, check=True)
            continue
        for line in block.splitlines():
            print(f"$ {line}", flush=True)
            line = line.replace('pip install ".[', f'pip install -q "{wheel}[')  # The page is read in a checkout.
            subprocess.run(["bash", "-c", line], cwd=folder, env=environment, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("--inputs", type=Path, help="Work in this folder, on the files that it has.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if not arguments.inputs:
            write_stand_ins(Path(scratch))
        follow(
            (ROOT / "docs/start.md").read_text("utf-8"), arguments.wheel.resolve(), arguments.inputs or Path(scratch)
        )


if __name__ == "__main__":
    main()
