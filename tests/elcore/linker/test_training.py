"""Training on made-up namesakes that only the word before them tells apart, with one name labelled in each text."""

import json
import random
import shutil
from copy import copy
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from safetensors.torch import load_file, save_file

import elcore
from elcore.corpus import Example
from elcore.kb import Fold, KnowledgeBase
from elcore.kb.entities import SCHEMA, clean, make_entity
from elcore.linker import Linker
from elcore.linker.cases import without_own_popularity
from elcore.linker.features import DEFAULT_WEIGHTS
from elcore.linker.gold import Gold
from elcore.linker.linker import Trust
from elcore.linker.scoring import linking_scores
from elcore.mentions import Mention
from elcore.model import Model
from elcore.text import Tokenizer
from elcore.training.recipe import Recipe, train
from jobs.cli import main

NAMES = [first + last for first in ("Bal", "Dor", "Kem", "Wul") for last in ("ax", "ino", "uur", "este", "opa")]
SENSES = {"boot": ("vaartuig", "zinkende"), "paard": ("rijdier", "hinnikende"), None: (None, "onbekende")}


def entities(names):
    facts = {sense: [("soort", about)] for sense, (about, _) in SENSES.items() if sense}
    return [make_entity(f"{name}-{sense}", name, facts=facts[sense]) for name in names for sense in facts]


def kb_of(rows):
    return KnowledgeBase.build(clean(pa.Table.from_pylist(rows, SCHEMA))[0])


def examples(names, count, seed):
    rng, made = random.Random(seed), []
    for number in range(count):
        name, sense = rng.choice(names), rng.choice(list(SENSES))
        before = f"Op {rng.randrange(999)} zag {rng.choice(NAMES)} de {SENSES[sense][1]} "
        mention = Mention(len(before), len(before + name), name, entity_id=sense and f"{name}-{sense}")
        made.append(Example(str(number), f"{before}{name} weer.", [mention], linked=True))
    return made


@pytest.fixture(scope="module")
def recipe():
    texts, dev = examples(NAMES, 400, 0), examples(NAMES, 60, 1)
    return Recipe(Tokenizer("nl"), texts[:2], dev, kb=kb_of(entities(NAMES)), links=texts[2:], epochs=10)


@pytest.fixture(scope="module")
def model(recipe):
    return train(recipe, print)[0]


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    """Both parts are trusted, as a folder leaves out a part that is not."""
    folder, linker = tmp_path_factory.mktemp("linking"), copy(model.linker)
    linker.trust = Trust(cues=1, network=1)
    Model(model.tagger, linker).save(folder)
    return folder


def accuracy(linker):
    return linking_scores(linker, examples(NAMES, 150, 2), None)["accuracy"]


def test_cues_and_network_each_learn_what_the_features_cannot(model, folder):
    assert accuracy(model.linker) > 0.95
    linker = elcore.load(folder).linker
    for trust, least, most in (Trust(cues=1), 0.9, 1), (Trust(network=1), 0.9, 1), (Trust(), 0, 0.5):
        linker.trust = trust
        assert least <= accuracy(linker) <= most


def test_a_batch_scores_like_one_mention_at_a_time_with_fresh_descriptions(folder):
    linker, texts = elcore.load(folder).linker, examples(NAMES, 12, 3)
    texts[0] = texts[0]._replace(text=texts[0].text + " en" * 30)

    def corrections(some):
        linker.reader.forget()
        return next(linker.decide(Gold.of(some, linker.tagger.tokenizer, linker.kb).batch)).corrections

    together = corrections(texts)
    assert np.isfinite(together).all()
    np.testing.assert_allclose(together, np.hstack([corrections([text]) for text in texts]), atol=1e-3)


