"""Finds the commands: `jobs/settings/NAME.py` declares `NameSettings`, and `jobs/NAME.py` has `run(settings)`."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from jobs.settings.base import Settings

if TYPE_CHECKING:
    from jobs.summary import Summary

_SHARED = {"__init__", "archive"}


def command_names() -> list[str]:
    """Return the names of all commands, without importing any."""
    jobs = Path(__file__).parent
    declared = (path for path in jobs.glob("settings/*.py") if path.stem not in _SHARED)
    return sorted(path.stem for path in declared if (jobs / path.name).exists())


def settings_class(command: str) -> type[Settings]:
    """Return the class that declares a command's flags."""
    return getattr(import_module(f"jobs.settings.{command}"), f"{command.capitalize()}Settings")


def run_command(command: str, settings: Settings) -> "Summary":
    """Import a command's job and run it."""
    return import_module(f"jobs.{command}").run(settings)
