"""One tokenizer, one key folding and one phrase matcher, for statistics, training and annotation."""

from elcore.text.casing import CASES
from elcore.text.folding import fold
from elcore.text.matcher import PhraseMatcher
from elcore.text.tokenizer import Tokenizer
from elcore.text.tokens import Spans, Tokens

__all__ = ["CASES", "PhraseMatcher", "Spans", "Tokenizer", "Tokens", "fold"]
