"""Settings of `tag`."""

from typing import Annotated

from pydantic import Field

from jobs.commands.shared.archive_settings import Encoding
from jobs.commands.shared.model_choice import ModelChoice
from jobs.commands.shared.settings import POSITIONAL


class TagSettings(ModelChoice):
    """Show the names in a text, without Spark."""

    text: Annotated[str | None, POSITIONAL] = Field(None, description="The text. Default: each line of standard input.")
    encoding: Encoding = Field("utf-8", description="The encoding of standard input.")
