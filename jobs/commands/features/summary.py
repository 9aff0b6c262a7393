"""What `features` reports."""

from itertools import zip_longest
from typing import Literal

from rich import box
from rich.console import Console
from rich.table import Table

from jobs.commands.features.words import Clustering
from jobs.commands.shared.summary import Summary


class FeaturesSummary(Summary):
    """A null year stands for the documents without a date. `word_pairs` sums the distinct pairs of each block."""

    out: str
    tables: list[str]
    documents: int
    rejected: int
    too_many_rejected: bool
    tokens: int
    words: int
    word_pairs: int
    phrases: int | None
    years_counted: list[int | None]
    years_reused: list[int | None]
    exchange: Literal["local", "distributed"]
    shards: int | None
    clusterings: list[Clustering]
    word_samples: dict[int, list[str]]
    phrase_samples: dict[int, list[str]]
    exchange_seconds: float
    seconds: float

    @property
    def exit_code(self) -> int:
        return 3 if self.too_many_rejected else 0

    def render(self, console: Console) -> None:
        for title, samples in (("Word clusters", self.word_samples), ("Phrase clusters", self.phrase_samples)):
            if samples:
                table = Table(*(f"cluster {each}" for each in samples), title=title, box=box.SIMPLE_HEAD)
                for row in zip_longest(*samples.values(), fillvalue=""):
                    table.add_row(*row)
                console.print(table)
        for each in self.clusterings:
            console.print(
                f"{each.n_clusters} clusters ({self.exchange}): perplexity {each.perplexity:.2f}, "
                f"{'converged' if each.converged else 'not converged'} after {each.sweeps} sweeps, {each.seconds:.1f} s"
            )
        console.print(
            f"{self.documents:,} documents, {self.rejected:,} rejected, {self.tokens:,} tokens, {self.words:,} words"
            + (f", {self.phrases:,} phrases" if self.phrases else "")
        )
        console.print(f"Years counted: {len(self.years_counted)}, reused: {len(self.years_reused)}")
        console.print(f"Wrote {', '.join(self.tables)} to {self.out} in {self.seconds:.1f} s")
