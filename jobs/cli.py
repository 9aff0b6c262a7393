"""The command line, derived from the settings classes."""

import argparse
import atexit
import contextlib
import gc
import inspect
import io
import json
import os
import re
import sys
from collections.abc import Iterator
from typing import Any, Literal, TextIO, get_args, get_origin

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
from jobs.commands.search.settings import SearchSettings
from jobs.commands.shared.settings import POSITIONAL, Settings, bare_type, flag, item_type
from jobs.commands.status.settings import StatusSettings
from jobs.commands.survey.settings import SurveySettings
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
    "search": SearchSettings,
    "status": StatusSettings,
    "survey": SurveySettings,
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
        atexit.register(_skip_last_collection)
    values = vars(_parser().parse_args(arguments))
    name, as_json = values.pop("command"), values.pop("json")
    with _result_stream() as stream:
        sys.exit(_execute(name, values, as_json, stream))


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # It would list every object of its own that was not collected, as a leak.
        gc.freeze()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("yearmark", description="Find and link the names in a large, dated text archive.")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND", required=True)
    for name, settings in COMMANDS.items():
        about = inspect.getdoc(settings) or ""
        command = commands.add_parser(
            name,
            help=about.partition("\n")[0],
            description=about,
            allow_abbrev=False,
            argument_default=argparse.SUPPRESS,
        )
        for key, field in sorted(settings.model_fields.items(), key=lambda item: not item[1].is_required()):
            _add_field(command, field.alias or key, field)
        command.add_argument("--json", action="store_true", default=False, help="Print the result as one JSON object.")
    return parser


def _add_field(command: argparse.ArgumentParser, name: str, field: FieldInfo) -> None:
    """Declare a field as text, so that pydantic alone converts values and fills in defaults."""
    item = item_type(field.annotation)
    kind = item or bare_type(field.annotation)
    text = ((field.description or "") + _default_note(field)).replace("%", "%%")
    if POSITIONAL in field.metadata:
        command.add_argument(name, nargs=None if field.is_required() else "?", metavar=name.upper(), help=text)
    elif kind is bool:
        action: Any = "store_true" if field.default is False else argparse.BooleanOptionalAction
        command.add_argument(flag(name), action=action, help=text)
    else:
        choices = "|".join(map(str, get_args(kind))) if get_origin(kind) is Literal else None
        metavar = choices or ("N" if kind in (int, float) else name.upper())
        several: dict[str, Any] = {"action": "extend", "nargs": "+"} if item else {}
        command.add_argument(flag(name), dest=name, required=field.is_required(), metavar=metavar, help=text, **several)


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
