"""Labelled text, from column files and JSON lines."""

from itertools import islice
from pathlib import Path

from elcore.corpus.columns import read_columns
from elcore.corpus.example import Example
from elcore.corpus.json_spans import read_json_spans
from elcore.errors import InputError
from elcore.formats.files import format_suffix, open_text

__all__ = ["Example", "read_examples"]


def read_examples(path: str | Path, encoding: str = "utf-8") -> list[Example]:
    """Read a labelled file. A bad label or offset raises InputError with its file and line."""
    with open_text(path, encoding) as lines:
        first = next(islice(filter(str.strip, lines), 1), "")
    is_json = format_suffix(path) in (".json", ".jsonl", ".ndjson") or first.lstrip().startswith('{"')
    examples = list((read_json_spans if is_json else read_columns)(path, encoding))
    if not examples:
        raise InputError(f"{path}: holds no labelled text.")
    return examples
