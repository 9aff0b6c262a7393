import gzip
import json
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jobs
from elcore.errors import InputError
from elcore.text import CASES, PhraseMatcher, Tokenizer, fold
from elcore.text.casing import case_classes
from elcore.text.folding import as_strings
from elcore.text.passages import passage_starts
from elcore.text.scanner import MAX_TOKEN_LENGTH
from elcore.text.sentences import MAX_SENTENCE_LENGTH

seeded = settings(derandomize=True, deadline=None, max_examples=150)
awkward = st.text(
    st.sampled_from([*"aZsİß9 .,-'&¬!\"\n\r\t中國。《》😀𠀀", "\u0301", "\u200b", "\xa0", "\0", "\ud800"]), max_size=40
)


def sentences(tokens):
    words = tokens.vocabulary.take(tokens.forms).to_pylist()
    return ["|".join(words[first:stop]) for first, stop in pairwise(tokens.sentences)]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("nl", "Dhr. J.P. Balkenende, oud-premier.", ["Dhr.|J.P.|Balkenende|,|oud-premier|."]),
        ("nl", "In 's-Hertogenbosch won CD&V. Dank u. Ja", ["In|'s-Hertogenbosch|won|CD&V|.", "Dank|u|.", "Ja"]),
        ("nl", "DHR. PEETERS KOMT. HIJ NIET", ["DHR.|PEETERS|KOMT|.", "HIJ|NIET"]),
        ("nl", "dhr. peeters komt. hij niet", ["dhr.|peeters|komt|.", "hij|niet"]),
        ("nl", "Gent—Brugge is 1,5 of 2.000 km", ["Gent|—|Brugge|is|1,5|of|2.000|km"]),
        ("nl", "\"Echt?\" vroeg ze. 'Nee.' Klaar", ['"|Echt|?|"|vroeg|ze|.', "'|Nee|.|'", "Klaar"]),
        ("nl", "zie www.knack.be.Daarna zo'n dag", ["zie|www.knack.be|.", "Daarna|zo'n|dag"]),
        ("nl", "Kop\r\nDe tekst", ["Kop", "De|tekst"]),
        ("nl", "Belgie\u0308 en Ant\u200bwerpen\xa0nu", ["Belgie\u0308|en|Ant\u200bwerpen|nu"]),
        ("nl", "DEN HAAG (ANP) - De Kamer - zo", ["DEN|HAAG|(|ANP|)|-", "De|Kamer|-|zo"]),
        ("nl", "Kop\n\nARNHEM—'Nee'", ["Kop", "ARNHEM|—", "'|Nee|'"]),
        ("nl", "LAND- EN TUINBOUW", ["LAND|-|EN|TUINBOUW"]),
        ("nl", "PSV wint - Ajax niet", ["PSV|wint|-|Ajax|niet"]),
        ("nl", "Apple Inc. groeit", ["Apple|Inc.|groeit"]),
        ("en", "Obama's Gov. Smith", ["Obama|'s|Gov.|Smith"]),
        ("de", "Am 19. Januar in Frank¬\nreich. Ende", ["Am|19|.|Januar|in|Frank¬\nreich|.", "Ende"]),
        ("zh", "看《舞！舞！》。“IBM”好", ["看|《|舞|！|舞|！|》|。", "“|IBM|”|好"]),
    ],
)
def test_tokens_and_sentences(language, text, expected):
    assert sentences(Tokenizer(language)([text])) == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_name_runs_over_a_wrapped_line_but_not_over_a_heading(newline):
    lines = ["Politiek", "Gisteren sprak de Kamer lang met premier Guy", "Verhofstadt over de begroting van het jaar."]
    first, second = sentences(Tokenizer("nl")([newline.join(lines)]))
    assert first == "Politiek"
    assert "Guy|Verhofstadt" in second


def test_pretokenized_text_is_split_on_spaces_only():
    assert sentences(Tokenizer("zh", pretokenized=True)(["a,b 北京 .\nc. d"])) == ["a,b|北京|.", "c.|d"]


@seeded
@given(st.lists(awkward, max_size=4), st.sampled_from(["nl", "en", "zh"]))
def test_tokens_spell_their_text_whatever_the_batch(texts, language):
    tokenizer = Tokenizer(language)
    batch = tokenizer(texts)
    for tokens in (batch, batch.words):
        spellings = tokens.vocabulary.take(tokens.forms).to_pylist()
        for text, (first, stop) in zip(texts, pairwise(tokens.documents), strict=True):
            bounds = list(zip(tokens.starts[first:stop], tokens.ends[first:stop], strict=True))
            assert [text[start:end] for start, end in bounds] == spellings[first:stop]
            assert all(end <= start for (_, end), (start, _) in pairwise(bounds))
            assert sum(map(str.isalnum, text)) == sum(map(str.isalnum, "".join(spellings[first:stop])))
        assert set(tokens.documents) <= set(tokens.sentences)
    assert sentences(batch) == [sentence for text in texts for sentence in sentences(tokenizer([text]))]


