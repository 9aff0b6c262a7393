"""Compiling hot loops with numba."""

from collections.abc import Callable
from typing import Any

import numba

# Infinities stand for impossible paths, and approximate division would differ between a loop's vector and scalar
# parts, so the fast-math flags for those stay off.
_FAST_MATH = {"contract", "reassoc", "nsz"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, and keep the machine code on disk where a cache folder is writable."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": _FAST_MATH}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Executors often run read-only or zipped code.
        return numba.njit(**options)(function)
