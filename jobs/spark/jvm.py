"""How the driver's JVM is started. As a script, it prints that as shell commands."""

import os
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

# Python does the heavy work, and on few cores the optimizing compiler takes more than it gives back.
# Without it the JVM reserves too little room for compiled code, and a long job keeps sweeping it.
# The last two keep the collector from going over Spark's long-lived classes and objects again and again.
FLAGS = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:MetaspaceSize=256m -XX:MaxTenuringThreshold=1"
CLASS_ARCHIVE = Path(sys.prefix, "yearmark-classes.jsa")


def launch_environment() -> dict[str, str]:
    """Return the variables to start spark-submit with. Spark's own options and the user's variables win."""
    spec = find_spec("pyspark")
    assert spec and spec.origin
    # The JVM ignores an archive that was made for another Java or another class path.
    shared_classes = f' "-XX:SharedArchiveFile={CLASS_ARCHIVE}" -Xlog:cds*=off' if CLASS_ARCHIVE.exists() else ""
    defaults = {
        "SPARK_HOME": str(Path(spec.origin).parent),
        "SPARK_DRIVER_MEMORY": "4g",
        "SPARK_SUBMIT_OPTS": FLAGS + shared_classes,
    }
    return {name: os.environ.get(name) or value for name, value in defaults.items()}


if __name__ == "__main__":
    print("\n".join(f"export {name}={shlex.quote(value)}" for name, value in launch_environment().items()))
