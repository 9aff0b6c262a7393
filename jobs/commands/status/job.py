"""`status`: what a folder of annotations holds, from its manifests alone."""

from rich.console import Console

from jobs.annotations.output import KIND, Output
from jobs.annotations.years import label
from jobs.commands.shared.summary import Summary
from jobs.commands.shared.year_status import YearStatus, print_stale, year_statuses, year_table
from jobs.commands.status.settings import StatusSettings
from jobs.storage import locate
from jobs.storage.publish import read_manifest


class StatusSummary(Summary):
    """`rejected` includes rows without a year. `last_run` is the last that ended well, with or without changes."""

    documents: int
    mentions: int
    rejected: int
    superseded: int
    stale: int
    last_run: str | None
    unfinished: list[str]
    years: list[YearStatus]

    def render(self, console: Console) -> None:
        console.print(year_table(self.years))
        console.print(f"\n{self.documents:,} documents, {self.mentions:,} mentions, {self.rejected:,} rejected rows")
        print_stale(console, self.stale)
        console.print(f"Last complete run: {self.last_run or 'none'}")
        if self.unfinished:
            console.print(f"Under way, or left for the next run to finish: {', '.join(self.unfinished)}")


def run(settings: StatusSettings) -> StatusSummary:
    read_manifest(settings.out, KIND)
    output = Output(*locate(settings.out))
    ledger = output.ledger()
    years = year_statuses(output, ledger)
    return StatusSummary(
        documents=sum(year.documents for year in years),
        mentions=sum(year.mentions for year in years),
        rejected=sum(output.counts_by_year(output.rejected).values()),
        superseded=sum(output.counts_by_year(output.superseded).values()),
        stale=sum(year.stale for year in years),
        last_run=ledger.last_run,
        unfinished=[label(year) for year in output.unfinished()],
        years=years,
    )
