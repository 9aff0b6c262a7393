"""Scores of links."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from elcore.arrays import budget_groups
from elcore.corpus import Example
from elcore.linker.choices import NIL
from elcore.linker.gold import Gold
from elcore.linker.linker import Linker
from elcore.scoring import Documents, calibration_error, precision_recall_f1

_CHARACTERS_AT_ONCE = 1 << 20


def linking_scores(linker: Linker, examples: Sequence[Example], found: Documents | None) -> dict[str, Any]:
    """Score the examples that have link labels.

    `precision`, `recall` and `f1` are the contest's: over span and id, without NIL, of the `found` mentions, or of the
    labelled ones if that is None. The other scores are always of the labelled mentions. A label that points outside
    the KB is a miss for `recall` and `candidate_recall`, and counts as NIL for the rest.
    """
    kept = [row for row, example in enumerate(examples) if example.linked]
    linked = [examples[row] for row in kept]
    labels = [(row, mention) for row in kept for mention in examples[row].mentions]
    right = linker.kb.find([mention.entity_id for _, mention in labels])
    cuts = budget_groups(np.array([len(example.text) for example in linked]), _CHARACTERS_AT_ONCE)
    parts = [_link_labelled(linker, linked[first:stop]) for first, stop in pairwise(cuts)]
    answers, scores, offered = map(np.concatenate, zip(*parts, strict=True))
    if found is None:
        ids = linker.kb.take("entity_id", answers).to_pylist()
        links = [(row, mention._replace(entity_id=each)) for (row, mention), each in zip(labels, ids, strict=True)]
    else:
        links = [(row, mention) for row in kept for mention in found[row]]
    gold_links, found_links = (
        {(row, each.start, each.end, each.entity_id) for row, each in mentions if each.entity_id is not None}
        for mentions in (labels, links)
    )
    n_ids = sum(mention.entity_id is not None for _, mention in labels)
    nil = precision_recall_f1(set(np.flatnonzero(right == NIL)), set(np.flatnonzero(answers == NIL)))
    return precision_recall_f1(gold_links, found_links) | {
        "accuracy": int((answers == right).sum()) / max(1, len(labels)),
        "candidate_recall": int(offered[right != NIL].sum()) / max(1, n_ids),
        "calibration_error": calibration_error(scores[answers != NIL], (answers == right)[answers != NIL]),
        "nil_precision": nil["precision"],
        "nil_recall": nil["recall"],
        "mentions": len(labels),
        "outside_kb": n_ids - int((right != NIL).sum()),
    }


def _link_labelled(linker: Linker, examples: Sequence[Example]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return for each labelled mention the answer, its probability, and whether the right entity was a candidate."""
    gold = Gold.of(examples, linker.tagger.tokenizer, linker.kb)
    n_mentions = sum(len(example.mentions) for example in examples)
    answers, scores, offered = np.full(n_mentions, NIL), np.zeros(n_mentions), np.zeros(n_mentions, np.int64)
    for decision in linker.decide(gold.batch):
        positions, rows = gold.positions[decision.choices.mentions], decision.answers(linker.min_score)
        answers[positions], scores[positions] = decision.choices.entities[rows], decision.probabilities[rows]
        mentions = decision.choices.mentions[decision.choices.groups]
        offered[gold.positions[mentions[decision.choices.entities == gold.entities[mentions]]]] = 1
    return answers, scores, offered
