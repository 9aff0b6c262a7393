import json
import os
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import torch
from safetensors.torch import load_file

import elcore
from elcore.errors import InputError
from elcore.model import Model
from elcore.scoring import tagging_scores
from elcore.tagger import int8, int8_layers, int_products
from elcore.tagger.context import share_in_document
from elcore.tagger.transformer import windows
from elcore.text import Tokenizer
from elcore.training.base import with_types
from elcore.training.layouts import joined
from elcore.training.recipe import Recipe, train
from tests.elcore.small_models import KINDS, examples, recipe, texts_of


@pytest.mark.parametrize("kind", KINDS, ids="-".join)
def test_a_model_learns_and_is_the_same_after_saving(trained, kind):
    model, folder, loaded = trained(*kind)
    seen = examples(kind[0], "train")
    texts, gold = [each.text for each in seen], [each.mentions for each in seen]
    assert tagging_scores(gold, loaded.annotate(texts))["f1"] > 0.8
    assert tagging_scores(model.annotate(texts), loaded.annotate(texts))["f1"] > (
        0.98 if "transformer" in kind else 0.9999
    )
    assert {path.suffix for path in folder.rglob("*") if path.is_file()} <= {".json", ".safetensors", ".arrow"}


@pytest.mark.parametrize("kind", KINDS, ids="-".join)
def test_a_document_does_not_depend_on_its_batch(trained, kind):
    _, folder, model = trained(*kind)
    texts = [*texts_of(kind[0]), " ".join(texts_of(kind[0])), "", None, texts_of(kind[0])[0].upper()]
    alone = [model.annotate([text])[0] for text in texts]
    assert elcore.load(folder).annotate(texts[::-1] * 3) == alone[::-1] * 3


@pytest.mark.parametrize("kind", KINDS[:2] + KINDS[3:], ids="-".join)
def test_capitals_and_lower_case_give_the_same_mentions(trained, kind):
    model, seen = trained(*kind)[2], examples("nl", "train")
    upper, lower = (model.annotate([change(each.text) for each in seen]) for change in (str.upper, str.lower))
    assert tagging_scores(upper, lower)["f1"] > 0.97
    assert tagging_scores([each.mentions for each in seen], upper)["f1"] > 0.6


def test_a_very_long_document_is_covered_to_its_end(trained):
    model = trained("nl", "lstm", "crf")[2]
    example = examples("nl", "train")[0]
    line = f"😀 {example.text}\n\n"
    copies = 1_200_000 // len(line)
    text = line * copies
    (mentions,) = model.annotate([text])
    assert all(text[each.start : each.end] == each.text for each in mentions)
    assert [each.start for each in mentions] == [
        2 + copy * len(line) + each.start for copy in range(copies) for each in example.mentions
    ]


@pytest.mark.parametrize("way", [torch.int8, torch.int16, torch.float32])
def test_integer_arithmetic_follows_torchs_lstm(trained, monkeypatch, way):
    model = trained("nl", "lstm", "crf")[2]
    encoder, tokens = model.tagger.encoder, model.tokenizer(texts_of("nl") * 8)
    parts = [*encoder.embedder.form_parts(tokens), encoder.embedder.mark_part(tokens, None)]
    native = encoder(tokens, None)
    monkeypatch.setattr(int8, "fast_integers", lambda: way)
    scores = int8.Int8Network(encoder.lstm, encoder.output)(int8.rounded_inputs(parts), tokens.sentences)
    assert torch.equal(scores, native)

    reference = torch.nn.LSTM(encoder.width, encoder.lstm.forwards.hidden_size, bidirectional=True)
    reference.load_state_dict(
        encoder.lstm.forwards.state_dict()
        | {f"{name}_reverse": value for name, value in encoder.lstm.backwards.state_dict().items()}
    )
    inputs = sum(part.gather() for part in parts).tanh().split(np.diff(tokens.sentences).tolist())
    expected = encoder.output(torch.cat([reference(sentence)[0] for sentence in inputs]))
    for ours in (scores, encoder.in_floats(parts, tokens.sentences)):
        assert (ours - expected).abs().mean() < 0.01 * expected.abs().mean()


