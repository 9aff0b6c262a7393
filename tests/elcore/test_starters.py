import re

import pyarrow as pa
import pytest

import elcore
from elcore.errors import InputError
from elcore.starters import starter_languages
from jobs.commands.tag.settings import TagSettings


def marked(language, text):
    (mentions,) = elcore.load(elcore.starter(language)).annotate([text])
    for each in reversed(mentions):
        text = f"{text[: each.start]}[{each.text} {each.type}]{text[each.end :]}"
    return text


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        (
            "nl",
            "[ZUTPHEN LOC] - Volgens [Femke Halsema PER] verhuist [Heineken ORG] naar [Ouderkerk aan den IJssel LOC].",
        ),
        ("nl", "[Rutte PER] stapt op\n\nDe fractie van [D66 ORG] is verrast."),
        ("nl", "[Pas Barbara PER], [Van Hees Marco PER], [De Roover Peter PER]"),
        ("nl", "DE HEER [VERHOFSTADT PER] REIST MORGEN NAAR [BERLIJN LOC]."),
        ("en", "[Tim Cook PER] said that [Apple Inc. ORG] would open an office in [Cork LOC]."),
        ("zh", "[姚明 PER]昨天在[上海 LOC]访问了[复旦大学 ORG]。"),
        ("zh", "[馬英九 PER]昨天抵達[高雄 LOC]。"),
    ],
)
def test_a_starter_finds_the_names_in_news(language, expected):
    assert marked(language, re.sub(r"\[(.+?) (?:PER|LOC|ORG)\]", r"\1", expected)) == expected


@pytest.mark.parametrize("language", ["nl", "zh", "en"])
def test_a_starter_is_small_and_of_the_default_preset(language):
    folder = elcore.starter(language)
    assert sum(path.stat().st_size for path in folder.rglob("*")) <= 12_000_000
    plan = elcore.load(folder).tagger.architecture
    assert (plan.preset, plan.types) == ("lstm", ("LOC", "ORG", "PER"))
    assert language in starter_languages()


def test_a_dictionary_makes_its_names_likelier():
    model, text = elcore.load(elcore.starter("nl")), "ZE GING GISTEREN NAAR HET GROENE WOUD."
    tokens = model.tokenizer([text])
    without = model.tagger(tokens, model.tagger.dictionary).softmax(1)
    model.tagger.use_aliases(pa.array(["Groene Woud"]))
    outside = model.tagger(tokens, model.tagger.dictionary).softmax(1)[5:7, 0]
    assert (outside < without[5:7, 0]).all()


@pytest.mark.parametrize(
    ("flags", "message"), [({}, "pass --language"), ({"language": "fy"}, "there are starters for en, nl, zh")]
)
def test_a_model_or_a_language_with_a_starter_is_needed(flags, message):
    with pytest.raises(InputError, match=message):
        TagSettings.parse(flags)


def test_the_language_chooses_a_starter_and_must_fit_a_model():
    assert TagSettings.parse({"language": "zh"}).model_folder() == elcore.starter("zh")
    with pytest.raises(InputError, match="is a model for 'zh', but --language is 'nl'"):
        TagSettings.parse({"language": "nl", "model": str(elcore.starter("zh"))}).model_folder()
