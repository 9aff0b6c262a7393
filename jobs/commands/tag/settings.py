"""Settings of `tag`."""

from typing import Annotated

from pydantic import Field

from jobs.commands.shared.additions import ModelWithAdditions, TextDate
from jobs.commands.shared.archive_settings import Encoding
from jobs.commands.shared.settings import POSITIONAL


class TagSettings(ModelWithAdditions):
    """Show the names in a text, without Spark."""

    text: Annotated[str | None, POSITIONAL] = Field(None, description="The text. Default: each line of standard input.")
    date: TextDate = None
    encoding: Encoding = Field("utf-8", description="The encoding of standard input.")
