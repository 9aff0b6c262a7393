"""Real names to put into sentences: from the lists in `written/`, and from the KBs."""

import csv
import gzip
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from elcore.text.folding import simplified
from scripts.starters.labelled import read

WRITTEN = Path(__file__).parent / "written"
_HAN_NAME = re.compile("[\u4e00-\u9fff]{2,8}")
_LATIN_NAME = re.compile(r"[A-Z'][A-Za-zÀ-ÿ' .-]{2,30}")
_INITIALISM = re.compile("[aeiou]?[b-df-hj-np-tv-xz]{2,3}")
_PARTICLES = {"van", "de", "der", "den", "het", "aan", "op", "en", "voor", "von", "of", "the", "ten", "ter", "in"}


class Names(NamedTuple):
    type: str  # `none` for titles, events and other capitalized words that a starter leaves alone.
    names: list[str]


def written_lines(name: str) -> list[str]:
    return [line for line in (WRITTEN / name).read_text("utf-8").splitlines() if not line.startswith("#")]


@cache
def name_lists(data: Path, language: str) -> dict[str, Names]:
    """Return the names for each key of the language's written text."""
    lists = {}
    for line in written_lines(f"{language}-names.txt"):
        heading, names = line.split(": ")
        key, kind = heading.split()
        lists[key] = Names(kind, names.split("; "))
    if language == "zh":
        return lists | {"县": Names("LOC", list(_chinese_places(data)))}

    politicians = [row["name"] for row in _rows(data / "kb-belgium/people.csv") if " " in row["name"]]
    people = lists["P"].names * (10 if language == "nl" else 60) + politicians
    given, surnames = zip(*map(_split, people), strict=True)
    lists["P"] = Names("PER", people)
    if language == "nl":
        towns = _places(data, "city", 1500, ("Belgium", "The Netherlands", "Netherlands"))
        countries = [
            name for row in _rows(data / "kb-belgium/countries-nl.csv") for name in row["aliases"].split("|") if name
        ]
        lists["plaats"] = Names("LOC", lists["plaats"].names * 10 + towns)
        lists["bedrijf"] = Names("ORG", lists["bedrijf"].names * 5 + wikipedia_names(data, "CORP"))
        lists["titel"] = Names("none", wikipedia_names(data, "CW"))
        lists["land"] = Names("LOC", countries)
        lists |= {"voornaam": Names("PER", list(given)), "achternaam": Names("PER", list(surnames))}
        return lists | {key.upper(): _changed(lists[key], str.upper) for key in ("plaats", "stad")}
    cities = _places(data, "city", 700_000) + _places(data, "city", 80_000, ("United States", "United Kingdom"))
    lists["company"] = Names("ORG", lists["company"].names * 15 + wikipedia_names(data, "CORP"))
    lists |= {"city": Names("LOC", cities), "country": Names("LOC", _places(data, "country", 300_000))}
    lists |= {"given": Names("PER", list(given)), "surname": Names("PER", list(surnames))}
    lists |= {f"low{key}": _changed(lists[key], str.lower) for key in ("city", "country", "company")}
    return lists | {"CITY": _changed(lists["city"], str.upper)}


@cache
def wikipedia_names(data: Path, label: str) -> list[str]:
    """Return MultiCoNER's Dutch names of one kind. It is in lower case, so they get capitals by rule."""
    sentences = read(data, "multiconer-nl/nl_train.conll.gz", types={label: label})
    names = set()
    for mention in (each for sentence in sentences for each in sentence.mentions):
        first, *rest = mention.text.split()
        if all(word[0].isalnum() for word in (first, *rest)):
            names.add(
                " ".join([_capitalized(first), *(word if word in _PARTICLES else _capitalized(word) for word in rest)])
            )
    return sorted(names)


def _capitalized(word: str) -> str:
    return word.upper() if _INITIALISM.fullmatch(word) else word.title().replace("'S", "'s")


def _split(name: str) -> tuple[str, str]:
    """Return the given name, and the surname as it is written without one: `Van Gaal`."""
    given, *rest = name.split()
    surname = " ".join(word for word in rest if not word.endswith(".")) or given
    return given, surname[0].upper() + surname[1:]


def _changed(names: Names, change: Callable[[str], str]) -> Names:
    return Names(names.type, list(map(change, names.names)))


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as lines:
        return list(csv.DictReader(lines))


@cache
def _gazetteer(data: Path) -> list[dict[str, str]]:
    with gzip.open(data / "places-en/kb.tsv.gz", "rt", encoding="utf-8") as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def _places(data: Path, kind: str, min_population: int, countries: tuple[str, ...] = ()) -> list[str]:
    return [
        row["name"]
        for row in _gazetteer(data)
        if row["type"].endswith(kind)
        and int(row["popularity"] or 0) >= min_population
        and (not countries or row["country"] in countries)
        and _LATIN_NAME.fullmatch(row["name"])
    ]


def _chinese_places(data: Path) -> Iterator[str]:
    for row in _gazetteer(data):
        if row["country"] in ("China", "Taiwan") and int(row["popularity"] or 0) >= 20_000:
            yield from sorted(
                {"".join(map(simplified, name)) for name in row["aliases"].split("|") if _HAN_NAME.fullmatch(name)}
            )
