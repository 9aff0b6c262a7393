"""Teaching a trained `lstm` which text it need not read. The gate learns from the tagger's own mentions."""

from collections.abc import Callable, Iterator, Sequence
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
from elcore.text import Tokens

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
    held_out, learned = texts[::_HELD_OUT_EVERY], [text for row, text in enumerate(texts) if row % _HELD_OUT_EVERY]
    expected = Model(tagger).annotate(held_out)
    if sum(map(len, expected)) < MIN_MENTIONS or not any(_token_batches(tagger, learned)):
        return
    inputs, first, stop = _tagged(tagger, learned)
    weights = _fit(inputs, ranges(first, stop))
    inputs, first, stop = _tagged(tagger, held_out)
    if not len(first):
        return
    scores_in_mentions = Gate(weights).scores(inputs)[ranges(first, stop)]
    best_of_mention = np.maximum.reduceat(scores_in_mentions, offsets_of(stop - first)[:-1])
    weights["threshold"] = torch.tensor(np.quantile(best_of_mention, _MISSED, method="lower"))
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
    for tokens in _token_batches(tagger, texts):
        _, read = tagger.read(tokens)
        n_read += read.offsets[-1]
        n_tokens += len(tokens)
    return 1 - n_read / max(1, n_tokens)


def spread_sample(texts: Sequence[str], characters: int) -> list[str]:
    """Return every n-th text, so that about so many characters are left at most."""
    step = 1 + sum(map(len, texts)) // characters
    return list(texts[::step])


def _token_batches(tagger: Tagger, texts: Sequence[str]) -> Iterator[Tokens]:
    """Yield no batch that is without tokens."""
    cuts = budget_groups(np.array(list(map(len, texts)), np.int64), _BATCH_CHARACTERS)
    for first, stop in pairwise(cuts):
        if len(tokens := tagger.tokenizer(texts[first:stop])):
            yield tokens


@torch.no_grad()
def _tagged(tagger: Tagger, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rounded vectors of the tokens that a gate would judge, and where the mentions among them lie."""
    assert isinstance(tagger.encoder, LstmEncoder)
    parts, n_before = [], 0
    for tokens in _token_batches(tagger, texts):
        is_judged, spans = ~lacks_case(tokens), tagger.spans(tokens)
        judged = spans.select(is_judged[spans.first])
        vectors, _ = tagger.encoder.rounded(tokens, tagger.dictionary)
        places = n_before + offsets_of(is_judged)  # Of each token, among those judged in all batches.
        parts.append((vectors[is_judged], places[judged.first], places[judged.stop]))
        n_before = places[-1]
    inputs, first, stop = map(np.concatenate, zip(*parts, strict=True))
    return inputs, first, stop


@torch.enable_grad()
def _fit(inputs: np.ndarray, in_names: np.ndarray) -> dict[str, Tensor]:
    """Learn to tell the rows `in_names` from the others. Half of each batch is drawn from `in_names`."""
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
