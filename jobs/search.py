"""`yearmark search` from Python, with data frames for its lists."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel

from elcore.errors import InputError
from jobs.commands import run_command
from jobs.commands.search.answer import Companion, Hit, Listed, Moment, Trend
from jobs.commands.search.settings import SearchSettings

__all__ = ["Found", "search", "trends"]

Date = str | int | dt.date | None


@dataclass(frozen=True)
class Found:
    """The fields of `search --json`."""

    documents: int
    mentions: int
    hits: pd.DataFrame
    timeline: pd.DataFrame
    companions: pd.DataFrame
    matched: pd.DataFrame
    related: pd.DataFrame


def search(
    annotations: str | Path,
    *,
    name: str | None = None,
    entity: str | None = None,
    from_: Date = None,
    until: Date = None,
    **flags: Any,
) -> Found:
    """Look up a name or an entity. `flags` are the command's other flags, such as `limit` and `partial`."""
    if name is None and entity is None:
        raise InputError("Give a name or an entity. For the names that are rising, call trends().")
    answer = _run(annotations, {"name": name, "entity": entity, "from": from_, "until": until, **flags})
    return Found(
        documents=answer.documents,
        mentions=answer.mentions,
        hits=_frame(answer.hits, Hit),
        timeline=_frame(answer.timeline, Moment),
        companions=_frame(answer.companions, Companion),
        matched=_frame(answer.matched, Listed),
        related=_frame(answer.related, Listed),
    )


def trends(annotations: str | Path, *, from_: Date = None, until: Date = None, **flags: Any) -> pd.DataFrame:
    """Return the new names of a period, whose `earlier` is 0, and then the rising ones."""
    answer = _run(annotations, {"from": from_, "until": until, **flags})
    return _frame([*answer.new, *answer.rising], Trend)


def _run(annotations: str | Path, flags: dict[str, Any]) -> Any:
    values = {key: str(value) if isinstance(value, Path) else value for key, value in flags.items()}
    return run_command(SearchSettings.parse({"annotations": str(annotations), **values}))


def _frame(rows: Sequence[BaseModel], kind: type[BaseModel]) -> pd.DataFrame:
    return pd.DataFrame([row.model_dump() for row in rows], columns=list(kind.model_fields))
