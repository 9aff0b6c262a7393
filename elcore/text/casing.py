"""The five capitalization classes of Deleu et al., and word shapes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.arrays import offsets_of
from elcore.jit import kernel
from elcore.text.characters import CAPITAL, DIGIT, HYPHEN, INVISIBLE, MARK, SMALL, classify, code_points

CASES = ("lower", "title", "upper", "mixed", "caseless")
LOWER, TITLE, UPPER, MIXED, CASELESS = range(5)


def case_classes(spellings: pa.StringArray) -> np.ndarray:
    """Return an index into `CASES` for each spelling. `J.`, `Sint-Niklaas` and `IJzer` are titles."""
    return _cases(*_characters(spellings))


def has_capital(cases: np.ndarray) -> np.ndarray:
    return (cases != LOWER) & (cases != CASELESS)


def shape_hashes(spellings: pa.StringArray) -> np.ndarray:
    """Hash shapes such as `Xx-Xx` and `00.00`: a run of letters counts once, a run of digits up to five times."""
    return _shapes(*_characters(spellings))


def _characters(spellings: pa.StringArray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    codes = code_points("".join(spellings.to_pylist()))
    return codes, classify(codes), offsets_of(pc.utf8_length(spellings).to_numpy())


@kernel
def _cases(codes: np.ndarray, classes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    cases = np.empty(len(offsets) - 1, np.int8)
    for row in range(len(cases)):
        n_small, n_capitals, is_title = 0, 0, True
        for position in range(offsets[row], offsets[row + 1]):
            if classes[position] == SMALL:
                is_title &= n_capitals > 0
                n_small += 1
            elif classes[position] == CAPITAL:
                if n_capitals:
                    is_ij = codes[position - 1] == 73 and codes[position] == 74
                    is_title &= is_ij or (HYPHEN <= classes[position - 1] < SMALL and codes[position - 1] != 38)
                n_capitals += 1
        if not n_capitals:
            cases[row] = LOWER if n_small else CASELESS
        elif not n_small and n_capitals > 1:
            cases[row] = UPPER
        else:
            cases[row] = TITLE if is_title else MIXED
    return cases


@kernel
def _shapes(codes: np.ndarray, classes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    hashes = np.zeros(len(offsets) - 1, np.uint64)
    for row in range(len(hashes)):
        previous, run = 0, 0
        for position in range(offsets[row], offsets[row + 1]):
            kind = classes[position]
            if kind in (MARK, INVISIBLE):
                continue
            symbol = kind if kind >= SMALL else codes[position]
            run = run + 1 if symbol == previous else 1
            previous = symbol
            if run <= (5 if kind == DIGIT else 1):
                hashes[row] = (hashes[row] ^ np.uint64(symbol)) * np.uint64(0x100000001B3)
    return hashes
