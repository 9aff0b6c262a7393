"""A folder for each command: `settings.py` declares its flags, and `job.py` has `run(settings)`."""

from importlib import import_module
from typing import TYPE_CHECKING

from jobs.commands.shared.settings import INPUT_PATHS, Settings
from jobs.storage import is_remote

if TYPE_CHECKING:
    from jobs.commands.shared.summary import Summary


def run_command(settings: Settings) -> "Summary":
    """Import the job that these settings belong to, and run it."""
    connect(settings)
    command = type(settings).__module__.removesuffix(".settings")
    return import_module(f"{command}.job").run(settings)


def connect(settings: Settings) -> None:
    """Start Spark if a command names a remote path, since only its JVM can reach one."""
    if any(map(is_remote, settings.paths(*INPUT_PATHS, "out", "pipeline"))):
        from jobs.spark.session import spark_session

        spark_session(getattr(settings, "master", None))
