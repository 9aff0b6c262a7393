"""The `lstm` encoder's arithmetic on a CPU, in 8-bit integers.

Inputs and states lie between -1 and 1, so one fixed scale serves both. Integer products are exact, which makes a
token's scores independent of the rest of its batch.
"""

import numpy as np
import torch
from torch import Tensor, nn

from elcore.devices import fast_integers
from elcore.jit import kernel
from elcore.tagger import int_products
from elcore.tagger.bilstm import BiLSTM
from elcore.tagger.embedder import Part

_ONE = np.float32(127)
_HALF = np.float32(0.5)
_MAX_LANES = 192  # Keeps a step's products in the second-level cache.
_OUTPUT_STEPS = 16


class Int8Linear:
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        steps = weight.detach().abs().amax(1).clamp(min=1e-9) / 127
        self.scale, self.bias = (steps / 127).numpy(), bias.detach().numpy()
        self._weight = (weight.detach() / steps[:, None]).round().T.contiguous().to(fast_integers())
        if self._weight.dtype == torch.int16:
            self._weight = torch.from_numpy(int_products.in_panels(self._weight.numpy()))

    def multiply(self, inputs: Tensor, out: Tensor) -> None:
        """Write the int32 product, which is still to be multiplied by `scale` and added to `bias`."""
        if self._weight.dtype == torch.int8:
            torch._int_mm(inputs, self._weight, out=out)
        elif self._weight.dtype == torch.int16:
            int_products.multiply(inputs.numpy(), self._weight.numpy(), out.numpy())
        else:  # The sums stay below 2**24, so float32 gives the same integers.
            out.copy_(inputs.float() @ self._weight)


class Int8Network:
    """Computes `output(lstm(inputs))`, from `rounded_inputs`.

    Sentences are laid end to end in lanes that are read side by side, and all arrays are [steps, lanes, ...].
    """

    def __init__(self, lstm: BiLSTM, output: nn.Linear) -> None:
        self._hidden_width = lstm.forwards.hidden_size
        self._output = Int8Linear(output.weight, output.bias)
        self._directions = [_gate_layer(direction) for direction in (lstm.forwards, lstm.backwards)]

    def __call__(self, inputs: np.ndarray, sentences: np.ndarray) -> Tensor:
        if not len(inputs):
            return torch.zeros(0, len(self._output.bias))
        tokens, firsts, lasts = _lay_out(sentences)
        inputs = inputs.take(tokens, 0)
        states = np.empty((2, *tokens.shape, self._hidden_width), np.int8)
        self._sweep(self._directions[0], inputs, firsts, states[0], range(len(tokens)))
        self._sweep(self._directions[1], inputs, lasts, states[1], range(len(tokens))[::-1])
        scores = np.empty((sentences[-1], len(self._output.bias)), np.float32)
        for step in range(0, len(tokens), _OUTPUT_STEPS):
            steps = slice(step, step + _OUTPUT_STEPS)
            both = torch.from_numpy(np.concatenate(states[:, steps], 2)).flatten(0, 1)
            products = torch.empty(len(both), scores.shape[1], dtype=torch.int32)
            self._output.multiply(both, products)
            _rescale(products.numpy(), self._output.scale, self._output.bias, tokens[steps].ravel(), scores)
        return torch.from_numpy(scores)

    def _sweep(
        self, layer: Int8Linear, inputs: np.ndarray, resets: np.ndarray, states: np.ndarray, steps: range
    ) -> None:
        n_lanes, hidden = states.shape[1:]
        operands = torch.empty(n_lanes, inputs.shape[2] + hidden, dtype=torch.int8)
        products = torch.empty(n_lanes, 4 * hidden, dtype=torch.int32)
        cells, sums = np.zeros((n_lanes, hidden), np.float32), products.numpy()
        # Copying in 64-bit words is several times faster than in bytes.
        input_words, state_words, operand_words = (each.view(np.int64) for each in (inputs, states, operands.numpy()))
        for previous, step in zip((steps[0], *steps), steps, strict=False):
            _load(input_words[step], state_words[previous], resets[step], cells, operand_words)
            layer.multiply(operands, products)
            _activate(sums, layer.scale, layer.bias, cells, states[step])


def rounded_inputs(parts: list[Part]) -> np.ndarray:
    """Return `tanh(sum of parts)` for each token, in steps of 1/127."""
    inputs = np.empty((len(parts[0].rows), parts[0].table.shape[1]), np.int8)
    _embed(tuple(part.table.detach().numpy() for part in parts), tuple(part.rows for part in parts), inputs)
    return inputs


