"""What is known about a choice without reading: named features, and the weights that hold without link labels."""

import numpy as np

# A weight is a change in log odds. Training starts from these, and keeps them where its labels say nothing.
DEFAULT_WEIGHTS = {
    # The alias
    "exact": 4.0,
    "is_name": 1.0,
    "misspelled": 2.5,
    "misspelled_person": -1.0,
    "edit_rate": -18.0,
    "inflected": 1.5,
    # The prior
    "prior": 1.0,
    "labelled": 0.0,
    "usual": 0.0,
    "popularity": 0.5,
    "popularity_if_unlabelled": 0.5,
    "links": 0.3,
    # Type and date
    "type_match": 0.5,
    "type_conflict": -3.0,
    "not_yet": -2.5,
    "years_early": -6.0,
    # Overlap with the description
    "characters": 0.3,
    "words": 1.5,
    "facts": 1.0,
    "names": 1.5,
    # A fuller name in the document
    "follows": 4.0,
    "follows_only": 1.0,
    "follows_person": 7.0,
    "other_person": -8.0,
    # NIL
    "nil": 0.0,
    "nil_prior": 1.0,
    "nil_odds": 0.0,
    "nil_labels": 0.0,
}
FEATURES = {name: position for position, name in enumerate(DEFAULT_WEIGHTS)}
OVERLAPS = ("characters", "words", "facts", "names")


def weight_bounds(name: str) -> tuple[float | None, float | None]:
    """Training may weaken evidence but not turn it round, as a KB that was made from the labels would have it do."""
    least = DEFAULT_WEIGHTS[name] / 4
    if name in ("nil", "nil_labels"):
        return None, None
    return (least, None) if least >= 0 else (None, least)


def feature_rows(n_rows: int, **values: np.ndarray | float) -> np.ndarray:
    """Return a matrix [rows, features] that is zero but for the named features."""
    matrix = np.zeros((n_rows, len(FEATURES)), np.float32)
    for name, value in values.items():
        matrix[:, FEATURES[name]] = value
    return matrix
