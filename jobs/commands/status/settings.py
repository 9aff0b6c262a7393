"""Settings of `status`."""

from typing import Annotated

from pydantic import Field

from jobs.commands.shared.settings import POSITIONAL, Settings


class StatusSettings(Settings):
    """Show each year's documents, mentions, rejects, model and last run."""

    out: Annotated[str, POSITIONAL] = Field(description="Folder of annotations.")
