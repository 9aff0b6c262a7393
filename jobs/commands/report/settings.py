"""Settings of `report`."""

from pydantic import Field

from jobs.commands.shared.result_settings import ResultSettings


class ReportSettings(ResultSettings):
    """Write one HTML file with the top entities, sample documents, missing names, rejects and drift."""

    features: str | None = Field(None, description="The --out of `yearmark features`, to show its clusters.")
