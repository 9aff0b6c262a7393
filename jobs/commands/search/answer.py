"""What `search` returns, and how a terminal shows it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, Self

from pydantic import BaseModel
from rich.console import Console
from rich.table import Table
from rich.text import Text

from jobs.answers.excerpts import Snippet
from jobs.answers.names import Name
from jobs.answers.timeline import Count, Period
from jobs.commands.shared.summary import Summary

_BAR_WIDTH = 30
_BLANKS_AND_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")


class Named(BaseModel):
    name: str
    entity_id: str | None
    type: str

    def cells(self) -> list[str]:
        return [self.name, self.type, self.entity_id or ""]


class Listed(Named):
    mentions: int


class Companion(Named):
    """`together` counts its mentions in the subject's passages, which is `lift` times what chance would give."""

    together: int
    lift: float


class Trend(Named):
    """The number of documents with this name in the period, and of `earlier` ones."""

    documents: int
    earlier: int


class Hit(BaseModel):
    """A document's surest match, among its `mentions`. Offsets count in the document, `snippet_start` too."""

    id: str
    date: str | None
    start: int
    end: int
    text: str
    type: str
    entity_id: str | None
    score: float
    link_score: float | None
    mentions: int
    snippet: str | None
    snippet_start: int | None

    @classmethod
    def of(cls, row: dict[str, Any], snippet: Snippet | None) -> Self:
        return cls(
            **row | {key: row[key] and round(row[key], 4) for key in ("score", "link_score")},
            end=row["stop"],
            snippet="".join(snippet) if snippet else None,
            snippet_start=row["start"] - len(snippet.before) if snippet else None,
        )

    def highlighted(self) -> Text:
        """The brackets keep the mention visible where there is no colour."""
        mention = _harmless(f"[{self.text}]"), "bold yellow"
        if self.snippet is None or self.snippet_start is None:
            return Text.assemble(mention)
        before, after = self.snippet[: self.start - self.snippet_start], self.snippet[self.end - self.snippet_start :]
        return Text.assemble("… " if self.snippet_start else "", _harmless(before), mention, _harmless(after))


class Moment(BaseModel):
    """A year or month. `per_million` is the number of mentions in a million of its tokens."""

    period: str
    documents: int
    mentions: int
    per_million: float

    @classmethod
    def of(cls, period: Period, count: Count) -> Self:
        rate = round(1e6 * count.mentions / max(1, period.tokens), 1)
        return cls(period=period.label, documents=count.documents, mentions=count.mentions, per_million=rate)


class Answer(Summary):
    """`matched` says what the matches are. `related` names look like the query, and have mentions that it missed."""

    query: str
    documents: int
    mentions: int
    undated: int
    matched: list[Listed]
    related: list[Listed]
    hits: list[Hit]
    timeline: list[Moment]
    companions: list[Companion]

    def render(self, console: Console) -> None:
        undated = f" ({self.undated:,} undated)" if self.undated else ""
        totals = f"{self.query}: {_counted(self.mentions, 'mention')} in {_counted(self.documents, 'document')}"
        console.print(_harmless(totals + undated), style="bold")
        _table(console, ["Found as", *_NAME_HEADS], ["mentions"], ([*x.cells(), x.mentions] for x in self.matched))
        for hit in self.hits:
            heading = f"{hit.date or 'undated'}  {hit.id}  ({_counted(hit.mentions, 'mention')})"
            console.print("\n" + _harmless(heading), style="cyan")
            console.print(hit.highlighted(), soft_wrap=False)
        heads = ["documents", "mentions", "per million tokens"]
        _table(console, ["Over time"], heads, _timeline_rows(self.timeline), last="")
        together = ([*each.cells(), each.together, each.lift] for each in self.companions)
        _table(console, ["Appears with", *_NAME_HEADS], ["together", "times chance"], together)
        _table(console, ["See also", *_NAME_HEADS], ["mentions"], ([*x.cells(), x.mentions] for x in self.related))
        if self.related:
            console.print("--entity finds an entity under every spelling; --partial adds longer names to --name.")


class Trends(Summary):
    """The period has `documents`, and is compared with the `earlier` ones."""

    first_day: str
    last_day: str
    documents: int
    earlier: int
    new: list[Trend]
    rising: list[Trend]

    def render(self, console: Console) -> None:
        sizes = f"{_counted(self.documents, 'document')}, against {self.earlier:,} before"
        console.print(f"{self.first_day} to {self.last_day}: {sizes}", style="bold")
        _table(console, ["New", *_NAME_HEADS], ["documents"], ([*each.cells(), each.documents] for each in self.new))
        rows = (
            [
                *each.cells(),
                each.documents,
                f"{each.documents / self.documents:.1%}",
                f"{each.earlier / self.earlier:.1%}",
            ]
            for each in self.rising
        )
        _table(console, ["Rising", *_NAME_HEADS], ["documents", "share", "share before"], rows)
        if not self.new and not self.rising:
            console.print("No name is new or rising in two or more documents.")


_NAME_HEADS = ("type", "entity")


def shown(name: Name) -> dict[str, Any]:
    """Return the fields of `Named`."""
    return {"name": name.label, "entity_id": name.entity_id, "type": name.type}


def _table(
    console: Console, left: Sequence[str], right: Sequence[str], rows: Iterable[list[Any]], last: str | None = None
) -> None:
    """Print rows, if there are any, under columns that are aligned `left`, then `right`, then a `last` one."""
    table = Table(box=None, pad_edge=False)
    for head in (*left, *right, *([] if last is None else [last])):
        table.add_column(head, justify="right" if head in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    if table.row_count:
        console.print()
        console.print(table)


def _cell(value: str | int | float) -> str:
    if isinstance(value, str):
        return _harmless(value)
    return f"{value:,}" if isinstance(value, int) else f"{value:,.1f}"


def _timeline_rows(timeline: list[Moment]) -> Iterator[list[Any]]:
    """Yield a row with a bar for each period, but only one for a run of periods without a mention."""
    highest = max((each.per_million for each in timeline), default=0)
    for is_empty, run in groupby(timeline if highest else [], lambda each: not each.mentions):
        moments = list(run)
        if is_empty and len(moments) > 1:
            yield [f"{moments[0].period} to {moments[-1].period}", 0, 0, 0.0, ""]
            continue
        for each in moments:
            bar = "█" * round(_BAR_WIDTH * each.per_million / highest)
            yield [each.period, each.documents, each.mentions, each.per_million, bar]


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _harmless(text: str) -> str:
    """Put a text on one line, and keep it from steering the terminal."""
    return _BLANKS_AND_CONTROLS.sub(" ", text)
