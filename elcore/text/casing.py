"""The five capitalization classes of Deleu et al."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

CASES = ("lower", "title", "upper", "mixed", "caseless")
LOWER, TITLE, UPPER, MIXED, CASELESS = range(5)


def case_classes(spellings: pa.StringArray) -> np.ndarray:
    """Return an index into `CASES` for each spelling. A lone capital counts as a title."""
    lower, title, upper, capitalized, has_capital = (
        test.to_numpy(zero_copy_only=False)
        for test in (
            pc.utf8_is_lower(spellings),
            pc.utf8_is_title(spellings),
            pc.utf8_is_upper(spellings),
            pc.match_substring_regex(spellings, r"^(\p{Lu}|IJ)\P{Lu}*\p{Ll}\P{Lu}*$"),
            pc.match_substring_regex(spellings, r"\p{Lu}"),
        )
    )
    classes = np.select([lower, title | capitalized, upper, has_capital], [LOWER, TITLE, UPPER, MIXED], CASELESS)
    return classes.astype(np.int8)
