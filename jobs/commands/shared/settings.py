"""What the settings of all commands share."""

from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from elcore.errors import InputError

POSITIONAL = "positional"
"""Marks a field as an argument without a flag: `out: Annotated[str, POSITIONAL]`."""

INPUT_PATHS = (
    *("archive", "source", "labelled", "train", "dev", "test", "user_dictionary", "phrases", "extend"),
    *("links", "import_clusters", "rules", "base", "teacher"),
    *("features", "kb", "aliases", "model", "annotations", "since"),
)
"""The fields, in any command, that name files or folders to read."""


def _read_percentage(share: object) -> object:
    return float(share[:-1]) / 100 if isinstance(share, str) and share.endswith("%") else share


LanguageCode = Annotated[str, Field(pattern="^[a-z]{2,3}$")]
Share = Annotated[float, BeforeValidator(_read_percentage), Field(ge=0, le=1)]
Device = Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$", description="auto, cpu, cuda or cuda:N.")]


class Settings(BaseModel):
    """A command's flags. The class docstring and the field descriptions are its help."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, protected_namespaces=())

    @classmethod
    def parse(cls, values: dict[str, Any]) -> Self:
        """Validate what a user typed; a wrong value raises InputError that names its flag."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError("\n".join(map(_describe, error.errors()))) from None

    def paths(self, *fields: str) -> list[str]:
        """Return the values of those of these fields that the command has and that are set."""
        values = [getattr(self, field, None) or () for field in fields]
        return [str(path) for value in values for path in (value if isinstance(value, tuple | list) else [value])]

    @field_validator("*", mode="before")
    @classmethod
    def _split_lists(cls, value: Any, info: ValidationInfo) -> Any:
        """Take one value for a list, and `200,800` for a list of numbers or choices. A path may hold a comma."""
        item = item_type(cls.model_fields[str(info.field_name)].annotation)
        if item is None or value is None:
            return value
        values = value if isinstance(value, list | tuple | set | frozenset) else [value]
        if item in (int, float) or get_origin(item) is Literal:
            return [part.strip() for each in values for part in str(each).split(",")]
        return values


class SparkSettings(Settings):
    """Settings of a command that runs on Spark."""

    master: str | None = Field(default=None, description="Spark master. Default: what spark-submit set, else local[*].")


def bare_type(annotation: Any) -> Any:
    """Return an annotation without its `| None` and its `Annotated` constraints."""
    if get_origin(annotation) in (Union, UnionType, Annotated):
        return bare_type(next(each for each in get_args(annotation) if each is not NoneType))
    return annotation


def item_type(annotation: Any) -> Any:
    """Return the type of a list field's items, or None for a field that holds one value."""
    bare = bare_type(annotation)
    return bare_type(get_args(bare)[0]) if get_origin(bare) in (list, tuple, set, frozenset) else None


def flag(field: str) -> str:
    """Return the command-line spelling of a field."""
    return "--" + field.replace("_", "-")


def _describe(problem: Any) -> str:
    message = problem["msg"].removeprefix("Value error, ")
    if not problem["loc"]:
        return message
    name = flag(str(problem["loc"][0]))
    if problem["type"] == "missing":
        return f"{name} is required."
    if problem["type"] == "extra_forbidden":
        return f"{name} is not a setting of this command."
    return f"{name} {problem['input']}: {message}"
