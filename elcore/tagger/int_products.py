"""Exact products of 8-bit matrices, for processors with AVX2, on which torch has no fast way.

Numbers are widened to 16 bits and multiplied in pairs. That is one instruction (`pmaddwd`), which does twice the work
of a float32 one. numba cannot express it, so the inner loop is written in LLVM's terms.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from elcore.jit import kernel

_LANES = 8
_ROWS, _VECTORS = 4, 2  # With a larger tile, the sums no longer stay in AVX2's 16 registers.
_COLUMNS = _VECTORS * _LANES
_PAIRS, _SUMS = ir.VectorType(ir.IntType(16), 2 * _LANES), ir.VectorType(ir.IntType(32), _LANES)


def in_panels(weights: np.ndarray) -> np.ndarray:
    """Rearrange [inputs, outputs] as [panels, pairs of inputs, outputs of a panel, 2], padded with zeros."""
    padded = np.pad(weights.astype(np.int16), ((0, len(weights) % 2), (0, -weights.shape[1] % _COLUMNS)))
    return np.ascontiguousarray(padded.reshape(len(padded) // 2, 2, -1, _COLUMNS).transpose(2, 0, 3, 1))


@kernel
def multiply(inputs: np.ndarray, panels: np.ndarray, out: np.ndarray) -> None:
    """Write the product of int8 `inputs` and weights `in_panels` into `out`, which is int32 and contiguous."""
    n_rows, n_columns = out.shape
    wide, tile = np.zeros((n_rows + _ROWS, 2 * panels.shape[1]), np.int16), np.empty((_ROWS, _COLUMNS), np.int32)
    for row in range(n_rows):
        for k in range(inputs.shape[1]):
            wide[row, k] = inputs[row, k]
    for panel in range(len(panels)):
        column, weights = panel * _COLUMNS, panels[panel].ctypes.data
        for row in range(0, n_rows, _ROWS):
            rows = wide.ctypes.data + row * wide.strides[0]
            if row + _ROWS <= n_rows and column + _COLUMNS <= n_columns:
                target = out.ctypes.data + row * out.strides[0] + column * out.itemsize
                _multiply_tile(rows, weights, panels.shape[1], target, n_columns)
                continue
            _multiply_tile(rows, weights, panels.shape[1], tile.ctypes.data, _COLUMNS)
            for i in range(min(_ROWS, n_rows - row)):
                for j in range(min(_COLUMNS, n_columns - column)):
                    out[row + i, column + j] = tile[i, j]


def _declare_tile(_: Any, rows: Any, panel: Any, n_pairs: Any, out: Any, out_width: Any) -> Any:
    """Multiply `_ROWS` rows by one panel. `rows`, `panel` and `out` are addresses."""
    return types.void(*[types.intp] * 5), _write_tile_loop


_multiply_tile: Any = intrinsic(_declare_tile)


def _write_tile_loop(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    rows, panel, n_pairs, out, out_width = arguments

    def at(address: Any, kind: Any, *factors: tuple[Any, int]) -> Any:
        """Point to `address` plus a sum of products, in units of four bytes: a pair, or a sum."""
        for value, factor in factors:
            address = builder.add(address, builder.mul(value, value.type(4 * factor)))
        return builder.inttoptr(address, kind.as_pointer())

    one = n_pairs.type(1)
    sums = {(i, j): cgutils.alloca_once(builder, _SUMS) for i in range(_ROWS) for j in range(_VECTORS)}
    for total in sums.values():
        builder.store(_SUMS(None), total)
    with cgutils.for_range(builder, n_pairs) as loop:
        weights = [
            builder.load(at(panel, _PAIRS, (loop.index, _COLUMNS), (one, j * _LANES)), align=2) for j in range(_VECTORS)
        ]
        for i in range(_ROWS):
            pair = builder.load(at(rows, _SUMS.element, (n_pairs, i), (loop.index, 1)), align=2)
            first_lane = builder.insert_element(_SUMS(None), pair, _SUMS.element(0))
            everywhere = builder.bitcast(builder.shuffle_vector(first_lane, first_lane, _SUMS(None)), _PAIRS)
            for j in range(_VECTORS):
                total = builder.add(builder.load(sums[i, j]), _dot_pairs(builder, everywhere, weights[j]))
                builder.store(total, sums[i, j])
    for (i, j), total in sums.items():
        builder.store(builder.load(total), at(out, _SUMS, (out_width, i), (one, j * _LANES)), align=4)
    return context.get_dummy_value()


def _dot_pairs(builder: Any, first: Any, second: Any) -> Any:
    wide = ir.VectorType(_SUMS.element, 2 * _LANES)
    products = builder.mul(builder.sext(first, wide), builder.sext(second, wide))
    even, odd = (_SUMS(list(range(start, 2 * _LANES, 2))) for start in (0, 1))
    return builder.add(
        builder.shuffle_vector(products, products, even), builder.shuffle_vector(products, products, odd)
    )
