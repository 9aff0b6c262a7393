"""Whether the model still fits the latest text."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import Literal, NamedTuple

from jobs.answers.engine import Engine

_MIN_TOKENS = 10_000
_FACTOR, _MARGIN = 1.25, 0.01


@dataclass
class Year:
    """`year` is None for the undated documents."""

    year: int | None
    documents: int
    tokens: int
    unknown: int
    mentions: int
    linked: int
    scores: float


class Signal(NamedTuple):
    """A share that rises when the model fits less well."""

    heading: str
    name: str
    remedy: str
    of: Callable[[Year], float | None]


class Verdict(NamedTuple):
    kind: Literal["act", "nothing to do", "too little text"]
    reasons: list[str]


def _share(part: float, whole: int) -> float | None:
    return part / whole if whole else None


_UNKNOWN = Signal(
    "Unknown words",
    "share of unknown words",
    "Extend the features (features --extend).",
    lambda year: _share(year.unknown, year.tokens),
)
_DOUBT = Signal(
    "Doubt",
    "tagger's doubt (1 − confidence)",
    "Label recent text and retrain.",
    lambda year: _share(year.mentions - year.scores, year.mentions),
)
_UNLINKED = Signal(
    "Without a link",
    "share of names without a link",
    "Add the missing names to the KB.",
    lambda year: _share(year.mentions - year.linked, year.mentions),
)


def yearly(engine: Engine) -> list[Year]:
    """Return the counts of each year, the undated last."""
    rows = engine.rows("""
        WITH texts AS (
            SELECT year, count(*) AS documents, sum(n_tokens) AS tokens, sum(n_unknown) AS unknown
            FROM documents GROUP BY year
        ),
        finds AS (
            SELECT year, count(*) AS mentions, count(entity_id) AS linked, sum(score) AS scores FROM found GROUP BY year
        )
        SELECT texts.*, coalesce(mentions, 0) AS mentions, coalesce(linked, 0) AS linked, coalesce(scores, 0) AS scores
        FROM texts LEFT JOIN finds ON texts.year IS NOT DISTINCT FROM finds.year ORDER BY texts.year NULLS LAST""")
    return [Year(**row) for row in rows]


def signals(years: list[Year]) -> list[Signal]:
    """A model without features knows no unknown words, and one without a KB makes no links."""
    has_features, has_links = any(year.unknown for year in years), any(year.linked for year in years)
    return [signal for signal, applies in ((_UNKNOWN, has_features), (_DOUBT, True), (_UNLINKED, has_links)) if applies]


def judge(years: list[Year]) -> Verdict:
    """Compare the last year with the median of those before it. Years with little text do not count."""
    solid = [year for year in years if year.year is not None and year.tokens >= _MIN_TOKENS and year.mentions]
    if len(solid) < 2:
        has = "only one" if solid else "none"
        return Verdict("too little text", [f"Drift takes two years of {_MIN_TOKENS:,} tokens or more; there is {has}."])
    *earlier, last = solid
    steady, advice = [], []
    for signal in signals(years):
        usual, latest = median(signal.of(year) or 0 for year in earlier), signal.of(last) or 0
        finding = f"The {signal.name} is {latest:.1%} in {last.year}, against {usual:.1%} before."
        if latest > max(_FACTOR * usual, usual + _MARGIN):
            advice.append(f"{finding} {signal.remedy}")
        else:
            steady.append(finding)
    return Verdict("act", advice) if advice else Verdict("nothing to do", steady)
