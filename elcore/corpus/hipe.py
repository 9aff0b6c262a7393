"""The TSV files of the HIPE shared tasks."""

import re
from collections.abc import Iterator
from pathlib import Path

from elcore.corpus.example import Example
from elcore.corpus.layout import Line
from elcore.corpus.tags import Token, checked, tagged_example
from elcore.errors import InputError
from elcore.formats.records import field_key

DEFAULT_COLUMN = "NE-COARSE-LIT"
_COMMENT = re.compile(r"# (?:\w+:)?(document_id|date) = (.*)")


def column_name(cell: str) -> str:
    return field_key(cell).upper().replace("_", "-")


def read_hipe(path: str | Path, lines: list[Line], header: list[str], column: str) -> Iterator[Example]:
    """The sentence marks are automatic and cut through names, so they are ignored. Links go with the coarse labels."""
    links = {DEFAULT_COLUMN: "NEL-LIT", "NE-FINE-LIT": "NEL-LIT", "NE-COARSE-METO": "NEL-METO"}.get(column, "")
    if header[0] == column:
        raise InputError(f"{path}: no column TOKEN; found {', '.join(header)}.")
    documents: list[tuple[dict[str, str], list[Token]]] = [({}, [])]
    for line, cells in lines:
        if comment := _COMMENT.fullmatch(cells[0] if cells else ""):
            if documents[-1][1]:
                documents.append(({}, []))
            documents[-1][0][comment[1]] = comment[2].strip()
        elif cells and not cells[0].startswith("# ") and not _repeats(cells, header):
            row = dict(zip(header, cells, strict=False))  # Empty cells at the end of a line are not among `cells`.
            if len(cells) > len(header) or column not in row:
                raise InputError(f"{path}:{line}: expected {len(header)} columns, found {len(cells)}.")
            after = "" if "NoSpaceAfter" in row.get("MISC", "") else " "
            tag = checked(row[column], f"{path}:{line}")
            documents[-1][1].append(Token(row.get("TOKEN", cells[0]) or " ", tag, after, row.get(links) or "_"))
    for number, (about, tokens) in enumerate(documents, 1):
        if tokens:
            yield tagged_example(about.get("document_id", str(number)), tokens, about.get("date"))


def _repeats(cells: list[str], header: list[str]) -> bool:
    return column_name(cells[0]) == header[0] and list(map(column_name, cells)) == header
