"""Years as `annotate` counts them: integers, with one set aside for documents without a date."""

import re

UNDATED = -1
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def parse_years(text: str) -> frozenset[int]:
    """Read `2019-2021,2024,undated`."""
    years: set[int] = set()
    for part in (part.strip() for part in text.split(",")):
        if part == "undated":
            years.add(UNDATED)
            continue
        span = re.fullmatch(r"(\d{4})(?:\s*-\s*(\d{4}))?", part)
        found = range(int(span[1]), int(span[2] or span[1]) + 1) if span else range(0)
        if not found:
            raise ValueError("give years like 2019, 2019-2021 or 2019,2024,undated")
        years.update(found)
    return frozenset(years)


def label(year: int) -> str:
    """Name a year for a person."""
    return "undated" if year == UNDATED else str(year)


def partition_name(year: int) -> str:
    """Name a year's folder as Spark would."""
    return f"year={_NULL_PARTITION if year == UNDATED else year}"


def partition_year(name: str) -> int | None:
    """Return the year whose folder has this name, if any."""
    match = re.fullmatch(rf"year=(?:(\d+)|{_NULL_PARTITION})", name)
    return None if match is None else int(match[1] or UNDATED)
