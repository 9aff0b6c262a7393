"""What `report` and `export` share."""

from pydantic import Field

from jobs.commands.shared.archive_settings import ArchiveOptions, Years


class ResultSettings(ArchiveOptions):
    """Settings of a command that turns annotations into one file."""

    annotations: str = Field(description="The --out of `yearmark annotate`.")
    out: str = Field(description="The file to write.")
    archive: str | None = Field(
        None, description="Where the texts are. Default: the files that annotate read, with its options."
    )
    kb: str | None = Field(None, description="The KB that names the entities. Default: that of the model used.")
    years: Years = None
