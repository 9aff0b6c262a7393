"""Flags of `yearmark explain`."""

from typing import Annotated

from pydantic import Field

from jobs.commands.shared.model_choice import ModelChoice
from jobs.commands.shared.settings import POSITIONAL


class ExplainSettings(ModelChoice):
    """Show why the names in a text get their links: their candidates, priors and scores."""

    text: Annotated[str, POSITIONAL] = Field(description="The text.")
    mention: str | None = Field(None, description="Explain only this name, also if the tagger does not find it.")
    date: str | None = Field(None, pattern=r"^\d{4}(-\d\d){0,2}$", description="The text's date: 1995 or 1995-06-30.")
    collection: str | None = Field(None, description="The text's collection, as `aliases --collection-field` read it.")
    kb: str | None = Field(None, description="A KB to use in place of the model's.")
    aliases: str | None = Field(None, description="With --kb, the output of `aliases` to use with it.")
    min_link_score: float | None = Field(None, ge=0, le=1, description="In place of the model's least link score.")
