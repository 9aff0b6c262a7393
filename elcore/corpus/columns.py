"""Labelled column files: CoNLL with BIO, IOB1, BIOES, BILOU or BMES tags, and HIPE's TSV."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from elcore.corpus.example import Example
from elcore.errors import InputError
from elcore.formats.files import open_text
from elcore.mentions import UNTYPED, Mention

TAG = re.compile(r"O|[BIESMLU](?:[-_]\S+)?")
_HIPE_COMMENT = re.compile(r"# (?:\w+:)?(document_id|date) = (.*)")
_HAN = re.compile("[\u3400-\u9fff]")
# An empty line, which ends a sentence for the tokenizer too.
_SENTENCE_BREAK = "\n\n"

_Line = tuple[int, list[str]]


class _Token(NamedTuple):
    text: str
    tag: str
    after: str  # The white space that follows.
    entity: str = "_"


def read_columns(path: str | Path, encoding: str) -> Iterator[Example]:
    with open_text(path, encoding) as stream:
        lines = [(number, _cells(line)) for number, line in enumerate(stream, 1)]
    header = next(([cell.upper() for cell in cells] for _, cells in lines if cells and cells[0][:2] != "# "), [])
    return _read_hipe(path, lines, header) if "NE-COARSE-LIT" in header else _read_conll(path, lines)


def _cells(line: str) -> list[str]:
    """Split on tabs where there are any, and else on spaces. Other white space may be a token."""
    line = line.rstrip(" \t\n")
    if not line.strip():
        return []
    if "\t" in line or (line.startswith("# ") and " = " in line):
        return [cell.strip(" ") for cell in line.split("\t")]
    return re.findall("[^ ]+", line)


def _read_conll(path: str | Path, lines: list[_Line]) -> Iterator[Example]:
    """Take the first column (after a token number) and the last. Without -DOCSTART-, each sentence is a document."""
    lines = [(number, cells) for number, cells in lines if not _is_comment(cells)]
    documents: list[list[list[_Line]]] = []
    has_documents = False
    for is_start, run in groupby(lines, lambda line: line[1][:1] == ["-DOCSTART-"]):
        sentences = [list(rows) for filled, rows in groupby(run, lambda line: bool(line[1])) if filled]
        if is_start:
            has_documents = True
        else:
            documents += [sentences] if has_documents else [[sentence] for sentence in sentences]
    sentences = [sentence for document in documents for sentence in document]
    column = int(all(map(_is_numbered, sentences)))
    words = [cells[column] for sentence in sentences for _, cells in sentence]
    space = "" if sum(bool(_HAN.match(word)) for word in words) > len(words) / 4 else " "
    for number, document in enumerate(filter(None, documents), 1):
        tokens = []
        for sentence in document:
            for line, cells in sentence:
                if len(cells) < 2 and (space or not TAG.fullmatch(cells[0])):
                    raise InputError(f"{path}:{line}: expected a token and a label, found {cells[0][:60]!r}.")
                word = cells[column] if len(cells) > 1 else " "  # Chinese files label spaces too.
                tokens.append(_Token(word, _checked(cells[-1], path, line), space))
            tokens[-1] = tokens[-1]._replace(after=_SENTENCE_BREAK)
        yield _example(str(number), tokens, None)


def _is_comment(cells: list[str]) -> bool:
    return bool(cells) and cells[0].split(" ")[0] == "#" and not TAG.fullmatch(cells[-1])


def _is_numbered(sentence: list[_Line]) -> bool:
    numbers = [cells[0] if len(cells) > 2 else "" for _, cells in sentence]
    return any(numbers == [str(start + place) for place in range(len(numbers))] for start in (0, 1))


def _read_hipe(path: str | Path, lines: list[_Line], header: list[str]) -> Iterator[Example]:
    """Read the coarse, literal labels. The sentence marks are automatic and cut through names, so they are ignored."""
    documents: list[tuple[dict[str, str], list[_Token]]] = [({}, [])]
    for line, cells in lines:
        if comment := _HIPE_COMMENT.fullmatch(cells[0] if cells else ""):
            if documents[-1][1]:
                documents.append(({}, []))
            documents[-1][0][comment[1]] = comment[2].strip()
        elif cells and not cells[0].startswith("# ") and [cell.upper() for cell in cells] != header:
            if len(cells) != len(header):
                raise InputError(f"{path}:{line}: expected {len(header)} columns, found {len(cells)}.")
            row = dict(zip(header, cells, strict=True))
            after = "" if "NoSpaceAfter" in row.get("MISC", "") else " "
            documents[-1][1].append(
                _Token(cells[0], _checked(row["NE-COARSE-LIT"], path, line), after, row.get("NEL-LIT", "_"))
            )
    for number, (about, tokens) in enumerate(documents, 1):
        if tokens:
            yield _example(about.get("document_id", str(number)), tokens, about.get("date"))


def _checked(tag: str, path: str | Path, line: int) -> str:
    if not TAG.fullmatch(tag):
        raise InputError(
            f"{path}:{line}: {tag[:40]!r} is not a label. Expected O, or B, I, E, S or M and a type: B-PER."
        )
    return tag


def _example(name: str, tokens: list[_Token], date: str | None) -> Example:
    text = "".join(token.text + token.after for token in tokens).removesuffix(tokens[-1].after)
    mentions = [
        Mention(start, end, text[start:end], kind, entity_id=None if entity in ("_", "NIL") else entity)
        for start, end, kind, entity in _chunks(tokens)
    ]
    return Example(name, text, mentions, date, any(token.entity != "_" for token in tokens))


def _chunks(tokens: Iterable[_Token]) -> list[tuple[int, int, str, str]]:
    """Read tags as the CoNLL scorer does: a tag that cannot continue a mention starts one."""
    chunks: list[tuple[int, int, str, str]] = []
    position, open_type = 0, None
    for token in tokens:
        prefix, kind, end = token.tag[0], token.tag[2:] or UNTYPED, position + len(token.text)
        if prefix in "IMEL" and kind == open_type:
            chunks[-1] = (chunks[-1][0], end, kind, chunks[-1][3])
        elif prefix != "O":
            chunks.append((position, end, kind, token.entity))
        open_type = kind if prefix in "BIM" and token.after != _SENTENCE_BREAK else None
        position = end + len(token.after)
    return chunks
