"""The GPU path, on a real GPU where there is one and else on a simulated one."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import elcore
from elcore import worker
from elcore.budget import Budget
from elcore.errors import InputError
from elcore.linker.linker import Trust
from elcore.model import Model
from elcore.scoring import tagging_scores
from elcore.text import Spans, Tokenizer
from elcore.training.recipe import Recipe, train
from tests.elcore.linker import test_training as namesakes
from tests.elcore.simulated_gpu import SimulatedGpu
from tests.elcore.small_models import KINDS, texts_of

HAS_GPU = torch.cuda.is_available()


@pytest.fixture
def on_gpu(monkeypatch):
    """Inside `with on_gpu():`, the device `cuda` exists."""
    if HAS_GPU:
        return torch.no_grad

    class Simulation(SimulatedGpu):
        def __enter__(self):
            monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
            return super().__enter__()

        def __exit__(self, *error):
            monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
            return super().__exit__(*error)

    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: False)
    monkeypatch.setattr(torch.backends.cudnn, "is_acceptable", lambda _: False)
    threads = partial(ThreadPoolExecutor, initializer=SimulatedGpu().__enter__)
    monkeypatch.setattr("elcore.model.ThreadPoolExecutor", threads)
    return Simulation


def test_the_gpu_refuses_mixed_devices_and_numpy(on_gpu):
    with on_gpu():
        ones = torch.ones(2).to("cuda")
        with pytest.raises(RuntimeError, match="same device"):
            ones + torch.ones(2)
        with pytest.raises(TypeError, match="numpy"):
            (2 * ones).numpy()
        assert (2 * ones).cpu().numpy().tolist() == [2, 2]


@pytest.mark.parametrize("kind", KINDS, ids="-".join)
def test_a_gpu_finds_what_a_cpu_finds_in_one_batch_or_in_many(trained, on_gpu, kind):
    _, folder, on_cpu = trained(*kind)
    texts = [*texts_of(kind[0]), " ".join(texts_of(kind[0])), "", texts_of(kind[0])[0].upper()]
    with on_gpu():
        model = elcore.load(folder, "cuda")
        assert model.tagger.calibration.is_cuda
        at_once = model.annotate(texts)
        model = elcore.load(folder, "cuda")
        model._budget = Budget(400)
        in_threads = model.annotate(texts)
    assert tagging_scores(on_cpu.annotate(texts), at_once)["f1"] > 0.95  # The two round differently.
    assert tagging_scores(in_threads, at_once)["f1"] == 1


def test_the_linkers_network_gives_the_cpus_scores(on_gpu, tmp_path):
    texts = namesakes.examples(namesakes.NAMES, 300, 0)
    kb = namesakes.kb_of(namesakes.entities(namesakes.NAMES))
    model, _ = train(Recipe(Tokenizer("nl"), texts[:2], texts[-40:], kb=kb, links=texts[2:-40], epochs=4), print)
    linker = copy(model.linker)
    linker.trust = Trust(network=1)
    Model(model.tagger, linker).save(tmp_path)

    def probabilities(device):
        loaded = elcore.load(tmp_path, device, min_link_score=0)
        tokens = loaded.tokenizer([each.text for each in texts])
        mentions = [each.mentions[0] for each in texts]
        first, stop = tokens.cover(np.arange(len(texts)), *np.array([(each.start, each.end) for each in mentions]).T)
        return loaded.linker.link(tokens, Spans(first, stop, 0 * first), loaded.types)[1]

    expected = probabilities("cpu")
    with on_gpu():
        found = probabilities("cuda")
    assert np.nanstd(expected) > 0
    assert np.isclose(found, expected, atol=0.03, equal_nan=True).mean() > 0.95


def fail_above(limit, size_of, function):
    def limited(*arguments, **named):
        if size_of(*arguments, **named) > limit:
            raise torch.OutOfMemoryError
        return function(*arguments, **named)

    return limited


def test_without_memory_a_batch_is_halved(trained, monkeypatch):
    _, folder, roomy = trained("nl", "lstm", "crf")
    model = elcore.load(folder)
    monkeypatch.setattr(model.tagger, "tag", fail_above(4, lambda tokens, *_: len(tokens.texts), model.tagger.tag))
    assert model.annotate(texts_of("nl")) == roomy.annotate(texts_of("nl"))


def test_without_memory_one_long_document_is_read_in_fewer_windows_at_a_time(trained, monkeypatch):
    _, folder, roomy = trained("nl", "transformer", "crf")
    model, text = elcore.load(folder), " ".join(texts_of("nl"))
    network = model.tagger.encoder.network
    monkeypatch.setattr(network, "forward", fail_above(2, lambda input_ids, **_: len(input_ids), network.forward))
    assert model.annotate([text]) == roomy.annotate([text])


def test_a_budget_grows_back_and_fails_only_on_a_single_item():
    budget, sizes = Budget(64), np.ones(5000, np.int64)
    tight = budget.spend(sizes[:100], fail_above(3, lambda rows: rows.stop - rows.start, lambda rows: rows))
    assert [row for rows in tight for row in range(rows.start, rows.stop)] == list(range(100))
    assert max(budget.spend(sizes, lambda rows: rows.stop - rows.start)) == 64
    with pytest.raises(torch.OutOfMemoryError):
        budget.spend(sizes, fail_above(0, lambda rows: 1, print))


def test_a_worker_frees_the_model_that_it_used_longest_ago(trained, monkeypatch):
    monkeypatch.setattr(worker, "_MODELS", {})

    def load(kind):
        folder = trained(*kind)[1]
        model = worker.load_once(str(folder), elcore.model_id(folder), torch.get_num_threads())
        return weakref.ref(model.tagger.encoder.embedder.channels[0])

    first, second, again, third = map(load, (KINDS[0], KINDS[1], KINDS[0], KINDS[2]))
    gc.unfreeze()
    assert first() is again() is not None
    assert second() is None
    assert third() is not None


def test_shares_leave_room_for_each_process_context(monkeypatch):
    fractions, gigabyte = [], 1 << 30
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(total_memory=16 * gigabyte))
    monkeypatch.setattr(torch.cuda, "set_per_process_memory_fraction", lambda share, _: fractions.append(share))
    worker._claim("0", 0.25)
    assert fractions == [3 / 16]
    with pytest.raises(InputError, match=r"Raise spark\.task\.resource\.gpu\.amount"):
        worker._claim("0", 0.05)


@pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
def test_a_real_shortage_of_memory_changes_no_mention(trained):
    _, folder, _ = trained("nl", "lstm", "crf")
    texts = texts_of("nl") * 300
    model = elcore.load(folder, "cuda")
    expected = model.annotate(texts)
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + (100 << 20)) / total)
    try:
        assert tagging_scores(expected, model.annotate(texts))["f1"] == 1
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert model._budget.size < model._budget.most
