"""The names that are new or rising in a period."""

from elcore.errors import InputError
from jobs.answers.association import rising
from jobs.answers.engine import Engine, define_tables
from jobs.answers.names import describe
from jobs.answers.timeline import Timeline
from jobs.commands.search.answer import Trend, Trends, shown
from jobs.commands.search.settings import SearchSettings, first_day, last_day
from jobs.commands.shared.results import Results


def find_trends(engine: Engine, results: Results, settings: SearchSettings) -> Trends:
    """Compare a period with all before it. Without `--from`, it is the last year, or month in a short archive."""
    define_tables(engine, last_day=settings.until and last_day(settings.until))
    periods = Timeline(engine).periods
    if not periods:
        raise InputError("No document has a date in this period, so nothing can rise. Give --name or --entity.")
    start = first_day(settings.from_ or periods[-1].label)
    (sizes,) = engine.rows(f"""
        SELECT count_if(day >= '{start}') AS documents, count_if(day < '{start}') AS earlier, max(day) AS last_day
        FROM documents""")
    if not sizes["earlier"]:
        raise InputError(f"No document lies before {start} to compare with. Give a later --from.")
    rows = rising(engine, start, sizes["documents"] / (sizes["documents"] + sizes["earlier"]), settings.limit)
    names = describe(engine, [row["name"] for row in rows], results.kb)
    trends = [Trend(**row | shown(names[row["name"]])) for row in rows]
    return Trends(
        first_day=start,
        last_day=last_day(settings.until) if settings.until else max(start, sizes["last_day"]),
        documents=sizes["documents"],
        earlier=sizes["earlier"],
        new=[trend for trend in trends if not trend.earlier],
        rising=[trend for trend in trends if trend.earlier],
    )
