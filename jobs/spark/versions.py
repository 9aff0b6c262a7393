"""Refuses a Spark that the jobs cannot run on, before it starts."""

import re
from pathlib import Path

from elcore.errors import InputError

OLDEST, FIRST_UNKNOWN = (3, 5), (5, 0)


def check_version(pyspark_version: str, spark_home: Path) -> None:
    """Compare the Python package with the supported versions, and with the Spark whose JVM it would talk to."""
    ours = _major_and_minor(pyspark_version)
    if not OLDEST <= ours < FIRST_UNKNOWN:
        raise InputError(f"Spark {pyspark_version} is not supported. Yearmark runs on Spark 3.5 and 4.x.")
    for jar in spark_home.glob("jars/spark-core_2.??-*.jar"):
        theirs = jar.stem.split("-", 2)[2]
        if _major_and_minor(theirs) != ours:
            raise InputError(
                f"SPARK_HOME holds Spark {theirs}, but pyspark is {pyspark_version}. "
                "Start the job with spark-submit, or install the pyspark of that version."
            )


def _major_and_minor(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))
