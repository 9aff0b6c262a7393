"""`report`: one HTML file for exploring and checking what was found."""

import re

from jobs.commands.report.content import gather
from jobs.commands.report.drift import judge
from jobs.commands.report.page import render
from jobs.commands.report.settings import ReportSettings
from jobs.commands.shared.out_file import FileKind
from jobs.commands.shared.results import Results
from jobs.commands.shared.summary import Summary

_REPORT = FileKind("report", re.compile(rb"\s*<!doctype html>.*?<title>Yearmark: ", re.DOTALL))


class ReportSummary(Summary):
    """`drift` has the advice, if the `verdict` is to act."""

    out: str
    documents: int
    mentions: int
    rejected: int
    verdict: str
    drift: list[str]


def run(settings: ReportSettings) -> ReportSummary:
    results = Results(settings)
    with results.writing(settings.out, _REPORT) as file, results.engine() as engine:
        content = gather(engine, results, settings.features)
        file.write(render(content).encode())
    verdict = judge(content.years)
    return ReportSummary(
        out=settings.out,
        documents=sum(year.documents for year in content.years),
        mentions=sum(year.mentions for year in content.years),
        rejected=content.rejected,
        verdict=verdict.kind,
        drift=verdict.reasons if verdict.kind == "act" else [],
    )
