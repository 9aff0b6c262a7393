"""What the processor at hand is fast at."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import torch

from elcore.errors import InputError


def choose_device(name: str) -> torch.device:
    """Resolve `auto` to a GPU where there is one. Asking for one where there is none is an error."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise InputError(
            f"{name}: torch {torch.__version__} finds no GPU here. Install its CUDA build, or use the CPU."
        )
    return torch.device(name)


def fast_float(device: torch.device) -> torch.dtype:
    """Return the 16-bit type that the device multiplies natively, or float32 if there is none."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    dtype = fast_float(device)
    return torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16)


@contextmanager
def threads_for(preset: str) -> Iterator[None]:
    """Keep the small presets on one thread. Their steps are so short that threads mostly wait for each other, and
    with one core busy elsewhere that makes them tens of times slower."""
    before = torch.get_num_threads()
    torch.set_num_threads(before if preset == "transformer" else 1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def fast_integers() -> torch.dtype:
    """Return the type in which this CPU multiplies matrices of small integers fastest."""
    capabilities = torch.cpu.get_capabilities()
    if capabilities.get("avx512_vnni"):
        return torch.int8
    return torch.int16 if capabilities.get("avx2") else torch.float32
