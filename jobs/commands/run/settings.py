"""Settings of `run`."""

from typing import Annotated

from pydantic import Field

from jobs.commands.shared.settings import POSITIONAL, SparkSettings


class RunSettings(SparkSettings):
    """Run the steps of a pipeline file that are out of date."""

    pipeline: Annotated[str, POSITIONAL] = Field(description="A TOML file; see the examples in conf/.")
    dry_run: bool = Field(False, description="Only say what would run, and why.")
    retrain: bool = Field(
        False, description="Learn the statistics and the model again, and then annotate everything anew."
    )