def _gate_layer(lstm: nn.LSTM) -> Int8Linear:
    """Join the two weight matrices, and halve the three sigmoid gates: sigmoid(x) is (1 + tanh(x / 2)) / 2."""
    input_weight, state_weight, input_bias, state_bias = lstm.parameters()
    factors = torch.tensor([0.5, 0.5, 1.0, 0.5]).repeat_interleave(lstm.hidden_size)
    return Int8Linear(
        torch.cat((input_weight, state_weight), 1) * factors[:, None], (input_bias + state_bias) * factors
    )


def _lay_out(sentences: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the token at each step of each lane (-1 past its end), and whether it starts and ends a sentence."""
    n_tokens = sentences[-1]
    n_lanes = min(_MAX_LANES, 1 + n_tokens // (4 * np.diff(sentences).max()))
    lanes = np.unique(sentences[np.searchsorted(sentences, np.arange(n_lanes + 1) * n_tokens // n_lanes)])
    tokens = lanes[:-1] + np.arange(np.diff(lanes).max())[:, None]
    tokens[tokens >= lanes[1:]] = -1
    is_boundary = np.zeros(n_tokens + 1, np.bool_)
    is_boundary[sentences] = True
    return tokens, is_boundary[tokens], is_boundary[tokens + 1]


@kernel
def _tanh(x: np.float32) -> np.float32:
    """A Padé approximant that vectorizes; its error is a fifth of one int8 step."""
    x = min(max(x, np.float32(-3.6)), np.float32(3.6))
    square = x * x
    numerator = x * (np.float32(945) + square * (np.float32(105) + square))
    return numerator / (np.float32(945) + square * (np.float32(420) + square * np.float32(15)))


@kernel
def _embed(tables: tuple[np.ndarray, ...], rows: tuple[np.ndarray, ...], out: np.ndarray) -> None:
    totals = np.empty((_MAX_LANES, out.shape[1]), np.float32)
    flat = totals.reshape(-1)
    for first in range(0, len(out), _MAX_LANES):
        inputs = out[first : first + _MAX_LANES].reshape(-1)
        flat[:] = 0
        for part in range(len(tables)):
            table, chosen = tables[part], rows[part][first : first + _MAX_LANES]
            for token in range(len(chosen)):
                for k in range(chosen.shape[1]):
                    row = chosen[token, k]
                    for j in range(out.shape[1]):
                        totals[token, j] += table[row, j]
        for j in range(len(inputs)):
            inputs[j] = np.int32(np.rint(_ONE * _tanh(flat[j])))


@kernel
def _load(inputs: np.ndarray, states: np.ndarray, resets: np.ndarray, cells: np.ndarray, operands: np.ndarray) -> None:
    """Put each lane's input and last state side by side; a new sentence starts from zero."""
    width = inputs.shape[1]
    for lane in range(len(inputs)):
        for j in range(width):
            operands[lane, j] = inputs[lane, j]
        kept = 0 if resets[lane] else -1
        for j in range(states.shape[1]):
            operands[lane, np.uint64(width + j)] = states[lane, j] & kept
        if not kept:
            for j in range(cells.shape[1]):
                cells[lane, j] = 0


@kernel
def _activate(products: np.ndarray, scale: np.ndarray, bias: np.ndarray, cells: np.ndarray, out: np.ndarray) -> None:
    """Finish one step from its products: update the cells and write the states."""
    n_lanes, hidden = cells.shape
    gates, openings = np.empty((4, hidden), np.float32), np.empty((n_lanes, hidden), np.float32)
    flat_gates = gates.reshape(-1)
    for lane in range(n_lanes):
        for j in range(4 * hidden):
            flat_gates[j] = _tanh(np.float32(products[lane, j]) * scale[j] + bias[j])
        for j in range(hidden):
            written, kept = _HALF + _HALF * gates[0, j], _HALF + _HALF * gates[1, j]
            cells[lane, j] = kept * cells[lane, j] + written * gates[2, j]
            openings[lane, j] = _HALF + _HALF * gates[3, j]
    states, flat_openings, flat_cells = out.reshape(-1), openings.reshape(-1), cells.reshape(-1)
    for j in range(len(states)):
        states[j] = np.int32(np.rint(_ONE * flat_openings[j] * _tanh(flat_cells[j])))


@kernel
def _rescale(products: np.ndarray, scale: np.ndarray, bias: np.ndarray, tokens: np.ndarray, scores: np.ndarray) -> None:
    for slot in range(len(tokens)):
        token = tokens[slot]
        for j in range(len(scale) if token >= 0 else 0):
            scores[token, j] = np.float32(products[slot, j]) * scale[j] + bias[j]
