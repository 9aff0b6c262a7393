"""`yearmark explain`."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
from rich.console import Console
from rich.table import Table
from rich.text import Text

import elcore
from elcore.errors import InputError
from elcore.linker.explain import explain
from elcore.rules.book import RuleBook
from elcore.rules.fired import Fired
from elcore.text import Spans, Tokens
from jobs.commands.explain.settings import ExplainSettings
from jobs.commands.shared.summary import Summary

_SHOWN_CANDIDATES = 10


class ExplainSummary(Summary):
    """`rules` has each time that one fired, in the order of the text."""

    min_link_score: float | None
    mentions: list[dict[str, Any]]
    rules: list[dict[str, Any]]

    def render(self, console: Console) -> None:
        if not self.mentions and not self.rules:
            console.print("The tagger finds no names here. Pass --mention to explain one all the same.")
        for mention in self.mentions:
            short_for = f", short for {mention['short_for']}" if mention["short_for"] else ""
            answer = mention["entity_id"] or self._why_nil(mention)
            console.print(Text.assemble((mention["text"], "bold"), f" ({mention['type']}{short_for}) -> {answer}"))
            for rule in mention["rules"]:
                console.print(Text(f"  by the rule on line {rule['line']}: {rule['rule']}"))
            if mention["candidates"]:
                console.print(_table(mention["candidates"]))
        for rule in self.rules:
            if rule["action"] == "ignore":
                console.print(Text(f"Left out at {rule['start']} by the rule on line {rule['line']}: {rule['rule']}"))

    def _why_nil(self, mention: dict[str, Any]) -> str:
        candidates = mention["candidates"]
        if any(rule["action"] == "unlink" for rule in mention["rules"]):
            return "NIL"
        if not candidates:
            return "NIL: no candidates"
        return "NIL" if candidates[0]["entity_id"] is None else f"NIL: no entity is above {self.min_link_score:g}"


def run(settings: ExplainSettings) -> ExplainSummary:
    model = elcore.load(settings.model_folder(), **settings.additions())
    linker, book = model.linker, model.rules
    if linker is None and (book is None or settings.mention):
        raise InputError(f"{settings.model or 'The starter'}: has no knowledge base. Pass --kb.")
    tokens = model.tokenizer([settings.text])
    matches = book.match(tokens, pa.array([settings.date], pa.string())) if book else None
    spans, scores = model.find(tokens, matches)
    fired, ruled = [], {}
    if book and matches is not None:
        spans, scores, on_mentions = book.respan(tokens, matches, spans, scores)
        entities, link_scores = model.link(tokens, spans, [settings.date], [settings.collection])
        relinked, _, on_links = book.relink(tokens, matches, spans, entities, link_scores)
        links = zip(tokens.starts[spans.first].tolist(), entities.to_pylist(), relinked.to_pylist(), strict=True)
        ruled = {start: new for start, old, new in links if new != old}
        fired = sorted(_describe([on_mentions, on_links], book, tokens), key=lambda rule: rule["start"])
    if linker:
        mentions = explain(linker, tokens, spans, model.types, settings.mention, settings.date, settings.collection)
    else:
        mentions = _without_candidates(tokens, spans, model.types)
    for mention in mentions:
        mention["rules"] = [rule for rule in fired if rule["start"] == mention["start"] and rule["action"] != "ignore"]
        mention["entity_id"] = ruled.get(mention["start"], mention["entity_id"])
    return ExplainSummary(min_link_score=linker.min_score if linker else None, mentions=mentions, rules=fired)


def _describe(fired: list[Fired], book: RuleBook, tokens: Tokens) -> Iterator[dict[str, Any]]:
    rules = {str(rule): rule for rule in reversed(book.rules)}
    for each in fired:
        for start, spelled in zip(tokens.starts[each.token].tolist(), each.rule.to_pylist(), strict=True):
            yield {"start": start, "line": rules[spelled].line, "action": rules[spelled].action, "rule": spelled}


def _without_candidates(tokens: Tokens, spans: Spans, types: Sequence[str]) -> list[dict[str, Any]]:
    starts, ends = tokens.starts[spans.first].tolist(), tokens.ends[spans.stop - 1].tolist()
    unlinked: dict[str, Any] = {"short_for": None, "entity_id": None, "candidates": []}
    return [
        {"start": start, "end": end, "text": text, "type": types[label], **unlinked}
        for start, end, text, label in zip(starts, ends, tokens.span_texts(spans), spans.label, strict=True)
    ]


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
