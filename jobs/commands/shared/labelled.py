"""The flags of every command that reads labelled files, and the account of what was read."""

from collections import Counter
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from jobs.commands.shared.archive_settings import Encoding
from jobs.commands.shared.settings import Settings
from jobs.commands.shared.summary import progress

if TYPE_CHECKING:
    from elcore.corpus import Example
    from elcore.mentions import Mention

_N_SHOWN = 3
_CONTEXT = 30
_MAX_TYPES_SHOWN = 20


class LabelSettings(Settings):
    """How to read labelled files."""

    encoding: Encoding = Field("utf-8", description="The encoding of text files, such as windows-1252 or gb18030.")
    label_column: str | None = Field(
        None, description="Where a file has several columns or lists of labels, the one to read: its number or name."
    )
    tag_names: tuple[str, ...] = Field((), description="What numbered tags stand for, from 0: O B-PER I-PER ...")
    offsets: Literal["characters", "utf-16", "inclusive", "bytes", "from-1", "lf"] | None = Field(
        None, description="How the offsets of spans count. Default: characters, with a check that they fit the words."
    )
    rename_types: tuple[Annotated[str, Field(pattern="^[^=]+=[^=]+$")], ...] = Field(
        (), description="Types to rename as they are read, such as pers=PER 'LOC*=LOC'."
    )
    drop_types: tuple[str, ...] = Field(
        (), description="Types whose mentions count as no names, such as MISC '*deriv'."
    )

    def read_labelled(self, paths: Iterable[str | None]) -> list["Example"]:
        """Read files with their types renamed and dropped, and tell on standard error what each one gave."""
        from elcore.corpus import LabelOptions, read_corpus
        from jobs.storage import local_file

        options = LabelOptions(self.encoding, self.label_column, self.tag_names, self.offsets)
        examples = []
        for path in filter(None, paths):
            corpus = read_corpus(local_file(path), options)
            kept = [example._replace(mentions=self.retyped(example.mentions)) for example in corpus.examples]
            corpus.notes["mentions dropped by --drop-types"] = _count(corpus.examples) - _count(kept)
            progress(_account(f"{path} ({corpus.format})", kept, corpus.notes))
            examples += kept
        return examples

    def retyped(self, mentions: Iterable["Mention"]) -> list["Mention"]:
        """Drop types and then rename them. Both flags speak of the types as the file has them."""
        renames = [each.split("=") for each in self.rename_types]
        return [
            mention._replace(type=next((new for old, new in renames if fnmatchcase(mention.type, old)), mention.type))
            for mention in mentions
            if not any(fnmatchcase(mention.type, dropped) for dropped in self.drop_types)
        ]


def _count(examples: list["Example"]) -> int:
    return sum(len(example.mentions) for example in examples)


def _account(title: str, examples: list["Example"], notes: Counter[str]) -> str:
    """Give counts by type, a few mentions in context from all over the file, and what was skipped or mended."""
    found = [(example.text, mention) for example in examples for mention in example.mentions]
    types = Counter(mention.type for _, mention in found)
    counts = [f"{name} {count:,}" for name, count in types.most_common(_MAX_TYPES_SHOWN)]
    counts += [f"{len(types) - len(counts)} more types"] if len(types) > len(counts) else []
    n_linked = sum(mention.entity_id is not None for _, mention in found)
    linked = f", {n_linked:,} of them linked" if n_linked else ""
    lines = [f"Read {title}: {len(examples):,} documents, {len(found):,} mentions{linked}", ", ".join(counts)]
    for text, mention in found[:: max(1, len(found) // _N_SHOWN)][:_N_SHOWN]:
        before, after = text[max(0, mention.start - _CONTEXT) : mention.start], text[mention.end :][:_CONTEXT]
        lines.append(f"{before}[{mention.text[:100]} | {mention.type}]{after}")
    lines += [f"{note}: {count:,}" for note, count in notes.items() if count]
    return "\n  ".join(_on_one_line(line) for line in lines if line)


def _on_one_line(text: str) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())
