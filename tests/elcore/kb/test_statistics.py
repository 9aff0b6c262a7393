import random
from collections import Counter

import pyarrow as pa
import pytest

from elcore.corpus import Example
from elcore.kb import KnowledgeBase, store
from elcore.kb.entities import SCHEMA, clean, make_entity
from elcore.mentions import Mention
from elcore.text import Tokenizer

NL = Tokenizer("nl")


def kb_of(*entities):
    return KnowledgeBase.build(clean(pa.Table.from_pylist(list(entities), SCHEMA))[0])


def example(text, **links):
    mentions = [
        Mention(text.index(name), text.index(name) + len(name), name, entity_id=to) for name, to in links.items()
    ]
    return Example(text, text, mentions, linked=True)


def rows_of(kb):
    return {row["alias"]: row for row in kb.usage.table.drop_columns(["backward", "backward_row"]).to_pylist()}


@pytest.fixture
def kb():
    return kb_of(make_entity("club", "Ajax"), make_entity("held", "Ajax"), make_entity("stad", "Gent"))


@pytest.fixture
def examples():
    rng, made = random.Random(0), []
    for number in range(100):
        words = rng.sample(["Ajax", "Gent", "Mokum", "en", "Ajaxfan"], 3)
        text = " ".join([*sorted(words), str(number)])
        links = {word: rng.choice(["club", "held", None, "elders"]) for word in words[:2] if word[-1] in "xtm"}
        made.append(example(text, **links))
    return made


def test_counts_agree_with_counting_by_hand(kb, examples):
    rows = rows_of(kb.learn(examples, NL)[0])
    assert set(rows) == {"ajax", "gent", "mokum"}
    for alias, row in rows.items():
        labels = Counter(each.entity_id for text in examples for each in text.mentions if each.text.lower() == alias)
        n_texts, n_links = sum(alias in each.text.lower().split() for each in examples), labels["club"] + labels["held"]
        assert (row["text_count"], row["link_count"]) == (n_texts, n_links)
        assert row["nil_count"] == labels[None] + labels["elders"]
        assert row["link_probability"] == pytest.approx(n_links / n_texts)
        found = {each["entity_id"]: (each["count"], each["prior"]) for each in row["candidates"]}
        assert found == {name: (labels[name], labels[name] / n_links) for name in ("club", "held")}


@pytest.mark.parametrize("counted_before", [0, 50, 100])
def test_a_fold_knows_only_the_other_examples(kb, examples, counted_before):
    learned, folds = kb.learn(examples[:counted_before], NL)[0].learn(examples, NL)
    assert rows_of(learned) == rows_of(kb.learn(examples, NL)[0])
    assert sorted(row for fold in folds for row in fold.indices) == list(range(100))
    for indices, known in folds:
        others = [each for row, each in enumerate(examples) if row not in indices]
        assert rows_of(known) == rows_of(kb.learn(others, NL)[0])


@pytest.mark.parametrize(("n_passed_over", "kept"), [(8, True), (9, False)])
def test_filter_drops_an_alias_at_a_ratio_of_five(kb, n_passed_over, kept):
    examples = [example("Gent", Gent="stad"), example("Mokum", Mokum="club"), example("Nergens", Nergens=None)]
    examples += [example(f"Gent {number}") for number in range(n_passed_over)]
    spotted = set(kb.learn(examples, NL)[0].spotting_aliases().to_pylist())
    assert spotted == {"ajax", "mokum"} | ({"gent"} if kept else set())


def test_a_full_dictionary_keeps_the_labelled_and_the_popular(monkeypatch):
    monkeypatch.setattr(store, "MAX_SPOTTING_ALIASES", 2)
    kb = kb_of(*(make_entity(name, name, popularity=rank) for rank, name in enumerate(["a", "b", "d", "c"])))
    assert kb.learn([example("a", a="a")], NL)[0].spotting_aliases().to_pylist() == ["a", "c"]


def test_a_new_kb_inherits_statistics_but_not_the_nil_labels_of_its_new_entities(kb, examples, tmp_path):
    kb.learn(examples, NL)[0].save(tmp_path)
    earlier = KnowledgeBase.load(tmp_path)
    rows = rows_of(kb_of(make_entity("held", "Ajax"), make_entity("amsterdam", "Mokum")).succeeding(earlier))
    assert [(each["entity_id"], each["entity"]) for each in rows["ajax"]["candidates"]] == [("held", 1)]
    assert rows["ajax"]["nil_count"] == rows_of(earlier)["ajax"]["nil_count"] > 0
    assert rows["mokum"]["nil_count"] == 0 < rows_of(earlier)["mokum"]["nil_count"]
