"""The flags that `train` and `distill` share."""

from typing import Literal

from pydantic import Field

from jobs.commands.shared.labelled import LabelSettings
from jobs.commands.shared.settings import Device

_MULTILINGUAL, _CHINESE = "google-bert/bert-base-multilingual-cased", "google-bert/bert-base-chinese"


def default_encoder(language: str | None, preset: str | None) -> str:
    """Chinese BERT is the better one to fine-tune, but its word-piece embeddings alone are not."""
    return _CHINESE if (language, preset) == ("zh", "transformer") else _MULTILINGUAL


class LearningSettings(LabelSettings):
    train: tuple[str, ...] = Field((), description="Labelled files: columns, JSON or brat.")
    dev: str | None = Field(None, description="A labelled file that decides when to stop, and calibrates the scores.")
    out: str = Field(description="The model folder to write.")
    preset: Literal["crf", "lstm", "transformer"] = Field("lstm", description="The kind of tagger.")
    head: Literal["crf", "pointer"] = Field("crf", description="How token scores become mentions.")
    encoder: str = Field(
        _MULTILINGUAL,
        description="Hub name or folder of a pretrained encoder. crf and lstm take only its word-piece embeddings, "
        f"and with `none` download nothing. `train` starts a Chinese transformer from {_CHINESE}.",
    )
    features: str | None = Field(None, description="The output of `features`.")
    kb: str | None = Field(None, description="The output of `kb`. The model then links its mentions.")
    aliases: str | None = Field(None, description="The output of `aliases`.")
    links: tuple[str, ...] = Field((), description="Files that label only some mentions; they train only the linker.")
    epochs: int | None = Field(None, ge=1, description="The most passes over the training data. Default: the preset's.")
    seed: int = Field(0, ge=0, description="Seed of the initial weights and of the order of batches.")
    device: Device = "auto"