@pytest.mark.parametrize(
    ("language", "text"), [("nl", "x" * 300_000), ("nl", "de Kamer " * 6000), ("zh", "北京大学" * 9000)], ids=range(3)
)
def test_endless_text_is_covered_by_bounded_tokens_and_sentences(language, text):
    tokens = Tokenizer(language)([text])
    assert (tokens.ends - tokens.starts).sum() == len(text.replace(" ", ""))
    assert (tokens.ends - tokens.starts).max() <= MAX_TOKEN_LENGTH + 1
    assert np.diff(tokens.sentences).max() <= MAX_SENTENCE_LENGTH


def test_missing_texts_are_empty_and_other_values_are_refused():
    assert Tokenizer("nl")([None, float("nan"), " ", "a"]).documents.tolist() == [0, 0, 0, 0, 1]
    for wrong in ("one text", [b"bytes"]):
        with pytest.raises(InputError):
            Tokenizer("nl")(wrong)


def test_keys_fold_case_width_script_and_broken_words():
    spellings = [
        "İzmir",
        "STRASSE",
        "Straße",
        "ＩＢＭ",
        "Belgie\u0308",
        "D’Haese",
        "Ant\u200bwerpen",
        "fol¬\ngen",
        "臺灣",
    ]
    assert fold(spellings).to_pylist() == [
        "izmir",
        "strasse",
        "strasse",
        "ibm",
        "belgië",
        "d'haese",
        "antwerpen",
        "folgen",
        "台湾",
    ]


def test_case_classes():
    spellings = {"de": "lower", "IJzer": "title", "Sint-Niklaas": "title", "J.": "title", "CD&V": "upper"}
    spellings |= {"McDonald": "mixed", "iPhone": "mixed", "1999": "caseless", "北京": "caseless"}
    assert [CASES[case] for case in case_classes(as_strings(list(spellings)))] == list(spellings.values())


def agreement(texts):
    ours, theirs = (Tokenizer("zh", name)(texts).word_offsets for name in ("rjieba", "jieba"))
    return len(np.intersect1d(ours, theirs)) / len(np.union1d(ours, theirs))


def test_rjieba_finds_jiebas_boundaries():
    lines = (Path(jobs.__file__).parent / "sample/zh/archive.jsonl").read_text("utf-8").splitlines()
    assert agreement([json.loads(line)["text"] for line in lines]) >= 0.999


def test_rjieba_finds_jiebas_boundaries_in_news(shared_data):
    with gzip.open(shared_data / "archive-zh/2020.jsonl.gz") as lines:
        assert agreement([json.loads(line)["text"] for line in islice(lines, 300)]) >= 0.999


def test_traditional_chinese_is_segmented_like_simplified():
    traditional, simplified = (Tokenizer("zh")([text]).words for text in ("國務院總理訪問臺灣", "国务院总理访问台湾"))
    assert traditional.keys.to_pylist() == simplified.keys.to_pylist()


def test_a_user_dictionary_changes_the_words():
    assert "云计算岛" in sentences(Tokenizer("zh", "jieba", ("云计算岛 1000",))(["他去了云计算岛"]).words)[0].split("|")
    with pytest.raises(InputError, match="--segmenter jieba"):
        Tokenizer("zh", "rjieba", ("云计算岛",))


words = st.lists(st.sampled_from(["w0", "w5", "w10", "w15", "W5", "."]), max_size=12).map(" ".join)


@seeded
@given(st.lists(words.map(lambda text: text[:8]), max_size=6), st.lists(words, max_size=3))
def test_matcher_agrees_with_comparing_every_span(phrases, texts):
    tokenizer = Tokenizer("nl")
    phrases = [phrase for phrase in phrases if "." not in phrase] + [f"other{number}" for number in range(20)]
    tokens, wanted = tokenizer(texts), [phrase.lower().split() for phrase in phrases]
    keys = tokens.keys.take(tokens.forms).to_pylist()
    expected = {
        (first, stop, wanted.index(keys[first:stop]))
        for low, high in pairwise(tokens.sentences)
        for first in range(low, high)
        for stop in range(first + 1, high + 1)
        if keys[first:stop] in wanted
    }
    assert set(zip(*PhraseMatcher(phrases, tokenizer).find(tokens), strict=True)) == expected


def test_longest_match_survives_a_longer_alias_that_starts_alike():
    tokenizer = Tokenizer("nl")
    tokens = tokenizer(["de Universiteit van Amsterdam en Amsterdammers in Den Haag"])
    matcher = PhraseMatcher(["Universiteit van Amsterdam Zuid", "amsterdam", "Den", "Den Haag"], tokenizer)
    assert tokens.span_texts(matcher.longest(tokens)) == ["Amsterdam", "Den Haag"]


def test_passages_are_cut_between_sentences():
    text = "Guy Verhofstadt sprak in Gent. " * 50
    starts = list(passage_starts(text, 100))
    assert all(text.startswith("Guy", start) for start in starts)
    assert np.diff([*starts, len(text)]).max() <= 100
