"""The names of entities, on the driver or on an executor."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from elcore.kb.index import column
from elcore.kb.search import pack
from elcore.kb.store import KnowledgeBase
from jobs.commands.shared.results import Results


@dataclass
class EntityNames:
    """Gives the KB's name for each entity id, or null. `folder` is an absolute path, or one among Spark's files."""

    folder: str | None

    @classmethod
    def of(cls, results: Results, for_executors: bool) -> "EntityNames":
        if results.kb_folder is None:
            return cls(None)
        if not for_executors:
            return cls(str(results.kb_folder))
        from elcore.shipping import ship_folder

        return cls(ship_folder(results.spark, results.kb_folder, f"yearmark-names-{hash_names(results.kb)}"))

    def __call__(self, ids: pa.Array) -> pa.Array:
        if self.folder is None:
            return pa.nulls(len(ids), pa.string())
        return self._kb.take("name", self._kb.find(ids)).cast(pa.string())

    @cached_property
    def _kb(self) -> KnowledgeBase:
        if Path(str(self.folder)).is_absolute():
            return KnowledgeBase.load(str(self.folder))
        from pyspark import SparkFiles

        return KnowledgeBase.load(SparkFiles.get(str(self.folder)))


def hash_names(kb: KnowledgeBase | None) -> str:
    """Hash all of a KB that an export shows."""
    digest = hashlib.sha256()
    if kb is not None:
        for content in (*pack(column(kb.entities, "entity_id")), *pack(column(kb.entities, "name"))):
            digest.update(content.data)
    return digest.hexdigest()[:16]
