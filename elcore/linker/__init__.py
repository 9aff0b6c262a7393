"""Linking mentions to the entities of a knowledge base."""

from elcore.linker.linker import Linker

__all__ = ["Linker"]
