"""Where sentences start, given the scanner's tokens."""

import numpy as np

from elcore.jit import kernel
from elcore.text.characters import (
    APOSTROPHE,
    CAPITAL,
    CLOSER,
    COMMA,
    DIGIT,
    EXCLAMATION,
    PERIOD,
    QUOTE,
    SMALL,
    WIDE_STOP,
)
from elcore.text.scanner import LINE_GAP, NO_GAP, PARAGRAPH_GAP, SPACE_GAP

MAX_SENTENCE_LENGTH = 256
_MIN_WRAP_WIDTH, _MAX_WRAP_WIDTH = 30, 100
_MAX_DATELINE_TOKENS = 10
_HYPHEN_MINUS, _EN_DASH, _EM_DASH = map(ord, "-–—")


@kernel
def unwrap_lines(starts: np.ndarray, ends: np.ndarray, gaps: np.ndarray, documents: np.ndarray) -> None:
    """Turn the line breaks of hard-wrapped documents into spaces, so that a name may run over two lines.

    A document is wrapped when none of its lines is wider than a page. Its short lines, such as headings, still end
    a sentence.
    """
    for document in range(len(documents) - 1):
        first, stop = documents[document], documents[document + 1]
        widest, line = 0, first
        for token in range(first, stop):
            if gaps[token] >= LINE_GAP:
                line = token
            widest = max(widest, ends[token] - starts[line])
        if _MIN_WRAP_WIDTH <= widest <= _MAX_WRAP_WIDTH:
            line = first
            for token in range(first + 1, stop):
                if gaps[token] >= LINE_GAP:
                    if gaps[token] == LINE_GAP and ends[token] - starts[line] > 0.8 * widest:
                        gaps[token] = SPACE_GAP
                    line = token


@kernel
def split_sentences(
    codes: np.ndarray,
    classes: np.ndarray,
    last_classes: np.ndarray,
    lengths: np.ndarray,
    gaps: np.ndarray,
    word_starts: np.ndarray,
    chinese: bool,
    ordinals: bool,
) -> np.ndarray:
    """Return the first token of each sentence. `codes` and `classes` are those of each token's first character.

    A dateline, such as `DEN HAAG (ANP) -`, is a sentence of its own.
    With `ordinals`, a full stop after a short number (`19. Januar`) ends nothing.
    """
    firsts = np.empty(len(gaps), np.int64)
    n_sentences, first, in_title, ending = 0, 0, False, 0
    for token in range(len(gaps)):
        kind, gap = classes[token], gaps[token]
        closes = kind in (CLOSER, COMMA, PERIOD, EXCLAMATION, WIDE_STOP) or (
            gap == NO_GAP and kind in (QUOTE, APOSTROPHE)
        )
        if chinese:
            ends = ending != 0 and not closes and word_starts[token]
        else:
            ends = ending != 0 and not closes and (ending != EXCLAMATION or kind != SMALL)
            if 2 <= token - first <= _MAX_DATELINE_TOKENS and kind != SMALL and _is_dash(codes, gaps, token - 1):
                ends |= _is_dateline(classes, last_classes, lengths, gaps, first, token - 1)
        if ends or gap in (LINE_GAP, PARAGRAPH_GAP):
            first, in_title = token, False
            firsts[n_sentences], n_sentences = first, n_sentences + 1
        elif token - first == MAX_SENTENCE_LENGTH:
            first, in_title = _safest_cut(classes, word_starts, token), False
            firsts[n_sentences], n_sentences = first, n_sentences + 1

        if codes[token] == 0x300A or codes[token] == 0x300B:  # A title in 《》 may hold any punctuation.
            in_title = codes[token] == 0x300A
        if kind == PERIOD and not chinese:
            ordinal = ordinals and token > first and classes[token - 1] == DIGIT and lengths[token - 1] <= 2
            ending = 0 if ordinal else PERIOD if lengths[token] == 1 else EXCLAMATION
        elif kind in (EXCLAMATION, WIDE_STOP) and not in_title:
            ending = kind
        elif kind == COMMA or not closes:
            ending = 0
    return firsts[:n_sentences].copy()


@kernel
def _is_dash(codes: np.ndarray, gaps: np.ndarray, token: int) -> bool:
    """Tell a dash from the hyphen in `NAVO- en EU-landen`."""
    return codes[token] in (_EN_DASH, _EM_DASH) or (codes[token] == _HYPHEN_MINUS and gaps[token] != NO_GAP)


@kernel
def _is_dateline(
    classes: np.ndarray, last_classes: np.ndarray, lengths: np.ndarray, gaps: np.ndarray, first: int, dash: int
) -> bool:
    """Tell whether the tokens before a dash open a line with a word in capitals, and hold no word without one."""
    in_capitals = last_classes[first] == CAPITAL and lengths[first] > 1
    return gaps[first] >= LINE_GAP and in_capitals and not (classes[first:dash] == SMALL).any()


@kernel
def _safest_cut(classes: np.ndarray, word_starts: np.ndarray, latest: int) -> int:
    """Choose where to cut an endless sentence: after a comma, or else between words that look like no name."""
    best, best_merit = latest, -1
    for token in range(latest, latest - MAX_SENTENCE_LENGTH // 2, -1):
        merit = 4 * word_starts[token] + 2 * (classes[token - 1] == COMMA)
        merit += classes[token - 1] != CAPITAL and classes[token - 2] != CAPITAL and classes[token] != CAPITAL
        if merit > best_merit:
            best, best_merit = token, merit
    return best
