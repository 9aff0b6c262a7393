"""What `annotate --dry-run` reports."""

from collections.abc import Collection

from rich.console import Console

from jobs.annotations.years import label
from jobs.commands.annotate.night import Night
from jobs.commands.annotate.plan import Fate, Plan
from jobs.commands.shared.summary import Summary


class DryRunSummary(Summary):
    """What a run would do now. `documents` are the input's rows that could be read."""

    dry_run: bool = True
    documents: int
    annotated: int
    relinked: int
    moved: int
    removed: int
    annotated_by_year: dict[str, int]

    def render(self, console: Console) -> None:
        for year, count in self.annotated_by_year.items():
            console.print(f"{year}: {count:,}")
        share = self.annotated / max(1, self.documents)
        console.print(f"Would annotate {self.annotated:,} of {self.documents:,} documents ({share:.1%}).")
        if self.relinked:
            console.print(f"Of those, {self.relinked:,} would keep their mentions, and only be linked again.")
        if self.moved or self.removed:
            console.print(f"Would move {self.moved:,} to another year, and remove {self.removed:,}.")


def foresee(night: Night, plan: Plan | None, pruned: Collection[int]) -> DryRunSummary:
    new = {year: counts[Fate.NEW] for year, counts in sorted(plan.counts.items())} if plan else {}
    return DryRunSummary(
        documents=sum(night.documents[year] for year in night.years),
        annotated=sum(new.values()),
        relinked=plan.relinked if plan else 0,
        moved=plan.total(Fate.MOVED) if plan else 0,
        removed=sum(map(plan.absent, pruned)) if plan else 0,
        annotated_by_year={label(year): count for year, count in new.items() if count},
    )
