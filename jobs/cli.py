"""The command line, derived from the settings classes."""

import atexit
import contextlib
import gc
import inspect
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, Literal, TextIO, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from elcore.errors import InputError
from jobs.commands import run_command
from jobs.commands.aliases.settings import AliasesSettings
from jobs.commands.annotate.settings import AnnotateSettings
from jobs.commands.attach.settings import AttachSettings
from jobs.commands.convert.settings import ConvertSettings
from jobs.commands.demo.settings import DemoSettings
from jobs.commands.distill.settings import DistillSettings
from jobs.commands.evaluate.settings import EvaluateSettings
from jobs.commands.explain.settings import ExplainSettings
from jobs.commands.export.settings import ExportSettings
from jobs.commands.features.settings import FeaturesSettings
from jobs.commands.kb.settings import KbSettings
from jobs.commands.pack.settings import PackSettings
from jobs.commands.prepare.settings import PrepareSettings
from jobs.commands.report.settings import ReportSettings
from jobs.commands.run.settings import RunSettings
from jobs.commands.shared.settings import POSITIONAL, Settings, bare_type, flag, item_type
from jobs.commands.status.settings import StatusSettings
from jobs.commands.tag.settings import TagSettings
from jobs.commands.train.settings import TrainSettings

COMMANDS: dict[str, type[Settings]] = {
    "aliases": AliasesSettings,
    "annotate": AnnotateSettings,
    "attach": AttachSettings,
    "convert": ConvertSettings,
    "demo": DemoSettings,
    "distill": DistillSettings,
    "evaluate": EvaluateSettings,
    "explain": ExplainSettings,
    "export": ExportSettings,
    "features": FeaturesSettings,
    "kb": KbSettings,
    "pack": PackSettings,
    "prepare": PrepareSettings,
    "report": ReportSettings,
    "run": RunSettings,
    "status": StatusSettings,
    "tag": TagSettings,
    "train": TrainSettings,
}
_RAISED_ON_AN_EXECUTOR = re.compile(r"^\s*elcore\.errors\.InputError: (.*)", re.MULTILINE)


def main(arguments: list[str] | None = None) -> None:
    """Run one command and exit with its status."""
    if arguments is None:
        arguments = sys.argv[1:]
        # Collecting garbage among torch's objects, while it loads and at exit, would take a fifth of a short command.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback(help="Find and link the names in a large, dated text archive.")(lambda: None)
    names = list(COMMANDS)
    if arguments and arguments[0] in names:
        names = arguments[:1]
        arguments = list(_repeat_list_flags(arguments))
    for name in names:
        app.command(name, help=inspect.getdoc(COMMANDS[name]))(_command(name))
    app(arguments, prog_name="yearmark")


def _repeat_list_flags(arguments: list[str]) -> Iterator[str]:
    """Turn `--train a b` into `--train a --train b`, the only form that typer reads."""
    fields = COMMANDS[arguments[0]].model_fields
    lists = {flag(name) for name, field in fields.items() if item_type(field.annotation)}
    current = previous = ""
    for argument in arguments:
        if argument.startswith("--"):
            current = argument
        elif current in lists and previous != current:
            yield current
        yield (previous := argument)


def _command(name: str) -> Callable[..., None]:
    def command(as_json: bool, **values: Any) -> None:
        given = {key: value for key, value in values.items() if value not in (None, [], ())}
        with _result_stream() as stream:
            raise typer.Exit(_execute(name, given, as_json, stream))

    parameters = [_parameter(key, field) for key, field in COMMANDS[name].model_fields.items()]
    parameters.sort(key=lambda parameter: parameter.default.default is not ...)
    as_json = typer.Option(False, "--json", help="Print the result as one JSON object.")
    parameters.append(inspect.Parameter("as_json", inspect.Parameter.KEYWORD_ONLY, default=as_json, annotation=bool))
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return command


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    """Declare a field to typer as text, so that pydantic alone converts values and fills in defaults."""
    item = item_type(field.annotation)
    kind = item or bare_type(field.annotation)
    default = ... if field.is_required() else None
    text = (field.description or "") + _default_note(field)
    if POSITIONAL in field.metadata:
        option = typer.Argument(default, help=text, metavar=name.upper())
    elif kind is bool:
        switch = f"{flag(name)}/{flag('no_' + name)}" if field.default is not False else flag(name)
        option = typer.Option(default, switch, help=text, show_default=False)
    else:
        choices = "|".join(map(str, get_args(kind))) if get_origin(kind) is Literal else None
        option = typer.Option(
            default, flag(name), help=text, metavar=choices or ("N" if kind in (int, float) else name.upper())
        )
    annotation = list[str] if item else bool if kind is bool else str
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option, annotation=annotation)


def _default_note(field: FieldInfo) -> str:
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    if default is None or default is False or default in ("", (), []):
        return ""
    return f" [default: {','.join(map(str, default)) if isinstance(default, tuple | list) else default}]"


@contextlib.contextmanager
def _result_stream() -> Iterator[TextIO]:
    """Yield where the result goes. spark-submit.sh asks for a mark on each line, to tell them from progress."""
    mark = os.environ.pop("YEARMARK_RESULT_MARK", None)
    if mark is None:
        yield sys.stdout
        return
    result = io.StringIO()
    try:
        yield result
    finally:
        result.seek(0)
        print(*(mark + line for line in result), sep="", end="", flush=True)


def _execute(name: str, values: dict[str, Any], as_json: bool, stream: TextIO) -> int:
    from rich.console import Console

    try:
        with contextlib.redirect_stdout(sys.stderr):
            summary = run_command(COMMANDS[name].parse(values))
    except Exception as error:
        message, code = _explain(error)
        if as_json:
            print(json.dumps({"error": message}), file=stream)
        if code == 1 and not isinstance(error, OSError):
            raise
        print(f"yearmark {name}: {message}", file=sys.stderr)
        return code
    if as_json:
        print(summary.model_dump_json(), file=stream)
    else:
        width = None if stream.isatty() else 120
        summary.render(Console(file=stream, width=width, markup=False, emoji=False, highlight=False, soft_wrap=True))
    return summary.exit_code


def _explain(error: Exception) -> tuple[str, int]:
    """Return an error's message and the exit status that it calls for."""
    if isinstance(error, InputError):
        return str(error), 2
    remote = _RAISED_ON_AN_EXECUTOR.search(str(error))
    return (remote[1], 2) if remote else (str(error), 1)


if __name__ == "__main__":
    main()
