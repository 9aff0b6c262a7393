"""Linking mentions to the entities of a knowledge base."""

from pathlib import Path

from elcore.kb import KnowledgeBase
from elcore.linker.linker import Linker
from elcore.tagger.tagger import Tagger

__all__ = ["Linker", "load_linker"]


def load_linker(folder: Path, tagger: Tagger, kb: str | Path | None) -> Linker:
    """Open the linker in a model's `folder`, with the output of `yearmark kb` in place of its own KB if given."""
    return Linker.load(folder, tagger, KnowledgeBase.open(kb) if kb else None)
