"""How the driver's JVM is started. As a script, it prints that as shell commands."""

import os
import shlex
from importlib.util import find_spec
from pathlib import Path


def launch_environment() -> dict[str, str]:
    """Return the variables to start spark-submit with. Spark's own options and the user's variables win."""
    spec = find_spec("pyspark")
    assert spec and spec.origin
    defaults = {
        "SPARK_HOME": str(Path(spec.origin).parent),
        "SPARK_DRIVER_MEMORY": "4g",
        # Python does the heavy work, and on few cores the optimizing compiler takes more than it gives back.
        "SPARK_SUBMIT_OPTS": "-XX:TieredStopAtLevel=1",
    }
    return {name: os.environ.get(name) or value for name, value in defaults.items()}


if __name__ == "__main__":
    print("\n".join(f"export {name}={shlex.quote(value)}" for name, value in launch_environment().items()))
