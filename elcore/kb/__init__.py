"""Knowledge bases: reading their sources, alias statistics, and the memory-mapped store. Imports no torch."""

from elcore.kb.store import Fold, KnowledgeBase

__all__ = ["Fold", "KnowledgeBase"]
