"""What `export` reports."""

from elcore.errors import InputError
from jobs.commands.shared.summary import Summary, progress


class ExportSummary(Summary):
    """`without_text` counts documents that were left out because the archive no longer has the annotated text.

    `names` is for a list of names, and `files` for a folder. `unchanged` and `removed` are for `--since`.
    """

    out: str
    documents: int = 0
    mentions: int = 0
    without_text: int = 0
    names: int | None = None
    files: int | None = None
    unchanged: int | None = None
    removed: int | None = None

    def expect(self, n_documents: int) -> None:
        """Count what is missing of this many documents. Raise InputError if that is all of them."""
        self.without_text = n_documents - self.documents
        if self.without_text and not (self.documents or self.unchanged):
            raise InputError("None of the annotated texts is in the archive. Pass the --archive that annotate read.")
        if self.without_text:
            progress(f"{self.without_text:,} documents are left out: their annotated text is not in the archive.")
