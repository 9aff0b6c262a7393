"""Settings of `export`."""

from typing import Literal

from pydantic import Field

from jobs.commands.shared.result_settings import ResultSettings
from jobs.commands.shared.settings import LanguageCode


class ExportSettings(ResultSettings):
    """Write annotations as one file: a table of mentions, keywords, training data, or the annotated texts."""

    format: Literal["csv", "jsonl", "keywords", "conll", "ccks", "text"] = Field(
        description="csv, jsonl: a row per mention. keywords: a row per document. conll, ccks: labelled text. "
        "text: the exact text that the offsets count in."
    )
    max_keywords: int = Field(10, ge=1, description="The most keywords for one document.")
    language: LanguageCode | None = Field(
        None, description="How conll splits the text. Default: the language of the model used."
    )
