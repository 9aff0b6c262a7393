"""What `annotate` and `status` report."""

from pydantic import BaseModel
from rich.console import Console
from rich.table import Table

from jobs.annotations.output import Output
from jobs.annotations.years import UNDATED, label
from jobs.commands.shared.summary import Summary


class YearStatus(BaseModel):
    """A published year. `last_run` is when a run last changed it."""

    year: int | None
    documents: int
    mentions: int
    rejected: int
    models: list[str]
    last_run: str


def year_statuses(output: Output) -> list[YearStatus]:
    """Describe the published years from their manifests."""
    rejected = output.rejected_by_year()
    return [
        YearStatus(
            year=None if year == UNDATED else year,
            documents=manifest["documents"],
            mentions=manifest["mentions"],
            rejected=rejected.get(year, 0),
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


class AnnotateSummary(Summary):
    """`read` is always `annotated + unchanged + rejected`. Files that were skipped count with their known rows."""

    out: str
    model_id: str
    read: int
    annotated: int
    unchanged: int
    rejected: int
    duplicates: int
    outside_years: int
    removed: int
    files_read: int
    files_skipped: int
    files_unreadable: int
    tokens: int
    mentions: int
    seconds: float
    too_many_rejected: bool
    reject_reasons: dict[str, int]
    years: list[YearStatus]

    @property
    def exit_code(self) -> int:
        return 3 if self.too_many_rejected else 0

    def render(self, console: Console) -> None:
        console.print(year_table(self.years))
        console.print(
            f"\n{self.read:,} rows: {self.annotated:,} annotated, {self.unchanged:,} unchanged, "
            f"{self.rejected:,} rejected" + (f"; {self.removed:,} documents removed" if self.removed else "")
        )
        console.print(f"{self.tokens:,} tokens in {self.seconds:,.1f} s ({self.tokens / self.seconds:,.0f} a second)")
        for reason, count in self.reject_reasons.items():
            console.print(f"{count:,} in _rejected: {reason}")
        console.print(f"Parquet: {self.out}")
