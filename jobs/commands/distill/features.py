"""The student's features, where none are given."""

import tempfile
from pathlib import Path

import numpy as np

from elcore.tagger.lexicon import Lexicon
from elcore.text import Tokenizer
from jobs.commands import run_command
from jobs.commands.distill.settings import DistillSettings
from jobs.commands.features.settings import FeaturesSettings
from jobs.commands.shared.archive_settings import ArchiveSettings
from jobs.commands.shared.model_inputs import open_features
from jobs.storage import locate
from jobs.storage.base import hidden_beside

_WORDS_PER_CLUSTER = 4


def compute_features(settings: DistillSettings, tokenizer: Tokenizer, sample: list[str]) -> Lexicon:
    """Run `features` into a folder beside `--out`, which executors can reach, and remove it again."""
    out = hidden_beside(settings.out.rstrip("/"), "features")
    reading = settings.model_dump(include=set(ArchiveSettings.model_fields))
    usual = FeaturesSettings(**reading, language=tokenizer.language, segmenter=tokenizer.segmenter, out=out)
    n_words = np.count_nonzero(np.bincount(tokenizer(sample).words.forms) >= usual.min_count)
    # The archive has at least the sample's words, so a small one gets only the tables that it can fill.
    clusters = tuple(size for size in usual.clusters if size * _WORDS_PER_CLUSTER <= n_words)
    changes: dict[str, object] = {"clusters": clusters} if clusters else {"only": ("capitals",)}
    with tempfile.TemporaryDirectory() as scratch:
        if tokenizer.user_words:
            changes["user_dictionary"] = str(words := Path(scratch, "words.txt"))
            words.write_text("\n".join(tokenizer.user_words), "utf-8")
        run_command(usual.model_copy(update=changes))
    lexicon = open_features(out, tokenizer)
    file_system, path = locate(out)
    file_system.delete(path)
    return lexicon
