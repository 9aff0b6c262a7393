"""Dates as archives write them. The result is as precise as what was written, and no time zone is applied."""

import datetime as dt
import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal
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
_BEFORE_TIME = re.compile(rf"{_YEAR}-\d\d-\d\d(?=[T ])|[A-Za-z]{{3}}, \d\d? [A-Za-z]{{3}} {_YEAR}(?= \d\d:\d\d)")
_YEAR_FIRST = re.compile(rf"(?<!\d){_YEAR}\s*[-/.年_ ]\s*(\d\d?)(?![\d:])(?:\s*[-/.月_ ]\s*(\d\d?)(?![\d:]))?")
_YEAR_LAST = re.compile(rf"(?<![\d:])(\d\d?)\s*([-/._ ])\s*(\d\d?)\s*[-/._ ]\s*{_YEAR}(?!\d)")
_MONTH_YEAR = re.compile(rf"(\d\d?)[-/.]{_YEAR}")
_COMPACT = re.compile(rf"(?<!\d){_YEAR}([01]\d)([0-3]\d)(?:\d{{4}}|\d{{6}})?(?!\d)")
_LONE_YEAR = re.compile(rf"(?<!\d){_YEAR}(?!\d)")
_TIME = re.compile(r"(?<!\d)\d\d?:\d\d(:\d\d([.,]\d+)?)?\s*([+-]\d\d:?\d\d(?!\d))?")
_SPREADSHEET_DAY = re.compile(r"([2-4]\d{4})([.,]\d+)?")  # 1954 to 2036.
_LONG_NUMBER = re.compile(r"(-?\d{9,19}|-?86400000)([.,]\d+)?")  # The second: a day in milliseconds.
_DATE_AND_TIME = re.compile(
    r"(1[6-9]\d\d|20\d\d)(0\d|1[0-2])([0-2]\d|3[01])(?:[01]\d|2[0-4])[0-5]\d(?:[0-5]\d(?:\d{3})?)?"
)
_NUMBER_WITH_TIME = re.compile(r"-?\d{9,19}([.,]\d+)?|\d{5}[.,]\d+")
_CLOCK = re.compile(r"(?<!\d)(\d\d?):(\d\d)(?::(\d\d))?\s*(?:([ap])\.?m)?")
_EPOCH_START = dt.datetime(1970, 1, 1)
_TICK = dt.timedelta(microseconds=1)
_UNITS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_SECONDS = range(-11_676_096_000, 2_208_988_800)  # 1600 to 2039.
_ROWS_OF_PROOF = 1000
_PATH_YEAR = r"(1[6-9]\d\d|20\d\d)"
_PATH_DATE = re.compile(rf"(?<!\d){_PATH_YEAR}([-/._]?)([01]\d)[-/._]?([0-3]\d)(?!\d)")
_PATH_PARTS = re.compile(rf"(?:^|/)(?:\w+=)?{_PATH_YEAR}(?:[-/](?:\w+=)?(\d\d?)(?:/(?:\w+=)?(\d\d?))?)?(?=/)")


Readings = dict[str, Date]
"""What a value means in each form that it fits, the likeliest first. Forms are `dmy` and `mdy`, the same with a dot
for dates written with dots, `digits` for 200103251430, and the units of time since 1970."""
Shown = Callable[[tuple[str, ...]], set[str]]
"""Tells which of some forms the other dates in a file prove."""


def parse_date(value: object, order: str | None = None, shown: Shown = lambda forms: set()) -> Date:
    """Read a string, a number or a datetime.

    Of several readings, `order` (`dmy` or `mdy`) chooses, and else `shown`, which tells the forms that other dates in
    the same file prove. If neither does, 01/02/2024 raises, and dots mean that the day is first.
    """
    readings = _readings(value)
    if len(readings) == 1:
        return next(iter(readings.values()))
    for form, date in readings.items():
        if form.rstrip(".") == order:
            return date
    proven = shown(tuple(readings))
    if len(proven) == 1:
        return readings[next(iter(proven))]
    if "dmy" in readings or ("dmy." in readings and proven):
        raise AmbiguousDateError(value)
    return next(iter(readings.values()))


def forms_shown(forms: tuple[str, ...], values: Iterable[object]) -> set[str]:
    """Return those of `forms` that a value proves, as 25/03/2001 proves `dmy`: in the first rows, or else further."""
    proven: set[str] = set()
    for number, readings in enumerate(map(_readings, values)):
        if len(readings) == 1:
            proven.update(form for form in forms if form in readings or form + "." in readings)
        if proven and number >= _ROWS_OF_PROOF:
            break
    return proven


def moment(value: object) -> str | None:
    """Return a string that sorts the values of one day by their time, or None for a value without a time."""
    if isinstance(value, str) and len(value) <= 10 and not value.isdigit():
        return None
    if isinstance(value, str) and ("T" in value or ":" in value):
        value = _with_time(value.strip()[:100])
    if isinstance(value, dt.datetime):
        since_year_one = value.replace(tzinfo=None) - dt.datetime.min - (value.utcoffset() or dt.timedelta())
        return f"{since_year_one // _TICK:020}"
    if isinstance(value, str | int | float) and (number := _NUMBER_WITH_TIME.fullmatch(str(value).strip()[:100])):
        return f"{Decimal(number[0].replace(',', '.')) + 10**19:030.6f}"
    return None


