"""brat's standoff format: each text in a `.txt` file, with its labels in an `.ann` file beside it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from elcore.corpus.example import Example
from elcore.corpus.options import Corpus, LabelOptions
from elcore.corpus.spans import Draft, Span, with_mentions
from elcore.errors import InputError
from elcore.formats.files import blaming, open_bundle, open_from_start
from elcore.formats.records import wrong_bytes
from elcore.formats.sources import BUNDLES
from elcore.formats.streams import Opener, decode, format_suffix, open_bytes

_MENTION = re.compile(r"(T\w+)\t(\S.*?) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)(?:\t(.*))?")
_REFERENCE = re.compile(r"N\w+\t\S+ (T\w+) [^:\t]*:([^\t]+)")
_OTHER_KINDS = "REAMN#*"


def is_brat(path: str | Path) -> bool:
    """Tell a folder, a zip or tar file with labels of brat, or one file of a pair."""
    file = Path(path).expanduser()
    if format_suffix(path) in BUNDLES:
        with open_bundle(path, "utf-8") as bundle:
            return any(format_suffix(each.path) == ".ann" for each in bundle.files())
    is_pair = file.suffix.lower() == ".ann" or (file.suffix == ".txt" and file.with_suffix(".ann").exists())
    return is_pair or file.is_dir()


def read_brat(path: str | Path, options: LabelOptions) -> Corpus:
    corpus, drafts = Corpus("brat"), []
    with blaming(path), _files(Path(path).expanduser(), options.encoding) as (names, opener):
        labelled = sorted(each for each in names if each.lower().endswith(".ann"))
        if not labelled:
            raise InputError(f"{path}: holds no .ann files of brat. Give other labelled files one by one.")
        if n_unlabelled := sum(each.endswith(".txt") and f"{each[:-4]}.ann" not in names for each in names):
            corpus.notes["texts without an .ann file, skipped"] = n_unlabelled
        for labels in labelled:
            text = _read(f"{labels[:-4]}.txt", opener, options.encoding)
            spans = _spans(labels, re.split("\r\n?|\n", _read(labels, opener, options.encoding)), text, corpus.notes)
            example = Example(names[labels][:-4], text, [], linked=any(span.entity_id for span in spans))
            drafts.append(Draft(example, spans, labels))
    corpus.examples = with_mentions(drafts, options.offsets, corpus.notes)
    return corpus


@contextmanager
def _files(path: Path, encoding: str) -> Iterator[tuple[dict[str, str], Opener]]:
    """Yield the name of each file by its path, and their opener."""
    if format_suffix(path) in BUNDLES:
        with open_bundle(path, encoding) as bundle:
            yield {each.path: each.name.lstrip("/") for each in bundle.files()}, bundle.open
    elif path.is_dir():
        names = {str(each): each.relative_to(path).as_posix() for each in path.rglob("*")}
        yield {file: name for file, name in names.items() if "/." not in f"/{name}"}, open_from_start
    else:
        labels = path.with_suffix(".ann") if path.suffix == ".txt" else path
        yield {str(labels): labels.name}, open_from_start


def _read(path: str, opener: Opener, encoding: str) -> str:
    """Offsets count line ends as they are."""
    try:
        with blaming(path), open_bytes(path, opener) as binary:
            return decode(binary, encoding, "strict", newline="").read()
    except UnicodeError:
        raise InputError(f"{path}: {wrong_bytes(encoding)}.") from None


def _spans(path: str, lines: Iterable[str], text: str, notes: Counter[str]) -> list[Span]:
    spans, entities = [], {}
    for number, line in enumerate(lines, 1):
        if mention := _MENTION.fullmatch(line):
            edges = [int(edge) for edge in re.findall(r"\d+", mention[3])]
            start, end, spelled = min(edges), max(edges), mention[4]
            if len(edges) > 2 and text[start:end].split() != (spelled or "").split():
                notes["spans with a gap, read with the words in it"] += 1
                spelled = text[start:end]
            spans.append((mention[1], Span(start, end, mention[2], None, spelled)))
        elif reference := _REFERENCE.match(line):
            entities[reference[1]] = reference[2].strip()
        elif line.strip() and (line[0] not in _OTHER_KINDS or "\t" not in line):
            raise InputError(f"{path}:{number}: expected an id, a type with offsets and a text, found {line[:60]!r}.")
    return [span._replace(entity_id=entities.get(id)) for id, span in spans]
