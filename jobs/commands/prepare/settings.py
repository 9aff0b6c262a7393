"""Settings of `prepare`."""

from jobs.commands.shared.settings import Settings


class PrepareSettings(Settings):
    """Make Spark start seconds sooner in this environment. spark-submit.sh does this when it sets up."""
