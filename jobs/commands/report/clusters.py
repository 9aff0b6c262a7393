"""A look at the clusters that `features` found."""

from elcore.feature_folder import TABLES
from jobs.answers.engine import Engine
from jobs.commands.shared.results import Results
from jobs.storage.publish import read_manifest

MAX_CLUSTERS = 200
_MEMBERS = 12


def read_clusters(engine: Engine, results: Results, features: str) -> dict[str, dict[int, list[str]]]:
    """Return the most frequent members of the phrase clusters and the coarsest word clusters, where they exist."""
    read_manifest(features, "features", results.spark if results.on_spark else None)
    fs, folder = results.locate(features)
    found = {}
    for unit, name in (("word", TABLES["words"]), ("phrase", TABLES["phrases"])):
        table = f"{folder}/{name}"
        if paths := [f"{table}/{each}" for each in fs.names(table) if each.endswith(".parquet")]:
            engine.put_files("clusters", paths if results.on_spark else [str(fs.download(path)) for path in paths])
            found[unit] = _members(engine, unit)
    return found


def _members(engine: Engine, unit: str) -> dict[int, list[str]]:
    is_shown = "n_clusters = (SELECT min(n_clusters) FROM clusters)" if unit == "word" else "true"
    members: dict[int, list[str]] = {}
    for row in engine.rows(f"""
        SELECT * FROM (
            SELECT cluster, substr({unit}, 1, 60) AS member,
                row_number() OVER (PARTITION BY cluster ORDER BY count DESC, {unit}) AS place
            FROM clusters WHERE {is_shown}
        ) WHERE place <= {_MEMBERS} ORDER BY cluster, place LIMIT {MAX_CLUSTERS * _MEMBERS}"""):
        members.setdefault(row["cluster"], []).append(row["member"])
    return dict(list(members.items())[:MAX_CLUSTERS])
