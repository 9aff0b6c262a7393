"""Where entities lie, read from their facts, as cells of a grid. Places in one cell are near each other."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from elcore.kb.entities import facts_named
from elcore.text.hashing import combine

_AXES = "lat|latitude|breedtegraad|breitengrad|纬度", "lon|lng|long|longitude|lengtegraad|längengrad|经度"
_DEGREES = r"^-?\d{1,3}([.,]\d+)?$"
_CELL = 1.0  # In degrees.
_SHIFTS = (0.0, 0.5)  # Two grids, so that neighbours whom a line of one parts share a cell of the other.


def grid_cells(entities: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and the hash of a cell, in each grid, for the entities that have a latitude and a longitude."""
    degrees = np.full((len(_AXES), entities.num_rows), np.nan)
    for axis, (owners, values) in enumerate(facts_named(entities, _AXES)):
        numbers = np.flatnonzero(pc.match_substring_regex(values, _DEGREES))
        degrees[axis, owners[numbers]] = pc.replace_substring(values.take(numbers), ",", ".").cast(pa.float64())
    rows = np.flatnonzero(np.isfinite(degrees).all(0) & degrees.any(0))
    cells = (np.floor(degrees[:, rows] / _CELL + shift).astype(np.int64) for shift in _SHIFTS)
    return np.tile(rows, len(_SHIFTS)), np.concatenate([combine(grid, *cell) for grid, cell in enumerate(cells)])
