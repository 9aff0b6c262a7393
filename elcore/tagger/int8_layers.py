"""A transformer's linear layers on a CPU, in 8-bit integers. Each piece's state is rounded with a scale of its own."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from elcore.devices import fast_integers
from elcore.jit import kernel
from elcore.tagger.int8 import Int8Linear

_MAX_ERROR = 0.1  # Of a piece's last state on average, relative to its length.
_ROWS_AT_ONCE = 256  # Their products stay in the processor's cache until they are scaled.


class RoundedLayer:
    """Stands in for the `forward` of a linear layer, given the largest value seen in each of its inputs.

    A few inputs of a transformer are many times larger than the rest, which rounding would then erase. So the weights
    take over half of each input's size, on a log scale.
    """

    def __init__(self, layer: nn.Linear, largest: Tensor) -> None:
        weight = layer.weight.detach().float()
        sizes = largest.clamp(min=float(largest.median()) + 1e-6).sqrt()
        self._shrink = (1 / sizes).numpy()
        bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias.float()
        self._layer = Int8Linear(weight * sizes, bias)

    def __call__(self, inputs: Tensor) -> Tensor:
        rows = inputs.detach().flatten(0, -2).float().contiguous().numpy()
        outputs = torch.empty(len(rows), len(self._layer.bias))

        def fill(first: int) -> None:
            part = slice(first, first + _ROWS_AT_ONCE)
            rounded, peaks = _round_rows(rows[part], self._shrink)
            products = torch.empty(outputs[part].shape, dtype=torch.int32)
            self._layer.multiply(torch.from_numpy(rounded), products)
            _scale_back(products.numpy(), peaks, self._layer.scale, self._layer.bias, outputs[part].numpy())

        n_threads = 1 if fast_integers() == torch.int8 else torch.get_num_threads()  # torch's product has its own.
        firsts = range(0, len(rows), _ROWS_AT_ONCE)
        if n_threads > 1:
            with ThreadPoolExecutor(n_threads) as pool:
                list(pool.map(fill, firsts))
        else:
            for first in firsts:
                fill(first)
        return outputs.view(*inputs.shape[:-1], -1).to(inputs.dtype)


@torch.no_grad()
def round_layers(network: Any, probe: Tensor) -> None:
    """Let the network multiply in integers, unless that changes its states for the pieces in `probe` too much."""
    largest: dict[nn.Module, Tensor] = {}

    def note_inputs(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        seen = inputs[0].flatten(0, -2).abs().amax(0).float()
        largest[layer] = torch.maximum(largest.get(layer, seen), seen)

    layers = [module for module in network.modules() if type(module) is nn.Linear]
    hooks = [layer.register_forward_pre_hook(note_inputs) for layer in layers]
    expected = network(input_ids=probe).last_hidden_state.float()
    for hook in hooks:
        hook.remove()
    used = [layer for layer in layers if layer in largest]
    for layer in used:
        layer.forward = RoundedLayer(layer, largest[layer])  # type: ignore[method-assign, assignment]
    errors = (network(input_ids=probe).last_hidden_state - expected).norm(dim=2) / expected.norm(dim=2)
    if not errors.mean() <= _MAX_ERROR:  # Also if it is NaN.
        for layer in used:
            del layer.forward


@kernel
def _round_rows(rows: np.ndarray, shrink: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row times `shrink` in steps of 1/127 of its peak, and the peaks."""
    rounded, peaks = np.empty(rows.shape, np.int8), np.empty(len(rows), np.float32)
    sizes = np.empty(len(shrink), np.float32)
    bits = sizes.view(np.int32)  # Positive floats sort as their bits do, and the maximum of integers vectorizes.
    for row in range(len(rows)):
        for j in range(len(shrink)):
            sizes[j] = abs(rows[row, j] * shrink[j])
        highest = np.int32(0)
        for j in range(len(shrink)):
            highest = max(highest, bits[j])
        peaks[row] = max(np.int32(highest).view(np.float32), np.float32(1e-20))
        factor = np.float32(127) / peaks[row]
        for j in range(len(shrink)):
            rounded[row, j] = np.int32(np.rint(rows[row, j] * shrink[j] * factor))
    return rounded, peaks


@kernel
def _scale_back(products: np.ndarray, peaks: np.ndarray, scale: np.ndarray, bias: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(products)):
        peak = peaks[row]
        for j in range(len(scale)):
            out[row, j] = np.float32(products[row, j]) * scale[j] * peak + bias[j]
