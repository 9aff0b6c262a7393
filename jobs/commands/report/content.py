"""Everything on the page. Each part has a bounded size, whatever the size of the archive."""

import posixpath
from dataclasses import dataclass
from typing import Any, NamedTuple

from elcore.formats.records import ArchiveFile
from jobs.answers.association import companions
from jobs.answers.draws import draw_mentions
from jobs.answers.engine import Engine, define_tables
from jobs.answers.excerpts import Snippet, Stretch, around, snippet, whole_words
from jobs.answers.names import Name, describe
from jobs.answers.timeline import Count, Period, Timeline
from jobs.commands.report.clusters import read_clusters
from jobs.commands.report.drift import Year, yearly
from jobs.commands.report.problems import doubtful_links, reject_reasons
from jobs.commands.report.samples import SAMPLE_CHARACTERS, Sample, draw_samples
from jobs.commands.shared.results import Results

MAX_NAMES = 500
_PASSAGES, _COMPANIONS = 3, 8


class Passage(NamedTuple):
    """A row of `named` with its text."""

    mention: dict[str, Any]
    snippet: Snippet


class Profile(NamedTuple):
    """What the page shows for a chosen name. `counts` are by period, with None for the undated."""

    counts: dict[str | None, Count]
    passages: list[Passage]
    companions: list[dict[str, Any]]

    @property
    def documents(self) -> int:
        return sum(count.documents for count in self.counts.values())


class Piece(NamedTuple):
    """A stretch of a sample: plain, or a mention of a `name`."""

    text: str
    type: str | None = None
    name: str | None = None


@dataclass
class Content:
    """`profiles` are of the listed names, the most mentioned first. `names` also describes their companions."""

    archive: str
    language: str | None
    annotated: str
    years: list[Year]
    unit: str
    periods: list[Period]
    n_names: int
    names: dict[str, Name]
    profiles: dict[str, Profile]
    samples: list[tuple[dict[str, Any], list[Piece]]]
    doubtful: list[tuple[dict[str, Any], list[Passage]]]
    reasons: list[dict[str, Any]]
    clusters: dict[str, dict[int, list[str]]]

    @property
    def rejected(self) -> int:
        return self.reasons[0]["total"] if self.reasons else 0


def gather(engine: Engine, results: Results, features: str | None) -> Content:
    clusters = read_clusters(engine, results, features) if features else {}
    define_tables(engine)
    timeline, samples, doubtful = Timeline(engine), draw_samples(engine), doubtful_links(engine)
    listed = _choose_names(engine, [*doubtful, *(mention for sample in samples for mention in sample.mentions)])
    counts, beside = timeline.counts("chosen"), companions(engine, "chosen", _COMPANIONS)
    drawn = draw_mentions(engine, "chosen", timeline.period, _PASSAGES)
    drawn |= draw_mentions(engine, "doubted", timeline.period, 2)

    quoted = [mention for mentions in drawn.values() for mention in mentions]
    files = results.files_of([*quoted, *(sample.document for sample in samples)])
    stretches = [*map(around, quoted), *(sample.stretch for sample in samples)]
    texts = results.excerpts(stretches, files, may_start_spark=True)

    def passages(subject: str) -> list[Passage]:
        return [Passage(mention, found) for mention in drawn[subject] if (found := snippet(mention, texts))]

    return Content(
        archive=_archive_name(results, files),
        language=results.language,
        annotated=max(manifest.get("published", "") for manifest in results.years.values())[:10],
        years=yearly(engine),
        unit=timeline.unit,
        periods=timeline.periods,
        n_names=engine.rows("SELECT count(*) AS n FROM names")[0]["n"],
        names=describe(engine, [*listed, *(row["name"] for rows in beside.values() for row in rows)], results.kb),
        profiles={name: Profile(counts[name], passages(name), beside[name]) for name in listed},
        samples=[(sample.document, _pieces(sample, texts)) for sample in samples if sample.stretch in texts],
        doubtful=[(link, passages(link["subject"])) for link in doubtful],
        reasons=_reasons(engine, results),
        clusters=clusters,
    )


def _choose_names(engine: Engine, shown: list[dict[str, Any]]) -> list[str]:
    """List the top entities, the top unlinked names, and all that are `shown` elsewhere on the page.

    Their mentions become the view `chosen`.
    """
    engine.put_strings("shown", name=[row["name"] for row in shown])
    engine.keep(
        "listed",
        f"""
        SELECT name, mentions FROM (
            SELECT *, row_number() OVER (PARTITION BY entity_id IS NULL ORDER BY mentions DESC, name) AS place
            FROM names
        ) WHERE place <= {MAX_NAMES}
        UNION SELECT name, mentions FROM names JOIN shown USING (name)""",
    )
    engine.view("chosen", "SELECT *, name AS subject FROM named SEMI JOIN listed USING (name)")
    return engine.query("SELECT name FROM listed ORDER BY mentions DESC, name")["name"].to_pylist()


def _pieces(sample: Sample, texts: dict[Stretch, str]) -> list[Piece]:
    text, origin = texts[sample.stretch], sample.stretch.start
    pieces, position = [], 0
    for mention in sample.mentions:
        start, stop = mention["start"] - origin, mention["stop"] - origin
        if position <= start:
            pieces += [Piece(text[position:start]), Piece(text[start:stop], mention["type"], mention["name"])]
            position = stop
    if origin:
        pieces[0] = Piece("… " + whole_words(pieces[0].text, cut_at="start"))
    is_cut = len(text) == SAMPLE_CHARACTERS
    return [*pieces, Piece(whole_words(text[position:], cut_at="end") + " …" if is_cut else text[position:])]


def _reasons(engine: Engine, results: Results) -> list[dict[str, Any]]:
    if not (paths := results.output.parquet_files(results.output.rejected)):
        return []
    engine.put_files("rejected", paths)
    return reject_reasons(engine)


def _archive_name(results: Results, files: list[ArchiveFile]) -> str:
    """Name the one file, or the folder that holds them all."""
    path = posixpath.commonpath([posixpath.join("/", file.path) for file in files]) if files else ""
    return posixpath.basename(path) or posixpath.basename(results.output.root)
