"""Which documents an editor should correct. Each function returns their text hashes, from the view `documents`."""

from collections import defaultdict

from jobs.answers.engine import Engine

_AFFORDABLE_TOKENS = 1000
"""A longer document counts for as much less as it is longer, since someone has to read it."""
_CANDIDATES_PER_PLACE = 20


def at_random(engine: Engine, count: int, seed: int) -> list[str]:
    return engine.query(f"""
        SELECT text_hash FROM (SELECT DISTINCT text_hash FROM documents WHERE n_tokens > 0)
        ORDER BY md5(text_hash || '{seed}') LIMIT {count}""")["text_hash"].to_pylist()


def most_doubtful(engine: Engine, count: int) -> list[str]:
    """Take the text with the most doubt (1 − score) about spellings that no earlier one has, `count` times."""
    engine.keep(
        "doubts",
        f"""
        SELECT text_hash, lower(text) AS spelling,
            max((1 - CAST(score AS double)) / greatest(1, n_tokens / {_AFFORDABLE_TOKENS})) AS doubt
        FROM found GROUP BY ALL""",
    )
    doubts: dict[str, dict[str, float]] = defaultdict(dict)
    for row in engine.rows(f"""
        WITH candidates AS (
            SELECT text_hash FROM doubts GROUP BY text_hash
            ORDER BY round(sum(doubt), 6) DESC, text_hash LIMIT {_CANDIDATES_PER_PLACE * count}
        )
        SELECT * FROM doubts SEMI JOIN candidates USING (text_hash) ORDER BY text_hash, spelling"""):
        doubts[row["text_hash"]][row["spelling"]] = row["doubt"]
    return _covering(doubts, count)


def _covering(doubts: dict[str, dict[str, float]], count: int) -> list[str]:
    holders = defaultdict(list)
    for text_hash, spellings in doubts.items():
        for spelling in spellings:
            holders[spelling].append(text_hash)
    gains = {text_hash: sum(spellings.values()) for text_hash, spellings in doubts.items()}
    chosen: list[str] = []
    while gains and len(chosen) < count:
        best = max(gains, key=gains.__getitem__)
        chosen.append(best)
        del gains[best]
        for spelling in doubts[best]:
            for other in gains.keys() & holders.pop(spelling, ()):
                gains[other] -= doubts[other][spelling]
    return chosen
