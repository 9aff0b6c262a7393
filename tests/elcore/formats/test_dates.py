import datetime as dt
import json
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elcore.formats.dates import AmbiguousDateError, date_in_path, moment, parse_date


@pytest.mark.parametrize(
    "written",
    [
        *["2001-03-25", " 2001/3/25 ", "2001.03.25", "２００１－０３－２５", "20010325", 20010325, 20010325.0],
        *["25/03/2001", "25-3-2001", "25.03.2001", "03/25/2001", "3/25/2001 11:30 PM", "25/03/2001 00:00"],
        *["25 maart 2001", "zondag 25 mrt. 2001", "25-Mar-2001", "March 25th, 2001", "25. März 2001", "2001 Mar 25"],
        *["2001年3月25日", "2001 年 03 月 25 日 星期日", "二〇〇一年三月二十五日", "Sun, 25 Mar 2001 23:30:00 +2000"],
        *["2001-03-25T23:30:00-08:00", "2001-03-25 00:10:00", "20010325T143000-0500", "20010325143000"],
        *[985478400, "985478400", 985478400000, "36975", dt.date(2001, 3, 25)],
    ],
)
def test_spellings_of_one_day(written):
    assert parse_date(written) == ("2001-03-25", 2001)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("1918-00-00", ("1918", 1918)),
        ("00/00/1918", ("1918", 1918)),
        ("1918-11-00", ("1918-11", 1918)),
        ("2001-02-30", ("2001-02", 2001)),
        (1918, ("1918", 1918)),
        ("1918.0", ("1918", 1918)),
        ("ca. 1918", ("1918", 1918)),
        ("november 1918", ("1918-11", 1918)),
        ("11/1918", ("1918-11", 1918)),
        ("一九一八年十一月十日", ("1918-11-10", 1918)),
        ("05/05/2001", ("2001-05-05", 2001)),
        ("01.02.2001", ("2001-02-01", 2001)),
        (-1613952000000, ("1918-11-10", 1918)),
        ("2001-12-31T23:59:59-11:00", ("2001-12-31", 2001)),
        (dt.datetime(2002, 1, 1, 0, 30, tzinfo=ZoneInfo("Asia/Shanghai")), ("2002-01-01", 2002)),
        ("1914-1918", ("1914-1918", None)),
        ("25/03/01", ("25/03/01", None)),
        ("onbekend", ("onbekend", None)),
        ("0000-00-00", ("0000-00-00", None)),
        (" ", (None, None)),
        (float("nan"), (None, None)),
    ],
)
def test_a_date_is_as_precise_as_it_was_written(written, expected):
    assert parse_date(written) == expected


def test_day_and_month_are_never_guessed():
    with pytest.raises(AmbiguousDateError):
        parse_date("01/02/2024")
    assert parse_date("01/02/2024", "dmy").text == "2024-02-01"
    assert parse_date("01/02/2024", "mdy").text == "2024-01-02"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("2001/03/25/1999.txt", "2001-03-25"),
        ("2001-03-25/a.txt", "2001-03-25"),
        ("0002647/1824/0217/page.xml", "1824-02-17"),
        ("krant_20010325_p1.txt", "2001-03-25"),
        ("year=2001/month=3/a.txt", "2001-03"),
        ("2001/1984.txt", "2001"),
        ("2001/19840101.txt", "2001"),
        ("jaargang 2001/25 maart.txt", "2001"),
        ("25-03-2001.txt", "2001-03-25"),
        ("2001年3月25日/a.txt", "2001-03-25"),
        ("2001.txt", "2001"),
        ("artikel_1234.txt", None),
        ("artikel_1984.txt", None),
        ("DDD_000014177_001.xml", None),
    ],
)
def test_date_in_a_path(path, expected):
    assert date_in_path(path).text == expected


@settings(derandomize=True, deadline=None)
@given(
    st.dates(dt.date(1600, 1, 1), dt.date(2099, 12, 31)),
    st.sampled_from(
        ["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%d %B %Y", "%b %d, %Y", "%Y年%m月%d日", "%a %b %d %H:%M:%S %Y"]
    ),
)
def test_reads_what_strftime_writes(day, layout):
    assert parse_date(day.strftime(layout), "dmy") == (day.isoformat(), day.year)


@settings(derandomize=True, deadline=None)
@given(st.text("0123456789-/.:T 年月十mei", max_size=25) | st.integers() | st.floats())
def test_anything_gives_a_date_or_none(written):
    date = parse_date(written, "dmy")
    assert date.year is None or date.text.startswith(str(date.year))


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ([200103251430, "200103251430", 20010325143000], ["2001-03-25"] * 3),
        ([2678400000], ["1970-02-01"]),
        ([-2678400000, 86400000, 2678400123], ["1969-12-01", "1970-01-02", "1970-02-01"]),
        ([777600000, 985478400000], ["1970-01-10", "2001-03-25"]),
        ([777600000, 985478400], ["1994-08-23", "2001-03-25"]),
        ([985478400, 985478400000, "985478400.5", {"$date": {"$numberLong": "985478400000"}}], ["2001-03-25"] * 4),
        (["01.02.2024", "12.31.2024"], ["2024-01-02", "2024-12-31"]),
        (["01.02.2024", "12/31/2024"], ["2024-02-01", "2024-12-31"]),
        (["01/02/2024", "12/31/2024", "31/12/2024"], [None, "2024-12-31", "2024-12-31"]),
    ],
)
def test_other_dates_in_the_file_settle_a_doubt(read, written, expected):
    rows = read({"a.json": json.dumps([{"date": each, "text": "a"} for each in written])})
    assert [row.date for row in rows] == expected


@pytest.mark.parametrize("per_second", [1, 10**3, 10**6])
def test_every_unit_of_time_since_1970(read, per_second):
    days = [dt.date(1618, 6, 14) + dt.timedelta(days) for days in range(0, 150_000, 97)]
    days = [day for day in days if per_second > 1 or not 1966 <= day.year <= 1973]  # Too few digits to be seconds.
    rows = [{"date": (day - dt.date(1970, 1, 1)).days * 86_400 * per_second, "text": "a"} for day in days]
    assert [row.date for row in read({"a.json": json.dumps(rows)})] == list(map(str, days))


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("2001-03-25T09:00:00", "2001-03-25T10:00:00"),
        ("2001-10-28T02:30:00+02:00", "2001-10-28T02:10:00+01:00"),
        ("3/25/2001 11:30 AM", "3/25/2001 1:05 PM"),
        ("25-03-2001 9:30", "25-03-2001 10:00"),
        (999999999, 1000000000),
        (-1613952000000, -1613951000000),
        (36975.25, 36975.5),
        (dt.datetime(2001, 3, 25, 9), dt.datetime(2001, 3, 25, 10)),
    ],
)
def test_moments_of_one_day_sort_by_time(earlier, later):
    assert moment(earlier) < moment(later)
    assert moment("2001-03-25") is moment(20010325) is moment(None) is None
