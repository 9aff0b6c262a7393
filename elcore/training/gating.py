"""Teaching a trained `lstm` which text it need not read. The gate learns from the tagger's own mentions."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from elcore.arrays import budget_groups, offsets_of, ranges
from elcore.model import Model
from elcore.scoring import tagging_scores
from elcore.tagger.encoders import LstmEncoder
from elcore.tagger.gate import Gate, lacks_case
from elcore.tagger.tagger import Tagger

_MAX_CHARACTERS = 6_000_000
MIN_MENTIONS = 2000  # Among the held-out texts. Fewer cannot show how rarely a name is missed.
_HELD_OUT_EVERY = 4
_MISSED = 0.0005  # The share of held-out mentions of which no token passes.
_REACHES = (6, 12, 1000)  # In tokens. The last is a whole sentence.
_MIN_AGREEMENT, _MIN_SKIPPED = 0.995, 0.15
_HIDDEN_WIDTH, _STEPS, _BATCH, _RATE, _DROPOUT = 32, 3000, 512, 0.01, 0.1
_BATCH_CHARACTERS = 500_000


def add_gate(tagger: Tagger, texts: Sequence[str], report: Callable[[str], None]) -> None:
    """Give the tagger a gate, if held-out texts show that one saves time and changes next to nothing."""
    if not isinstance(tagger.encoder, LstmEncoder):
        return
    device, tagger.gate = tagger.calibration.device, None
    try:
        _add_on_cpu(tagger.cpu().eval(), spread_sample(texts, _MAX_CHARACTERS), report)
    finally:
        tagger.to(device).eval()


def _add_on_cpu(tagger: Tagger, texts: list[str], report: Callable[[str], None]) -> None:
    held_out = texts[::_HELD_OUT_EVERY]
    expected = Model(tagger).annotate(held_out)
    if sum(map(len, expected)) < MIN_MENTIONS or len(texts) < _HELD_OUT_EVERY:
        return
    inputs, first, stop = _tagged(tagger, [text for row, text in enumerate(texts) if row % _HELD_OUT_EVERY])
    weights = _fit(inputs, ranges(first, stop))
    inputs, first, stop = _tagged(tagger, held_out)
    if not len(first):
        return
    surest = np.maximum.reduceat(Gate(weights).scores(inputs)[ranges(first, stop)], offsets_of(stop - first)[:-1])
    weights["threshold"] = torch.tensor(np.quantile(surest, _MISSED, method="lower"))
    for reach in _REACHES:
        tagger.gate = Gate(weights | {"reach": torch.tensor(reach)})
        agreement = tagging_scores(expected, Model(tagger).annotate(held_out))["f1"]
        skipped = skipped_share(tagger, held_out)
        if agreement >= _MIN_AGREEMENT and skipped >= _MIN_SKIPPED:
            report(f"The gate skips {skipped:.0%} of held-out text; {agreement:.2%} of the mentions stay the same.")
            return
    tagger.gate = None


def skipped_share(tagger: Tagger, texts: Sequence[str]) -> float:
    n_read = n_tokens = 0
    for part in _batches(texts):
        if len(tokens := tagger.tokenizer(part)):
            n_read, n_tokens = n_read + tagger.read(tokens)[1].offsets[-1], n_tokens + len(tokens)
    return 1 - n_read / max(1, n_tokens)


def spread_sample(texts: Sequence[str], characters: int) -> list[str]:
    return list(texts[:: 1 + sum(map(len, texts)) // characters])


def _batches(texts: Sequence[str]) -> list[Sequence[str]]:
    cuts = budget_groups(np.array(list(map(len, texts)), np.int64), _BATCH_CHARACTERS)
    return [texts[first:stop] for first, stop in pairwise(cuts)]


@torch.no_grad()
def _tagged(tagger: Tagger, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rounded vectors of the tokens that a gate would judge, and where the mentions among them lie."""
    assert isinstance(tagger.encoder, LstmEncoder)
    parts, n_before = [], 0
    for tokens in filter(len, map(tagger.tokenizer, _batches(texts))):
        is_judged = ~np.repeat(lacks_case(tokens), np.diff(tokens.sentences))
        first, stop, _ = (spans := tagger.spans(tokens)).select(is_judged[spans.first])
        places = n_before + offsets_of(is_judged)
        parts.append((tagger.encoder.rounded(tokens, tagger.dictionary)[0][is_judged], places[first], places[stop]))
        n_before = places[-1]
    inputs, first, stop = map(np.concatenate, zip(*parts, strict=True))
    return inputs, first, stop


@torch.enable_grad()
def _fit(inputs: np.ndarray, in_names: np.ndarray) -> dict[str, Tensor]:
    """Half of each batch is tokens of names."""
    random, labels = np.random.default_rng(0), np.zeros(len(inputs), np.float32)
    labels[in_names] = 1
    torch.manual_seed(0)
    hidden, output = nn.Linear(inputs.shape[1], _HIDDEN_WIDTH), nn.Linear(_HIDDEN_WIDTH, 1)
    network = nn.Sequential(nn.Dropout(_DROPOUT), hidden, nn.ReLU(), output)
    optimizer = torch.optim.AdamW(network.parameters(), _RATE)
    rates = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, _STEPS)
    for _ in range(_STEPS if len(in_names) else 0):
        rows = np.r_[random.integers(len(inputs), size=_BATCH // 2), random.choice(in_names, _BATCH // 2)]
        logits = network(torch.from_numpy(inputs[rows]) / 127)[:, 0]
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits, torch.from_numpy(labels[rows])).backward()
        optimizer.step()
        rates.step()
    return {"weight": hidden.weight.detach(), "bias": hidden.bias.detach(), "output": output.weight.detach()[0]}
