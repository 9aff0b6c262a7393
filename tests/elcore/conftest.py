from functools import cache

import pytest
import torch
from tokenizers import Tokenizer as PieceTokenizer
from tokenizers import models, pre_tokenizers, processors
from transformers import BertConfig, BertModel

import elcore
from elcore.training import presets
from elcore.training.recipe import train
from tests.elcore.small_models import examples, recipe


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """A BERT of two small layers, whose 64 positions make most documents need several windows."""
    folder = tmp_path_factory.mktemp("encoder")
    splitter = pre_tokenizers.BertPreTokenizer()
    text = " ".join(example.text for language in ("nl", "zh") for example in examples(language, "train"))
    known = {word for word, _ in splitter.pre_tokenize_str(text)} | set(text) | {f"##{letter}" for letter in text}
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *sorted(known)]
    pieces = PieceTokenizer(models.WordPiece({piece: row for row, piece in enumerate(vocabulary)}, unk_token="[UNK]"))
    pieces.pre_tokenizer = splitter
    pieces.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    pieces.save(str(folder / "tokenizer.json"))
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=pieces.get_vocab_size(), max_position_embeddings=64, **sizes)).save_pretrained(
        folder
    )
    return str(folder)


@pytest.fixture(scope="session")
def trained(encoder, tmp_path_factory):
    @cache
    def build(language, preset, head):
        with pytest.MonkeyPatch.context() as patch:  # This encoder starts from nothing, so it needs a higher rate.
            defaults = presets.PRESETS["transformer"]
            faster = presets.Schedule(20, 20, rate=1e-2, pretrained_rate=5e-3)
            patch.setitem(presets.PRESETS, "transformer", defaults._replace(schedule=faster))
            model, _ = train(recipe(language, preset, head=head, encoder=encoder, epochs=20), lambda _: None)
        folder = tmp_path_factory.mktemp("model")
        model.save(folder)
        return model, folder, elcore.load(folder)

    return build
