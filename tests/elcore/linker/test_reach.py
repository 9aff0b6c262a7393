"""A document that a change of the KB does not reach must come out the same to the last digit."""

import random
import re

import numpy as np
import pyarrow as pa
import pytest

from elcore.kb import KnowledgeBase
from elcore.kb.entities import SCHEMA, clean, make_entity
from elcore.linker.learning import count_meanings
from elcore.linker.mentions import Mentions
from elcore.linker.ranker import Ranker
from elcore.linker.reach import Change
from elcore.text import Spans, Tokenizer

NL, TYPES = Tokenizer("nl"), ("PER", "LOC")
SYLLABLES = ["ba", "dor", "ke", "mu", "wil", "sta", "ren", "lo", "zan", "tig"]


def word(rng):
    return "".join(rng.choices(SYLLABLES, k=3)).title()


def new_entity(rng, others):
    entity_id, about = f"e{rng.randrange(10**9)}", ("over", f"{word(rng).lower()} {word(rng).lower()}")
    if rng.random() < 0.5:
        facts = [("partij", f"Partij {rng.randrange(12)}"), about]
        return make_entity(entity_id, f"{word(rng)} {word(rng)}", types=["persoon"], facts=facts)
    facts = [("bij", rng.choice(others[:20])["name"])] if others else []
    return make_entity(entity_id, word(rng), types=["stad"], facts=facts, popularity=rng.randrange(9000))


def document(rng, entities):
    name, other = (rng.choice(entities) for _ in range(2))
    written = rng.choice(["{}", "{}s", "kabinet-{}"]).format(rng.choice([name["name"], name["name"].split()[-1]]))
    if rng.random() < 0.1:
        written = f"{written[:-3]}-\n{written[-3:]}"
    return f"toen zag {written} bij {other['name']} een {other['description'].split(' ')[-1].lower()} staan."


def kb_of(entities):
    return KnowledgeBase.build(clean(pa.Table.from_pylist(entities, SCHEMA))[0])


def mentions(ranker, texts):
    """Every capitalized word is tagged alone, as a person or a place by its length."""
    tokens = NL(texts)
    first = np.flatnonzero([bool(re.match("[A-Z]", form)) for form in tokens.vocabulary.take(tokens.forms).to_pylist()])
    spans = Spans(first, first + 1, (tokens.ends - tokens.starts)[first].astype(np.int64) % 2)
    return Mentions(tokens, ranker.complete(tokens, spans, np.ones(len(first)), TYPES)[0], TYPES, ["2020"] * len(texts))


def outcome(kb, texts):
    """Return each document's mentions, and the probabilities of all their candidates."""
    ranker = Ranker(NL, kb)
    batch = mentions(ranker, texts)
    found, links = [[] for _ in texts], [set() for _ in texts]
    for row, text, label in zip(batch.documents, batch.tokens.span_texts(batch.spans), batch.spans.label, strict=True):
        found[row].append((text, label))
    for choices, _, _, probabilities in ranker.decide(batch):
        ids = kb.take("entity_id", choices.entities).to_pylist()
        for mention, entity_id, probability in zip(choices.mentions[choices.groups], ids, probabilities, strict=True):
            links[batch.documents[mention]].add((batch.spans.first[mention], entity_id, probability))
    return found, links


def edited(rng, entities, unknown):
    """Add one entity, remove one, or give one another's aliases, facts, type or popularity."""
    entities, row = list(entities), rng.randrange(len(entities))
    other = rng.choice(entities)
    fields = rng.choice([(), ("facts", "description"), ("types",), ("popularity",), ("name",)])
    entities[row] = entities[row] | {name: other[name] for name in fields}
    if rng.random() < 0.5:
        del entities[rng.randrange(len(entities))]
    return entities + rng.sample(unknown, 2)


def test_documents_out_of_reach_keep_their_mentions_and_links():
    rng, entities = random.Random(0), []
    while len(entities) < 440:
        entities.append(new_entity(rng, entities))
    texts = [document(rng, entities) for _ in range(400)]
    entities, unknown = entities[:400], entities[400:]
    ranker = Ranker(NL, kb_of(entities))
    meanings = count_meanings(ranker, mentions(ranker, texts))
    old = ranker.kb.with_meanings(meanings)
    old_found, old_links = outcome(old, texts)
    shares, n_changed = [], 0
    for _ in range(12):
        new = kb_of(edited(rng, entities, unknown)).with_meanings(meanings)
        change, (found, links) = Change(old, new, NL), outcome(new, texts)
        assert not change.reaches_all
        retagged, reached = change.changes_mentions(texts), change.reaches_texts(texts)
        names = sorted({text for each in old_found for text, _ in each})
        reached_names = set(np.array(names)[change.reaches_names(names)])
        for row in range(len(texts)):
            reached[row] |= retagged[row] or any(text in reached_names for text, _ in old_found[row])
            assert retagged[row] or found[row] == old_found[row]
            assert reached[row] or links[row] == old_links[row]
            n_changed += links[row] != old_links[row]
        shares.append(reached.mean())
    assert n_changed
    assert np.median(shares) < 0.35


@pytest.mark.parametrize("generation", [1, 2])
def test_the_same_kb_reaches_nothing_and_other_priors_reach_all(generation):
    entities = [make_entity("1", "Wim Kok", types=["persoon"])]
    old, texts = kb_of(entities), ["Wim Kok", "", None]
    same = Change(old, kb_of(entities), NL, generation)
    assert not same.reaches_all
    assert not (same.changes_mentions(texts) | same.reaches_names(texts) | same.reaches_texts(texts)).any()
    ranker = Ranker(NL, old)
    learned = Change(old, old.with_meanings(count_meanings(ranker, mentions(ranker, texts))), NL, generation)
    assert learned.reaches_all == (generation == 2)
    assert not learned.changes_mentions(texts).any()
