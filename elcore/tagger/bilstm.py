"""A bidirectional LSTM over sequences that lie end to end."""

from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import Tensor, nn

from elcore.arrays import length_buckets
from elcore.devices import mixed_precision

_CALL_COST = {"cpu": 300, "cuda": 50_000}  # What one more call costs, in tokens of padding.


class BiLSTM(nn.Module):
    """Runs each direction over padded buckets of similar length, which is much faster than a packed sequence."""

    def __init__(self, input_width: int, hidden_width: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(input_width, hidden_width)
        self.backwards = nn.LSTM(input_width, hidden_width)

    def forward(self, inputs: Tensor, offsets: np.ndarray) -> Tensor:
        """Map inputs [tokens, input_width] to [tokens, 2 * hidden_width]; `offsets` bounds the sequences."""
        lengths, device = np.diff(offsets), inputs.device
        buckets = []
        for rows in length_buckets(lengths, _CALL_COST[device.type]):
            firsts, sizes = torch.from_numpy(np.stack((offsets[rows], lengths[rows]))).to(device)
            buckets.append((firsts, sizes, int(lengths[rows[0]])))
        return torch.cat([self._run(inputs, buckets, reverse) for reverse in (False, True)], 1)

    def _run(self, inputs: Tensor, buckets: list[tuple[Tensor, Tensor, int]], reverse: bool) -> Tensor:
        lstm, n_tokens = self.backwards if reverse else self.forwards, len(inputs)
        outputs, tokens = [inputs.new_zeros(0, lstm.hidden_size)], [inputs.new_zeros(0, dtype=torch.int64)]
        for firsts, lengths, longest in buckets:
            steps = torch.arange(longest, device=inputs.device)[:, None]
            # Padding stands for one token more than there are.
            rows = torch.where(steps < lengths, firsts + (lengths - 1 - steps if reverse else steps), n_tokens)
            padded = inputs.index_select(0, rows.ravel() % n_tokens).view(*rows.shape, -1)
            with self._precision(inputs):
                outputs.append(lstm(padded)[0].flatten(0, 1).to(inputs.dtype))
            tokens.append(rows.ravel())
        token_in_slot = torch.cat(tokens)
        slots = token_in_slot.new_empty(n_tokens + 1)
        slots[token_in_slot] = torch.arange(len(token_in_slot), device=inputs.device)
        return torch.cat(outputs).index_select(0, slots[:-1])

    def _precision(self, inputs: Tensor) -> AbstractContextManager[object]:
        """A GPU annotates in float32. That costs it little, and rounding would make results depend on the batch."""
        if inputs.is_cuda and not self.training:
            return torch.backends.cudnn.flags(enabled=True, allow_tf32=False)
        return mixed_precision(inputs.device)
