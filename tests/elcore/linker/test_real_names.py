"""Names as people write them, and names that must stay unlinked, with the default weights."""

import re

import numpy as np
import pyarrow as pa
import pytest

from elcore.kb import KnowledgeBase, statistics
from elcore.kb.entities import SCHEMA, clean, make_entity
from elcore.kb.search import hash_ranges
from elcore.linker.learning import count_meanings
from elcore.linker.mentions import Mentions
from elcore.linker.ranker import Ranker
from elcore.text import Spans, Tokenizer

TYPES = ("PER", "LOC", "ORG")


def person(name, **facts):
    return make_entity(name, name, types=["persoon"], facts=facts.items())


def place(entity_id, popularity, *aliases, **facts):
    return make_entity(entity_id, entity_id.partition("/")[0], aliases, ["place"], facts.items(), float(popularity))


ENTITIES = [
    *map(person, ["Job Cohen", "Ferdinand Grapperhaus", "Jan Peter Balkenende", "Maggie De Block"]),
    *map(person, ["Jan Smets", "Michel De Maegd"]),
    person("Mark Rutte", position="premier"),
    person("Willem Drees", born="1886-07-05", died="1988-05-14"),
    person("Anne Drees", born="1970-01-01"),
    person("Piet Vos", position="minister (1950-1958)"),
    person("Kees Vos", position="minister (2010-2018)"),
    place("United States", 300_000_000),
    place("California", 39_000_000, country="United States"),
    place("Texas", 29_000_000, country="United States"),
    place("Canada", 38_000_000),
    place("Pará", 8_000_000),
    place("Paris/France", 2_000_000),
    place("Paris/Texas", 25_000, region="Texas"),
    place("Hasselt/be", 77_000, latitude="50.93", longitude="5.34"),
    place("Hasselt/nl", 7_000, latitude="52.59", longitude="6.09"),
    place("Zwolle", 130_000, latitude="52.51", longitude="6.09"),
    place("Genk", 66_000, latitude="50.97", longitude="5.50"),
    place("Bergen/1", 50_000),
    place("Bergen/2", 50_000),
    place("Rotterdam", 650_000),
    place("Capelle aan den IJssel", 67_000),
    place("Łódź", 670_000),
    place("Landen", 16_000),
    place("Eu", 7_000),
    place("Laura", 1_000),
    place("Egypt/country", 98_000_000),
    place("Egypt/town", 900, "埃及"),
    make_entity("吉林市", "吉林市", ["吉林"], ["city"], popularity=2e6),
    place("广东省", 100_000_000),
]


def kb_of(entities):
    return KnowledgeBase.build(clean(pa.Table.from_pylist(entities, SCHEMA))[0])


@pytest.fixture(scope="module")
def kb():
    return kb_of(ENTITIES)


def mentions(ranker, marked, date=None):
    """Read texts with `[name|type]`, and let the KB complete these mentions."""
    texts, found = [], []
    for row, each in enumerate(marked):
        texts.append("")
        for before, name, kind in re.findall(r"([^[]*)(?:\[([^]]*)\|(\w+)\]|$)", each):
            texts[row] += before + name
            found += [(row, len(texts[row]) - len(name), len(texts[row]), TYPES.index(kind))] if name else []
    tokens = ranker.tokenizer(texts)
    *places, labels = np.array(found, np.int64).reshape(-1, 4).T
    spans, _ = ranker.complete(tokens, Spans(*tokens.cover(*places), labels), np.ones(len(labels)), TYPES)
    return Mentions(tokens, spans, TYPES, [date] * len(texts))


def links(kb, marked, language="nl", date=None):
    """Return each mention's text, entity id and probability."""
    ranker = Ranker(Tokenizer(language), kb)
    batch = mentions(ranker, [marked], date)
    entities, scores = np.full(len(batch), -1), np.zeros(len(batch))
    for decision in ranker.decide(batch):
        rows, chosen = decision.answers(ranker.min_score), decision.choices.mentions
        entities[chosen], scores[chosen] = decision.choices.entities[rows], decision.probabilities[rows]
    return list(
        zip(batch.tokens.span_texts(batch.spans), kb.take("entity_id", entities).to_pylist(), scores, strict=True)
    )


