"""Flags of `yearmark explain`."""

from typing import Annotated

from pydantic import Field

from jobs.commands.shared.settings import POSITIONAL, Settings


class ExplainSettings(Settings):
    """Show why the names in a text get their links: their candidates, priors and scores."""

    text: Annotated[str, POSITIONAL] = Field(description="The text.")
    model: str = Field(description="The model folder.")
    mention: str | None = Field(None, description="Explain only this name, also if the tagger does not find it.")
    date: str | None = Field(None, pattern=r"^\d{4}(-\d\d){0,2}$", description="The text's date: 1995 or 1995-06-30.")
    kb: str | None = Field(None, description="A KB to use in place of the model's.")
