"""How labelled files are read, and what is told about them."""

from collections import Counter
from dataclasses import dataclass, field

from elcore.corpus.example import Example


@dataclass(frozen=True)
class LabelOptions:
    """`jobs.commands.shared.labelled` describes each option."""

    encoding: str = "utf-8"
    label_column: str | None = None
    tag_names: tuple[str, ...] = ()
    offsets: str | None = None


@dataclass
class Corpus:
    """A file's examples, the format that it was read as, and a count of all that was skipped or mended."""

    format: str = ""
    examples: list[Example] = field(default_factory=list)
    notes: Counter[str] = field(default_factory=Counter)
