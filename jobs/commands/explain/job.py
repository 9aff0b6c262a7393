"""`yearmark explain`."""

from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

import elcore
from elcore.errors import InputError
from elcore.linker.explain import explain
from jobs.commands.explain.settings import ExplainSettings
from jobs.commands.shared.summary import Summary
from jobs.storage.publish import local_folder

_SHOWN_CANDIDATES = 10


class ExplainSummary(Summary):
    mentions: list[dict[str, Any]]

    def render(self, console: Console) -> None:
        if not self.mentions:
            console.print("The tagger finds no names here. Pass --mention to explain one all the same.")
        for mention in self.mentions:
            short_for = f", short for {mention['short_for']}" if mention["short_for"] else ""
            answer = mention["entity_id"] or ("NIL" if mention["candidates"] else "NIL: no candidates")
            console.print(Text.assemble((mention["text"], "bold"), f" ({mention['type']}{short_for}) -> {answer}"))
            if mention["candidates"]:
                console.print(_table(mention["candidates"]))


def run(settings: ExplainSettings) -> ExplainSummary:
    model = elcore.load(local_folder(settings.model), kb=local_folder(settings.kb) if settings.kb else None)
    if model.linker is None:
        raise InputError(f"{settings.model}: has no knowledge base. Pass --kb.")
    return ExplainSummary(mentions=explain(model.linker, settings.text, settings.mention, settings.date))


def _table(candidates: list[dict[str, Any]]) -> Table:
    hidden = len(candidates) - _SHOWN_CANDIDATES
    caption = f"and {hidden:,} more, which --json lists" if hidden > 0 else None
    table = Table(
        "entity", "probability", "prior", "score", "cues", "network", "score made of", box=None, caption=caption
    )
    table.columns[0].overflow = "fold"
    for each in candidates[:_SHOWN_CANDIDATES]:
        table.add_row(
            "NIL" if each["entity_id"] is None else f"{each['entity_id']} {each['name']}",
            f"{each['probability']:.3f}",
            "" if each["prior"] is None else f"{each['prior']:.2f} ({each['count']:,})",
            f"{each['score']:+.1f}",
            *("" if each[part] is None else f"{each[part]:+.1f}" for part in ("cues", "network")),
            ", ".join(f"{name} {value:+.1f}" for name, value in each["evidence"].items() if abs(value) >= 0.05),
        )
    return table
