"""Flags of `yearmark explain`."""

from typing import Annotated

from pydantic import Field

from jobs.commands.shared.additions import ModelWithAdditions, TextDate
from jobs.commands.shared.settings import POSITIONAL


class ExplainSettings(ModelWithAdditions):
    """Show why the names in a text get their links: their candidates, priors, scores and rules."""

    text: Annotated[str, POSITIONAL] = Field(description="The text.")
    mention: str | None = Field(None, description="Explain only this name, also if the tagger does not find it.")
    date: TextDate = None
    collection: str | None = Field(None, description="The text's collection, as `aliases --collection-field` read it.")
