"""Dates as archives write them. The result is as precise as what was written, and no time zone is applied."""

import datetime as dt
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple


class Date(NamedTuple):
    """`YYYY-MM-DD`, `YYYY-MM` or `YYYY` with its year; or what was written, if it is no date, without one."""

    text: str | None = None
    year: int | None = None


class AmbiguousDateError(ValueError):
    """A date such as 01/02/2024, where either number could be the month."""


DATE_NAME = re.compile("date|datum|publi|timestamp|year|jaar|jahr|日期|时间", re.IGNORECASE)
"""Matches the name of a field that may hold the date."""

_MONTH_NAMES = (
    "januari january januar jänner janvier",
    "februari february februar février fevrier",
    "maart march märz maerz mars mrt mrz",
    "april avril",
    "mei may mai",
    "juni june juin",
    "juli july juillet",
    "augustus august août aout",
    "september septembre",
    "oktober october octobre",
    "november novembre",
    "december dezember décembre decembre",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, len(name))
    if name[:length] != "jui"
}
_CHINESE_DIGITS = str.maketrans("〇○零一二三四五六七八九", "000123456789")
_CHINESE_TENS = re.compile(r"(\d?)十(\d?)")
_YEAR = r"(1\d{3}|20\d\d)"
_TIMESTAMP = re.compile(rf"{_YEAR}-\d\d-\d\d[T ]")
_YEAR_FIRST = re.compile(rf"(?<!\d){_YEAR}\s*[-/.年_ ]\s*(\d\d?)(?![\d:])(?:\s*[-/.月_ ]\s*(\d\d?)(?![\d:]))?")
_YEAR_LAST = re.compile(rf"(?<![\d:])(\d\d?)\s*([-/._ ])\s*(\d\d?)\s*[-/._ ]\s*{_YEAR}(?!\d)")
_MONTH_YEAR = re.compile(rf"(\d\d?)[-/.]{_YEAR}")
_COMPACT = re.compile(rf"(?<!\d){_YEAR}([01]\d)([0-3]\d)(?:\d{{4}}|\d{{6}})?(?!\d)")
_LONE_YEAR = re.compile(rf"(?<!\d){_YEAR}(?!\d)")
_TIME = re.compile(r"(?<!\d)\d\d?:\d\d(:\d\d([.,]\d+)?)?\s*([+-]\d\d:?\d\d(?!\d))?")
_SPREADSHEET_DAY = re.compile(r"([2-4]\d{4})([.,]\d+)?")  # 1954 to 2036.
_EPOCH = re.compile(r"-?\d{9,19}")
_PATH_YEAR = r"(1[6-9]\d\d|20\d\d)"
_PATH_DATE = re.compile(rf"(?<!\d){_PATH_YEAR}([-/._]?)([01]\d)[-/._]?([0-3]\d)(?!\d)")
_PATH_PARTS = re.compile(rf"(?:^|/)(?:\w+=)?{_PATH_YEAR}(?:[-/](?:\w+=)?(\d\d?)(?:/(?:\w+=)?(\d\d?))?)?(?=/)")


def parse_date(value: object, order: str | None = None) -> Date:
    """Read a string, a number or a datetime. `order` is `dmy` or `mdy`; without it 01/02/2024 raises."""
    if isinstance(value, str):
        # Without its time, a timestamp is nearly always in the cache.
        return _parse_text(value[:10] if _TIMESTAMP.match(value) else value[:100], order)
    if isinstance(value, dt.date):
        return _date(value.year, value.month, value.day)
    if isinstance(value, float):
        return parse_date(int(value)) if abs(value) < 1e19 else Date()
    if isinstance(value, int) and 10**11 <= abs(value) < 10**13:  # pandas writes JSON dates as milliseconds.
        return _from_epoch(value)
    return Date() if value is None else parse_date(str(value), order)


def order_shown(value: object) -> str | None:
    """Return the order that a date proves: `dmy` for 25/03/2001, `mdy` for 03/25/2001."""
    match = _YEAR_LAST.search(_plain(value[:100])) if isinstance(value, str) else None
    if match is None or (int(match[1]) > 12) == (int(match[3]) > 12):
        return None
    return "dmy" if int(match[1]) > 12 else "mdy"


