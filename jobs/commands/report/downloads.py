"""What an editor takes from the page into a spreadsheet."""

import base64
from typing import Any

import pyarrow as pa

from elcore.formats.exports import as_csv
from elcore.rules.file import COLUMNS as RULE_COLUMNS
from jobs.commands.report.content import Content


def names_csv(content: Content, linked: bool) -> str:
    """Return the listed entities, or the listed names without a link, as an address that holds a CSV file."""
    listed = [(content.names[key], profile) for key, profile in content.profiles.items()]
    rows = [
        {
            "name": name.label,
            **({"entity_id": name.entity_id} if linked else {}),
            "type": name.type,
            "aliases": name.aliases_cell(name.label),
            "mentions": name.mentions,
            "documents": profile.documents,
        }
        for name, profile in listed
        if (name.entity_id is not None) == linked
    ]
    csv = as_csv(pa.Table.from_pylist(rows), with_header=True)
    return "data:text/csv;charset=utf-8;base64," + base64.b64encode(csv).decode()


def unlink_rule(link: dict[str, Any]) -> str:
    """Return the line of a rules file that forbids a doubtful link."""
    rule = {"action": "unlink", "name": " ".join(link["text"].split()), "entity_id": link["entity_id"]}
    table = pa.table({column: pa.array([rule.get(column)], pa.string()) for column in RULE_COLUMNS})
    return as_csv(table, with_header=False).decode().rstrip("\n")
