import pyarrow as pa
import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from elcore.tagger.pieces import NO_PIECE, PieceSplitter

PIECES = ["[UNK]", "?", "-", "Gent", "gent", "##se", "##naar", "é", "##é", "北", "京", "s", "'"]
WORDS = ["Gentse", "Gent-gentenaar", "GENT", "gentnaarsesese", "", "Genté", "北京", "'s", "gent", "x" * 200]


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("added", [[], ["naar"]])
def test_words_split_as_the_tokenizer_splits_each_alone(lowercase, added):
    tokenizer = Tokenizer(models.WordPiece({piece: row for row, piece in enumerate(PIECES)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=lowercase)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.add_tokens(added)
    expected = [(tokenizer.encode(word).ids + [NO_PIECE] * 4)[:4] for word in WORDS]
    assert PieceSplitter(tokenizer.to_str())(pa.array(WORDS), 4).tolist() == expected
