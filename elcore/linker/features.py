"""What is known about a choice without reading: named features, and the weights that hold without link labels."""

import numpy as np

# A weight is a change in log odds. Training starts from these, and keeps them where its labels say nothing.
DEFAULT_WEIGHTS = {
    # The way in which the name matches
    "exact": 3.5,
    "is_name": 1.6,
    "other_case": -1.5,
    "respelled": 3.8,
    "surname_first": 5.5,
    "short_first_name": 3.5,
    "initials": 4.0,
    "surname": 0.2,
    "after_title": 2.4,
    "bare_surname": -2.0,
    "irregular": 5.8,
    "acronym": 4.5,
    "abbreviation": 2.5,
    "shortened": 2.3,
    "derived": 4.2,
    "borrowed": 3.0,
    "inflected": -1.0,
    "possessive": -2.0,
    "misspelled": 1.6,
    "misspelled_person": -3.1,
    "edit_rate": -24.0,
    # How easily it matches by chance
    "one_of_many_aliases": -0.75,
    "short_name": -1.3,
    "long_name": 0.6,
    "code": -2.0,
    "code_mismatch": -5.0,
    "common_word": -4.0,
    # The prior
    "prior": 1.0,
    "namesakes": 1.0,
    "labelled": 0.0,
    "usual": 0.0,
    "popularity": 0.0,
    "popularity_if_unlabelled": 0.0,
    "prominence": 0.3,
    "prominence_if_unlabelled": 0.5,
    "prominence_if_indirect": 0.6,
    "place": -2.2,
    "qualified": -3.5,
    "in_namesake": 1.4,
    "links": 0.3,
    # Type and date
    "type_match": 0.5,
    "type_conflict": -9.0,
    "organization_as_place": -9.0,
    "other_type": -6.0,
    "part_of_person": -3.0,
    "not_yet": -2.5,
    "years_early": -6.0,
    "child": -3.0,
    "ended": -2.0,
    "out_of_office": -2.0,
    # Topics shared with other names
    "archive_topics": 1.0,
    "collection_topics": 1.2,
    "document_topics": 1.0,
    "beside": 2.0,
    # This name in the archive
    "usual_meaning": 0.4,
    "usual_type": 1.0,
    "too_frequent": -0.7,
    "frequent_spelling": -2.0,
    "never_in_full": -2.5,
    # Overlap with the description
    "characters": 0.3,
    "words": 1.5,
    "facts": 0.7,
    "names": 1.3,
    # A fuller name in the document
    "follows": 4.0,
    "follows_only": 2.0,
    "follows_person": 7.0,
    "follows_place": -4.5,
    "other_person": -14.0,
    # NIL
    "nil": 1.0,
    "nil_if_famous": -0.6,
    "nil_if_unique": -0.5,
    "nil_topics": 0.45,
    "first_name": 2.0,
    "nil_prior": 1.0,
    "nil_odds": 0.0,
    "nil_labels": 0.0,
}
FEATURES = {name: position for position, name in enumerate(DEFAULT_WEIGHTS)}
OVERLAPS = ("characters", "words", "facts", "names")
_OF_EITHER_SIGN = ("nil", "nil_labels", "bare_surname", "inflected", "misspelled")


def weight_bounds(name: str) -> tuple[float | None, float | None]:
    """Training may weaken evidence but not turn it round, as a KB that was made from the labels would have it do."""
    least = DEFAULT_WEIGHTS[name] / 4
    if name in _OF_EITHER_SIGN:
        return None, None
    return (least, None) if least >= 0 else (None, least)


def feature_rows(n_rows: int, **values: np.ndarray | float) -> np.ndarray:
    """Return a matrix [rows, features] that is zero but for the named features."""
    matrix = np.zeros((n_rows, len(FEATURES)), np.float32)
    for name, value in values.items():
        matrix[:, FEATURES[name]] = value
    return matrix
