"""Settings of `export`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from jobs.commands.shared.result_settings import ResultSettings
from jobs.commands.shared.settings import LanguageCode, flag

Format = Literal["csv", "jsonl", "keywords", "conll", "ccks", "text", "bulk", "unknown", "label-studio", "doccano"]
REVIEW_FORMATS = ("label-studio", "doccano")
_ONLY_FOR = {
    "parts": ("csv", "jsonl", "keywords", "conll", "ccks", "text", "bulk"),
    "since": ("bulk",),
    "with_text": ("bulk",),
    "with_places": ("csv", "jsonl"),
    "limit": ("unknown", *REVIEW_FORMATS),
    "seed": REVIEW_FORMATS,
}


class ExportSettings(ResultSettings):
    """Write annotations as tables, training data, texts, requests for a search engine, or work for an editor."""

    out: str = Field(description="The file to write; a folder for bulk, for a review, and with --parts.")
    format: Format = Field(
        description="csv, jsonl: a row per mention. keywords: a row per document. conll, ccks: labelled text. "
        "text: the exact text that the offsets count in. bulk: documents for OpenSearch or Elasticsearch. "
        "unknown: the names that the KB lacks, as a list for `kb`. label-studio, doccano: documents to review."
    )
    limit: int | None = Field(
        None, ge=1, description="How many unknown names (default 1,000), or documents to review (default 40)."
    )
    seed: int = Field(0, ge=0, description="Another seed draws other documents to review.")
    parts: bool = Field(False, description="For a large export: let the executors write a folder of unsorted files.")
    since: str | None = Field(
        None, description="For bulk: the last export that was sent. Only what has changed or gone since is written."
    )
    with_text: bool = Field(False, description="For bulk: add each document's text.")
    with_places: bool = Field(
        False, description="For csv and jsonl: add each mention's time code, or its page and boxes on the scan."
    )
    max_keywords: int = Field(10, ge=1, description="The most keywords for one document.")
    language: LanguageCode | None = Field(
        None, description="How conll splits the text. Default: the language of the model used."
    )

    @model_validator(mode="after")
    def _check_flags_of_formats(self) -> Self:
        for name, formats in _ONLY_FOR.items():
            if getattr(self, name) and self.format not in formats:
                raise ValueError(f"{flag(name)} needs --format {' or '.join(formats)}.")
        return self

    @property
    def needs_text(self) -> bool:
        return self.with_text or self.format in ("conll", "ccks", "text")
