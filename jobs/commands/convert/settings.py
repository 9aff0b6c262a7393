"""Flags of `yearmark convert`."""

from pydantic import Field

from jobs.commands.shared.language_settings import LanguageSettings


class ConvertSettings(LanguageSettings):
    """Turn a ready-made token-classification model into a model folder. Needs no labelled data."""

    source: str = Field(description="Hub name or folder of the model, such as dslim/bert-base-NER.")
    revision: str | None = Field(None, description="The commit, tag or branch on the hub. Default: the newest.")
    out: str = Field(description="The model folder to write.")
    features: str | None = Field(None, description="The output of `features`, for text without capitals and for drift.")
    kb: str | None = Field(None, description="The output of `kb`. The model then links its mentions.")
    aliases: str | None = Field(None, description="The output of `aliases`.")
