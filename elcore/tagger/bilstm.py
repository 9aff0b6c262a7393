"""A bidirectional LSTM over sequences that lie end to end."""

import numpy as np
import torch
from torch import Tensor, nn

from elcore.arrays import length_buckets
from elcore.devices import mixed_precision

_CALL_COST = 300  # What one more call costs on a CPU, in tokens of padding.


class BiLSTM(nn.Module):
    """Runs each direction over padded buckets of similar length, which is much faster than a packed sequence."""

    def __init__(self, input_width: int, hidden_width: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(input_width, hidden_width)
        self.backwards = nn.LSTM(input_width, hidden_width)

    def forward(self, inputs: Tensor, offsets: np.ndarray) -> Tensor:
        """Map inputs [tokens, input_width] to [tokens, 2 * hidden_width]; `offsets` bounds the sequences."""
        buckets = length_buckets(np.diff(offsets), _CALL_COST)
        return torch.cat([self._run(inputs, offsets, buckets, reverse) for reverse in (False, True)], 1)

    def _run(self, inputs: Tensor, offsets: np.ndarray, buckets: list[np.ndarray], reverse: bool) -> Tensor:
        lstm = self.backwards if reverse else self.forwards
        outputs, slots, n_slots = [inputs.new_zeros(0, lstm.hidden_size)], np.empty(len(inputs), np.int64), 0
        for bucket in buckets:
            first, stop = offsets[bucket], offsets[bucket + 1]
            steps = np.arange(stop[0] - first[0])[:, None]
            real = steps < stop - first
            rows = np.where(real, stop - 1 - steps if reverse else first + steps, 0)
            slots[rows[real]] = n_slots + np.flatnonzero(real)
            n_slots += rows.size
            padded = inputs.index_select(0, torch.from_numpy(rows.ravel()).to(inputs.device)).view(*rows.shape, -1)
            with mixed_precision(inputs.device):
                outputs.append(lstm(padded)[0].flatten(0, 1).to(inputs.dtype))
        return torch.cat(outputs).index_select(0, torch.from_numpy(slots).to(inputs.device))