@pytest.mark.parametrize(
    ("language", "marked", "expected"),
    [
        ("nl", "Premier [Rutte|PER] sprak.", "Mark Rutte"),
        ("nl", "[Mijnheer Rutte|PER] sprak. Toen ging [Rutte|PER].", "Mark Rutte"),
        ("nl", "Minister [Ferd Grapperhaus|PER] sprak.", "Ferdinand Grapperhaus"),
        ("nl", "Getekend door [J.P. Balkenende|PER].", "Jan Peter Balkenende"),
        ("nl", "[Mark Rutte|PER] sprak. Niemand begreep [Ruttes|PER] antwoord.", "Mark Rutte"),
        ("nl", "De trein naar [Lodz|LOC].", "Łódź"),
        ("nl", "Van [Zwolle|LOC] rijdt de bus naar [Hasselt|LOC].", "Hasselt/nl"),
        ("nl", "Van [Genk|LOC] rijdt de bus naar [Hasselt|LOC].", "Hasselt/be"),
        ("en", "He flew to the [U.S.|LOC] today.", "United States"),
        ("en", "He flew to [Calif.|LOC] today.", "California"),
        ("en", "The [Canadian|LOC] team won.", "Canada"),
        ("en", "He flew to [Paris|LOC].", "Paris/France"),
        ("en", "In [Texas|LOC] he drove to [Paris|LOC].", "Paris/Texas"),
        ("zh", "他去了[埃及|LOC]。", "Egypt/country"),
        ("zh", "他去了[吉林省|LOC]。", None),
        ("zh", "他去了[广东|LOC]。", "广东省"),
        ("nl", "Het akkoord met de [EU|ORG].", None),
        ("nl", "Het akkoord met de [EU|LOC].", None),
        ("nl", "Mijn buurvrouw [Laura|PER] verhuist.", None),
        ("nl", "De trein naar [Londen|LOC].", None),
        ("nl", "Directeur [Jan Smeets|PER] sprak.", None),
        ("nl", "[Rob Cohen|PER] regisseerde. Later stopte [Cohen|PER].", None),
        ("nl", "[Michel De Maegd|PER] over de [regering-Michel|ORG].", None),
        ("nl", "De trein naar [Bergen|LOC].", None),
    ],
)
def test_the_last_name_in_a_text(kb, language, marked, expected):
    assert links(kb, marked, language)[-1][1] == expected


@pytest.mark.parametrize(
    ("marked", "name", "expected"),
    [
        ("In [Capelle|LOC] aan den [IJssel|LOC] is brand.", "Capelle aan den IJssel", "Capelle aan den IJssel"),
        ("Ja stemde [De Block|PER] [Maggie|PER].", "De Block Maggie", "Maggie De Block"),
        ("Naar [Rotter|LOC]-\ndam en terug.", "Rotter-\ndam", "Rotterdam"),
        ("Naar Rotter-\ndam en terug.", "Rotter-\ndam", "Rotterdam"),
        ("Het kabinet-Rutte viel.", "kabinet-Rutte", "Mark Rutte"),
    ],
)
def test_a_name_that_the_tagger_cut_or_missed_is_found_whole(kb, marked, name, expected):
    assert [link[:2] for link in links(kb, marked)] == [(name, expected)]


def test_a_short_form_is_no_surer_than_its_full_form(kb):
    full, short = links(kb, "[Ferd Grapperhaus|PER] sprak. Minister [Grapperhaus|PER] ging.")
    assert full[1] == short[1] == "Ferdinand Grapperhaus"
    assert short[2] <= full[2] < 0.99


@pytest.mark.parametrize(
    ("surname", "date", "expected"),
    [
        ("Drees", "1950", "Willem Drees"),
        ("Drees", "2020", "Anne Drees"),
        ("Vos", "1955", "Piet Vos"),
        ("Vos", "2015", "Kees Vos"),
    ],
)
def test_dates_of_birth_death_and_office_count(kb, surname, date, expected):
    assert links(kb, f"Minister [{surname}|PER] sprak.", date=date)[0][1] == expected


def test_a_new_entity_is_linked_although_the_archive_knew_its_name_as_nil(kb):
    ranker, text = Ranker(Tokenizer("nl"), kb), "Directeur [Jan Smeets|PER] sprak."
    meanings = count_meanings(ranker, mentions(ranker, [text, "Naar [Zwolle|LOC] met [Mark Rutte|PER]."] * 500))
    assert meanings.filter(pa.compute.field("alias") == "jan smeets")["documents"].to_pylist() == [
        pytest.approx(500, 0.1)
    ]
    extended = kb_of([*ENTITIES, person("Jan Smeets")])
    for new in extended.with_meanings(meanings), extended.succeeding(kb.with_meanings(meanings)):
        ((_, entity_id, score),) = links(new, text)
        assert (entity_id, score > 0.9) == ("Jan Smeets", True)


@pytest.mark.parametrize(("n_in_full", "expected"), [(0, None), (20, "Changzheng")])
def test_a_frequent_word_is_not_the_town_that_the_archive_never_names_in_full(n_in_full, expected):
    kb = kb_of([*ENTITIES, place("Changzheng", 20_000_000, "长征", "长征镇")])
    documents = pa.table({"text": ["长征精神。"] * 200 + ["他在长征镇。"] * n_in_full})
    counts = statistics.count_archive(documents, kb.names, Tokenizer("zh"))
    kb = kb.with_statistics(statistics.summarize(counts), kb.counted)
    assert links(kb, "他说到[长征|LOC]。", "zh")[0][1] == expected


@pytest.mark.parametrize("largest", [50, 2**64 - 1])
def test_hashes_are_found_as_by_bisection_however_they_are_spread(largest):
    rng = np.random.default_rng(0)
    known = np.sort(rng.integers(largest, size=3000, dtype=np.uint64).repeat(2))
    wanted = np.r_[known[::7], rng.integers(largest, size=500, dtype=np.uint64), np.array([0, 2**64 - 1], np.uint64)]
    np.testing.assert_array_equal(
        hash_ranges(known, wanted), [known.searchsorted(wanted, side) for side in ("left", "right")]
    )
