"""Settings of `run`."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from jobs.commands.shared.settings import POSITIONAL, SparkSettings


class RunSettings(SparkSettings):
    """Run the steps of a pipeline file that are out of date."""

    pipeline: Annotated[str, POSITIONAL] = Field(description="A TOML file; see the examples in conf/.")
    dry_run: bool = Field(False, description="Only say what would run and why, and how much `annotate` would redo.")
    retrain: bool = Field(
        False, description="Learn the statistics and the model again, and then annotate everything anew."
    )
    replace: bool = Field(False, description="With --retrain, take the new model even if it scores below the old one.")

    @model_validator(mode="after")
    def _check_replace(self) -> Self:
        if self.replace and not self.retrain:
            raise ValueError("--replace needs --retrain.")
        return self
