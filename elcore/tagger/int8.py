"""The `lstm` encoder's arithmetic on a CPU, in 8-bit integers.

Inputs and states lie between -1 and 1, so one fixed scale serves both. Integer products are exact, which makes a
token's scores independent of the rest of its batch.
"""

import numpy as np
import torch
from torch import Tensor, nn

from elcore.devices import has_fast_int8
from elcore.jit import kernel
from elcore.tagger.bilstm import BiLSTM
from elcore.tagger.embedder import Part

_ONE = np.float32(127)
_HALF = np.float32(0.5)
_MAX_LANES = 192  # Keeps a step's products in the second-level cache.


class Int8Linear:
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        steps = weight.detach().abs().amax(1).clamp(min=1e-9) / 127
        self.scale, self.bias = (steps / 127).numpy(), bias.detach().numpy()
        rounded = (weight.detach() / steps[:, None]).round().T.contiguous()
        self._weight = rounded.to(torch.int8) if has_fast_int8() else rounded

    def multiply(self, inputs: Tensor, out: Tensor) -> None:
        """Write the int32 product, which is still to be multiplied by `scale` and added to `bias`."""
        if self._weight.dtype == torch.int8:
            torch._int_mm(inputs, self._weight, out=out)
        else:  # The sums stay below 2**24, so float32 gives the same integers.
            out.copy_(inputs.float() @ self._weight)


class Int8Network:
    """Computes `output(lstm(tanh(sum of parts)))`."""

    def __init__(self, lstm: BiLSTM, output: nn.Linear) -> None:
        self._hidden_width = lstm.forwards.hidden_size
        self._output = Int8Linear(output.weight, output.bias)
        self._directions = [
            Int8Linear(torch.cat((input_weight, state_weight), 1), input_bias + state_bias)
            for input_weight, state_weight, input_bias, state_bias in (
                lstm.forwards.parameters(),
                lstm.backwards.parameters(),
            )
        ]

    def __call__(self, parts: list[Part], sentences: np.ndarray) -> Tensor:
        inputs = _embed(tuple(part.table.detach().numpy() for part in parts), tuple(part.rows for part in parts))
        states = np.empty((len(inputs), 2 * self._hidden_width), np.int8)
        starts = np.zeros(len(inputs) + 1, np.bool_)
        starts[sentences] = True
        lanes = _lanes(sentences)
        for reverse, linear in enumerate(self._directions):
            self._sweep(linear, inputs, starts, lanes, bool(reverse), states)
        products = np.empty((len(inputs), len(self._output.bias)), np.int32)
        self._output.multiply(torch.from_numpy(states), torch.from_numpy(products))
        return torch.from_numpy(_rescale(products, self._output.scale, self._output.bias))

    def _sweep(
        self,
        linear: Int8Linear,
        inputs: np.ndarray,
        starts: np.ndarray,
        lanes: np.ndarray,
        reverse: bool,
        out: np.ndarray,
    ) -> None:
        n_lanes, hidden = len(lanes) - 1, self._hidden_width
        operands = np.zeros((n_lanes, inputs.shape[1] + hidden), np.int8)
        products, cells = np.zeros((n_lanes, 4 * hidden), np.int32), np.zeros((n_lanes, hidden), np.float32)
        operand_tensor, product_tensor = torch.from_numpy(operands), torch.from_numpy(products)
        for step in range(-1, int(np.diff(lanes).max())):
            if step >= 0:
                linear.multiply(operand_tensor, product_tensor)
            _advance(step, reverse, lanes, starts, inputs, products, linear.scale, linear.bias, cells, operands, out)


def _lanes(sentences: np.ndarray) -> np.ndarray:
    """Cut the tokens, between sentences, into runs of about equal length that are read side by side."""
    n_lanes = min(_MAX_LANES, 1 + sentences[-1] // max(32, np.diff(sentences).max()))
    return np.unique(sentences[np.searchsorted(sentences, np.arange(n_lanes + 1) * sentences[-1] // n_lanes)])


@kernel
def _tanh(x: np.float32) -> np.float32:
    """A Padé approximant that vectorizes; its error is a fifth of one int8 step."""
    x = min(max(x, np.float32(-3.6)), np.float32(3.6))
    square = x * x
    numerator = x * (np.float32(945) + square * (np.float32(105) + square))
    return numerator / (np.float32(945) + square * (np.float32(420) + square * np.float32(15)))


@kernel
def _sigmoid(x: np.float32) -> np.float32:
    return _HALF + _HALF * _tanh(_HALF * x)


@kernel
def _embed(tables: tuple[np.ndarray, ...], rows: tuple[np.ndarray, ...]) -> np.ndarray:
    width = tables[0].shape[1]
    inputs, total = np.empty((len(rows[0]), width), np.int8), np.empty(width, np.float32)
    for token in range(len(inputs)):
        total[:] = 0
        for part in range(len(tables)):
            table, chosen = tables[part], rows[part]
            for k in range(chosen.shape[1]):
                row = chosen[token, k]
                for j in range(width):
                    total[j] += table[row, j]
        for j in range(width):
            inputs[token, j] = np.int32(np.rint(_ONE * _tanh(total[j])))
    return inputs


@kernel
def _advance(
    step: int,
    reverse: bool,
    lanes: np.ndarray,
    starts: np.ndarray,
    inputs: np.ndarray,
    products: np.ndarray,
    scale: np.ndarray,
    bias: np.ndarray,
    cells: np.ndarray,
    operands: np.ndarray,
    states: np.ndarray,
) -> None:
    """Finish `step` in every lane from its products, and fill `operands` for the next: its input, then the state."""
    width, hidden = inputs.shape[1], cells.shape[1]
    gates = np.empty((4, hidden), np.float32)
    flat_gates = gates.reshape(4 * hidden)
    for lane in range(len(lanes) - 1):
        length = lanes[lane + 1] - lanes[lane]
        if step >= length:
            continue
        token = lanes[lane + 1] - 1 - step if reverse else lanes[lane] + step
        cell, state = cells[lane], operands[lane, width:]
        if step >= 0:
            for j in range(4 * hidden):
                flat_gates[j] = np.float32(products[lane, j]) * scale[j] + bias[j]
            for j in range(hidden):
                cell[j] = _sigmoid(gates[1, j]) * cell[j] + _sigmoid(gates[0, j]) * _tanh(gates[2, j])
            for j in range(hidden):
                state[j] = np.int32(np.rint(_ONE * _sigmoid(gates[3, j]) * _tanh(cell[j])))
            kept = states[token, hidden * reverse :]
            for j in range(hidden):
                kept[j] = state[j]
        if step + 1 < length:
            following = token - 1 if reverse else token + 1
            for j in range(width):
                operands[lane, j] = inputs[following, j]
            if starts[max(token, following)]:
                cell[:] = 0
                state[:] = 0


@kernel
def _rescale(products: np.ndarray, scale: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Turn the products into float32 scores, in their own memory."""
    scores = products.view(np.float32)
    row = np.empty(len(scale), np.float32)
    for token in range(len(products)):
        for j in range(len(scale)):
            row[j] = np.float32(products[token, j]) * scale[j] + bias[j]
        for j in range(len(scale)):
            scores[token, j] = row[j]
    return scores
