"""Turn the content into one HTML page that needs no network."""

import base64
import hashlib
from collections import Counter
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

import jinja2

from jobs.answers.timeline import Count
from jobs.commands.report import downloads, drift, problems
from jobs.commands.report.content import MAX_NAMES, Content, Passage, Profile

_SCRIPTS = ("dom.js", "address.js", "lists.js", "timeline.js", "profile.js", "main.js")
_MAX_ID_CHARACTERS = 120


def render(content: Content) -> str:
    """Return the page. All text is escaped, and its policy lets only our own script run."""
    assets = files(__package__) / "assets"
    script = "\n".join(['"use strict";', *((assets / name).read_text("utf-8") for name in _SCRIPTS)])
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (assets / name).read_text("utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters["number"] = "{:,}".format
    environment.filters["percent"] = lambda rate: "–" if rate is None else f"{rate:.1%}"
    environment.filters["address"] = lambda name: "#" + urlencode({"name": name})
    return environment.get_template("report.html").render(
        content=content,
        language=content.language or "und",
        has_links=any(year.linked for year in content.years),
        made=datetime.now(UTC).date(),
        shared_labels=_shared_labels(content),
        max_names=MAX_NAMES,
        sure=problems.SURE,
        signals=drift.signals(content.years),
        verdict=drift.judge(content.years),
        downloads=downloads,
        data=_data(content),
        style=(assets / "report.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _shared_labels(content: Content) -> set[str]:
    """Return the names that several listed entities have. The list adds their ids."""
    counts = Counter(content.names[key].label for key in content.profiles if content.names[key].entity_id)
    return {label for label, count in counts.items() if count > 1}


def _data(content: Content) -> dict[str, Any]:
    """Return what the script needs to show a chosen name."""
    return {
        "periods": [period._asdict() for period in content.periods],
        "names": [_profile(key, profile, content) for key, profile in content.profiles.items()],
    }


def _profile(key: str, profile: Profile, content: Content) -> dict[str, Any]:
    name = content.names[key]
    return {
        "key": key,
        "label": name.label,
        "entity": name.entity_id,
        "type": name.type,
        "about": name.about,
        "spellings": name.spellings,
        "mentions": name.mentions,
        "documents": profile.documents,
        "undated": profile.counts.get(None, Count()).mentions,
        "counts": {period: count.mentions for period, count in sorted(profile.counts.items(), key=str) if period},
        "passages": list(map(_passage, profile.passages)),
        "companions": [
            {"key": each["name"], "label": content.names[each["name"]].label, "together": each["together"]}
            for each in profile.companions
        ],
    }


def _passage(passage: Passage) -> dict[str, Any]:
    mention = passage.mention
    return {
        "date": mention["date"] if mention["year"] else None,
        "id": mention["id"][:_MAX_ID_CHARACTERS],
        "score": round(mention["score"], 2),
        "linkScore": mention["link_score"] and round(mention["link_score"], 2),
        "parts": passage.snippet,
    }
