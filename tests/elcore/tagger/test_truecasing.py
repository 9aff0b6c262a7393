import numpy as np
import pytest
import tokenizers

from elcore.tagger.lexicon import Lexicon
from elcore.tagger.pieces import PieceSplitter
from elcore.tagger.truecasing import restored_spellings
from elcore.text import Spans, Tokenizer

LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
PIECES = ["?", "Gent", "NAVO", *LETTERS, *(f"##{letter}" for letter in LETTERS)]
TEXT = "JAN VAN GROTE BEEK SPRAK IN GENT OVER DE NAVO"


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        (TEXT, None, "jan van grote beek sprak in Gent over de NAVO"),
        (TEXT, (0, 4), "Jan van Grote Beek sprak in Gent over de NAVO"),
        (TEXT, (8, 10), "jan van grote beek sprak in Gent over De NAVO"),
        ("Dat zei jan van beek in GENT", (2, 5), "Dat zei jan van beek in GENT"),
    ],
)
def test_only_text_in_capitals_is_respelled(text, name, expected):
    model = tokenizers.models.WordPiece({piece: row for row, piece in enumerate(PIECES)}, unk_token="?")
    pieces = tokenizers.Tokenizer(model)
    pieces.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    spot = name and (lambda _: Spans(*np.array([[*name, 0]]).T))
    spellings, forms = restored_spellings(
        Tokenizer("nl")([text]), PieceSplitter(pieces.to_str()), Lexicon.empty(), spot, False
    )
    assert " ".join(spellings.take(forms).to_pylist()) == expected
