"""The flags of every command that reads an archive."""

import codecs
from dataclasses import fields
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from elcore.formats.records import ReadOptions
from jobs.annotations.years import parse_years
from jobs.commands.shared.settings import Share, SparkSettings


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
        canonical = codecs.lookup(name).name
    except LookupError:
        raise ValueError("unknown encoding; try utf-8, windows-1252, gb18030 or utf-16") from None
    return "utf-8" if canonical.startswith("utf-8") else name


def _checked_years(years: object) -> str | None:
    if years is None:
        return None
    parse_years(str(years))
    return str(years)


Encoding = Annotated[str, AfterValidator(_known_encoding)]
Years = Annotated[
    str | None,
    BeforeValidator(_checked_years),
    Field(description="Only these years, such as 2019-2021 or 2019,2024,undated."),
]


class ArchiveOptions(SparkSettings):
    """How to read an archive, for a command that can do without one."""

    archive: str | None = Field(None, description="The documents: a file, a folder, a glob or table:NAME.")
    exclude: tuple[str, ...] = Field((), description="Files, folders or globs in the archive that are no part of it.")
    archive_format: Literal["parquet", "json", "csv", "text", "subtitles", "xml"] | None = Field(
        None, description="The format of all files. Default: by each file's suffix."
    )
    id_field: str = Field("id", description="The field with a document's id. Dots lead into nested fields.")
    date_field: str = Field("date", description="The field with a document's date.")
    text_field: str = Field("text", description="The field with a document's text.")
    title_field: str | None = Field(None, description="A field to put before the text, with a blank line between.")
    collection_field: str | None = Field(
        None, description="The field with a document's collection: its newspaper, programme or desk."
    )
    strip_html: bool = Field(False, description="Read title and text as HTML, and keep only what a browser shows.")
    date_order: Literal["dmy", "mdy"] | None = Field(
        None, description="How to read 01/02/2024. Default: as other dates in the same file prove."
    )
    encoding: Encoding = Field("utf-8", description="The encoding of text files, such as windows-1252 or gb18030.")

    def read_options(self) -> ReadOptions:
        """Return all that decides which documents a file gives."""
        return ReadOptions(**self.model_dump(include={field.name for field in fields(ReadOptions)}))


class ArchiveSettings(ArchiveOptions):
    """How to read an archive, for a command that needs one."""

    archive: str = Field(description="The documents: a file, a folder, a glob or table:NAME.")


class LenientArchiveSettings(ArchiveSettings):
    """For a command that goes on past some rejected rows."""

    max_rejected: Share = Field(0.01, description="Exit with 3 if a larger share of rows is rejected.")
