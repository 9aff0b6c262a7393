"""`yearmark explain`."""

from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from elcore.errors import InputError
from elcore.linker.explain import explain
from elcore.model import Model
from jobs.commands.explain.settings import ExplainSettings
from jobs.commands.shared.model_inputs import open_kb
from jobs.commands.shared.summary import Summary

_SHOWN_CANDIDATES = 10


class ExplainSummary(Summary):
    min_link_score: float
    mentions: list[dict[str, Any]]

    def render(self, console: Console) -> None:
        if not self.mentions:
            console.print("The tagger finds no names here. Pass --mention to explain one all the same.")
        for mention in self.mentions:
            short_for = f", short for {mention['short_for']}" if mention["short_for"] else ""
            answer = mention["entity_id"] or self._why_nil(mention["candidates"])
            console.print(Text.assemble((mention["text"], "bold"), f" ({mention['type']}{short_for}) -> {answer}"))
            if mention["candidates"]:
                console.print(_table(mention["candidates"]))

    def _why_nil(self, candidates: list[dict[str, Any]]) -> str:
        if not candidates:
            return "NIL: no candidates"
        return "NIL" if candidates[0]["entity_id"] is None else f"NIL: no entity is above {self.min_link_score:g}"


def run(settings: ExplainSettings) -> ExplainSummary:
    model = Model.load(settings.model_folder(), "cpu", None, open_kb(settings.kb, settings.aliases))
    if model.linker is None:
        raise InputError(f"{settings.model or 'The starter'}: has no knowledge base. Pass --kb.")
    if settings.min_link_score is not None:
        model.linker.min_score = settings.min_link_score
    mentions = explain(model.linker, settings.text, settings.mention, settings.date, settings.collection)
    return ExplainSummary(min_link_score=model.linker.min_score, mentions=mentions)


def _table(candidates: list[dict[str, Any]]) -> Table:
    hidden = len(candidates) - _SHOWN_CANDIDATES
    caption = f"and {hidden:,} more, which --json lists" if hidden > 0 else None
    table = Table(
        "entity", "probability", "prior", "score", "cues", "network", "score made of", box=None, caption=caption
    )
    table.columns[0].overflow = "fold"
    for each in candidates[:_SHOWN_CANDIDATES]:
        evidence = [f"{name} {value:+.1f}" for name, value in each["evidence"].items() if abs(value) >= 0.05]
        support = f"; supported by {', '.join(each['supported_by'])}" if each["supported_by"] else ""
        table.add_row(
            "NIL" if each["entity_id"] is None else f"{each['entity_id']} {each['name']}",
            f"{each['probability']:.3f}",
            "" if each["prior"] is None else f"{each['prior']:.2f} ({each['count']:,})",
            f"{each['score']:+.1f}",
            *("" if each[part] is None else f"{each[part]:+.1f}" for part in ("cues", "network")),
            ", ".join(evidence) + support,
        )
    return table
