"""Wikidata's JSON dumps, which hold one item or property a line."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import orjson
import pyarrow as pa

from elcore.kb.entities import Entity, make_entity

ITEMS = pa.schema(
    {
        "entity_id": pa.string(),
        "name": pa.string(),
        "aliases": pa.list_(pa.string()),
        "gloss": pa.string(),
        "claims": pa.list_(pa.struct({"property": pa.string(), "target": pa.string(), "value": pa.string()})),
        "popularity": pa.float32(),
        "since": pa.int32(),
        "skipped": pa.string(),
        "text": pa.string(),
    }
)
"""A claim has either a `value` or the id of a `target`. `skipped` says why a record is not an entity."""

BROKEN = "broken"
"""As `skipped`, marks a record that could not be parsed. Its start is in `text`."""

_INSTANCE_OF = "P31"
_BEGINNINGS = ("P569", "P571", "P577", "P580")  # birth, inception, publication, start
_WIKI_PAGES = {
    *("Q4167410", "Q22808320"),  # disambiguation, of any title or of a person's name
    *("Q4167836", "Q15407973"),  # category, and disambiguation category
    *("Q11266439", "Q13406463"),  # template, list
}
_WIKI_PAGE_DESCRIPTION = re.compile(r"Wikimedia (.+ )?(page|category|template|module|portal|(list|index) article)")
_CHINESE = ("zh-hans", "zh-cn", "zh", "zh-hant", "zh-tw", "zh-hk")
_ALL_LANGUAGES = "mul"
_YEAR_PRECISION, _DAY_PRECISION = 9, 11
_MAX_CLAIMS, _MAX_VALUES = 48, 6


def parse_item(line: str, language: str) -> dict[str, Any] | None:
    """Return a row of `ITEMS`, or None for the brackets around a dump."""
    line = line.strip("\ufeff[], \t\r")
    if not line:
        return None
    try:
        return _item(orjson.loads(line), language)
    except (ValueError, KeyError, TypeError, AttributeError):
        return {"skipped": BROKEN, "text": line[:200]}


def labelled_entity(item: dict[str, Any]) -> Entity:
    """Return the entity of an item with `labels`, which name the properties and targets of its claims."""
    labels = dict(item["labels"] or ())
    claims = item["claims"]
    types = [labels.get(each["target"], each["target"]) for each in claims if each["property"] == _INSTANCE_OF]
    facts = [
        (labels.get(each["property"], each["property"]), each["value"] or labels.get(each["target"], ""))
        for each in claims
    ]
    facts.insert(0, ("summary", item["gloss"]))
    return make_entity(
        item["entity_id"], item["name"], item["aliases"], types, facts, item["popularity"], item["since"]
    )


def _item(record: dict[str, Any], language: str) -> dict[str, Any]:
    codes = (*(_CHINESE if language == "zh" else [language]), _ALL_LANGUAGES)

    def in_language(part: str) -> list[Any]:
        return [record[part][code] for code in codes if code in record.get(part, ())]

    # Older dumps write an empty map as [].
    statements, pages = record.get("claims") or {}, record.get("sitelinks") or {}
    names = [each["value"] for each in in_language("labels")]
    aliases = [each["value"] for group in in_language("aliases") for each in group]
    properties = sorted(statements, key=lambda name: (name != _INSTANCE_OF, int(name[1:])))
    claims = (claim for name in properties for claim in islice(_claims(name, statements[name], codes), _MAX_VALUES))
    kept = list(islice(claims, _MAX_CLAIMS))
    times = [value for name in _BEGINNINGS for kind, value in _values(statements.get(name, [])) if kind == "time"]
    skipped = None
    if record["type"] != "item":
        skipped = "not_an_item"
    elif not names:
        skipped = "no_label_in_language"
    elif _is_wiki_page(record, kept):
        skipped = "wiki_page"
    return {
        "entity_id": record["id"],
        "name": next(iter(names), None),
        "aliases": [alias for alias in names[1:] + aliases if alias != names[0]] if names else [],
        "gloss": next((each["value"] for each in in_language("descriptions")), ""),
        "claims": kept,
        "popularity": len(pages),
        "since": min(
            (max(-9999, _date(time)[0]) for time in times if time["precision"] >= _YEAR_PRECISION), default=None
        ),
        "skipped": skipped,
    }


def _is_wiki_page(record: dict[str, Any], claims: list[dict[str, str | None]]) -> bool:
    if any(each["property"] == _INSTANCE_OF and each["target"] in _WIKI_PAGES for each in claims):
        return True
    # The many subclasses of such pages have descriptions of one pattern.
    english = (record.get("descriptions") or {}).get("en", {})
    return _WIKI_PAGE_DESCRIPTION.fullmatch(english.get("value", "")) is not None


def _values(statements: list[dict[str, Any]]) -> Iterator[tuple[str, Any]]:
    for statement in statements:
        value = statement["mainsnak"].get("datavalue")
        if value and statement.get("rank") != "deprecated":
            yield value["type"], value["value"]


def _claims(name: str, statements: list[dict[str, Any]], codes: tuple[str, ...]) -> Iterator[dict[str, str | None]]:
    for kind, value in _values(statements):
        if kind == "wikibase-entityid" and value["entity-type"] == "item":
            yield {"property": name, "target": value.get("id") or f"Q{value['numeric-id']}", "value": None}
        elif name == _INSTANCE_OF:
            continue
        elif kind == "monolingualtext" and value["language"] in codes:
            yield {"property": name, "target": None, "value": value["text"]}
        elif kind == "time" and value["precision"] >= _YEAR_PRECISION:
            year, month, day = _date(value)
            written = f"{year}-{month:02}-{day:02}" if value["precision"] >= _DAY_PRECISION else str(year)
            yield {"property": name, "target": None, "value": written}


def _date(value: dict[str, Any]) -> tuple[int, int, int]:
    year, month, day = value["time"].partition("T")[0].rsplit("-", 2)
    return int(year), int(month), int(day)
