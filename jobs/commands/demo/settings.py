"""Settings of `demo`."""

from pydantic import Field

from jobs.commands.shared.settings import SparkSettings


class DemoSettings(SparkSettings):
    """Show the starters, and run every training step, on a small bundled Dutch and Chinese sample."""

    out: str = Field("yearmark-demo", description="The local folder to write into.")
