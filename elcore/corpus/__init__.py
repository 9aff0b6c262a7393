"""Labelled text: column files, the JSON of labelling tools, and brat."""

from pathlib import Path

from elcore.corpus.brat import is_brat, read_brat
from elcore.corpus.columns import read_columns
from elcore.corpus.example import Example
from elcore.corpus.json_spans import read_json_spans
from elcore.corpus.options import Corpus, LabelOptions
from elcore.errors import InputError
from elcore.formats.files import format_suffix, open_text, starts_like_json

__all__ = ["Corpus", "Example", "LabelOptions", "read_corpus", "read_examples"]


def read_corpus(path: str | Path, options: LabelOptions) -> Corpus:
    """Read a labelled file, or brat's folder. A bad label or offset raises InputError with its file and line."""
    if is_brat(path):
        corpus = read_brat(path, options)
    else:
        with open_text(path, options.encoding) as stream:
            is_json = format_suffix(path) in (".json", ".jsonl", ".ndjson") or starts_like_json(stream.read(4096))
        corpus = (read_json_spans if is_json else read_columns)(path, options)
    if not corpus.examples:
        skipped = "".join(f" {note.capitalize()}: {count:,}." for note, count in corpus.notes.items())
        raise InputError(f"{path}: holds no labelled text.{skipped}")
    return corpus


def read_examples(path: str | Path, encoding: str = "utf-8") -> list[Example]:
    """Return a labelled file's examples."""
    return read_corpus(path, LabelOptions(encoding)).examples