def test_integer_products_are_exact_in_every_shape():
    random = np.random.default_rng(0)
    for n_rows, n_inputs, n_outputs in [(8, 192, 32), *random.integers(1, 50, (100, 3))]:
        inputs, weights = (
            random.integers(-128, 128, shape, np.int8) for shape in ((n_rows, n_inputs), (n_inputs, n_outputs))
        )
        out = np.full((n_rows + 1, n_outputs), 7, np.int32)
        int_products.multiply(inputs, int_products.in_panels(weights), out[:-1])
        assert (out[:-1] == inputs.astype(int) @ weights).all() and (out[-1] == 7).all()


@pytest.mark.parametrize("way", [torch.int8, torch.int16])
@pytest.mark.parametrize("n_threads", [1, 2])
def test_a_rounded_layer_follows_the_exact_one_although_some_inputs_are_huge(monkeypatch, way, n_threads):
    for module in int8, int8_layers:
        monkeypatch.setattr(module, "fast_integers", lambda: way)
    monkeypatch.setattr(torch, "get_num_threads", lambda: n_threads)
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(64, 40).requires_grad_(False), torch.randn(3, 200, 64)
    inputs[..., 5] *= 100
    layer.weight[:, 5] /= 100
    found = int8_layers.RoundedLayer(layer, inputs.abs().amax((0, 1)))(inputs)
    assert (found - layer(inputs)).norm() < 0.04 * layer(inputs).norm()


@pytest.mark.parametrize(("max_error", "is_rounded"), [(0.1, True), (0.0, False)])
def test_a_transformer_keeps_its_floats_if_rounding_changes_too_much(trained, monkeypatch, max_error, is_rounded):
    _, folder, _ = trained("nl", "transformer", "crf")
    monkeypatch.setattr(int8_layers, "_MAX_ERROR", max_error)
    monkeypatch.setattr("elcore.tagger.transformer.fast_integers", lambda: torch.int16)
    model, floats = elcore.load(folder), elcore.load(folder)
    floats.tagger.encoder.may_round = False
    found, expected = (each.annotate(texts_of("nl")) for each in (model, floats))
    assert (found != expected) == is_rounded
    assert tagging_scores(expected, found)["f1"] > 0.98


def test_a_word_hears_only_its_other_occurrences_in_its_document():
    tokens = Tokenizer("nl")(["Gent en GENT", "Gent"])
    outputs = torch.tensor([[0.0, 6, 0, 0], [0, 5, 0, 0], [1, 3, 0, 0], [2, 9, 0, 0]])
    # Gates of 0 speak and listen by half: half of (message / 2) / (1/2 + 1/4) is a third of the message.
    assert share_in_document(outputs, tokens)[:, 0].tolist() == pytest.approx([1, 0, 3, 2])


def test_windows_hold_every_piece_in_one_core_with_context():
    documents = np.cumsum([0, 5, 0, 100, 101, 1000])
    starts, stops, cores = windows(documents, 100)
    assert (stops - starts).max() <= 100
    for piece in range(documents[-1]):
        window, document = cores.searchsorted(piece, "right") - 1, documents.searchsorted(piece, "right") - 1
        assert documents[document] <= starts[window] <= max(documents[document], piece - 24)
        assert documents[document + 1] >= stops[window] >= min(documents[document + 1], piece + 25)


def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    def die_in_third_epoch(message):
        if message.startswith("Epoch 3/"):
            raise KeyboardInterrupt

    undisturbed, _ = train(recipe(epochs=5), lambda _: None)
    with pytest.raises(KeyboardInterrupt):
        train(recipe(epochs=5), die_in_third_epoch, tmp_path / "checkpoint.pt")
    messages = []
    resumed, _ = train(recipe(epochs=5), messages.append, tmp_path / "checkpoint.pt")
    assert [message.split(":")[0] for message in messages] == ["Resuming after epoch 3.", "Epoch 4/5", "Epoch 5/5"]
    torch.testing.assert_close(resumed.tagger.state_dict(), undisturbed.tagger.state_dict(), rtol=0, atol=0)
    other_seed, _ = train(recipe(epochs=5, seed=1), lambda _: None)
    assert not torch.equal(other_seed.tagger.head.transitions, resumed.tagger.head.transitions)


