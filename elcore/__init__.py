"""Text, file formats, knowledge bases, the tagger and the linker. Needs neither Spark nor Java."""

from pathlib import Path
from typing import TYPE_CHECKING

from elcore.model_folder import model_id
from elcore.starters import starter

if TYPE_CHECKING:
    from elcore.model import Model

__all__ = ["load", "model_id", "starter"]


def load(
    path: str | Path, device: str = "cpu", features: str | Path | None = None, kb: str | Path | None = None
) -> "Model":
    """Open a model folder on `cpu`, `cuda`, `cuda:N` or `auto`.

    `features` names extended feature tables, and `kb` a knowledge base, to use in place of the model's own.
    """
    from elcore.kb import KnowledgeBase
    from elcore.model import Model

    model = Model.load(Path(path), device, Path(features) if features else None, KnowledgeBase.open(kb) if kb else None)
    model.id = model_id(path, features, kb)
    return model
