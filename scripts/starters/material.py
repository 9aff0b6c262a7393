"""All that a starter learns from."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from random import Random

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.arrays import row_sums
from elcore.corpus import Example
from elcore.tagger.lexicon import Lexicon
from elcore.text import Spans, Tokenizer, fold
from elcore.text.casing import LOWER, has_capital
from elcore.text.hashing import hash_strings
from elcore.training.silver import hold_out
from scripts.starters.cleaning import cleaned
from scripts.starters.labelled import TYPES, english_wikipedia, french_news, uner
from scripts.starters.names import name_lists, wikipedia_names
from scripts.starters.silver import TEXTS, read_labelled, read_texts
from scripts.starters.students import Material, Name

_NAMELESS_SENTENCES = 4000
_MULTICONER_TYPES = {"PER": "PER", "LOC": "LOC", "CORP": "ORG", "GRP": "ORG"}
_RUN = 20  # Sentences that are held out together, as neighbours share their names.
_COUNTRY_KEYS = {"nl": "land", "en": "country"}
_SHORT_COUNTRIES = {"VS", "VK", "US", "U.S.", "UK", "Sovjet-Unie", "Soviet Union"}


def gather(data: Path, work: Path, language: str) -> Material:
    silver = read_labelled(work / f"silver-{language}.jsonl")
    lexicon = Lexicon.from_features(work / f"features-{language}", language)
    names = [(name, kind) for kind, listed in name_lists(data, language).values() if kind in TYPES for name in listed]
    if language == "zh":
        gold, dev = uner(data, "zh_gsdsimp", "train"), uner(data, "zh_gsdsimp", "dev")
        return Material(gold, silver, [], dev, sorted(set(names)), _with_gazetteer(lexicon, names))

    silver = cleaned(silver, names, {*name_lists(data, language)[_COUNTRY_KEYS[language]].names, *_SHORT_COUNTRIES})
    gold, dev = [], []
    if language == "en":
        web = uner(data, "en_ewt", "dev")
        runs = [web[start : start + _RUN] for start in range(0, len(web), _RUN)]
        learned, held_out = hold_out(runs)
        gold, dev = [*chain(*learned), *english_wikipedia(data)], list(chain(*held_out))
        names += _names_in(read_labelled(work / "silver-nl.jsonl"), "PER")
    else:
        names += _names_in([*read_labelled(work / "silver-en.jsonl"), *english_wikipedia(data)], "PER")
        names += [(name, kind) for label, kind in _MULTICONER_TYPES.items() for name in wikipedia_names(data, label)]
    names += _names_in(french_news(data), "PER")
    is_common = _is_common(pa.array([name for name, _ in names]), lexicon, 0.5)
    names = [name for name, common in zip(names, is_common, strict=True) if not common and not name[0].islower()]
    usual_case = sorted({(name, kind) for name, kind in names if not name.isupper() or kind == "ORG"})
    nameless = _nameless(data, language, lexicon)
    return Material(gold, silver, nameless, dev, usual_case, _with_gazetteer(lexicon, usual_case))


def _names_in(examples: Iterable[Example], kind: str) -> list[Name]:
    return [(each.text, kind) for example in examples for each in example.mentions if each.type == kind]


def _is_common(spellings: pa.StringArray, lexicon: Lexicon, share: float) -> np.ndarray:
    """Tell which words the open text has in lower case more than this share of the time."""
    cases, _ = lexicon.capitals(lexicon.rows(hash_strings(fold(spellings))))
    return cases[:, LOWER] > share


def _with_gazetteer(lexicon: Lexicon, names: Iterable[Name]) -> Lexicon:
    """Use the phrase table for names: a name's cluster is its commonest type."""
    commonest = {name.lower(): TYPES.index(kind) for (name, kind), _ in Counter(names).most_common()[::-1]}
    table = pa.table({"phrase": list(commonest), "cluster": list(commonest.values())}, lexicon.phrases.schema)
    return replace(lexicon, phrases=table.filter(pc.utf8_length(pc.field("phrase")) > 1).sort_by("phrase"))


def _nameless(data: Path, language: str, lexicon: Lexicon) -> list[Example]:
    """Return sentences whose only capital opens a common word. They teach which words are no names in capitals."""
    largest = list(TEXTS[language])[-1]
    tokens = Tokenizer(language)(read_texts(data, largest)[::4])
    first, stop = tokens.sentences[:-1], tokens.sentences[1:]
    stands_out = has_capital(tokens.cases)[tokens.forms]
    stands_out[first] = ~_is_common(tokens.vocabulary, lexicon, 0.9)[tokens.forms[first]]
    plain = (row_sums(stands_out, tokens.sentences) == 0) & (stop - first > 3)
    texts = sorted(set(tokens.span_texts(Spans(first[plain], stop[plain], first[plain]))))
    return [Example("", text, []) for text in Random(0).sample(texts, _NAMELESS_SENTENCES)]