def test_entities_added_without_training_are_linked_by_their_descriptions(folder, tmp_path, capsys):
    new = ["Zeefa", "Murko", "Pilon"]
    records = [{"subject_id": row["entity_id"], "subject": row["name"], "data": row["facts"]} for row in entities(new)]
    (tmp_path / "kb.jsonl").write_text("\n".join(map(json.dumps, records)))

    def run(*arguments):
        with pytest.raises(SystemExit, match="0"):
            main([*map(str, arguments), "--json"])
        return json.loads(capsys.readouterr().out)

    run("kb", "--source", tmp_path / "kb.jsonl", "--language", "nl", "--out", tmp_path / "kb")
    run("attach", "--model", folder, "--kb", tmp_path / "kb", "--out", tmp_path / "model")
    for model in elcore.load(tmp_path / "model"), elcore.load(folder, kb=tmp_path / "kb"):
        assert linking_scores(model.linker, examples(new, 100, 2), None)["recall"] > 0.9

    (mention,) = run(
        "explain", "Op 1 zag Balax de zinkende Murko weer.", "--model", tmp_path / "model", "--mention", "murko"
    )["mentions"]
    assert (mention["text"], mention["entity_id"]) == ("Murko", "Murko-boot")
    candidates = mention["candidates"]
    odds = np.exp([sum(each["evidence"].values()) + each["cues"] + each["network"] for each in candidates])
    assert [each["probability"] for each in candidates] == pytest.approx(odds / odds.sum(), abs=1e-4)


def test_a_network_stored_without_likeness_scores_without_it(folder, tmp_path):
    path = shutil.copytree(folder, tmp_path / "model") / "linker/network.safetensors"
    save_file({name: value for name, value in load_file(path).items() if name != "likeness"}, path)
    linker = Linker.load(path.parent, elcore.load(folder).tagger)
    assert linker.reader.network.likeness == 0
    assert accuracy(linker) == accuracy(elcore.load(folder).linker)


def test_the_crf_preset_links_by_cues(recipe):
    linker = train(replace(recipe, preset="crf", epochs=1), print)[0].linker
    assert linker.reader is None
    assert accuracy(linker) > 0.9


def test_links_train_without_a_dev_set(recipe):
    assert accuracy(train(replace(recipe, dev=[], preset="crf", epochs=1), print)[0].linker) > 0.9


def test_labels_without_links_leave_the_default_weights(recipe):
    unlinked = [each._replace(linked=False) for each in recipe.dev]
    linker = train(replace(recipe, train=unlinked, dev=unlinked, links=(), epochs=1), print)[0].linker
    assert linker.weights.tolist() == pytest.approx(list(DEFAULT_WEIGHTS.values()))
    assert not any(linker.trust)


def test_the_linker_runs_on_a_transformer(recipe, tmp_path):
    transformers = pytest.importorskip("transformers")
    words = {
        word.lower() for each in recipe.links for word in each.text.replace(".", " .").split() if not word.isdigit()
    }
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "?", "vaartuig", "rijdier", *sorted(words)]
    transformers.BertTokenizer(vocab={piece: row for row, piece in enumerate(pieces)}).save_pretrained(
        tmp_path / "bert"
    )
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    transformers.BertModel(transformers.BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(tmp_path / "bert")
    tiny = replace(recipe, preset="transformer", epochs=6)
    (tmp_path / "model").mkdir()
    train(replace(tiny, encoder=str(tmp_path / "bert")), print)[0].save(tmp_path / "model")
    linker = elcore.load(tmp_path / "model").linker
    linker.trust, linker.min_score = Trust(network=1), 0
    assert accuracy(linker) > 0.6


@pytest.mark.parametrize("counts_the_labels", [True, False])
def test_a_popularity_that_counts_the_labels_is_held_out(counts_the_labels):
    counts = [1 + row % 7 for row in range(120)]
    stated = [count + 1 if counts_the_labels else 10 + row % 5 for row, count in enumerate(counts)]
    kb = kb_of([make_entity(f"{row:03}", "x", popularity=value) for row, value in enumerate(stated)])
    labels = [[Mention(0, 1, "x", entity_id=f"{row:03}")] * count for row, count in enumerate(counts)]
    (fold,) = without_own_popularity([Fold(np.arange(3), kb)], [Example("", "x", each, linked=True) for each in labels])
    assert fold.kb.entities["popularity"].to_pylist() == ([1, 1, 1, *stated[3:]] if counts_the_labels else stated)
