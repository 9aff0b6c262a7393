"""What a job reports: its result on standard output, its progress on standard error."""

import sys

from pydantic import BaseModel, ConfigDict
from rich.console import Console
from rich.table import Table


class Summary(BaseModel):
    """A job's result. `--json` prints its fields; otherwise `render` shows it."""

    model_config = ConfigDict(protected_namespaces=())

    @property
    def exit_code(self) -> int:
        """The status that the command ends with."""
        return 0

    def render(self, console: Console) -> None:
        """Print the result for a person. The console reads no markup, so style with `rich.text.Text`."""
        table = Table(box=None, show_header=False, pad_edge=False)
        table.add_column(style="bold")
        table.add_column(overflow="fold")
        for name, value in self.model_dump(mode="json", exclude_none=True).items():
            table.add_row(name.replace("_", " "), _readable(value))
        console.print(table)


def progress(message: str) -> None:
    """Tell the operator what is happening, in one line that also reads well in a log file."""
    print(message, file=sys.stderr, flush=True)


def _readable(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.2f}"
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_readable(each)}" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_readable, value))
    return f"{value:,}" if type(value) is int else str(value)
