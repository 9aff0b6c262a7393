import string

import huggingface_hub
import pytest
import torch
from tokenizers import Tokenizer as PieceTokenizer
from tokenizers import models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModelForTokenClassification, PreTrainedTokenizerFast, pipeline

import elcore
from elcore.errors import InputError
from elcore.tagger.pretrained import fetch
from jobs.commands.convert import job as convert
from jobs.commands.convert.settings import ConvertSettings

SOURCE = "dslim/bert-base-NER"


def test_a_converted_model_finds_what_its_pipeline_finds(tmp_path):
    try:
        folder = fetch(SOURCE, "")
    except InputError:
        pytest.skip(f"{SOURCE} cannot be downloaded")
    convert.run(ConvertSettings(source=SOURCE, language="en", out=str(tmp_path / "model")))
    texts = ["Angela Merkel met Guy Verhofstadt in New York.", "The Dutch team of Ajax flew to Ouagadougou with KLM."]
    expected = pipeline("ner", str(folder), aggregation_strategy="first")(texts)
    found = elcore.load(tmp_path / "model").annotate([*texts, texts[0].upper()])
    assert [[(each.start, each.end, each.type) for each in mentions] for mentions in found[:2]] == [
        [(each["start"], each["end"], each["entity_group"]) for each in mentions] for mentions in expected
    ]
    assert "ANGELA MERKEL" in [mention.text for mention in found[2]]


def tiny_tagger(folder, kind):
    """Save a tagger with random weights, which gives every word some label, in the hub's format."""
    letters = [*string.ascii_letters, *(f"##{letter}" for letter in string.ascii_letters)]
    vocabulary = {piece: row for row, piece in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "?", *letters])}
    pieces = PieceTokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    pieces.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    pieces.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    PreTrainedTokenizerFast(tokenizer_object=pieces).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    labels = dict(enumerate(["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]))
    config = AutoConfig.for_model(kind, vocab_size=len(vocabulary), pad_token_id=0, id2label=labels, **sizes)
    torch.manual_seed(0)
    model = AutoModelForTokenClassification.from_config(config)
    torch.nn.init.normal_(model.classifier.weight, std=0.5)
    model.save_pretrained(folder)
    return str(folder)


def converted(source, out, **flags):
    return convert.run(ConvertSettings(source=source, language="en", out=str(out), **flags))


@pytest.mark.parametrize("kind", ["bert", "electra", "xlm-roberta"])
def test_a_faithful_conversion_is_kept(tmp_path, kind):
    assert converted(tiny_tagger(tmp_path / "source", kind), tmp_path / "model").agreement_with_source == 1


def test_a_model_with_layers_that_conversion_would_drop_is_refused(tmp_path):
    with pytest.raises(InputError, match="modernbert model gives its own label to only"):
        converted(tiny_tagger(tmp_path / "source", "modernbert"), tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_the_pinned_revision_is_the_one_converted(tmp_path, monkeypatch):
    revisions = {None: tiny_tagger(tmp_path / "new", "electra"), "v1": tiny_tagger(tmp_path / "old", "bert")}
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda name, revision, **_: revisions[revision])
    pinned = converted("some/tagger", tmp_path / "pinned", revision="v1").model_id
    assert pinned == converted(revisions["v1"], tmp_path / "direct").model_id
    assert pinned != converted("some/tagger", tmp_path / "newest").model_id
