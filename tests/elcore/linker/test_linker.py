"""Linking with a KB alone, or with statistics: no weights are trained here."""

import re

import numpy as np
import pyarrow as pa
import pytest

import elcore
from elcore.corpus import Example
from elcore.kb import KnowledgeBase
from elcore.kb.entities import SCHEMA, clean, make_entity
from elcore.linker import Linker
from elcore.linker.descriptions import EntityCache
from elcore.linker.gold import Gold
from elcore.linker.overlap import CHARACTER, FACT, WORD, Overlapper
from elcore.linker.scoring import linking_scores
from elcore.mentions import Mention
from elcore.text import Tokenizer


def entity(entity_id, name, kind, about="", aliases=(), **more):
    return make_entity(entity_id, name, aliases, [kind], [("over", about)], **more)


def kb_of(*entities):
    return KnowledgeBase.build(clean(pa.Table.from_pylist(list(entities), SCHEMA))[0])


def example(marked, date=None):
    """Read `[name]`, `[name|type]` and `[name|type|id]`."""
    text, mentions = "", []
    for before, inside in re.findall(r"([^[]*)(?:\[(.*?)\]|$)", marked):
        name, kind, entity_id = [*inside.split("|"), "", ""][:3]
        text += before + name
        if name:
            mentions.append(
                Mention(len(text) - len(name), len(text), name, kind or "ENTITY", entity_id=entity_id or None)
            )
    return Example(marked, text, mentions, date, linked=True)


def links(linker, *marked, date=None):
    batch = Gold.of([example(each, date) for each in marked], linker.tagger.tokenizer, linker.kb).batch
    return linker.link(batch.tokens, batch.spans, batch.types, batch.dates)[0].to_pylist()


@pytest.fixture(scope="module")
def linker(sample_model):
    kb = kb_of(
        entity("club", "Ajax", "voetbalclub", "voetbalclub uit Amsterdam", popularity=90),
        entity("held", "Ajax", "figuur", "Griekse held in de oorlog om Troje", popularity=10),
        entity("amsterdam", "Amsterdam", "stad"),
        entity("bart", "Bart De Wever", "mens", "politicus"),
        entity("bruno", "Bruno De Wever", "mens", "historicus", ["De Wever"], popularity=99),
        entity("george", "George Washington", "Human", aliases=["Washington"], popularity=9),
        entity("dc", "Washington", "capital city"),
        entity("bush-1", "George Bush", "mens", since=1924),
        entity("bush-2", "George Bush", "mens", since=1946, popularity=50),
        entity("noord-holland", "Noord Holland", "provincie"),
        entity("commissie", "Europese Commissie", "organisatie"),
    )
    return Linker(elcore.load(sample_model).tagger, kb)


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("[AJAX] was er ook.", ["club"]),
        ("De Griekse held [Ajax] vocht om Troje.", ["held"]),
        ("[Ajax] " + "en " * 60 + "[Troje], [Griekse]", ["held", None, None]),
        ("[Washington|PER] in [Washington|LOC]", ["george", "dc"]),
        ("[Amsterdam|PER] en [Utrecht|LOC]", [None, None]),
        ("[Amsterdarn] en [Amsterdams]", ["amsterdam", "amsterdam"]),
        ("[De Wever|PER] sprak.", ["bruno"]),
        ("[Bart De Wever|PER] sprak. [De Wever|PER] ging. [Wever|PER] kwam.", ["bart", "bart", "bart"]),
        ("[Bart De Wever] sprak. [De Wever] ging.", ["bart", "bart"]),
        ("[De Wever|PER] wint. [Bart De Wever|PER] sprak.", ["bart", "bart"]),
        ("[Bart De Wever|PER], [Bruno De Wever|PER]. [De Wever|PER] ging.", ["bart", "bruno", "bruno"]),
        ("[Karolien De Wever|PER] sprak. [De Wever|PER] ging.", [None, None]),
        ("[Europese Commissie|ORG] en de [Commissie|ORG]", ["commissie", "commissie"]),
        ("[Noord Holland|LOC] en [Holland|LOC]", ["noord-holland", None]),
        ("Geen namen.", []),
    ],
)
def test_links_without_labels(linker, marked, expected):
    assert links(linker, marked) == expected


def test_a_label_on_part_of_a_word_is_linked_by_its_own_spelling(linker):
    assert linking_scores(linker, [example("Een [Amsterdam||amsterdam]mer.")], None)["accuracy"] == 1


