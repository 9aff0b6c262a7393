"""Labelled files with a token on each line: CoNLL and its relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from elcore.corpus import hipe
from elcore.corpus.layout import Layout, Line, find_layout, is_header
from elcore.corpus.options import Corpus, LabelOptions
from elcore.corpus.tags import TAG, Token, checked, is_chinese, sentence_tokens, tagged_example
from elcore.errors import InputError
from elcore.formats.files import open_text

_TEXT_COMMENT = "# text = "
_WORD_RANGE = re.compile(r"\d+[-.]\d+")
_HEADER_LINES = 10
_MAX_UNLABELLED_SHARE = 0.02
_MAX_GARBLED_SHARE = 0.0001
_UNLABELLED = "lines without a label, skipped"
_GARBLED = "lines with a garbled label, skipped"


@dataclass
class _Sentence:
    lines: list[Line] = field(default_factory=list)
    text: str | None = None
    starts_document: bool = False


def read_columns(path: str | Path, options: LabelOptions) -> Corpus:
    lines = _read_lines(path, options.encoding)
    first = next((cells for _, cells in lines if cells and not _is_comment(cells)), [])
    names = list(map(hipe.column_name, first))
    if hipe.DEFAULT_COLUMN in names:
        wanted = hipe.column_name(options.label_column or "")
        column = wanted if wanted in names else hipe.DEFAULT_COLUMN
        return Corpus(f"HIPE, labels from {column}", list(hipe.read_hipe(path, lines, names, column)))
    header = first if is_header(first) else []
    lines = [(number, cells) for number, cells in lines if not header or cells != header]
    rows = [cells for _, cells in lines if cells and not _is_comment(cells) and cells[0] != "-DOCSTART-"]
    layout = find_layout(path, rows, header, options.label_column)
    in_chinese = is_chinese([cells[min(layout.token, len(cells) - 1)] for cells in rows])
    corpus = Corpus(f"columns, labels from column {layout.label + 1}")
    reader = _LineReader(path, layout, in_chinese, len(rows), corpus.notes)
    sentences = list(_sentences(lines, layout))
    has_documents = any(sentence.starts_document for sentence in sentences)
    documents: list[list[Token]] = []
    for sentence in sentences:
        if sentence.starts_document or not has_documents or not documents:
            documents.append([])
        pairs = list(filter(None, (reader.token(line, cells) for line, cells in sentence.lines)))
        words, tags = [word for word, _ in pairs], [tag for _, tag in pairs]
        documents[-1] += sentence_tokens(words, tags, in_chinese, sentence.text)
    corpus.examples = [tagged_example(str(number), each) for number, each in enumerate(filter(None, documents), 1)]
    return corpus


@dataclass
class _LineReader:
    """Published corpora have a few broken lines, which are skipped. More of them mean that the file is misread."""

    path: str | Path
    layout: Layout
    in_chinese: bool
    n_rows: int
    notes: Counter[str]

    def token(self, line: int, cells: list[str]) -> tuple[str, str] | None:
        """Return a line's token and tag, or None to skip it."""
        if self.in_chinese and len(cells) == 1 and TAG.fullmatch(cells[0]):  # Chinese files label spaces too.
            return " ", cells[0]
        n_needed = self.layout.token + (2 if self.layout.token < self.layout.label else 1)
        if len(cells) < n_needed:
            if self._can_skip(_UNLABELLED, max(1, _MAX_UNLABELLED_SHARE * self.n_rows)):
                return None
            raise InputError(f"{self.path}:{line}: expected a token and a label, found {' '.join(cells)[:60]!r}.")
        word, tag = self.layout.split(cells)
        if tag == "O" or TAG.fullmatch(tag):
            return word or " ", tag
        if self._can_skip(_GARBLED, _MAX_GARBLED_SHARE * self.n_rows):
            return None
        return word or " ", checked(tag, f"{self.path}:{line}")

    def _can_skip(self, note: str, limit: float) -> bool:
        self.notes[note] += 1
        return self.notes[note] <= limit


def _read_lines(path: str | Path, encoding: str) -> list[Line]:
    """Return the lines from the header on, if there is one. Only a header shows that a file is CSV, or quotes cells."""
    with open_text(path, encoding) as stream:
        lines = list(stream)
    start, delimiter = _find_header(lines[:_HEADER_LINES])
    if delimiter is None:
        return [(number, _cells(line)) for number, line in enumerate(lines[start:], start + 1)]
    rows = csv.reader(lines[start:], delimiter=delimiter, strict=True)
    try:
        return [(start + rows.line_num, [cell.strip() for cell in row] if any(row) else []) for row in rows]
    except csv.Error as error:
        raise InputError(f"{path}:{start + rows.line_num}: not valid CSV: {error}.") from None


def _find_header(lines: list[str]) -> tuple[int, str | None]:
    """Return its index, and its delimiter if the file is CSV. A title may stand above it."""
    for index, line in enumerate(lines):
        if any(map(TAG.fullmatch, _cells(line)[1:])):
            break
        if line.startswith("#"):
            continue
        for delimiter in "\t,;":
            if is_header(line.strip().replace('"', "").split(delimiter)):
                is_csv = delimiter != "\t" or line.startswith('"')
                return index, delimiter if is_csv else None
    return 0, None


def _cells(line: str) -> list[str]:
    """Split on tabs where there are any, and else on spaces. Other white space may be a token."""
    line = line.rstrip(" \t\n")
    if line[1:2].strip():  # A byte-order mark that stands alone is a token.
        line = line.removeprefix("\ufeff")
    if not line.strip():
        return []
    if "\t" in line or (line.startswith("# ") and " = " in line):
        return [cell.strip(" ") for cell in line.split("\t")]
    return [cell for cell in line.split(" ") if cell]


def _is_comment(cells: list[str]) -> bool:
    """A `#` can also be a token."""
    return bool(cells) and cells[0][:2] in ("#", "# ") and not any(map(TAG.fullmatch, [*cells[1:2], cells[-1]]))


def _sentences(lines: list[Line], layout: Layout) -> Iterator[_Sentence]:
    """An empty line ends a sentence, and so does a new value in a column of sentence numbers."""
    sentence, name = _Sentence(), ""
    numbers_tokens = layout.token == 1 and layout.sentence is None  # As CoNLL-U does, where `1-2` is no token.
    for number, cells in lines:
        starts_document = cells[:1] == ["-DOCSTART-"]
        named = "" if layout.sentence is None else "".join(cells[layout.sentence : layout.sentence + 1])
        if sentence.lines and (not cells or starts_document or named not in ("", name)):
            yield sentence
            sentence = _Sentence()
        name = named or name
        if starts_document:
            sentence.starts_document = True
        elif _is_comment(cells):
            if cells[0].startswith(_TEXT_COMMENT):
                sentence.text = cells[0].removeprefix(_TEXT_COMMENT)
        elif cells and not (numbers_tokens and _WORD_RANGE.fullmatch(cells[0])):
            sentence.lines.append((number, cells))
    if sentence.lines:
        yield sentence
