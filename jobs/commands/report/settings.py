"""Settings of `report`."""

from pydantic import Field

from jobs.commands.shared.result_settings import ResultSettings


class ReportSettings(ResultSettings):
    """Write one HTML file for exploring the top names, and for checking links, samples, drift and rejects."""

    out: str = Field(description="The file to write.")
    features: str | None = Field(None, description="The --out of `yearmark features`, to show its clusters.")
