"""Exact-span scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from elcore.mentions import Mention

Documents = Sequence[Sequence[Mention]]
_N_BINS = 10


def precision_recall_f1(gold: set[Any], found: set[Any]) -> dict[str, float]:
    right = len(gold & found)
    return {
        "precision": right / max(1, len(found)),
        "recall": right / max(1, len(gold)),
        "f1": 2 * right / max(1, len(gold) + len(found)),
    }


def tagging_scores(gold: Documents, found: Documents) -> dict[str, Any]:
    """Return micro scores over (document, start, end, type), the same for each type, and the calibration error."""
    gold_keys, found_keys = set(_keys(gold)), set(_keys(found))
    by_type = {}
    for kind in sorted({key[-1] for key in gold_keys | found_keys}):
        of_gold, of_found = ({key for key in keys if key[-1] == kind} for keys in (gold_keys, found_keys))
        by_type[kind] = precision_recall_f1(of_gold, of_found) | {"mentions": len(of_gold)}
    error = calibration_error(*outcomes(gold, found))
    return precision_recall_f1(gold_keys, found_keys) | {"by_type": by_type, "calibration_error": error}


def outcomes(gold: Documents, found: Documents) -> tuple[np.ndarray, np.ndarray]:
    """Return the score of each found mention, and whether it is right."""
    gold_keys = set(_keys(gold))
    scores = [mention.score for mentions in found for mention in mentions]
    return np.array(scores), np.array([key in gold_keys for key in _keys(found)], np.bool_)


def calibration_error(scores: np.ndarray, right: np.ndarray) -> float:
    """Return the expected gap between score and precision, over ten equal bands of score."""
    bands = np.minimum(scores * _N_BINS, _N_BINS - 1).astype(np.int64)
    return float(np.abs(np.bincount(bands, scores - right)).sum() / max(1, len(scores)))


def _keys(documents: Documents) -> list[tuple[int, int, int, str]]:
    return [(row, each.start, each.end, each.type) for row, mentions in enumerate(documents) for each in mentions]
