"""Rules grouped by the name that they are about, and checked against each other."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise
from pathlib import Path

from elcore.errors import InputError
from elcore.kb import KnowledgeBase
from elcore.rules.file import Rule, read_rules, without_lines
from elcore.text import Tokenizer

Key = tuple[str, ...]
"""A phrase's folded tokens. Phrases with one key match the same text."""


def keys_of(phrases: Sequence[str], tokenizer: Tokenizer) -> list[Key]:
    tokens = tokenizer(phrases, segment=False)
    keys = tokens.keys.take(tokens.forms).to_pylist()
    return [tuple(keys[first:stop]) for first, stop in pairwise(tokens.documents.tolist())]


def by_name(rules: Sequence[Rule], tokenizer: Tokenizer) -> dict[Key, list[Rule]]:
    """Group rules, with the one that wins first: the narrowest, and then the earliest."""
    groups = defaultdict(list)
    for key, rule in zip(keys_of([rule.name for rule in rules], tokenizer), rules, strict=True):
        groups[key].append(rule)
    return {key: sorted(group, key=lambda rule: -rule.rank) for key, group in groups.items()}


def changed_names(before: Sequence[Rule], after: Sequence[Rule], tokenizer: Tokenizer) -> list[str]:
    """Return the names that the two sets of rules may treat differently."""
    old, new = by_name(before, tokenizer), by_name(after, tokenizer)
    differ = (key for key in old | new if without_lines(old.get(key, [])) != without_lines(new.get(key, [])))
    return [(new.get(key) or old[key])[0].name for key in differ]


def checked_rules(path: str | Path, tokenizer: Tokenizer, kb: KnowledgeBase | None) -> list[Rule]:
    """Read a rules file. Raise InputError for a contradiction, or for a link to an entity that the KB lacks."""
    rules = read_rules(path)
    _refuse_contradictions(rules, tokenizer, str(path))
    linking = [rule for rule in rules if rule.entity_id and rule.action != "unlink"]
    rows: Iterable[int] = kb.find([rule.entity_id for rule in linking]) if kb is not None and linking else []
    for rule, row in zip(linking, rows, strict=False):
        if row < 0:
            raise InputError(f'{path}:{rule.line}: the KB has no entity "{rule.entity_id}". Correct it, or add it.')
    return rules


def _refuse_contradictions(rules: Sequence[Rule], tokenizer: Tokenizer, path: str) -> None:
    """Raise InputError for two rules that want opposite things of one name, and of which neither is narrower."""
    names, nears = (keys_of([getattr(rule, field) for rule in rules], tokenizer) for field in ("name", "near"))
    alike: dict[tuple, dict[str, Rule]] = defaultdict(dict)
    for rule, name, near in zip(rules, names, nears, strict=True):
        if not name or (rule.near and not near):
            raise InputError(f"{path}:{rule.line}: the name or the near word holds nothing that can be seen.")
        alike[name, near, rule.rank].setdefault(str(rule), rule)
    for first, second in (pair for group in alike.values() for pair in combinations(group.values(), 2)):
        share_a_day = first.days[0] <= second.days[1] and second.days[0] <= first.days[1]
        if share_a_day and (_opposes(first, second) or _opposes(second, first)):
            raise InputError(
                f'{path}:{second.line}: "{second}" contradicts "{first}" on line {first.line}. '
                "Remove one, or narrow it with near, from or until."
            )


def _opposes(rule: Rule, other: Rule) -> bool:
    if other.action not in ("tag", "link"):
        return False
    types_differ = bool(rule.type and other.type) and rule.type.casefold() != other.type.casefold()
    if rule.action == "ignore":
        return not types_differ
    if rule.action == "unlink":
        return bool(other.entity_id) and rule.entity_id in ("", other.entity_id) and not types_differ
    return types_differ or (bool(rule.entity_id and other.entity_id) and rule.entity_id != other.entity_id)