def date_in_path(name: str) -> Date:
    """Return the date in a path such as `2001/03/25/a.txt`, `krant_20010325.txt` or `2001/a.txt`.

    A number in the file's name is often a serial number, so a folder outranks it, and `item_1984.txt` has no date.
    """
    folder = _PATH_PARTS.search(name)
    full = [_date(int(match[1]), int(match[3]), int(match[4])) for match in _PATH_DATE.finditer(name)]
    for date in reversed(full):
        if len(date.text or "") == 10 and (folder is None or date.year == int(folder[1])):
            return date
    if folder:
        return _date(*(int(part or 0) for part in folder.groups()))
    *folders, file = name.split("/")
    date = _date_in_name(file)
    if len(date.text or "") > 4 or (date.text and file.startswith(date.text)):
        return date
    return next((date for date in map(_date_in_name, reversed(folders)) if date.year), Date())


def _date_in_name(name: str) -> Date:
    if not re.search(rf"(?<!\d){_PATH_YEAR}(?!\d)", name):
        return Date()
    try:
        date = _parse_text(name.replace("_", " "), None)
    except AmbiguousDateError:
        return _only_year(name)
    return date if date.year else Date()


@lru_cache(1 << 16)
def _parse_text(written: str, order: str | None) -> Date:
    text = _plain(written)
    date = _from_numbers(text, order) or _from_words(_TIME.sub(" ", text))
    return date if date.year else Date(written.strip() or None)


def _plain(text: str) -> str:
    text = re.sub("[‐-―−]", "-", unicodedata.normalize("NFKC", text).strip().lower())
    if "年" in text:
        text = _CHINESE_TENS.sub(lambda tens: (tens[1] or "1") + (tens[2] or "0"), text.translate(_CHINESE_DIGITS))
    return text


def _from_numbers(text: str, order: str | None) -> Date | None:
    if match := _COMPACT.match(text):
        return _date(*map(int, match.groups()))
    if match := _SPREADSHEET_DAY.fullmatch(text):
        return parse_date(dt.date(1899, 12, 30) + dt.timedelta(int(match[1])))
    if _EPOCH.fullmatch(text):
        return _from_epoch(int(text))
    if match := _YEAR_LAST.search(text):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        order = order_shown(text) or order or ("dmy" if match[2] == "." or first in (0, second) else None)
        if order is None:
            raise AmbiguousDateError(text)
        return _date(year, second, first) if order == "dmy" else _date(year, first, second)
    if match := _MONTH_YEAR.fullmatch(text):
        return _date(int(match[2]), int(match[1]), 0)
    if match := re.fullmatch(rf"{_YEAR}(\d\d)", text):
        return _date(int(match[1]), int(match[2]), 0)
    if match := _YEAR_FIRST.match(text):
        return _date(*(int(part or 0) for part in match.groups()))
    return None


def _from_words(text: str) -> Date:
    year = _only_year(text)
    months = [_MONTHS[word] for word in re.findall(r"[^\W\d_]+", text) if word in _MONTHS]
    if year.year is None or not months:
        match = _YEAR_FIRST.search(text)
        return _date(*(int(part or 0) for part in match.groups())) if match else year
    days = re.findall(r"(?<!\d)\d\d?(?!\d)", text)
    return _date(year.year, months[-1], int(days[0]) if len(days) == 1 else 0)


def _only_year(text: str) -> Date:
    years = set(_LONE_YEAR.findall(text))
    return _date(int(years.pop()), 0, 0) if len(years) == 1 else Date()


def _from_epoch(number: int) -> Date:
    """Read seconds since 1970, or milli-, micro- or nanoseconds, as a day in UTC."""
    while abs(number) >= 5 * 10**9:
        number //= 1000
    return parse_date(dt.datetime(1970, 1, 1) + dt.timedelta(seconds=number))


def _date(year: int, month: int, day: int) -> Date:
    """Keep the parts that make sense: 1918-00-00 is 1918, and 2001-02-30 is 2001-02."""
    try:
        return Date(dt.date(year, month, day).isoformat(), year)
    except ValueError:
        return Date(f"{year:04}-{month:02}" if 1 <= month <= 12 else f"{year:04}", year)
