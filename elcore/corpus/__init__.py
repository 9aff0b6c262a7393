"""Labelled text: column files, the JSON of labelling tools, and brat."""

import re
from collections.abc import Callable
from pathlib import Path

from elcore.corpus.brat import is_brat, read_brat
from elcore.corpus.columns import read_columns
from elcore.corpus.example import Example
from elcore.corpus.json_spans import read_json_spans, read_parquet_spans
from elcore.corpus.options import Corpus, LabelOptions
from elcore.errors import InputError
from elcore.formats.files import is_parquet, open_binary, open_text, starts_like_json
from elcore.formats.sources import FORMATS
from elcore.formats.streams import format_suffix

__all__ = ["Corpus", "Example", "LabelOptions", "read_corpus", "read_examples"]

_OTHER_FORMATS = {
    "a spreadsheet": re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
    "WebAnno TSV": re.compile(rb"#FORMAT=WebAnno"),
    "XML": re.compile(rb"<\?xml "),
}


def read_corpus(path: str | Path, options: LabelOptions) -> Corpus:
    """Read a labelled file, or brat's folder. A bad label or offset raises InputError with its file and line."""
    corpus = _reader(path, options.encoding)(path, options)
    if not any(example.text.strip() for example in corpus.examples):
        skipped = "".join(f" {note.capitalize()}: {count:,}." for note, count in corpus.notes.items())
        raise InputError(f"{path}: holds no labelled text.{skipped}")
    return corpus


def read_examples(path: str | Path, encoding: str = "utf-8") -> list[Example]:
    """Return a labelled file's examples."""
    return read_corpus(path, LabelOptions(encoding)).examples


def _reader(path: str | Path, encoding: str) -> Callable[[str | Path, LabelOptions], Corpus]:
    if is_brat(path):
        return read_brat
    if is_parquet(path):
        return read_parquet_spans
    with open_binary(path) as binary:
        start = binary.read(100)
    for name, pattern in _OTHER_FORMATS.items():
        if pattern.match(start):
            raise InputError(f"{path}:1: seems to be {name}, which is not read. Export it as CoNLL, CSV or JSON.")
    with open_text(path, encoding) as stream:
        is_json = format_suffix(path) in FORMATS["json"].suffixes or starts_like_json(stream.read(4096))
    return read_json_spans if is_json else read_columns
