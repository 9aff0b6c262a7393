"""Settings of `pack`."""

from pydantic import Field

from jobs.commands.shared.settings import Settings


class PackSettings(Settings):
    """Pack this Python environment for spark-submit's --archives."""

    out: str = Field(
        "environment.tar.gz", pattern=r"\.tar(\.gz)?$", description="A .tar.gz file to write, or for YARN a .tar."
    )
