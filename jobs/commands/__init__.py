"""A folder for each command: `settings.py` declares its flags, and `job.py` has `run(settings)`."""

from importlib import import_module
from typing import TYPE_CHECKING

from jobs.commands.shared.settings import Settings

if TYPE_CHECKING:
    from jobs.commands.shared.summary import Summary


def run_command(settings: Settings) -> "Summary":
    """Import the job that these settings belong to, and run it."""
    command = type(settings).__module__.removesuffix(".settings")
    return import_module(f"{command}.job").run(settings)
