"""Compiling hot loops with numba."""

from collections.abc import Callable
from typing import Any

import numba

# Every fast-math flag but the two that assume away infinities, which stand for impossible paths.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, and keep the machine code on disk where a cache folder is writable."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": _FAST_MATH}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Executors often run read-only or zipped code.
        return numba.njit(**options)(function)
