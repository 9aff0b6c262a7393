"""Flags of `yearmark kb`."""

from typing import Annotated, Any, Literal

from pydantic import Field

from elcore.errors import InputError
from jobs.commands.shared.archive_settings import Encoding
from jobs.commands.shared.settings import LanguageCode, SparkSettings, flag

_COLUMN_FLAGS = (
    "id_column",
    "name_column",
    "alias_columns",
    "type_column",
    "popularity_column",
    "since_column",
    "separator",
)


class KbSettings(SparkSettings):
    """Build a knowledge base from authority lists, GeoNames, CCKS records, linked articles, or a wiki's dump.

    A flag for a list's columns holds for all lists, or as FILE=COLUMN for one.
    """

    source: tuple[str, ...] = Field(min_length=1, description="Files to read, or an earlier knowledge base to extend.")
    language: LanguageCode = Field(description="Language code. It chooses Wikidata's labels.")
    out: str = Field(description="The folder to write.")
    format: Literal["ccks", "table", "json", "parquet", "geonames", "articles", "wikidata", "mediawiki"] | None = Field(
        None, description="The format of all sources. Default: by each file's content."
    )
    encoding: Encoding = Field("utf-8", description="The encoding of the sources.")
    id_column: tuple[str, ...] = Field((), description="A list's column of ids. Default: entity_id, id or the like.")
    name_column: tuple[str, ...] = Field((), description="A list's column of names. Default: name, label or the like.")
    alias_columns: tuple[str, ...] = Field(
        (), description="A list's other names. Default: aliases, full_name or the like."
    )
    type_column: tuple[str, ...] = Field((), description="A list's column of types. Default: type.")
    popularity_column: tuple[str, ...] = Field(
        (), description="A list's count that ranks namesakes. Default: popularity."
    )
    since_column: tuple[str, ...] = Field(
        (), description="A list's dates of birth or founding. Default: born or the like."
    )
    separator: tuple[Annotated[str, Field(min_length=1)], ...] = Field(
        ("|",), description="What separates several values in one cell of a list."
    )

    def columns_of(self, source: str) -> dict[str, Any]:
        """Return the column flags that hold for a source. Its own replace those for all."""
        columns: dict[str, Any] = {}
        for name in _COLUMN_FLAGS:
            values = [self._scoped(value) for value in getattr(self, name)]
            own = [value for file, value in values if file and _names(file, source)]
            chosen = own or [value for file, value in values if not file]
            if name != "alias_columns" and len(set(chosen)) > 1:
                raise InputError(f"{flag(name)} {' '.join(chosen)}: give one value for {source}, as FILE=COLUMN.")
            if any(chosen):
                columns[name] = tuple(chosen) if name == "alias_columns" else chosen[0]
        return columns

    def _scoped(self, value: str) -> tuple[str | None, str]:
        """Split FILE=COLUMN. A path may hold `=` too."""
        for at in (index for index, character in enumerate(value) if character == "="):
            if any(_names(value[:at], source) for source in self.source):
                return value[:at], value[at + 1 :]
        return None, value


def _names(file: str, source: str) -> bool:
    return bool(file) and (source == file or source.endswith("/" + file))
