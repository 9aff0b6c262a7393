import numpy as np
import pyarrow as pa
import pytest
import torch

import elcore
from elcore.model import Model
from elcore.scoring import tagging_scores
from elcore.tagger.gate import Gate
from elcore.training import gating
from elcore.training.base import with_types
from tests.elcore.small_models import examples, texts_of

PLAIN = "Het was die ochtend koud, en niemand had veel zin om al zo vroeg met de trein naar het werk te gaan."
TEXTS = [f"{PLAIN} {each.text} {PLAIN}" for each in examples("nl", "train")]


@pytest.fixture
def starter():
    return elcore.load(elcore.starter("nl"))


def shut(model):
    model.tagger.gate = Gate(model.tagger.gate.weights | {"threshold": torch.tensor(1e9)})
    return model


def names(model, text):
    return [each.text for each in model.annotate([text])[0]]


def test_the_starters_gate_skips_much_and_changes_next_to_nothing(starter):
    gated, skipped = starter.annotate(TEXTS), gating.skipped_share(starter.tagger, TEXTS)
    assert [starter.annotate([text])[0] for text in TEXTS] == gated
    assert starter.annotate([PLAIN]) == [[]]
    starter.tagger.gate = None
    assert skipped > 0.2
    assert tagging_scores(starter.annotate(TEXTS), gated)["f1"] > 0.99


@pytest.mark.parametrize("change", [str.upper, str.lower])
def test_a_sentence_whose_case_says_nothing_is_always_read(starter, change):
    sentence = "Gisteren sprak Mark Rutte in Berlijn."
    found = names(shut(starter), f"{sentence}\n\n{change(sentence)}\n\n{PLAIN}")
    assert change("Berlijn") in found and "Berlijn" not in found
    assert names(starter, change(sentence)) == [change("Mark Rutte"), change("Berlijn")]


def test_a_name_of_the_kb_or_of_a_rule_is_always_read(starter, tmp_path):
    text = f"{PLAIN} Gisteren sprak Mark Rutte."
    assert names(shut(starter), text) == []
    starter.tagger.use_aliases(pa.array(["mark rutte"]))
    assert names(starter, text) == ["Mark Rutte"]
    (tmp_path / "rules.csv").write_text("action,name,type\nignore,Mark Rutte,ORG\n")
    assert names(shut(elcore.load(elcore.starter("nl"), rules=tmp_path / "rules.csv")), text) == ["Mark Rutte"]


def test_stretches_hold_the_tokens_within_reach_in_their_sentence(starter):
    gate, random = shut(starter).tagger.gate, np.random.default_rng(0)
    tokens = starter.tokenizer([f"{PLAIN} Ja. {PLAIN}"] * 5)
    sentence = np.repeat(np.arange(len(tokens.sentences) - 1), np.diff(tokens.sentences))
    places, reach = np.arange(len(tokens)), int(gate.weights["reach"])
    is_near = (abs(places - places[:, None]) <= reach) & (sentence == sentence[:, None])
    for share in np.linspace(0, 0.3, 30):
        wanted = random.random(len(tokens)) < share
        read, offsets = gate.stretches(tokens, np.zeros((len(tokens), 96), np.int8), wanted)
        assert read.tolist() == np.flatnonzero(is_near[wanted].any(0)).tolist()
        starts = (np.diff(read, prepend=-2) > 1) | (np.diff(sentence[read], prepend=-1) > 0)
        assert offsets.tolist() == [*np.flatnonzero(starts), len(read)]


def test_a_gate_is_learned_only_from_enough_names_and_is_stored_but_not_inherited(starter, monkeypatch, tmp_path):
    tagger, reports = starter.tagger, []
    gating.add_gate(tagger, TEXTS, reports.append)
    assert (tagger.gate, reports) == (None, [])
    expected = starter.annotate(texts_of("nl"))
    monkeypatch.setattr(gating, "MIN_MENTIONS", 20)
    monkeypatch.setattr(gating, "_STEPS", 300)
    gating.add_gate(tagger, TEXTS, reports.append)
    assert "The gate skips" in reports[0]
    Model(tagger).save(tmp_path)
    loaded = elcore.load(tmp_path)
    assert gating.skipped_share(loaded.tagger, [PLAIN]) > 0.5
    assert tagging_scores(expected, loaded.annotate(texts_of("nl")))["f1"] > 0.97
    assert with_types(tagger, ["MISC"]).gate is None
