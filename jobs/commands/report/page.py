"""Turn the figures into one HTML page that needs no network."""

import base64
import hashlib
from dataclasses import asdict, dataclass
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
from plotly.offline import get_plotlyjs

from elcore.kb.store import KnowledgeBase
from jobs.commands.report.figures import Name, Year, drift_advice

EXCERPT_CHARACTERS = 900


class Piece(NamedTuple):
    """A stretch of a sample: plain, or a mention, whose `row` is its number in the page's lists of names."""

    text: str
    type: str | None = None
    row: int | None = None
    label: str = ""
    linked: bool = False


@dataclass
class Content:
    """Everything on the page. A sample has `id`, `date`, `mentions`, and an `excerpt` that starts at `origin`."""

    source: str
    language: str | None
    years: list[Year]
    names: list[Name]
    samples: list[Any]
    rejected: int
    reasons: list[Any]
    clusters: dict[str, list[tuple[int, list[str]]]]


def render(content: Content, kb: KnowledgeBase | None) -> str:
    """Return the page. All text is escaped, and its policy lets only our two scripts run."""
    ids = [name.key for name in content.names if name.linked]
    ids += [each.entity_id for sample in content.samples for each in sample.mentions if each.entity_id]
    entities = _describe(ids, kb)
    names = [_listed(number, name, entities) for number, name in enumerate(content.names)]
    rows = {(name.linked, name.key): number for number, name in enumerate(content.names)}
    assets = files(__package__)
    scripts = [get_plotlyjs(), assets.joinpath("report.js").read_text("utf-8")]
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["number"] = "{:,}".format
    environment.filters["percent"] = lambda rate: "–" if rate is None else f"{rate:.1%}"
    return environment.from_string(assets.joinpath("report.html").read_text("utf-8")).render(
        content=content,
        entities=[name for name in names if name["linked"]],
        missing=[name for name in names if not name["linked"]],
        samples=[(sample, _pieces(sample, rows, entities)) for sample in content.samples],
        advice=drift_advice(content.years),
        data={
            "years": [asdict(year) for year in content.years if year.year is not None],
            "names": [{"name": name["name"], "about": name["about"], "years": name["years"]} for name in names],
        },
        style=assets.joinpath("report.css").read_text("utf-8"),
        scripts=scripts,
        script_hashes=[base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts],
    )


def _describe(ids: list[str], kb: KnowledgeBase | None) -> dict[str, tuple[str | None, str]]:
    """Return the name and the first fact of each entity."""
    if kb is None:
        return {}
    rows = kb.find(ids)
    found = zip(ids, kb.take("name", rows).to_pylist(), kb.take("facts", rows).to_pylist(), strict=True)
    return {id: (name, facts[0]["object"][:160] if facts else "") for id, name, facts in found}


def _listed(number: int, name: Name, entities: dict[str, tuple[str | None, str]]) -> dict[str, Any]:
    spellings = [spelling for spelling, _ in name.spellings.most_common()]
    known, about = entities.get(name.key, (None, "")) if name.linked else (None, "")
    shown = known or spellings[0]
    return {
        "number": number,
        "linked": name.linked,
        "id": name.key if name.linked else "",
        "name": shown,
        "about": about,
        "also": [spelling for spelling in spellings if spelling != shown],
        "type": name.types.most_common(1)[0][0],
        "mentions": name.mentions,
        "years": name.by_year,
    }


def _pieces(sample: Any, rows: dict[tuple[bool, str], int], entities: dict[str, tuple[str | None, str]]) -> list[Piece]:
    text, pieces, position = sample.excerpt, [Piece("… " if sample.origin else "")], 0
    for mention in sample.mentions:
        start, end, entity_id = mention.start - sample.origin, mention.end - sample.origin, mention.entity_id
        if position <= start and end <= len(text):
            name, about = entities.get(entity_id, (None, ""))
            label = " · ".join(filter(None, [mention.type, name, entity_id or "no link", about]))
            row = rows.get((bool(entity_id), entity_id or " ".join(mention.text.lower().split())))
            pieces += [Piece(text[position:start]), Piece(text[start:end], mention.type, row, label, bool(entity_id))]
            position = end
    return [*pieces, Piece(text[position:] + (" …" if len(text) == EXCERPT_CHARACTERS else ""))]
