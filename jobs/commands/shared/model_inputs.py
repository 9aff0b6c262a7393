"""Opening the published folders that go into a model."""

from elcore.errors import InputError
from elcore.kb import KnowledgeBase
from elcore.tagger.lexicon import Lexicon
from elcore.text import Tokenizer
from jobs.storage.publish import local_folder


def open_features(features: str | None, tokenizer: Tokenizer) -> Lexicon:
    return Lexicon.from_features(local_folder(features), tokenizer.language) if features else Lexicon.empty()


def open_kb(kb: str | None, aliases: str | None) -> KnowledgeBase | None:
    if not kb:
        if aliases:
            raise InputError("--aliases needs the --kb that they were counted for.")
        return None
    return KnowledgeBase.open(local_folder(kb), local_folder(aliases) if aliases else None)
