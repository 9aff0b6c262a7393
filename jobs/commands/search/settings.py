"""Settings of `search`."""

import calendar
import datetime as dt
import re
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from elcore.formats.records import has_wrong_bytes
from jobs.commands.shared.result_settings import ResultSettings


def first_day(date: str) -> str:
    return f"{date}-01-01"[:10]


def last_day(date: str) -> str:
    if len(date) == len("YYYY-MM-DD"):
        return date
    year, _, month = date.partition("-")
    month = month or "12"
    _, n_days = calendar.monthrange(int(year), int(month))
    return f"{year}-{month}-{n_days}"


def _checked_date(date: object) -> str:
    try:
        if re.fullmatch(r"\d{4}(-\d\d){0,2}", str(date), re.ASCII) and dt.date.fromisoformat(first_day(str(date))):
            return str(date)
    except ValueError:
        pass
    raise ValueError("give a date like 2024, 2024-03 or 2024-03-25")


def _checked_text(text: object) -> str:
    if not str(text).strip() or has_wrong_bytes(str(text)):
        raise ValueError("is empty, or is not valid Unicode")
    return str(text)


Date = Annotated[str, BeforeValidator(_checked_date)]
Query = Annotated[str, BeforeValidator(_checked_text)]


class SearchSettings(ResultSettings):
    """Find the documents about an entity or a name, its mentions over time, and the names that appear with it.

    Without --entity or --name, list the names that are new or rising in a period.
    """

    entity: Query | None = Field(None, description="An entity's id in the KB. Finds it under every spelling.")
    name: Query | None = Field(None, description="A name, linked or not. Case and accents do not count.")
    partial: bool = Field(False, description="Let --name also find the longer names that contain it.")
    from_: Date | None = Field(None, alias="from", description="The first date, such as 2024, 2024-03 or 2024-03-25.")
    until: Date | None = Field(None, description="The last date. A year or a month is included whole.")
    limit: int = Field(10, ge=0, description="The most rows in each list.")

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.entity and self.name:
            raise ValueError("Give --entity or --name, not both.")
        if self.partial and not self.name:
            raise ValueError("--partial needs --name.")
        if self.from_ and self.until and first_day(self.from_) > last_day(self.until):
            raise ValueError(f"--from {self.from_} lies after --until {self.until}.")
        return self
