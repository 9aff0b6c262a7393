"""Why a mention got its link."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from elcore.errors import InputError
from elcore.kb.index import alias_keys
from elcore.kb.statistics import dictionary_of
from elcore.linker.choices import NIL
from elcore.linker.features import FEATURES
from elcore.linker.linker import Linker, Trust
from elcore.linker.mentions import Mentions
from elcore.linker.ranker import Decision
from elcore.mentions import UNTYPED
from elcore.text import Spans, Tokens

_SHOWN_CHARACTERS = 200
_SHOWN_SUPPORTERS = 3


def explain(
    linker: Linker,
    tokens: Tokens,
    spans: Spans,
    types: Sequence[str],
    name: str | None = None,
    date: str | None = None,
    collection: str | None = None,
) -> list[dict[str, Any]]:
    """Describe the choices of each mention in one text, or of each occurrence of `name`, likeliest first."""
    types, shown = (*types, UNTYPED), np.arange(len(spans.first))
    if name is not None:
        spans, shown = _with_name(tokens, spans, name, len(types) - 1)
    batch, texts = linker.prepared(Mentions(tokens, spans, types, [date], [collection])), tokens.span_texts(spans)
    answers, choices = np.full(len(batch), NIL), {}
    for decision in linker.decide(batch, prune=False):
        answers[decision.choices.mentions] = decision.choices.entities[decision.answers(linker.min_score)]
        for group, mention in enumerate(decision.choices.mentions.tolist()):
            choices[mention] = _choices(linker, batch, decision, group)
    ids, linked = linker.kb.take("entity_id", answers).to_pylist(), _linked_by_topic(linker, batch, answers)
    for mention in shown.tolist():
        for candidate in choices.get(mention, []):
            candidate["supported_by"] = [
                texts[other] for other in _supporters(linker, batch, linked, mention, candidate)
            ]
    return [
        {
            "start": int(tokens.starts[spans.first[mention]]),
            "end": int(tokens.ends[spans.stop[mention] - 1]),
            "text": texts[mention],
            "type": types[spans.label[mention]],
            "short_for": texts[batch.fuller[mention]] if batch.fuller[mention] >= 0 else None,
            "entity_id": ids[mention],
            "candidates": choices.get(mention, []),
        }
        for mention in shown.tolist()
    ]


def _linked_by_topic(linker: Linker, batch: Mentions, answers: np.ndarray) -> dict[int, list[int]]:
    """Return for each topic the linked mentions whose entity has it."""
    by_topic: dict[int, list[int]] = {}
    if batch.is_bare:
        linked = np.flatnonzero(answers != NIL)
        topics, owners = linker.kb.profiles.topics_of(answers[linked])
        for topic, mention in zip(topics.tolist(), linked[owners].tolist(), strict=True):
            by_topic.setdefault(topic, []).append(mention)
    return by_topic


def _supporters(
    linker: Linker, batch: Mentions, linked: dict[int, list[int]], mention: int, candidate: dict[str, Any]
) -> list[int]:
    """Return a few mentions of other names that share a topic with a candidate, those with the rarest first."""
    if candidate["evidence"].get("document_topics", 0) <= 0:
        return []
    profiles = linker.kb.profiles
    topics, _ = profiles.topics_of(linker.kb.find([candidate["entity_id"]]))
    by_name: dict[int, int] = {}
    for topic in topics[np.argsort(profiles.topic_shares[topics])].tolist():
        for other in linked.get(topic, []):
            by_name.setdefault(batch.name_rows[other], other)
    by_name.pop(batch.name_rows[mention], None)
    return list(by_name.values())[:_SHOWN_SUPPORTERS]


def _with_name(tokens: Tokens, spans: Spans, name: str, untyped: int) -> tuple[Spans, np.ndarray]:
    """Add the occurrences of a name that the tagger missed. Return all mentions, and which are of that name."""
    found = dictionary_of(alias_keys([name])).scan(tokens)
    if not len(found.first):
        raise InputError(f'--mention: the text does not hold "{name}" as whole words.')
    wanted = list(zip(found.first.tolist(), found.stop.tolist(), strict=True))
    tagged = {(first, stop): label for first, stop, label in np.stack(spans, 1).tolist()}
    labels = dict.fromkeys(wanted, untyped) | tagged
    places = sorted(labels)
    all_spans = Spans(*np.array([(*place, labels[place]) for place in places]).T)
    return all_spans, np.array([places.index(each) for each in wanted])


def _choices(linker: Linker, batch: Mentions, decision: Decision, group: int) -> list[dict[str, Any]]:
    choices, kb = decision.choices, linker.kb
    rows = choices.rows(np.array([group]))
    rows = rows[np.lexsort((-decision.scores[rows], -decision.probabilities[rows]))]
    key = batch.names.take([choices.mentions[group]]).dictionary_decode()
    _, labels = kb.usage.members("candidates", kb.usage.find(key))
    priors = {label["entity"]: label for label in labels.to_pylist()}
    ids, names, descriptions = (
        kb.take(part, choices.entities[rows]).to_pylist() for part in ("entity_id", "name", "description")
    )
    return [
        {
            "entity_id": entity_id,
            "name": name,
            "description": description and description[:_SHOWN_CHARACTERS],
            "count": priors.get(choices.entities[row], {}).get("count", 0),
            "prior": priors.get(choices.entities[row], {}).get("prior"),
            "evidence": {
                feature: float(value)
                for feature, value in zip(FEATURES, choices.features[row] * linker.weights, strict=True)
                if abs(value) > 1e-6
            },
            "score": float(decision.scores[row]),
            **{
                part: None if np.isnan(value) else float(value)
                for part, value in zip(Trust._fields, decision.corrections[:, row], strict=True)
            },
            "probability": float(decision.probabilities[row]),
        }
        for row, entity_id, name, description in zip(rows, ids, names, descriptions, strict=True)
    ]
