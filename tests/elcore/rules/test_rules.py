"""Rules, on a real model and against a plain reading of the manual."""

import random

import numpy as np
import pyarrow as pa
import pytest

import elcore
from elcore.errors import InputError
from elcore.rules.book import NEAR_TOKENS, RuleBook
from elcore.rules.file import Rule, read_rules
from elcore.rules.names import checked_rules
from elcore.text import Spans, Tokenizer

HEADER = "action,name,type,entity_id,near,from,until,note\n"
TYPES = ["LOC", "PER"]
MODEL_LINKS = {1: "x", 2: "y"}  # By the number of words, so that no short form follows a full name.


@pytest.fixture
def save(tmp_path):
    def write(*lines, header=HEADER, encoding="utf-8"):
        (tmp_path / "rules.csv").write_text(header + "\n".join(lines), encoding)
        return tmp_path / "rules.csv"

    return write


def test_rules_win_over_the_model(sample_model, save):
    rules = save(
        "ignore,Amsterdam",
        "tag,de Zwarte Ruiter,work,w1",
        "link,Gent,,stad",
        "link,Gent,org,club,voetbal",
        "unlink,Gent,,stad,,,1999",
    )
    texts = ["Hij woont in Amsterdam.", "In DE ZWARTE RUITER rijdt de zwarte ruiter.", *["Hij woont in Gent."] * 2]
    texts.append("Hij speelt voetbal in Gent.")
    assert [each.text for each in elcore.load(sample_model).annotate(texts)[0]] == ["Amsterdam"]
    found = elcore.load(sample_model, rules=rules).annotate(texts, [None, None, "2000-01-01", "1999-12-31", None])
    assert [[(each.text, each.type, each.entity_id) for each in mentions] for mentions in found] == [
        [],
        [("DE ZWARTE RUITER", "work", "w1")],
        [("Gent", "LOC", "stad")],
        [("Gent", "LOC", None)],
        [("Gent", "ORG", "club")],
    ]


def test_a_note_does_not_change_the_models_id_and_a_rule_does(sample_model, save):
    ids = [elcore.model_id(sample_model, rules=save(*lines)) for lines in ([], ["ignore,A"], ["", "ignore,A,,,,,,why"])]
    assert elcore.model_id(sample_model) == ids[0] != ids[1] == ids[2]


def test_a_file_as_a_spreadsheet_saves_it(save):
    path = save(
        "", " TAG ;'=1;PER;25-3-2001;1-4-2001", header="Regels\nAction;Name;Type;From;Until\n", encoding="utf-8-sig"
    )
    assert read_rules(path) == [Rule(4, "tag", "=1", "PER", since="2001-03-25", until="2001-04-01")]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["forget,Gent"], ':2: the action is "forget"'),
        (["tag,Gent"], ":2: tag needs a type"),
        (["link,Gent"], ":2: link needs an entity_id"),
        (["ignore,Gent,,,,2002,2001"], ":2: from 2002 is after"),
        (["ignore,Gent,,,,01/02/2002"], ":2: 01/02/2002 can be day/month"),
        (["ignore,Gent,,,,soon"], ':2: "soon" is not a date'),
        (["ignore,Gent,,,,2001-02-30"], ':2: "2001-02-30" is not a date'),
        (["ignore,Gent", "tag,GENT,LOC"], ":3: .* contradicts .* on line 2"),
        (["link,Gent,,a,,1990,2000", "link,Gent,,b,,2000-06"], ":3: .* contradicts"),
        (["link,Gent,,a", "unlink,Gent"], ":3: .* contradicts"),
    ],
)
def test_a_bad_rule_is_refused_with_its_line(save, lines, message):
    with pytest.raises(InputError, match=message):
        checked_rules(save(*lines), Tokenizer("nl"), None)


def test_a_misspelled_column_is_refused(save):
    with pytest.raises(InputError, match='no column "untill"'):
        read_rules(save("ignore,Gent,2001", header="action,name,untill\n"))


def test_an_empty_file_is_refused_and_a_header_alone_is_no_rules(save):
    assert read_rules(save(header="action,name,note by\n")) == []
    with pytest.raises(InputError, match="is empty"):
        read_rules(save(header=""))


def test_accents_match_however_they_are_stored(sample_model, save):
    model = elcore.load(sample_model, rules=save("ｔａｇ,Wilme\u0300s,WORK,me", header="action,name,type,note by\n"))
    assert [(each.text, each.type) for each in model.annotate(["dat zei Wilmès"])[0]] == [("Wilmès", "WORK")]


