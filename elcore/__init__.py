"""Text, file formats, knowledge bases, the tagger and the linker. Needs neither Spark nor Java."""

from pathlib import Path
from typing import TYPE_CHECKING

from elcore.errors import InputError
from elcore.model_folder import model_id
from elcore.starters import starter

if TYPE_CHECKING:
    from elcore.model import Model

__all__ = ["load", "model_id", "starter"]


def load(
    path: str | Path,
    device: str = "cpu",
    features: str | Path | None = None,
    kb: str | Path | None = None,
    aliases: str | Path | None = None,
    min_link_score: float | None = None,
    rules: str | Path | None = None,
) -> "Model":
    """Open a model folder on `cpu`, `cuda`, `cuda:N` or `auto`.

    `features` names extended feature tables, `kb` a knowledge base and `aliases` that KB's alias statistics, to use in
    place of the model's own. Only entities with a probability above `min_link_score` are linked to. `rules` names
    a CSV file of an editor's rules, which win over the model.
    """
    from elcore.kb import KnowledgeBase
    from elcore.model import Model
    from elcore.rules.book import RuleBook
    from elcore.rules.names import checked_rules

    if aliases and not kb:
        raise InputError("--aliases needs the --kb that they were counted for.")
    opened = KnowledgeBase.open(kb, aliases) if kb else None
    model = Model.load(Path(path), device, Path(features) if features else None, opened)
    if min_link_score is not None:
        if model.linker is None:
            raise InputError("--min-link-score: the model has no knowledge base. Pass --kb.")
        model.linker.min_score = min_link_score
    if rules and (checked := checked_rules(rules, model.tokenizer, model.linker.kb if model.linker else None)):
        model.rules = RuleBook(checked, model.tokenizer, model.tagger.architecture.types)
    model.id = model_id(path, features, kb, aliases, min_link_score, rules)
    return model
