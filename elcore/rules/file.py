"""The rules file: a CSV file that an editor keeps in a spreadsheet."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from elcore.errors import InputError
from elcore.formats.dates import AmbiguousDateError, Shown, forms_shown, parse_date
from elcore.formats.exports import unguarded
from elcore.formats.files import read_table
from elcore.formats.records import wrong_bytes

COLUMNS = ("action", "name", "type", "entity_id", "near", "from", "until", "note")
ACTIONS = ("tag", "ignore", "link", "unlink")


class Rule(NamedTuple):
    """Empty cells are empty strings. `since` and `until` are ISO dates, both included."""

    line: int
    action: str
    name: str
    type: str = ""
    entity_id: str = ""
    near: str = ""
    since: str = ""
    until: str = ""

    def __str__(self) -> str:
        """Spell out all that the rule does. Annotations name the rules that made them this way."""
        words = ("", "", "as ", "to ", "near ", "from ", "until ")
        return " ".join(word + value for word, value in zip(words, self[1:], strict=True) if value)

    @property
    def rank(self) -> int:
        """Where several rules apply, the one with the narrowest condition wins."""
        return 2 * bool(self.near) + bool(self.since or self.until)

    @property
    def days(self) -> tuple[int, int]:
        """The first and the last day, as YYYYMMDD."""
        return day_number(self.since, "0"), day_number(self.until, "9")


def without_lines(rules: Iterable[Rule]) -> list[tuple[Any, ...]]:
    """Return what the rules do, which is the same wherever they stand in the file."""
    return [rule[1:] for rule in rules]


def day_number(date: str, padding: str) -> int:
    return int(date.replace("-", "").ljust(8, padding))


def read_rules(path: str | Path) -> list[Rule]:
    """Return the rules in order. A bad one raises InputError with its line."""
    try:
        rows = list(read_table(path, ["action", "name"]))
    except InputError as error:
        raise InputError(str(error).replace(wrong_bytes("utf-8"), "not valid UTF-8. Save it as CSV UTF-8")) from None
    if not rows and not Path(path).expanduser().read_bytes().strip():
        raise InputError(f"{path}: is empty. Save it again; a file without rules still has its header.")
    shown = cache(partial(forms_shown, values=[row.get(column) for _, row in rows for column in ("from", "until")]))
    rules = []
    for line, row in rows:
        try:
            rules.append(_rule(line, {column: _cell(value) for column, value in row.items()}, shown))
        except InputError as error:
            raise InputError(f"{path}:{line}: {error}.") from None
    return rules


def _cell(value: str) -> str:
    return unguarded(" ".join(value.split()))


def _rule(line: int, row: dict[str, str], shown: Shown) -> Rule:
    # Ignoring a misspelled condition would make its rule hold everywhere.
    unknown = [name for name, value in row.items() if value and name not in COLUMNS and not name.startswith("note")]
    if unknown:
        raise InputError(
            f'a rule has no column "{unknown[0]}"; the columns are {", ".join(COLUMNS)}. '
            'Start the name of a column of your own with "note"'
        )
    action, name, type, entity_id, near, since, until = (row.get(column, "") for column in COLUMNS[:-1])
    rule = Rule(
        line,
        unicodedata.normalize("NFKC", action).lower(),
        name,
        type,
        entity_id,
        near,
        _date(since, shown),
        _date(until, shown),
    )
    if rule.action not in ACTIONS:
        raise InputError(f'the action is "{action}", but must be {", ".join(ACTIONS[:-1])} or {ACTIONS[-1]}')
    if not name:
        raise InputError("the name is empty")
    if rule.action == "tag" and not type:
        raise InputError(f'tag needs a type for "{name}", such as PER, LOC or ORG')
    if rule.action == "link" and not entity_id:
        raise InputError(f'link needs an entity_id for "{name}"')
    if rule.action == "ignore" and entity_id:
        raise InputError("ignore takes no entity_id; to remove only a link, use unlink")
    if rule.days[0] > rule.days[1]:
        raise InputError(f"from {rule.since} is after until {rule.until}")
    return rule


def _date(written: str, shown: Shown) -> str:
    if not written:
        return ""
    try:
        date = parse_date(written, shown=shown)
    except AmbiguousDateError:
        raise InputError(f"{written} can be day/month or month/day; write it as YYYY-MM-DD") from None
    # Archives' dates are read leniently: 2001-02-30 is 2001-02. In a rule that is a slip.
    n_parts_written = min(3, len(re.findall(r"\d+", written)))
    if date.year is None or date.text is None or len(date.text.split("-")) < n_parts_written:
        raise InputError(f'"{written}" is not a date; write it as YYYY, YYYY-MM or YYYY-MM-DD')
    return date.text
