"""Flags of `yearmark attach`."""

from pydantic import Field

from jobs.commands.shared.model_choice import ModelChoice


class AttachSettings(ModelChoice):
    """Give a model another knowledge base, or extended features, without training."""

    features: str | None = Field(None, description="The output of `features --extend` on the model's own features.")
    kb: str | None = Field(None, description="The output of `kb`.")
    aliases: str | None = Field(None, description="The output of `aliases`. Default: the model's own statistics.")
    min_link_score: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Link no name with less probability. Default: the model's, 0.5 until it is trained.",
    )
    out: str = Field(description="The model folder to write.")
