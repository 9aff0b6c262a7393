"""Jars from Maven and other versions of pyspark. A test that cannot have one skips, and says why."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest

HADOOP, SPARK_3, HADOOP_OF_SPARK_3 = "3.5.0", "3.5.10", "3.3.4"
_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "yearmark-tests")
_DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
_POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>yearmark</groupId><artifactId>tests</artifactId><version>1</version><dependencies>{}</dependencies></project>"""


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on the PATH")


@cache
def jars(*coordinates):
    """Return the jars of `group:artifact:version`, with those that they need."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pom.xml").write_text(_POM.format("".join(_DEPENDENCY.format(*c.split(":")) for c in coordinates)))
        _fetch([program("mvn"), "-q", "-B", "dependency:build-classpath", "-Dmdep.outputFile=jars"], folder)
        return Path(folder, "jars").read_text().split(os.pathsep)


def packages(*requirements):
    """Return a folder with these Python packages, and a `PYTHONPATH` on which they come before the installed ones."""
    folder = _CACHE / "+".join(requirements).replace("==", "-")
    if not folder.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        partial = tempfile.mkdtemp(dir=_CACHE)
        _fetch([sys.executable, "-m", "pip", "install", "-q", "--target", partial, *requirements], _CACHE)
        Path(partial).rename(folder)
    return folder, os.pathsep.join([str(folder), str(Path(__file__).parents[2])])


def other_pyspark(version):
    """Return the variables under which this Python uses that pyspark."""
    folder, path = packages(f"pyspark=={version}")
    return {"PYTHONPATH": path, "SPARK_HOME": str(folder / "pyspark")}


def _fetch(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        pytest.skip(f"{Path(command[0]).name} could not fetch it: {(done.stdout + done.stderr)[-300:]}")
