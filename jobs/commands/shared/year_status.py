"""What `annotate` and `status` say about each published year."""

from pydantic import BaseModel
from rich.console import Console
from rich.table import Table

from jobs.annotations.ledger import Ledger
from jobs.annotations.output import Output
from jobs.annotations.years import UNDATED, label


class YearStatus(BaseModel):
    """A published year. `last_run` is when a run last changed it. No file holds its `stale` documents any more."""

    year: int | None
    documents: int
    mentions: int
    rejected: int
    stale: int
    models: list[str]
    last_run: str


def year_statuses(output: Output, ledger: Ledger) -> list[YearStatus]:
    """Describe the published years from their manifests."""
    rejected = output.counts_by_year(output.rejected)
    return [
        YearStatus(
            year=None if year == UNDATED else year,
            documents=manifest["documents"],
            mentions=manifest["mentions"],
            rejected=rejected.get(year, 0),
            stale=ledger.settled[year].stale if year in ledger.settled else 0,
            models=manifest["models"],
            last_run=manifest["published"],
        )
        for year, manifest in sorted(output.years().items())
        if manifest
    ]


def year_table(years: list[YearStatus]) -> Table:
    table = Table("year", box=None, pad_edge=False)
    for name in ("documents", "mentions", "rejected"):
        table.add_column(name, justify="right")
    table.add_column("model")
    table.add_column("last run (UTC)")
    for each in years:
        counts = (f"{count:,}" for count in (each.documents, each.mentions, each.rejected))
        table.add_row(
            label(UNDATED if each.year is None else each.year),
            *counts,
            " ".join(each.models),
            each.last_run[:16].replace("T", " "),
        )
    return table


def print_stale(console: Console, stale: int) -> None:
    if stale:
        console.print(f"{stale:,} published documents are no longer in their files; --prune removes them.")
