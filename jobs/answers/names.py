"""How a name is shown: by its entity's name in the KB, or else by its most frequent spelling."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from elcore.kb.store import KnowledgeBase
from jobs.answers.engine import Engine

_MAX_SPELLINGS = 8
_MAX_CHARACTERS = 160


@dataclass(frozen=True)
class Name:
    """`about` is the entity's first fact in the KB. `spellings` has the most frequent first."""

    label: str
    entity_id: str | None
    type: str
    about: str
    spellings: list[str]
    mentions: int

    def aliases_cell(self, label: str) -> str:
        """Return the spellings other than `label` as `kb` reads them from one cell, which cannot hold a `|`."""
        return "|".join(each for each in self.spellings if each != label and "|" not in each)


def describe(engine: Engine, names: Iterable[str], kb: KnowledgeBase | None) -> dict[str, Name]:
    """Look up values of the column `name`."""
    engine.put_strings("described", name=sorted(set(names)))
    rows = engine.rows(f"""
        SELECT * FROM (
            SELECT name, entity_id, text, type, mentions, sum(mentions) OVER (PARTITION BY name) AS total,
                row_number() OVER (PARTITION BY name ORDER BY mentions DESC, text, type) AS place
            FROM spellings JOIN described USING (name)
        ) WHERE place <= {_MAX_SPELLINGS} ORDER BY name, place""")
    by_name = defaultdict(list)
    for row in rows:
        by_name[row["name"]].append(row)
    entities = _entities([row["entity_id"] for row in rows if row["entity_id"]], kb)
    return {name: _name(rows, *entities.get(rows[0]["entity_id"], (None, ""))) for name, rows in by_name.items()}


def one_line(spelling: str) -> str:
    return " ".join(spelling.split())[:_MAX_CHARACTERS]


def _entities(ids: list[str], kb: KnowledgeBase | None) -> dict[str, tuple[str | None, str]]:
    if kb is None or not ids:
        return {}
    # One pass over the ids takes less time than loading the compiled search of `kb.find`.
    rows = pc.indices_nonzero(pc.is_in(kb.entities["entity_id"], pa.array(ids))).to_numpy()
    found = zip(*(kb.take(column, rows).to_pylist() for column in ("entity_id", "name", "facts")), strict=True)
    return {id: (name, one_line(facts[0]["object"]) if facts else "") for id, name, facts in found}


def _name(rows: list[dict[str, Any]], known_as: str | None, about: str) -> Name:
    spellings: Counter[str] = Counter()
    types: Counter[str] = Counter()
    for row in rows:
        spellings[one_line(row["text"])] += row["mentions"]
        types[row["type"]] += row["mentions"]
    ranked = [spelling for spelling, _ in spellings.most_common()]
    entity_id = rows[0]["entity_id"]
    is_title = known_as and entity_id.startswith(f"{known_as} (")  # As in Wikipedia, where it tells namesakes apart.
    return Name(
        label=entity_id if is_title else known_as or ranked[0],
        entity_id=entity_id,
        type=types.most_common(1)[0][0],
        about="" if is_title and f"({about})" in entity_id else about,
        spellings=ranked,
        mentions=rows[0]["total"],
    )
