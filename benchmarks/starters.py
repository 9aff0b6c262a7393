"""The starters beside spaCy's trained models, on running text, for PER, LOC and ORG.

    python benchmarks/starters.py [--spacy PYTHON] [--base] [--split dev]

PYTHON is an interpreter that has spaCy and its `md` models, from conda-forge. YEARMARK_DATA names the data.
"""

import argparse
import gzip
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from accuracy import as_typed, yearmark
from timed_jobs import data_folder

import elcore
from elcore.corpus import Example, read_examples
from elcore.mentions import Mention
from elcore.scoring import tagging_scores

TYPES = {"PER", "LOC", "ORG"}
SPACY_MODELS = {"nl": "nl_core_news_md", "zh": "zh_core_web_md", "en": "en_core_web_md"}
SPACY_TYPES = {"PERSON": "PER", "GPE": "LOC", "LOC": "LOC", "FAC": "LOC", "ORG": "ORG"}
SPACY_PROGRAM = """
import json, sys, spacy
documents = spacy.load(sys.argv[1], enable=["tok2vec", "ner"]).pipe(json.load(sys.stdin))
json.dump([[[e.start_char, e.end_char, e.text, e.label_] for e in each.ents] for each in documents], sys.stdout)
"""
CORRECTED_DOCUMENTS = 40


def read_uner(path: Path, by_sentence: bool) -> Iterator[Example]:
    """Rebuild each document from the text that stands above its sentences. One without a stop ends its line."""
    with gzip.open(path, "rt", encoding="utf-8") as file:
        sentences = [list(lines) for filled, lines in groupby(file, lambda line: line != "\n") if filled]
    text, mentions = "", []
    for lines in sentences:
        if text and (by_sentence or lines[0].startswith("# newdoc")):
            yield Example("", text, mentions)
            text, mentions = "", []
        text += "" if not text else " " if text[-1] in ".!?" else "\n\n"
        end = len(text)
        text += next(line for line in lines if line.startswith("# text = "))[len("# text = ") : -1]
        for _, word, tag, *_ in (line.split("\t") for line in lines if not line.startswith("#")):
            start = text.index(word, end)
            end = start + len(word)
            if tag.startswith("I-"):
                start = mentions.pop().start
            if tag != "O":
                mentions.append(Mention(start, end, text[start:end], tag[2:]))
    yield Example("", text, mentions)


def test_sets(data: Path, split: str) -> Iterator[tuple[str, str, list[Example]]]:
    name = {"dev": "ned.testa", "test": "ned.testb"}[split]
    dutch = [as_typed(example) for example in read_examples(data / "conll2002-nl" / name)]
    yield name, "nl", dutch
    yield f"{name} in capitals", "nl", [example.in_capitals() for example in dutch]
    for name in ("zh_gsdsimp", "zh_gsd", "en_ewt"):
        path = data / f"open/labelled/uner/{name}-ud-{split}.iob2.gz"
        yield f"{name} {split}", name[:2], list(read_uner(path, by_sentence=name.startswith("zh")))


def spacy_mentions(python: str, language: str, texts: list[str]) -> list[list[Mention]]:
    command = [python, "-c", SPACY_PROGRAM, SPACY_MODELS[language]]
    output = subprocess.run(command, input=json.dumps(texts), text=True, check=True, stdout=subprocess.PIPE).stdout
    return [[Mention(*place, SPACY_TYPES.get(label, label)) for *place, label in found] for found in json.loads(output)]


def describe(examples: list[Example], found: list[list[Mention]]) -> str:
    sides = [example.mentions for example in examples], found
    scores = tagging_scores(
        *([[each for each in mentions if each.type in TYPES] for mentions in side] for side in sides)
    )
    by_type = ", ".join(f"{kind} {100 * each['f1']:.1f}" for kind, each in scores["by_type"].items())
    return f"F1 {100 * scores['f1']:.1f} ({by_type}), calibration error {scores['calibration_error']:.3f}"


def after_corrections(data: Path, starter: Path, examples: list[Example]) -> str:
    """Go on from the Dutch starter with the first documents of ned.train."""
    documents = read_examples(data / "conll2002-nl/ned.train")[:CORRECTED_DOCUMENTS]
    with tempfile.TemporaryDirectory() as scratch:
        train, out = Path(scratch, "train.jsonl"), Path(scratch, "model")
        rows = ({"text": each.text, "mentions": [mention._asdict() for mention in each.mentions]} for each in documents)
        train.write_text("".join(json.dumps(row) + "\n" for row in rows))
        before = os.times()
        yearmark("train", "--base", starter, "--train", train, "--out", out)
        after = os.times()
        seconds = after.children_user + after.children_system - before.children_user - before.children_system
        scores = describe(examples, elcore.load(out).annotate([each.text for each in examples]))
        return f"{scores}, in {after.elapsed - before.elapsed:.0f} s ({seconds:.0f} s of CPU)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--spacy", metavar="PYTHON")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--languages", nargs="+", choices=SPACY_MODELS, default=list(SPACY_MODELS))
    parser.add_argument(
        "--models", type=Path, help="A folder with a model for each language, in place of the starters."
    )
    parser.add_argument("--base", action="store_true", help="Also measure `train --base` on the Dutch starter.")
    options, data = parser.parse_args(), data_folder(".")
    for name, language, examples in test_sets(data, options.split):
        if language not in options.languages:
            continue
        folder = options.models / language if options.models else elcore.starter(language)
        texts = [example.text for example in examples]
        print(f"{name:24}starter  {describe(examples, elcore.load(folder).annotate(texts))}", flush=True)
        if options.spacy:
            print(f"{name:24}spaCy    {describe(examples, spacy_mentions(options.spacy, language, texts))}", flush=True)
        if options.base and name in ("ned.testa", "ned.testb"):
            print(f"{name:24}--base   {after_corrections(data, folder, examples)}", flush=True)


if __name__ == "__main__":
    main()
