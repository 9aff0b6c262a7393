"""What an edit of the KB, the rules or the priors costs, on the Dutch archive cut into paragraphs.

python benchmarks/changes.py [--model MODEL] [--only edit|priors|rules] [--every N]
"""

import argparse
import csv
import random
import re
import tempfile
import time
from pathlib import Path

import ahocorasick
import pyarrow as pa
import pyarrow.dataset as ds
from timed_jobs import YEARMARK, Document, data_folder, read_documents, timed, write_documents

import elcore

RULES = "action,name,type,entity_id\ntag,Vivaldi,ORG,\nignore,Moesen,,\nlink,Michel,,Q950958\n"


def make_kb(people: list[dict[str, str]], out: Path) -> Path:
    with out.with_suffix(".csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(people[0]))
        writer.writeheader()
        writer.writerows(people)
    timed([*YEARMARK, "kb", "--source", out.with_suffix(".csv"), "--language", "nl", "--out", out])
    return out


def read_people() -> list[dict[str, str]]:
    with (data_folder("kb-belgium") / "people.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def named_in(people: list[dict[str, str]], documents: list[Document]) -> list[dict[str, str]]:
    names = ahocorasick.Automaton()
    for person in people:
        names.add_word(person["name"], person["name"])
    names.make_automaton()
    found = {name for each in documents for _, name in names.iter(each["text"])}
    return [person for person in people if person["name"] in found]


def night(name: str, *flags: object) -> dict:
    timing = timed([*YEARMARK, "annotate", "--master", "local[1]", *flags])
    annotated, relinked, read = (timing.summary[key] for key in ("annotated", "relinked", "read"))
    counts = f"{annotated:,} of {read:,} redone ({annotated / read:.1%}), {relinked:,} of them only linked again"
    print(f"{name}: {timing.cpu_seconds:.0f} CPU s, {counts}", flush=True)
    return timing.summary


def published(out: Path) -> pa.Table:
    return ds.dataset(out, partitioning="hive").to_table().sort_by("id")


def compare_nights(folder: Path, common: list[object], before: list[object], after: list[object]) -> None:
    night("first night", *common, *before, "--out", folder / "nightly")
    first = published(folder / "nightly")
    for rule in night("after the change", *common, *after, "--out", folder / "nightly")["rules"]:
        print(f"  {rule['rule']}: fired {rule['fired']:,} times")
    night("full run", *common, *after, "--out", folder / "full")
    nightly, full = published(folder / "nightly"), published(folder / "full")
    pairs = zip(first["mentions"].to_pylist(), full["mentions"].to_pylist(), strict=True)
    is_equal = nightly.to_pylist() == full.to_pylist()  # The files may differ in which columns they declare nullable.
    print(f"{sum(old != new for old, new in pairs):,} documents changed; equal to the full run: {is_equal}")


def edit(documents: list[Document], model: Path, folder: Path) -> None:
    """Add three rules, and 20 people drawn from those whom the archive names in full."""
    people = read_people()
    added = random.Random(0).sample(named_in(people, documents), 20)
    old, new = make_kb([each for each in people if each not in added], folder / "old"), make_kb(people, folder / "new")
    (folder / "rules.csv").write_text(RULES)
    common = ["--archive", write_documents(folder / "archive.jsonl", documents), "--model", model]
    compare_nights(folder, common, ["--kb", old], ["--kb", new, "--rules", folder / "rules.csv"])


def priors(documents: list[Document], model: Path, folder: Path) -> None:
    """Add the alias statistics that a tenth of the archive teaches."""
    kb, sample = make_kb(read_people(), folder / "kb"), write_documents(folder / "sample.jsonl", documents[::10])
    flags = ["--kb", kb, "--model", model]
    timed([*YEARMARK, "aliases", *flags, "--language", "nl", "--archive", sample, "--out", folder / "aliases"], 1)
    common = ["--archive", write_documents(folder / "archive.jsonl", documents), *flags]
    compare_nights(folder, common, [], ["--aliases", folder / "aliases"])


def rules(documents: list[Document], model: Path, folder: Path) -> None:
    """Time the Python API without rules, and with 10,000 about capitalized phrases of the archive."""
    rng, texts = random.Random(0), [each["text"] for each in documents]
    phrases = sorted({phrase.title() for text in texts for phrase in re.findall(r"[A-Z][a-z]+(?: [A-Z][a-z]+)*", text)})
    forms = ["tag,{},PER,,,", "ignore,{},,,,", "link,{},,x,minister,", "unlink,{},,,,2022"]
    lines = [rng.choice(forms).format(phrase) for phrase in rng.sample(phrases, 10_000)]
    (folder / "rules.csv").write_text("\n".join(["action,name,type,entity_id,near,from", *lines]))
    documents = documents[::20]
    texts, dates = ([each[field] for each in documents] for field in ("text", "date"))
    elcore.load(model, rules=folder / "rules.csv").annotate_arrow(texts[:100], dates[:100])
    for path in [None, folder / "rules.csv"] * 2:
        started = time.process_time()
        loaded, ready = elcore.load(model, rules=path), time.process_time()
        found = loaded.annotate_arrow(texts, dates)
        costs = f"{ready - started:.2f} CPU s to load, {time.process_time() - ready:.2f} for {len(texts):,} documents"
        print(f"10,000 rules, fired {len(found.field('rules').flatten()):,} times" if path else "no rules", costs)


def main() -> None:
    parts = {part.__name__: part for part in (edit, priors, rules)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="Default: the Dutch starter.")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--every", type=int, default=1, help="Use only each Nth paragraph.")
    arguments = parser.parse_args()
    paragraphs = [
        {"id": f"{each['id']}#{number}", "date": each["date"], "text": text}
        for each in read_documents(data_folder("archive-nl"))
        for number, text in enumerate(each["text"].splitlines())
        if text.strip()
    ]
    for name in [arguments.only] if arguments.only else parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](paragraphs[:: arguments.every], arguments.model or elcore.starter("nl"), Path(folder))


if __name__ == "__main__":
    main()
