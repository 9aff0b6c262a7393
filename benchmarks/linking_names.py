"""Linking without link labels, through the commands and with the starters. FOLDER keeps what they write.

python benchmarks/linking_names.py places FOLDER          accuracy on places-en
python benchmarks/linking_names.py nl FOLDER              links to judge, and what learning the priors costs
python benchmarks/linking_names.py zh FOLDER
"""

import argparse
import gzip
import json
import random
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
from timed_jobs import YEARMARK, Document, Timing, data_folder, read_documents, timed, write_documents

import elcore

_CONTEXT = {"nl": 60, "zh": 20}  # In characters.


def run(command: str, *sources: Path, **flags: object) -> Timing:
    options = [part for name, value in flags.items() for part in (f"--{name.replace('_', '-')}", value)]
    return timed([*YEARMARK, command, *options, *(["--source", *sources] if sources else [])])


def make_kb(folder: Path, language: str) -> Path:
    kb, lists = folder / f"kb-{language}", sorted(data_folder("kb-belgium").glob("*.csv"))
    if not kb.exists():
        run("kb", data_folder("places-en/kb.tsv.gz"), *(lists if language == "nl" else []), language=language, out=kb)
    return kb


def places(folder: Path, tagger: Path, with_labels: bool) -> None:
    """Each test file is its own archive. `aliases --archive` reads its texts, dates and papers, and no label."""
    kb, labels = make_kb(folder, "en"), {}
    if with_labels:
        train, dev = (data_folder(f"places-en/{split}.jsonl.gz") for split in ("train", "dev"))
        run("train", base=tagger, kb=kb, train=train, dev=dev, epochs=2, out=folder / "trained")
        tagger, labels = folder / "trained", {"labelled": train}
    for split, about in ("test", {"collection_field": "collection"}), ("test-world", {}):
        test, stats, model = data_folder(f"places-en/{split}.jsonl.gz"), folder / f"stats-{split}", folder / split
        run("aliases", kb=kb, language="en", model=tagger, archive=test, out=stats, **about, **labels)
        run("attach", model=tagger, kb=kb, aliases=stats, out=model)
        print(
            split,
            timed([*YEARMARK, "evaluate", "--model", model, "--test", test, "--gold-mentions"]).summary["linking"],
        )


def documents_of(language: str) -> dict[str, list[Document]]:
    """Return a part of the archive that is spread over its years, and for Dutch some news."""
    archive = list(islice(read_documents(data_folder(f"archive-{language}")), 0, None, 5))
    if language == "zh":
        return {"archive-zh": archive}
    with gzip.open(data_folder("open/text/nl-news.jsonl.gz")) as lines:
        return {"archive-nl": archive, "nl-news": list(map(json.loads, lines))}


def to_judge(folder: Path, tagger: Path, language: str) -> None:
    """Print 100 random links of each source in their context, and the entities that are linked most."""
    kb, sources = make_kb(folder, language), documents_of(language)
    archive, stats, model = (folder / f"{name}-{language}" for name in ("archive", "stats", "model"))
    for name, documents in sources.items():
        write_documents(archive / f"{name}.jsonl", documents)
    learning = run("aliases", kb=kb, language=language, model=tagger, archive=archive, out=stats)
    run("attach", model=tagger, kb=kb, aliases=stats, out=model)
    annotating = run("annotate", model=model, archive=archive, out=folder / f"annotations-{language}")
    print(f"aliases took {learning.cpu_seconds:.0f} s of CPU time, and annotate {annotating.cpu_seconds:.0f} s")

    loaded, counts = elcore.load(model), Counter()

    def described(entity_id: str) -> str:
        kb = loaded.linker.kb
        name, about = (kb.take(part, kb.find([entity_id]))[0].as_py() for part in ("name", "description"))
        return f"{name} ({'; '.join(line.partition(': ')[2] for line in about.splitlines()[:3])[:50]})"

    for name, documents in sources.items():
        texts = [document["text"] for document in documents]
        found = loaded.annotate(texts, [document.get("date") for document in documents])
        links = [
            (text, each) for text, mentions in zip(texts, found, strict=True) for each in mentions if each.entity_id
        ]
        counts.update(each.entity_id for _, each in links)
        mean_score = np.mean([each.link_score for _, each in links])
        print(f"{name}: {len(links):,} of {sum(map(len, found)):,} mentions linked, mean score {mean_score:.2f}")
        for text, each in random.Random(0).sample(links, 100):
            before, after = text[: each.start][-_CONTEXT[language] :], text[each.end :][: _CONTEXT[language]]
            print(*f"{before}[{each.text}]{after} -> {described(each.entity_id)} {each.link_score:.2f}".split())
    for entity_id, count in counts.most_common(50):
        print(count, described(entity_id))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["places", "nl", "zh"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", type=Path, help="a tagger to use in place of the starter")
    parser.add_argument("--labels", action="store_true", help="for places: first train on the labelled links")
    options = parser.parse_args()
    if options.measure == "places":
        places(options.folder, options.model or elcore.starter("en"), options.labels)
    else:
        to_judge(options.folder, options.model or elcore.starter(options.measure), options.measure)


if __name__ == "__main__":
    main()
