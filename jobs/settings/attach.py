"""Flags of `yearmark attach`."""

from pydantic import Field

from jobs.settings.base import Settings


class AttachSettings(Settings):
    """Give a model a knowledge base, or replace the one that it has, without training."""

    model: str = Field(description="The model folder.")
    kb: str = Field(description="The output of `kb`.")
    aliases: str | None = Field(None, description="The output of `aliases`. Default: the model's own statistics.")
    out: str = Field(description="The model folder to write.")
