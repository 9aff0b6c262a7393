"""Flags of `yearmark attach`."""

from pydantic import Field

from jobs.commands.shared.settings import Settings


class AttachSettings(Settings):
    """Give a model another knowledge base, or extended features, without training."""

    model: str = Field(description="The model folder.")
    features: str | None = Field(None, description="The output of `features --extend` on the model's own features.")
    kb: str | None = Field(None, description="The output of `kb`.")
    aliases: str | None = Field(None, description="The output of `aliases`. Default: the model's own statistics.")
    out: str = Field(description="The model folder to write.")
