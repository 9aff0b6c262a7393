"""Chinese word boundaries."""

import logging
import tempfile
from collections.abc import Callable
from functools import cache
from typing import Literal

import numpy as np

from elcore.arrays import offsets_of

SegmenterName = Literal["rjieba", "jieba"]


def word_boundaries(text: str, name: SegmenterName, user_words: tuple[str, ...]) -> np.ndarray:
    """Return, for each code point and for the end of the text, whether a word starts there."""
    words = _cutter(name, user_words)(text)
    boundaries = np.zeros(len(text) + 1, np.bool_)
    boundaries[offsets_of(np.fromiter(map(len, words), np.int64, len(words)))] = True
    return boundaries


@cache
def _cutter(name: SegmenterName, user_words: tuple[str, ...]) -> Callable[[str], list[str]]:
    if name == "rjieba":
        import rjieba

        return rjieba.cut

    import jieba

    jieba.setLogLevel(logging.WARNING)
    segmenter = jieba.Tokenizer()
    with tempfile.TemporaryDirectory() as segmenter.tmp_dir:  # jieba trusts any cache in the shared temp folder.
        segmenter.initialize()
    segmenter.load_userdict(user_words)
    return segmenter.lcut
