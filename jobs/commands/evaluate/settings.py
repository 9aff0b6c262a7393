"""Flags of `yearmark evaluate`."""

from pydantic import Field

from jobs.commands.shared.labelled import LabelSettings
from jobs.commands.shared.model_choice import ModelChoice
from jobs.commands.shared.settings import Device


class EvaluateSettings(LabelSettings, ModelChoice):
    """Score a model on labelled text. A mention is right only if its span and its type are exact."""

    test: str = Field(description="A labelled file: columns, JSON or brat.")
    uppercase: bool = Field(False, description="Put the text in capitals first.")
    gold_mentions: bool = Field(False, description="Link the labelled mentions instead of those that the tagger finds.")
    features: str | None = Field(None, description="Extended features to use in place of the model's.")
    kb: str | None = Field(None, description="A KB to use in place of the model's.")
    aliases: str | None = Field(None, description="With --kb, the output of `aliases` to use with it.")
    min_link_score: float | None = Field(None, ge=0, le=1, description="In place of the model's least link score.")
    device: Device = "auto"
