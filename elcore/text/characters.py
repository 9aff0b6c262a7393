"""Text as an array of code points, with the class of each."""

import sys
import unicodedata

import numpy as np

from elcore.jit import kernel
from elcore.text.folding import simplified

# Classes up to BREAK separate tokens; those from SMALL on make up words.
UNSEEN, SPACE, NEWLINE, BREAK, INVISIBLE, MARK = range(6)
SYMBOL, HYPHEN, APOSTROPHE, PERIOD, COMMA, EXCLAMATION, WIDE_STOP, CLOSER, QUOTE = range(6, 15)
SMALL, CAPITAL, LETTER, DIGIT = range(15, 19)

_BY_CHARACTER = {
    character: kind
    for characters, kind in (
        ("\t", SPACE),
        ("\n\r\v\x85\u2028", NEWLINE),
        ("\f\u2029", BREAK),
        ("-‐‑&", HYPHEN),
        ("'’", APOSTROPHE),
        (".", PERIOD),
        (",:;，、：；", COMMA),
        ("!?…", EXCLAMATION),
        ("。！？｡", WIDE_STOP),
        ('"', QUOTE),
    )
    for character in characters
}
# Control characters and lone surrogates end a sentence, so that no mention holds one.
_BY_CATEGORY = {
    **{"Zs": SPACE, "Cc": BREAK, "Cs": BREAK, "Cf": INVISIBLE, "Mn": MARK, "Mc": MARK, "Me": MARK},
    **{"Pe": CLOSER, "Pf": CLOSER, "Ll": SMALL, "Lu": CAPITAL, "Lt": CAPITAL, "Lo": LETTER, "Lm": LETTER},
    **{"Nd": DIGIT, "Nl": LETTER},
}

# Filled as characters are met: describing all of Unicode would take a second in every worker.
_CLASSES = np.zeros(sys.maxunicode + 1, np.uint8)
_SIMPLIFIED = np.zeros(sys.maxunicode + 1, np.uint32)


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def classify(codes: np.ndarray) -> np.ndarray:
    classes = _look_up(_CLASSES, codes)
    if classes.all():
        return classes
    for code in np.unique(codes[classes == UNSEEN]).tolist():
        character = chr(code)
        category = unicodedata.category(character)
        _SIMPLIFIED[code] = ord(" " if category == "Cs" else simplified(character))
        _CLASSES[code] = _BY_CHARACTER.get(character) or _BY_CATEGORY.get(category, SYMBOL)
    return _look_up(_CLASSES, codes)


def simplified_text(classified_codes: np.ndarray) -> str:
    """Return text of the same length in Simplified Chinese, which is what the segmenters know."""
    return _SIMPLIFIED[classified_codes].tobytes().decode("utf-32-le")


@kernel
def _look_up(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    values = np.empty(len(codes), table.dtype)
    for position in range(len(codes)):
        values[position] = table[codes[position]]
    return values
