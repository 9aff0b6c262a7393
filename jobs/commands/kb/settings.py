"""Flags of `yearmark kb`."""

from typing import Literal

from pydantic import Field

from jobs.commands.shared.archive_settings import Encoding
from jobs.commands.shared.settings import LanguageCode, SparkSettings


class KbSettings(SparkSettings):
    """Build a knowledge base from CCKS records, an authority list, linked articles, or a Wikidata or MediaWiki dump."""

    source: tuple[str, ...] = Field(min_length=1, description="Files to read, or an earlier knowledge base to extend.")
    language: LanguageCode = Field(description="Language code. It chooses Wikidata's labels.")
    out: str = Field(description="The folder to write.")
    format: Literal["ccks", "table", "articles", "wikidata", "mediawiki"] | None = Field(
        None, description="The format of all sources. Default: by each file's suffix and first record."
    )
    encoding: Encoding = Field("utf-8", description="The encoding of sources other than dumps.")
    id_column: str | None = Field(
        None, description="A list's column of ids. Default: entity_id, kb_id, id or the like."
    )
    name_column: str | None = Field(None, description="A list's column of names. Default: name, label or the like.")
    alias_columns: tuple[str, ...] = Field(
        (), description="A list's other names. Default: aliases, full_name or the like."
    )
    type_column: str | None = Field(None, description="A list's column of types. Default: type.")
    popularity_column: str | None = Field(None, description="A list's count that ranks namesakes. Default: popularity.")
    since_column: str | None = Field(
        None, description="A list's dates of birth or founding. Default: born or the like."
    )
    separator: str = Field("|", min_length=1, description="What separates several values in one cell of a list.")
