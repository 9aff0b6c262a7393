"""`pack`: this environment as one archive that works wherever Spark unpacks it."""

import io
import shlex
import site
import sys
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path

from jobs.commands.pack.settings import PackSettings
from jobs.commands.shared.summary import Summary, progress

_OURS = ("elcore", "cluster_features", "jobs")
# Executors get pyspark from their own Spark. A .pth file, as of an editable install, points outside the archive.
_LEFT_OUT = ("pyspark", "py4j", "*.pth", *_OURS)
_PYTHON = "environment/bin/python"
_LAUNCHER = """#!/bin/sh
here=$(cd "$(dirname "$0")/.." && pwd)
export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}$here/packages"
[ -x {interpreter} ] && exec {interpreter} -S "$@"
exec python{version} -S "$@"
"""


class PackSummary(Summary):
    out: str
    megabytes: int
    python: str
    spark_options: str


def run(settings: PackSettings) -> PackSummary:
    out = Path(settings.out).resolve()
    progress(f"Packing {sys.prefix}")
    write_environment(out, (path for folder in site.getsitepackages() for path in Path(folder).glob("*")))
    return PackSummary(
        out=str(out),
        megabytes=out.stat().st_size // 10**6,
        python=_version(),
        spark_options=shlex.join(["--archives", f"{out}#environment", "--conf", f"spark.pyspark.python={_PYTHON}"]),
    )


def write_environment(out: Path, installed: Iterable[Path]) -> None:
    """Write these packages, ours, and a `bin/python` that starts the machine's Python with only them."""
    packages = [path for path in installed if not any(map(path.match, _LEFT_OUT))]
    packages += [Path(__file__).parents[3] / name for name in _OURS]
    interpreter = shlex.quote(str(Path(sys.executable).resolve()))
    launcher = _LAUNCHER.format(interpreter=interpreter, version=_version()).encode()
    entry = tarfile.TarInfo("bin/python")
    entry.size, entry.mode = len(launcher), 0o755
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as folder:
        partial = Path(folder, out.name)
        with (
            tarfile.open(partial, "w:gz", compresslevel=1) if out.suffix == ".gz" else tarfile.open(partial, "w") as tar
        ):
            tar.dereference = True
            tar.addfile(entry, io.BytesIO(launcher))
            for path in packages:
                tar.add(path, f"packages/{path.name}")
        partial.replace(out)


def _version() -> str:
    return f"{sys.version_info.major}.{sys.version_info.minor}"