def _with_time(text: str) -> dt.datetime | None:
    with suppress(ValueError):
        return dt.datetime.fromisoformat(text)
    clock = _CLOCK.search(text.lower())
    if clock is None:
        return None
    hour, half_of_day = int(clock[1]), clock[4]
    if half_of_day:
        hour = hour % 12 + (12 if half_of_day == "p" else 0)
    return _EPOCH_START + dt.timedelta(hours=hour, minutes=int(clock[2]), seconds=int(clock[3] or 0))


def _readings(value: object) -> Readings:
    if isinstance(value, str):
        # Without its time, an ISO or RSS timestamp is nearly always in the cache.
        day = _BEFORE_TIME.match(value)
        return _parse_text(day[0] if day else value[:100])
    if isinstance(value, dt.date):
        return {"": _date(value.year, value.month, value.day)}
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _parse_text(str(int(value))) if abs(value) < 1e19 else {"": Date()}
    return _parse_text(str(value)[:100]) if isinstance(value, Decimal | bool) else {"": Date()}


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
        return _matched_date(folder)
    *folders, file = name.split("/")
    date = _date_in_name(file)
    if len(date.text or "") > 4 or (date.text and file.startswith(date.text)):
        return date
    return next((date for date in map(_date_in_name, reversed(folders)) if date.year), Date())


def _date_in_name(name: str) -> Date:
    if not re.search(rf"(?<!\d){_PATH_YEAR}(?!\d)", name):
        return Date()
    try:
        date = parse_date(name.replace("_", " "))
    except AmbiguousDateError:
        return _only_year(name)
    return date if date.year else Date()


@lru_cache(1 << 16)
def _parse_text(written: str) -> Readings:
    text = _plain(written)
    if number := _LONG_NUMBER.fullmatch(text):
        readings = _from_long_number(number[1])
    elif match := _YEAR_LAST.search(text):
        readings = _from_year_last(int(match[1]), int(match[3]), int(match[4]), "." if match[2] == "." else "")
    else:
        readings = {"": _from_numbers(text) or _from_words(_TIME.sub(" ", text))}
    return readings if any(date.year for date in readings.values()) else {"": Date(written.strip() or None)}


def _plain(text: str) -> str:
    text = re.sub("[‐-―−]", "-", unicodedata.normalize("NFKC", text).strip().lower())
    if "年" in text:
        text = _CHINESE_TENS.sub(lambda tens: (tens[1] or "1") + (tens[2] or "0"), text.translate(_CHINESE_DIGITS))
    return text


def _from_year_last(first: int, second: int, year: int, dot: str) -> Readings:
    day_first, month_first = {"dmy" + dot: _date(year, second, first)}, {"mdy" + dot: _date(year, first, second)}
    if (first > 12) != (second > 12):
        return day_first if first > 12 else month_first
    return {"": _date(year, second, first)} if first in (0, second) else day_first | month_first


def _from_long_number(digits: str) -> Readings:
    """Read 200103251430, or the time since 1970 as a day in UTC.

    The unit is the largest that gives a year from 1600 to 2039. Near 1970 a smaller unit fits too: it is a second
    reading if it gives a whole minute, and the first if it gives a whole day.
    """
    number, readings = int(digits), {}
    if spelled := _DATE_AND_TIME.fullmatch(digits):
        readings["digits"] = _matched_date(spelled)
    for unit, per_second in _UNITS.items():
        seconds = number // per_second
        if seconds in _SECONDS and (not readings or number % (60 * per_second) == 0):
            day = _EPOCH_START + dt.timedelta(seconds=seconds)
            reading = {unit: _date(day.year, day.month, day.day)}
            readings = reading | readings if number % (86_400 * per_second) == 0 else readings | reading
    return readings


def _from_numbers(text: str) -> Date | None:
    if match := _COMPACT.match(text):
        return _matched_date(match)
    if match := _SPREADSHEET_DAY.fullmatch(text):
        return parse_date(dt.date(1899, 12, 30) + dt.timedelta(int(match[1])))
    if match := _MONTH_YEAR.fullmatch(text):
        return _date(int(match[2]), int(match[1]), 0)
    if match := re.fullmatch(rf"{_YEAR}(\d\d)", text):
        return _date(int(match[1]), int(match[2]), 0)
    if match := _YEAR_FIRST.match(text):
        return _matched_date(match)
    return None


def _from_words(text: str) -> Date:
    year = _only_year(text)
    months = [_MONTHS[word] for word in re.findall(r"[^\W\d_]+", text) if word in _MONTHS]
    if year.year is None or not months:
        match = _YEAR_FIRST.search(text)
        return _matched_date(match) if match else year
    days = re.findall(r"(?<!\d)\d\d?(?!\d)", text)
    return _date(year.year, months[-1], int(days[0]) if len(days) == 1 else 0)


def _only_year(text: str) -> Date:
    years = set(_LONE_YEAR.findall(text))
    return _date(int(years.pop()), 0, 0) if len(years) == 1 else Date()


def _matched_date(match: re.Match[str]) -> Date:
    """The groups are the year, the month and the day, of which the last two may be missing."""
    return _date(*(int(part or 0) for part in match.groups()))


def _date(year: int, month: int, day: int) -> Date:
    """Keep the parts that make sense: 1918-00-00 is 1918, and 2001-02-30 is 2001-02."""
    try:
        return Date(dt.date(year, month, day).isoformat(), year)
    except ValueError:
        return Date(f"{year:04}-{month:02}" if 1 <= month <= 12 else f"{year:04}", year)
