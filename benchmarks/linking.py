"""The linker's accuracy against the prior alone, its ablation, and Su's alias filter.

YEARMARK_DATA=... python benchmarks/linking.py accuracy semcor-nouns --out MODEL
"""

import argparse
import sys
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pyarrow as pa
from timed_jobs import data_folder

from elcore.corpus import Example, read_examples
from elcore.kb import Fold, KnowledgeBase
from elcore.kb.authority_lists import Columns
from elcore.kb.entities import SCHEMA, clean, make_entity
from elcore.kb.index import alias_keys
from elcore.kb.sources import read_source, source_format
from elcore.linker import Linker, training
from elcore.linker.candidates import candidates_of
from elcore.linker.cases import without_own_popularity
from elcore.linker.choices import NIL
from elcore.linker.linker import Trust
from elcore.linker.overlap import Overlapper
from elcore.linker.scoring import linking_scores
from elcore.model import Model
from elcore.scoring import precision_recall_f1
from elcore.text import PhraseMatcher, Tokenizer
from elcore.training.recipe import Recipe, train
from jobs.commands.shared.training_settings import default_encoder

SETS = {  # The language, the suffix of the splits, and the KB.
    "semcor-nouns": ("en", ".jsonl.gz", "kb.jsonl.gz"),
    "places-en": ("en", ".jsonl.gz", "kb.tsv.gz"),
    "companies-zh": ("zh", ".jsonl.gz", "kb.tsv"),
    "ccks2019": ("zh", ".jsonl", "kb-names.jsonl"),
    "hipe2020-de": ("de", ".tsv", None),
    "wikipedia-nl": ("nl", None, "articles.jsonl.gz"),
}


class Data(NamedTuple):
    recipe: Recipe
    test: list[Example]


def read_set(data: Path, name: str) -> Data:
    """`wikipedia-nl` trains the linker beside the CoNLL tagger, and every tenth article is held out."""
    language, suffix, source = SETS[name]
    if suffix:
        examples, dev, test = (read_examples(data / name / f"{split}{suffix}") for split in ("train", "dev", "test"))
        links = []
    else:
        examples, dev = (read_examples(data / "conll2002-nl" / split) for split in ("ned.train", "ned.testa"))
        articles = read_examples(data / name / "articles.jsonl.gz")
        links, test = [each for row, each in enumerate(articles) if row % 10 != 1], articles[1::10]
    if source:
        entities = read_source(data / name / source, source_format(data / name / source, "utf-8"), "utf-8", Columns())
    else:
        entities = entities_from_links(examples)
    kb = KnowledgeBase.build(clean(entities)[0])
    return Data(Recipe(Tokenizer(language), examples, dev, kb=kb, links=links), test)


def entities_from_links(examples: list[Example]) -> pa.Table:
    """Give each linked id its commonest name and type."""
    seen: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for mention in (mention for example in examples for mention in example.mentions if mention.entity_id):
        seen[str(mention.entity_id)][mention.text, mention.type] += 1
    commonest = {entity_id: names.most_common(1)[0][0] for entity_id, names in seen.items()}
    return pa.Table.from_pylist([make_entity(key, name, [], [kind]) for key, (name, kind) in commonest.items()], SCHEMA)


def prior_accuracy(kb: KnowledgeBase, test: list[Example]) -> float:
    """Answer what an alias was labelled with most often, NIL included, and else its most popular entity."""
    mentions = [mention for example in test for mention in example.mentions]
    keys = alias_keys([mention.text for mention in mentions])
    choices, usage = candidates_of(kb, keys), kb.usage.find(keys)
    ranks = np.where(choices.feature("exact"), choices.feature("prior") + choices.feature("popularity") / 1e3, -np.inf)
    answers = choices.entities[choices.best(ranks)]
    answers[kb.usage.numbers("nil_count", usage) > kb.usage.numbers("link_count", usage)] = NIL
    return float(np.mean(answers == kb.find([mention.entity_id for mention in mentions])))


def linked_span_f1(test: list[Example], found: set[tuple[int, int, int]]) -> float:
    gold = {(row, each.start, each.end) for row, text in enumerate(test) for each in text.mentions if each.entity_id}
    return precision_recall_f1(gold, found)["f1"]


def matched_spans(kb: KnowledgeBase, tokenizer: Tokenizer, test: list[Example]) -> set[tuple[int, int, int]]:
    tokens = tokenizer([example.text for example in test])
    first, stop, _ = PhraseMatcher(kb.spotting_aliases(), tokenizer).longest(tokens)
    return set(zip(tokens.document_of_token[first], tokens.starts[first], tokens.ends[stop - 1], strict=True))


