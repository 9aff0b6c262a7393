"""Check which package may import what. Imports inside functions and for type checking count too."""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

FORBIDDEN = {
    "elcore": ("jobs", "cluster_features", "pyspark", "py4j", "elcore.udf", "elcore.frames", "elcore.shipping"),
    "cluster_features": ("jobs", "torch", "elcore"),
    "jobs/storage": ("jobs",),
    "jobs/spark": ("jobs",),
    "jobs/annotations": ("jobs",),
    "jobs/answers": ("jobs",),
    "jobs/commands": ("jobs.cli", "jobs.search"),
}
ALLOWED = {
    "elcore/udf.py": ("pyspark", "elcore.shipping"),
    "elcore/shipping.py": ("pyspark",),
    "elcore/frames.py": ("pyspark",),
    "jobs/storage/": ("jobs.storage",),
    "jobs/spark/": ("jobs.spark", "jobs.storage"),
    "jobs/annotations/": ("jobs.annotations", "jobs.spark", "jobs.storage"),
    "jobs/answers/": ("jobs.answers", "jobs.annotations", "jobs.spark", "jobs.storage"),
    "cluster_features/": (
        *("elcore.text", "elcore.kb"),
        *("elcore.arrays", "elcore.arrow_files", "elcore.errors", "elcore.frames", "elcore.jit", "elcore.mentions"),
    ),
}


def imports(path: Path, package: tuple[str, ...]) -> Iterator[tuple[int, str]]:
    """Yield the line and the full dotted name of everything that a file imports."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            yield from ((node.lineno, ".".join(filter(None, (*base, node.module, alias.name)))) for alias in node.names)


def violations(root: Path) -> Iterator[str]:
    for package, forbidden in FORBIDDEN.items():
        for path in sorted((root / package).rglob("*.py")):
            relative = path.relative_to(root)
            allowed = [name for place, names in ALLOWED.items() if str(relative).startswith(place) for name in names]
            for line, name in imports(path, relative.parent.parts):
                if _within(name, forbidden) and not _within(name, allowed):
                    yield f"{relative}:{line}: {package} may not import {name}"


def _within(name: str, modules: tuple[str, ...] | list[str]) -> bool:
    return any(f"{name}.".startswith(f"{module}.") for module in modules)


if __name__ == "__main__":
    checkout = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent
    sys.exit("\n".join(violations(checkout)) or 0)
