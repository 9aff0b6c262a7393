"""What `annotate` reports."""

from collections import Counter
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel
from rich.console import Console

from jobs.annotations.ledger import Ledger
from jobs.annotations.tables import Counts
from jobs.commands.annotate.inputs import Inputs, is_same_version, rows_in
from jobs.commands.annotate.night import Night
from jobs.commands.annotate.plan import Fate, Plan
from jobs.commands.shared.summary import Summary, progress
from jobs.commands.shared.year_status import YearStatus, print_stale, year_statuses, year_table

_SHOWN_RULES = 10


class RuleCount(BaseModel):
    """How often a rule fired in all published documents."""

    line: int
    rule: str
    fired: int


class AnnotateSummary(Summary):
    """`read` is always `annotated + unchanged + rejected`. Files that were skipped count with their known rows.

    `relinked` are those of `annotated` that were only linked again.
    """

    out: str
    model_id: str
    read: int
    annotated: int
    relinked: int
    unchanged: int
    rejected: int
    duplicates: int
    superseded: int
    outside_years: int
    moved: int
    removed: int
    stale: int
    files_read: int
    files_skipped: int
    files_unreadable: int
    tokens: int
    mentions: int
    seconds: float
    too_many_rejected: bool
    reject_reasons: dict[str, int]
    rules: list[RuleCount]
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
        if self.relinked:
            console.print(
                f"{self.relinked:,} of the annotated documents kept their mentions, and were only linked again"
            )
        if self.moved:
            console.print(f"{self.moved:,} documents moved to a corrected date")
        if self.superseded:
            console.print(f"{self.superseded:,} in _superseded: a later revision is published")
        print_stale(console, self.stale)
        for reason, count in self.reject_reasons.items():
            console.print(f"{count:,} in _rejected: {reason}")
        _print_rules(console, self.rules)
        console.print(f"Parquet: {self.out}")


def summarize(
    night: Night, plan: Plan | None, pruned: Collection[int], work: dict[int, Counts], ledger: Ledger, seconds: float
) -> AnnotateSummary:
    inputs, output = night.keys.inputs, night.keys.output
    given, years = inputs.given, year_statuses(output, ledger)
    conflicts = sum(ledger.settled[year].conflicts for year in night.years)
    read = _rejected(given) + sum(night.documents[year] for year in night.years)
    rejected, annotated = _rejected(given) + conflicts, sum(counts.documents for counts in work.values())
    return AnnotateSummary(
        out=output.root,
        model_id=night.annotator.id,
        read=read,
        annotated=annotated,
        relinked=plan.relinked if plan else 0,
        unchanged=read - annotated - rejected,
        rejected=rejected,
        duplicates=plan.total(Fate.DUPLICATE) if plan else 0,
        superseded=sum(output.counts_by_year(output.superseded).values()),
        outside_years=_rows(given) - read,
        moved=plan.total(Fate.MOVED) if plan else 0,
        removed=sum(map(plan.absent, pruned)) if plan else 0,
        stale=sum(year.stale for year in years),
        files_read=len(inputs.read),
        files_skipped=len(inputs.skipped),
        files_unreadable=len(inputs.read.filter(inputs.read["failed"])),
        tokens=sum(counts.tokens for counts in work.values()),
        mentions=sum(counts.mentions for counts in work.values()),
        seconds=seconds,
        too_many_rejected=_too_many_rejected(inputs, conflicts, night.settings.max_rejected, output.rejected),
        reject_reasons=output.reject_reasons(),
        rules=_rule_counts(night),
        years=years,
    )


def _rule_counts(night: Night) -> list[RuleCount]:
    fired: Counter[str] = Counter()
    for manifest in night.keys.output.years().values() if night.annotator.rules else ():
        fired.update(manifest.get("rules", {}))
    return [RuleCount(line=rule.line, rule=str(rule), fired=fired[str(rule)]) for rule in night.annotator.rules]


def _print_rules(console: Console, rules: list[RuleCount]) -> None:
    fired = sorted((each for each in rules if each.fired), key=lambda each: -each.fired)
    idle = [each for each in rules if not each.fired]
    for some in (fired, idle):
        for each in some[:_SHOWN_RULES]:
            times = f"fired {each.fired:,} times" if each.fired else "never fired"
            console.print(f"Rule on line {each.line} {times}: {each.rule}")
        if len(some) > _SHOWN_RULES:
            console.print(f"And {len(some) - _SHOWN_RULES:,} more such rules, which --json lists.")


def _too_many_rejected(inputs: Inputs, conflicts: int, max_rejected: float, table: str) -> bool:
    """Judge the whole input, and also tonight's files alone, whose damage a large archive would dilute.

    A file that cannot be read raises the alarm once, and again only when it changes.
    """
    before = inputs.earlier.take(rows_in(inputs.earlier, inputs.read))
    failed_before = pc.and_(is_same_version(inputs.read, before), before["failed"]).fill_null(False)
    tonight = inputs.read.filter(pc.invert(pc.and_(failed_before, inputs.read["failed"])))
    failed = tonight["path"].filter(tonight["failed"])
    if len(failed) and max_rejected < 1:
        progress(f"{failed[0]} could not be read to its end, so any number of documents may be missing.")
        return True
    everything = pa.concat_tables([inputs.skipped, tonight])
    for files, count in ((everything, _rejected(everything) + conflicts), (tonight, _rejected(tonight))):
        if count > max_rejected * (rows := _rows(files)):
            progress(f"{count:,} of {rows:,} rows were rejected, above --max-rejected. See {table}.")
            return True
    return False


def _rejected(files: pa.Table) -> int:
    return pc.sum(files["rejected"], min_count=0).as_py()


def _rows(files: pa.Table) -> int:
    return _rejected(files) + pc.sum(pc.list_flatten(files["documents"]), min_count=0).as_py()
