"""What `search`, `report` and `export` share."""

from pydantic import Field

from jobs.commands.shared.archive_settings import ArchiveOptions, Years


class ResultSettings(ArchiveOptions):
    """Settings of a command that reads annotations."""

    annotations: str = Field(description="The --out of `yearmark annotate`.")
    archive: str | None = Field(
        None, description="Where the texts are. Default: the files that annotate read, with its options."
    )
    kb: str | None = Field(None, description="The KB that names the entities. Default: the one that annotate used.")
    years: Years = None
