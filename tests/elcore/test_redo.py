"""Redoing only what a change reaches must give exactly what doing everything gives."""

import json
import random
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import jobs
from elcore.corpus import LabelOptions, read_corpus
from elcore.kb import KnowledgeBase
from elcore.kb.entities import SCHEMA, clean, make_entity
from elcore.linker.learning import count_meanings
from elcore.linker.mentions import Mentions
from elcore.mentions import Redo
from elcore.model import Model
from elcore.reach import Reach
from elcore.rules.book import RuleBook
from elcore.rules.file import Rule
from elcore.text import Tokenizer
from elcore.training.recipe import Recipe, train

SAMPLE = Path(jobs.__file__).parent / "sample" / "nl"
DOCUMENTS, RECORDS = (
    [json.loads(line) for line in (SAMPLE / name).read_text("utf-8").splitlines()]
    for name in ("archive.jsonl", "kb.jsonl")
)
TEXTS, DATES = (pa.array([each[field] for each in DOCUMENTS] + [None]) for field in ("text", "date"))
ENTITIES = [
    make_entity(
        each["subject_id"],
        each["subject"],
        each["alias"],
        each["type"],
        [tuple(fact.values()) for fact in each["data"]],
    )
    for each in RECORDS
]
WORDS = sorted({word for each in DOCUMENTS for word in each["text"].split() if word.isalpha()})


def kb_of(entities):
    return KnowledgeBase.build(clean(pa.Table.from_pylist(entities, SCHEMA))[0])


@pytest.fixture(scope="module")
def model_with_dictionary(tmp_path_factory):
    examples = [read_corpus(SAMPLE / f"{name}.jsonl", LabelOptions()).examples for name in ("train", "dev")]
    model, _ = train(Recipe(Tokenizer("nl"), *examples, preset="crf", kb=kb_of(ENTITIES), epochs=5), lambda _: None)
    model.save(folder := tmp_path_factory.mktemp("model"))
    return folder


def load(folder, entities, rules=(), meanings=None, min_score=0.5):
    kb = kb_of(entities)
    model = Model.load(folder, "cpu", None, kb if meanings is None else kb.with_meanings(meanings))
    model.linker.min_score = min_score
    model.rules = RuleBook(rules, model.tokenizer, model.types) if rules else None
    return model


def meanings_in(model, texts):
    tokens = model.tokenizer(texts)
    return count_meanings(model.linker, Mentions(tokens, model.find(tokens)[0], model.types))


def random_rule(rng):
    name, entity = rng.choice([rng.choice(WORDS), rng.choice(ENTITIES)["name"]]), rng.choice(ENTITIES)["entity_id"]
    action, fields = rng.choice(
        [
            ("ignore", {}),
            ("tag", {"type": rng.choice(["PER", "WORK"]), "entity_id": rng.choice(["", entity])}),
            ("link", {"entity_id": entity}),
            ("unlink", {}),
        ]
    )
    return Rule(0, action, name, **fields, near=rng.choice(["", "", "de"]), since=rng.choice(["", "", "2021"]))


def edited(rng, setup, model):
    """Change one thing: an entity, a rule, the priors or the least link score."""
    entities, rules = list(setup["entities"]), list(setup["rules"])
    row, other = rng.randrange(len(entities)), rng.choice(ENTITIES)
    match rng.choice(["add", "add", "remove", "alias", "facts", "rule", "rule", "no rule", "priors", "score"]):
        case "add":
            name = rng.choice(
                [other["name"], rng.choice(WORDS).title(), f"{rng.choice(WORDS).title()} {other['name']}"]
            )
            entities.append(other | {"entity_id": f"new-{rng.random()}", "name": name})
        case "remove":
            del entities[row]
        case "alias":
            entities[row] = entities[row] | {"aliases": [rng.choice(WORDS)]}
        case "facts":
            entities[row] = entities[row] | {name: other[name] for name in ("facts", "description", "types")}
        case "rule":
            rules += [random_rule(rng), random_rule(rng)]
        case "no rule":
            rules = rules[1:]
        case "priors":
            return setup | {"meanings": meanings_in(model, rng.sample(TEXTS.to_pylist(), 100))}
        case "score":
            return setup | {"min_score": rng.uniform(0.5, 1)}
    return setup | {"entities": entities, "rules": rules}


def as_rows(annotations):
    return [{"rules": None} | row for row in annotations.to_pylist()]


def redone(old, new, earlier):
    """Return what each document needed, and the annotations that a night would leave."""
    reach, rows = Reach(old, new), as_rows(earlier)
    names = pa.array([[each["text"] for each in row["mentions"]] for row in rows], pa.list_(pa.string()))
    redo = np.maximum(reach.by_text(TEXTS), reach.by_mentions(names))
    stored = pa.array(rows, pa.struct([*list(earlier.type)[:3], ("rules", pa.list_(pa.string()))]))
    for level in Redo.LINKS, Redo.EVERYTHING:
        chosen = np.flatnonzero(redo == level)
        kept = stored.take(chosen) if level == Redo.LINKS else None
        found = new.annotate_arrow(TEXTS.take(chosen), DATES.take(chosen), earlier=kept)
        for number, row in zip(chosen, as_rows(found), strict=True):
            rows[number] = row
    return redo, rows


@pytest.mark.parametrize(("seed", "folder"), [(0, "sample_model"), (1, "model_with_dictionary")])
def test_random_edits_give_what_a_full_run_gives(request, seed, folder):
    rng, folder, setup = random.Random(seed), request.getfixturevalue(folder), {"entities": ENTITIES, "rules": []}
    old = load(folder, **setup)
    earlier, levels, n_changed = old.annotate_arrow(TEXTS, DATES), [], 0
    for _ in range(25):
        setup = edited(rng, setup, old)
        new = load(folder, **setup)
        full = new.annotate_arrow(TEXTS, DATES)
        redo, rows = redone(old, new, earlier)
        assert rows == as_rows(full)
        n_changed += rows != as_rows(earlier)
        old, earlier, levels = new, full, [*levels, *redo]
    assert n_changed >= 10
    assert set(levels) == set(Redo)
    assert levels.count(Redo.EVERYTHING) < 0.1 * len(levels)


def test_other_priors_link_again_without_tagging(sample_model):
    old = load(sample_model, ENTITIES)
    new = load(sample_model, ENTITIES, meanings=meanings_in(old, TEXTS))
    earlier, full = old.annotate_arrow(TEXTS, DATES), new.annotate_arrow(TEXTS, DATES)
    new.tagger.tag = None
    redo, rows = redone(old, new, earlier)
    assert redo.tolist() == [Redo.LINKS if row["mentions"] else Redo.NOTHING for row in rows]
    assert rows == as_rows(full) != as_rows(earlier)


def test_a_first_kb_redoes_everything(sample_model):
    reach = Reach(Model.load(sample_model, "cpu", None, None), load(sample_model, ENTITIES))
    assert set(reach.by_text(TEXTS)) == {Redo.EVERYTHING}