def show(name: str, value: float) -> None:
    print(f"{name:44}{100 * value:6.1f}", flush=True)


def fit(recipe: Recipe) -> tuple[Model, Linker, float]:
    """Return the model, its linker, and the dev accuracy on mentions that have a candidate."""
    started = time.process_time()
    model, progress = train(recipe, lambda line: print(line, file=sys.stderr, flush=True))
    assert model.linker
    print(f"trained in {time.process_time() - started:.0f} s of CPU time, {model.linker.trust}", flush=True)
    return model, model.linker, progress.best_scores.get("linking", np.nan)


def accuracy(data: Data, out: Path | None) -> None:
    recipe, test = data
    assert recipe.kb is not None
    model, linker, _ = fit(recipe)
    if out:
        out.mkdir(parents=True)
        model.save(out)
    found = model.annotate([example.text for example in test], [example.date for example in test])
    for name, value in linking_scores(linker, test, found).items():
        show(name, value) if isinstance(value, float) else print(f"{name:44}{value:6}")
    show("accuracy, prior alone", prior_accuracy(linker.kb, test))
    without_labels(data, model)
    with patch.object(linker, "min_score", 0):
        show("accuracy, any score", linking_scores(linker, test, None)["accuracy"])
    linker.trust = Trust()
    show("accuracy, features alone", linking_scores(linker, test, None)["accuracy"])
    for name, kb in ("maximum matching", recipe.kb), ("with Su's filter", linker.kb):
        show(f"linked spans, {name}", linked_span_f1(test, matched_spans(kb, model.tokenizer, test)))
    spans = {(row, each.start, each.end) for row, mentions in enumerate(found) for each in mentions if each.entity_id}
    show("linked spans, tagger", linked_span_f1(test, spans))


def without_labels(data: Data, model: Model) -> None:
    linker = Linker(model.tagger, data.recipe.kb)
    for name, min_score in ("no link labels", linker.min_score), ("no link labels, any score", 0):
        linker.min_score = min_score
        scores = linking_scores(linker, data.test, None)
        show(f"accuracy, {name}", scores["accuracy"])
        show(f"precision, {name}", scores["precision"])


def ablation(data: Data) -> None:
    """Train each variant briefly: the tagger on a few texts, and the network for one pass."""
    recipe, test = data
    assert recipe.kb is not None
    recipe = replace(recipe, train=recipe.train[:20], links=[*recipe.train[20:], *recipe.links], epochs=1)
    bare = [row | {"description": "", "facts": []} for row in recipe.kb.entities.to_pylist()]
    compare = Overlapper.compare

    def no_overlap(*arguments):
        overlap = compare(*arguments)
        return overlap._replace(marks=0 * overlap.marks, sums=0 * overlap.sums)

    variants = {
        "full": (recipe, compare),
        "without the overlap features": (recipe, no_overlap),
        "without the description": (
            replace(recipe, kb=KnowledgeBase.build(clean(pa.Table.from_pylist(bare, SCHEMA))[0])),
            compare,
        ),
    }
    for name, (variant, comparing) in variants.items():
        with patch.object(Overlapper, "compare", comparing), patch.object(training, "MAX_PASSES_PER_EPOCH", 1):
            _, linker, dev_accuracy = fit(variant)
            show(f"{name}, dev", dev_accuracy)
            show(f"{name}, test", linking_scores(linker, test, None)["accuracy"])
        if name == "full":
            folds = [Fold(np.arange(len(recipe.dev)), linker.kb)]
            (held_out,) = without_own_popularity(folds, recipe.dev, [*recipe.train, *recipe.links])
            show("prior only, dev", prior_accuracy(held_out.kb, list(recipe.dev)))
            show("prior only, test", prior_accuracy(linker.kb, test))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["accuracy", "ablation"])
    parser.add_argument("set", choices=SETS)
    parser.add_argument("--out", type=Path, help="a new folder for the model")
    parser.add_argument("--preset", default="lstm", choices=["crf", "lstm", "transformer"])
    parser.add_argument("--encoder")
    parser.add_argument("--epochs", type=int)
    options = parser.parse_args()
    recipe, test = read_set(data_folder("."), options.set)
    encoder = options.encoder or default_encoder(recipe.tokenizer.language, options.preset)
    data = Data(replace(recipe, preset=options.preset, encoder=encoder, epochs=options.epochs), test)
    if options.measure == "accuracy":
        accuracy(data, options.out)
    else:
        ablation(data)


if __name__ == "__main__":
    main()
