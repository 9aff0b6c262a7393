"""Weight files. A compact one holds each large table as 8-bit integers, with a step size for each row."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

_STEPS = ":steps"
_MIN_ROWS = 1000


def write_weights(weights: dict[str, Tensor], path: Path, compact: bool) -> None:
    stored = dict(weights)
    for name, value in weights.items():
        if compact and value.dim() == 2 and len(value) >= _MIN_ROWS:
            steps = (value.abs().amax(1, keepdim=True) / 127).clamp(min=1e-6)
            stored[name] = (value.float() / steps).round().clamp(-127, 127).to(torch.int8)
            stored[name + _STEPS] = steps
    save_file(stored, path)


def read_weights(path: Path) -> dict[str, Tensor]:
    weights = load_file(path)
    for name in [name for name in weights if name + _STEPS in weights]:
        weights[name] = weights[name] * weights.pop(name + _STEPS)
    return weights