def by_hand(words, year, mentions, rules):
    """`mentions` maps (first, stop) to [type, entity]. The words are one sentence."""

    def holding(first, stop):
        around = [word.lower() for word in words[max(0, first - NEAR_TOKENS) : stop + NEAR_TOKENS]]
        named = [rule for rule in rules if rule.name.lower() == " ".join(words[first:stop]).lower()]
        found = [rule for rule in named if (rule.since or "0") <= year and rule.near in ("", *around)]
        is_lower = " ".join(words[first:stop]).islower()
        return sorted(found, key=lambda rule: -rule.rank), is_lower

    result, to_tag = dict(mentions), {}
    for span in [(first, first + length) for length in (1, 2) for first in range(len(words) - length + 1)]:
        found, is_lower = holding(*span)
        kind = mentions.get(span, [None])[0]
        applies = {
            "tag": lambda _, is_lower=is_lower: not is_lower,
            "link": lambda _, kind=kind: kind,
            "ignore": lambda rule, kind=kind: rule.type in ("", kind),
        }
        found = [rule for rule in found if rule.action in applies and applies[rule.action](rule)]
        if found and found[0].action == "ignore":
            result.pop(span, None)
        elif tags := [rule for rule in found if rule.action == "tag"]:
            to_tag[span] = tags[0].type
    free, kept = 0, list(result)
    for first, stop in sorted(to_tag, key=lambda span: (span[0], -span[1])):
        if first >= free and not any(a <= first and stop <= b and (a, b) != (first, stop) for a, b in kept):
            result = {(a, b): value for (a, b), value in result.items() if b <= first or a >= stop}
            result[first, stop], free = [to_tag[first, stop]], stop
    for span, (kind, *_) in result.items():
        found, is_lower = holding(*span)
        typed = [r.type for r in found if r.type and (r.action == "link" or (r.action == "tag" and not is_lower))]
        kind = next(iter(typed), kind)
        entity = next((rule.entity_id for rule in found if rule.action == "link"), MODEL_LINKS[span[1] - span[0]])
        for rule in found:
            if rule.action == "link":
                break
            if rule.action == "unlink" and rule.entity_id in ("", entity) and rule.type in ("", kind):
                entity = None
                break
        result[span] = [kind, entity]
    return result


@pytest.mark.parametrize("seed", range(40))
def test_random_rules_do_what_a_plain_loop_does(seed):
    rng, tokenizer = random.Random(seed), Tokenizer("nl")
    rules = []
    for line in range(rng.randrange(1, 12)):
        action, name = rng.choice(["tag", "ignore", "link", "unlink"]), rng.choice(["Aa", "Bb", "Aa Bb", "Bb Aa"])
        kind = rng.choice([*TYPES, "NEW"] + [""] * 3 * (action != "tag"))
        entity = {"link": rng.choice("xy"), "unlink": rng.choice(["", "x", "y"])}.get(action, "")
        rules.append(Rule(line, action, name, kind, entity, rng.choice(["", "", "near"]), rng.choice(["", "", "2001"])))
    documents = [rng.choices(["Aa", "Bb", "aa", "en", "near"], [9, 9, 3, 20, 1], k=rng.randrange(80)) for _ in range(4)]
    years = [rng.choice(["2000", "2001"]) for _ in documents]
    tagged = [
        {(at, at + rng.choice([1, 2])): [rng.choice(TYPES)] for at in range(0, len(words) - 1, 2) if rng.random() < 0.5}
        for words in documents
    ]
    tokens, book = tokenizer([" ".join(words) for words in documents]), RuleBook(rules, tokenizer, TYPES)
    origins = tokens.documents.tolist()
    rows = [
        (o + a, o + b, TYPES.index(kind))
        for o, each in zip(origins, tagged, strict=False)
        for (a, b), (kind,) in each.items()
    ]
    spans = Spans(*np.array(rows).T)

    matches = book.match(tokens, pa.array(years))
    spans, scores, _ = book.respan(tokens, matches, spans, np.zeros(len(rows), np.float32))
    links = pa.array([MODEL_LINKS[size] for size in spans.stop - spans.first], pa.string())
    entities, _, _ = book.relink(tokens, matches, spans, links, pa.array(scores))
    found = {
        (a, b): [book.types[label], entity] for a, b, label, entity in zip(*spans, entities.to_pylist(), strict=True)
    }
    expected = {
        (origin + a, origin + b): value
        for origin, *document in zip(origins, documents, years, tagged, strict=False)
        for (a, b), value in by_hand(*document, rules).items()
    }
    assert found == expected


def test_linking_again_gives_what_tagging_again_gives(sample_model, save):
    model = elcore.load(sample_model, rules=save("ignore,Amsterdam", "tag,bakker,JOB", "link,Gent,,stad"))
    model._passage_limit = 40
    texts = ["", "Hij woont in Gent bij de bakker. 😀 Hij woont in Amsterdam. " * 3, "Niets."]
    found = model.annotate_arrow(texts)
    fired = sorted(["ignore Amsterdam", "tag bakker as JOB", "link Gent to stad"] * 3)
    assert found.field("rules").to_pylist() == [None, fired, None]
    model.tagger.tag = None
    assert model.annotate_arrow(texts, earlier=found) == found
    assert len(model.annotate_arrow([])) == 0


@pytest.mark.parametrize(
    ("rule", "links", "expected"),
    [
        (Rule(2, "link", "Jan Smit", entity_id="b"), ["a", "a"], ["b", "b"]),
        (Rule(2, "link", "Jan Smit", entity_id="b"), [None, None], ["b", "b"]),
        (Rule(2, "link", "Jan Smit", entity_id="b"), ["a", "c"], ["b", "c"]),
        (Rule(2, "unlink", "Jan Smit"), ["a", "a"], [None, None]),
    ],
)
def test_a_surname_follows_the_rule_of_its_full_name(rule, links, expected):
    tokenizer = Tokenizer("nl")
    tokens, book = tokenizer(["Jan Smit zingt , zegt Smit"]), RuleBook([rule], tokenizer, TYPES)
    spans = Spans(*np.array([(0, 2, 1), (5, 6, 1)]).T)
    links, scores = pa.array(links, pa.string()), pa.nulls(2, pa.float32())
    assert book.relink(tokens, book.match(tokens, None), spans, links, scores)[0].to_pylist() == expected