def test_a_full_name_reaches_no_other_document(linker):
    assert links(linker, "[Bart De Wever|PER]", "[De Wever|PER]") == ["bart", "bruno"]


@pytest.mark.parametrize(
    ("date", "expected"), [(None, "bush-2"), ("2001-01-20", "bush-2"), ("1940", "bush-1"), ("1900", None)]
)
def test_an_entity_that_does_not_exist_yet_loses(linker, date, expected):
    assert links(linker, "[George Bush]", date=date) == [expected]


def test_the_text_outvotes_any_prior(linker):
    kb, _ = linker.kb.learn([example(f"[Ajax||club] won {number}") for number in range(500)], linker.tagger.tokenizer)
    counted, clear = Linker(linker.tagger, kb), "De Griekse held [Ajax] vocht in de oorlog om [Troje]."
    assert links(counted, "[Ajax] vocht.", clear) == ["club", "held", None]


def test_pruning_keeps_the_usual_and_the_plausible(linker):
    kb, _ = linker.kb.learn([example(f"[Ajax||club] {number}") for number in range(3)], linker.tagger.tokenizer)
    batch = Gold.of([example("[Ajax]")], linker.tagger.tokenizer, kb).batch
    choices = next(Linker(linker.tagger, kb).decide(batch)).choices
    assert kb.take("entity_id", choices.entities).to_pylist() == [None, "club", "held"]
    assert choices.shortlist(np.array([0.2, 0.799, 0.001])).tolist() == [True, True, False]
    assert choices.shortlist(np.array([0.2, 0.7, 0.1])).tolist() == [True, True, True]
    assert not choices.shortlist(np.array([0.0, 0.99, 0.01])).any()


def test_overlap_marks_line_up_with_the_characters():
    zh = Tokenizer("zh")
    kb = kb_of(make_entity("1", "胜利", facts=[("来源", "英雄联盟"), ("摘要", "拳头公司制作的皮肤")]))
    batch = Gold.of([example("买英雄联盟[胜利]皮肤和皮鞋")], zh, kb).batch
    overlapper, first = Overlapper(kb, zh), np.array([0])
    marks = overlapper.compare(overlapper.hash(batch.tokens), batch, first, first, 16).marks[0]
    marked = {
        kind: "".join(np.array(list(batch.tokens.texts[0]))[marks & kind > 0]) for kind in (CHARACTER, WORD, FACT)
    }
    assert marked == {CHARACTER: "英雄联盟胜利皮肤皮", WORD: "英雄联盟胜利皮肤", FACT: "英雄联盟"}


def test_a_cache_computes_each_entity_once_until_it_is_full():
    asked = []
    cache = EntityCache(lambda entities: asked.append(entities.tolist()) or (entities * 10,), np.zeros(3, int))
    for entities in [5, 7, 5], [7, 2], [2, 9]:
        slots = cache.slots(np.array(entities))
        assert cache.stores[0][slots].tolist() == [entity * 10 for entity in entities]
    assert asked == [[5, 7], [2], [2, 9]]


def test_scores_agree_with_counting_by_hand(linker):
    examples = [
        example("[Ajax||club] en [Utrecht] en [Mokum||amsterdam]"),
        example("[Gent||elders] en [Amsterdam]"),
        example("[Amsterdam]")._replace(linked=False),
        example("[Ajax||held]"),
    ]
    scores = linking_scores(linker, examples, None)
    batch = Gold.of(examples, linker.tagger.tokenizer, linker.kb).batch
    stated = np.nansum(linker.link(batch.tokens, batch.spans, batch.types)[1])
    assert scores.pop("calibration_error") == pytest.approx((stated - 1) / 3, abs=1e-5)  # One of three links is right.
    assert scores == pytest.approx(
        {"precision": 1 / 3, "recall": 1 / 4, "f1": 2 / 7, "accuracy": 3 / 6, "candidate_recall": 2 / 4}
        | {"nil_precision": 2 / 3, "nil_recall": 2 / 3, "mentions": 6, "outside_kb": 1}
    )
    found = [examples[0].mentions[:2], [], [Mention(0, 9, "Amsterdam", entity_id="amsterdam")], []]
    end_to_end = linking_scores(linker, examples, found)
    assert (end_to_end["precision"], end_to_end["recall"], end_to_end["accuracy"]) == (1, 1 / 4, 3 / 6)
