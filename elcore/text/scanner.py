"""Where tokens start and end. The text must end in four line breaks, so that looking ahead stays inside it."""

import numpy as np

from elcore.jit import kernel
from elcore.text.abbreviations import MAX_LENGTH
from elcore.text.characters import (
    APOSTROPHE,
    BREAK,
    CAPITAL,
    DIGIT,
    HYPHEN,
    INVISIBLE,
    MARK,
    NEWLINE,
    PERIOD,
    SMALL,
    SPACE,
)

MAX_TOKEN_LENGTH = 100
WORDS, ENGLISH_WORDS, CHARACTERS, SPACED = range(4)
# What lies before a token.
NO_GAP, SPACE_GAP, LINE_GAP, PARAGRAPH_GAP = range(4)


@kernel
def scan(
    codes: np.ndarray, classes: np.ndarray, mode: int, abbreviations: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the start, the end and the preceding gap of each token."""
    starts, ends = np.empty(len(codes), np.int64), np.empty(len(codes), np.int64)
    gaps = np.empty(len(codes), np.uint8)
    n_tokens, position, gap = 0, 0, PARAGRAPH_GAP
    while position < len(codes):
        kind, end = classes[position], position + 1
        if kind == SPACE:
            gap = max(gap, SPACE_GAP)
        elif kind == NEWLINE:
            if codes[position] != 10 or codes[position - 1] != 13:
                gap = PARAGRAPH_GAP if gap >= LINE_GAP else LINE_GAP
        elif kind == BREAK:
            gap = PARAGRAPH_GAP
        elif mode == SPACED or kind != INVISIBLE:
            if mode == SPACED:
                while classes[end] > BREAK:
                    end += 1
            elif mode != CHARACTERS and (kind >= SMALL or _starts_clitic(codes, classes, position)):
                end = _word_end(codes, classes, position, mode == ENGLISH_WORDS)
                if classes[end] == PERIOD and _keeps_period(codes, classes, position, end, abbreviations):
                    end += 1
            else:
                repeats = mode != CHARACTERS and (kind in (PERIOD, HYPHEN))
                is_latin = kind in (SMALL, CAPITAL)  # In Chinese, such a word stays whole.
                while end - position < MAX_TOKEN_LENGTH and (
                    classes[end] == MARK
                    or (repeats and codes[end] == codes[position])
                    or (is_latin and classes[end] in (SMALL, CAPITAL))
                ):
                    end += 1
            starts[n_tokens], ends[n_tokens], gaps[n_tokens] = position, end, gap
            n_tokens, gap = n_tokens + 1, NO_GAP
        position = end
    return starts[:n_tokens].copy(), ends[:n_tokens].copy(), gaps[:n_tokens].copy()


@kernel
def _starts_clitic(codes: np.ndarray, classes: np.ndarray, position: int) -> bool:
    """Tell `'s-Hertogenbosch`, `'t` and `'98` from an opening quote."""
    if classes[position] != APOSTROPHE:
        return False
    if classes[position + 1] == DIGIT:
        return classes[position + 2] == DIGIT and classes[position + 3] < SMALL
    letter = codes[position + 1] | 32
    return (letter == 115 or letter == 116 or letter == 110) and (  # s, t, n
        classes[position + 2] < SMALL and classes[position + 2] != APOSTROPHE
    )


@kernel
def _word_end(codes: np.ndarray, classes: np.ndarray, start: int, split_possessive: bool) -> int:
    end = start + 1
    while end - start < MAX_TOKEN_LENGTH:
        kind = classes[end]
        if kind >= SMALL or kind == MARK:
            end += 1
            continue
        after = end + 1
        if codes[end] == 0xAC or codes[end] == 0xAD:  # OCR's `¬` and the soft hyphen continue on the next line.
            after += codes[after] == 13
            after += codes[after] == 10 or codes[after] == 32
            joins = classes[end - 1] != DIGIT and classes[after] != DIGIT
        elif kind == APOSTROPHE:
            joins = not (split_possessive and codes[after] | 32 == 115 and classes[after + 1] < SMALL)
        elif kind == PERIOD:  # `www.knack.be` and `J.P`, but neither `einde.Daarna` nor `J.Peeters`.
            joins = classes[after] != CAPITAL or classes[after + 1] != SMALL
        elif codes[end] == 44 or codes[end] == 58:  # `1,5` and `20:15`
            joins = classes[end - 1] == DIGIT and classes[after] == DIGIT
        else:
            joins = kind in (HYPHEN, INVISIBLE)
        if not joins or classes[after] < SMALL:
            break
        end = after + 1
    return end


@kernel
def _keeps_period(codes: np.ndarray, classes: np.ndarray, start: int, end: int, abbreviations: np.ndarray) -> bool:
    """Tell whether the full stop after a word belongs to it, as in initials and abbreviations."""
    if classes[end + 1] == PERIOD or classes[end - 1] == DIGIT:
        return False
    if end - start == 1:  # The Dutch `u` ends many sentences.
        if classes[start] == CAPITAL or (classes[start] == SMALL and codes[start] != 117):
            return True
    elif classes[end - 2] == PERIOD or (classes[end - 2] == HYPHEN and classes[end - 3] == PERIOD):
        return True
    if end - start > MAX_LENGTH:
        return False
    packed = np.uint64(0)
    for position in range(start, end):
        if codes[position] > 255:
            return False
        packed = packed << np.uint64(8) | np.uint64(codes[position] | 32)
    for abbreviation in abbreviations:  # noqa: SIM110 (numba compiles no generator)
        if abbreviation == packed:
            return True
    return False