def test_a_full_cache_starts_afresh(trained):
    _, folder, roomy = trained("nl", "lstm", "crf")
    small = elcore.load(folder)
    small.tagger.encoder.embedder.channels[0]._vectors._capacity = 20
    assert [small.annotate([text])[0] for text in texts_of("nl")] == roomy.annotate(pa.chunked_array([texts_of("nl")]))


def test_other_folders_and_newer_formats_are_refused(trained, tmp_path):
    with pytest.raises(InputError, match="not a model folder"):
        elcore.load(tmp_path)
    about = Path(shutil.copytree(trained("nl", "crf", "crf")[1], tmp_path / "newer"), "model.json")
    about.write_text(json.dumps(json.loads(about.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match="Upgrade Yearmark"):
        elcore.load(about.parent)


def test_saving_a_loaded_transformer_keeps_every_bit(trained, tmp_path):
    _, folder, loaded = trained("nl", "transformer", "crf")
    elcore.load(folder).save(tmp_path)
    weights = "tagger/encoder/model.safetensors"
    torch.testing.assert_close(load_file(tmp_path / weights), load_file(folder / weights), rtol=0, atol=0)
    assert elcore.model_id(tmp_path) == loaded.id


@pytest.mark.parametrize("umask", [0o022, 0o007])
def test_every_file_follows_the_umask(trained, tmp_path, umask):
    before = os.umask(umask)
    try:
        trained("nl", "transformer", "crf")[0].save(tmp_path)
    finally:
        os.umask(before)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.rglob("*") if path.is_file()} == {0o666 & ~umask}


@pytest.mark.parametrize("kind", KINDS, ids="-".join)
def test_new_types_leave_the_scores_of_the_old_ones(trained, kind):
    base = Model.load(trained(*kind)[1], "cpu", None, None, exact=True).tagger
    wider = with_types(base, ["EVENT", "PER"]).eval()
    assert wider.architecture.types == (*base.architecture.types, "EVENT")
    tokens = base.tokenizer(texts_of(kind[0]))
    torch.testing.assert_close(wider(tokens, None)[:, : base.head.n_scores], base(tokens, None), atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", KINDS[:2] + KINDS[3:], ids="-".join)
def test_going_on_from_a_base_adds_a_type_and_keeps_the_others(trained, kind):
    _, folder, before = trained(*kind)
    seen = examples("nl", "train")
    events = [joined([f"{each.text} Daarna begon ", ("Pukkelpop", "EVENT"), "."]) for each in seen[:40]]
    base = Model.load(folder, "cpu", None, None, exact=True)
    model, _ = train(Recipe(base.tokenizer, events, [], kind[1], base=base, epochs=25), lambda _: None)
    assert [(each.text, each.type) for each in model.annotate(["Daarna begon Pukkelpop."])[0]] == [
        ("Pukkelpop", "EVENT")
    ]
    others = [each.text for each in seen[40:]]
    assert tagging_scores(before.annotate(others), model.annotate(others))["f1"] > 0.85


def test_a_compact_model_is_smaller_and_finds_the_same(trained, tmp_path):
    _, folder, model = trained("nl", "lstm", "crf")
    elcore.load(folder).save(tmp_path, compact=True)
    sizes = [(each / "tagger/weights.safetensors").stat().st_size for each in (folder, tmp_path)]
    assert sizes[1] < 0.8 * sizes[0]
    assert tagging_scores(*(each.annotate(texts_of("nl")) for each in (model, elcore.load(tmp_path))))["f1"] > 0.98
