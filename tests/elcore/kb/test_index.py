import random
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest

from elcore.kb.index import AliasIndex, alias_keys, span_keys
from elcore.kb.statistics import dictionary_of
from elcore.text import Spans, Tokenizer


def index_of(*aliases):
    return AliasIndex.build(dictionary_of(alias_keys(aliases)).table)


def near(index, name):
    return set(index.aliases.take(index.near(alias_keys([name])).row).to_pylist())


def levenshtein(left, right):
    costs = list(range(len(right) + 1))
    for row, ours in enumerate(left, 1):
        above, costs = costs, [row]
        for column, theirs in enumerate(right):
            costs.append(min(above[column] + (ours != theirs), above[column + 1] + 1, costs[-1] + 1))
    return costs[-1]


def test_find_agrees_with_a_dict():
    rng = random.Random(0)
    words = ["".join(rng.choices("abé中", k=rng.randint(1, 5))) for _ in range(600)]
    index = index_of(*words[:300])
    rows = {alias: row for row, alias in enumerate(index.aliases.to_pylist())}
    assert index.find(pa.array([*words, ""])).tolist() == [rows.get(word, -1) for word in [*words, ""]]


@pytest.mark.parametrize(
    ("language", "pieces"), [("nl", ["ab ", "Ab ", "a ", "b", " ", ", "]), ("zh", list("中国國人 A"))]
)
def test_scan_agrees_with_trying_every_span(language, pieces):
    rng = random.Random(1)
    aliases = ["".join(rng.choices(pieces, k=rng.randint(1, 3))) for _ in range(40)]
    tokens = Tokenizer(language)(["".join(rng.choices(pieces, k=rng.randint(0, 25))) for _ in range(20)])
    index, bounds = index_of(*aliases), tokens.documents.tolist()
    places = [(a, b + 1) for low, high in pairwise(bounds) for a in range(low, high) for b in range(a, high)]
    spans = Spans(*np.array(places).T, np.zeros(len(places), int))
    keys = alias_keys(tokens.span_texts(spans)).to_pylist()
    known = index.aliases.to_pylist()
    expected = [(*place, known.index(key)) for place, key in zip(places, keys, strict=True) if key in known]
    assert len(expected) > 50
    assert list(zip(*index.scan(tokens), strict=True)) == expected
    assert span_keys(tokens, spans).to_pylist() == keys


def test_scan_folds_case_and_width_and_keeps_offsets_and_word_boundaries():
    tokens = Tokenizer("nl")(["İİ in ＧＥＮＴ, agent Gentenaar, den\n haag"])
    assert tokens.span_texts(index_of("Gent", "Den Haag").scan(tokens)) == ["ＧＥＮＴ", "den\n haag"]


def test_near_finds_every_alias_one_edit_away():
    rng = random.Random(2)
    aliases = ["".join(rng.choices("abcdeé", k=7)) for _ in range(400)]
    index = index_of(*aliases)
    for alias in aliases[:150]:
        place = rng.randrange(7)
        name = alias[:place] + rng.choice(["", "z", "z" + alias[place]]) + alias[place + 1 :]
        found = {other for other in near(index, name) if not name.startswith(other)}
        assert found == {other for other in aliases if levenshtein(name, other) <= 1 and not name.startswith(other)}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Amsterdarn", {"amsterdam"}),
        ("Gents", {"gent"}),
        ("Amsterdamse", {"amsterdam"}),
        ("Ams ter dam", {"amsterdam"}),
        ("Irak", set()),
        ("Willem III", set()),
        ("Tour 2008", set()),
    ],
)
def test_near_takes_misspellings_and_endings_but_no_other_number(name, expected):
    assert near(index_of("Amsterdam", "Gent", "Iran", "Willem II", "Tour 2009"), name) == expected
