"""The `word<TAB>cluster` files of ClusterCat and mkcls."""

import re
from collections.abc import Iterable

import pyarrow as pa

from elcore.errors import InputError

MAX_CLUSTERS = 65_000
_LINE = re.compile(r"""\s*(?P<word>\S[^\t]*?)\s*\t\s*(?P<cluster>\d{1,9})(\t.*|\s*)""", re.DOTALL)
_MARKERS = ("<s>", "</s>", "<unk>")


def parse_clusters(lines: Iterable[str], source: str) -> dict[str, int]:
    """Return each word's cluster. Empty lines, sentence markers and further columns, such as counts, are skipped."""
    clusters: dict[str, int] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        found = _LINE.fullmatch(line)
        if not found or int(found["cluster"]) >= MAX_CLUSTERS:
            raise InputError(
                f"{source}:{number}: expected a word, a tab and a cluster number below {MAX_CLUSTERS:,}; "
                f"found {line.strip()[:80]!r}."
            )
        word, cluster = found["word"], int(found["cluster"])
        if word not in _MARKERS and clusters.setdefault(word, cluster) != cluster:
            raise InputError(f"{source}:{number}: {word!r} is in clusters {clusters[word]} and {cluster}. Keep one.")
    if len(set(clusters.values())) < 2:
        raise InputError(f"{source}: holds fewer than two clusters. Check --import-clusters.")
    return clusters


def imported_table(clusters: dict[str, int], keys: list[str]) -> pa.Table:
    """Return `word_clusters` rows for words with these keys. Of `De` and `de`, the one spelled as its key wins."""
    by_key: dict[str, int] = {}
    for (word, cluster), key in zip(clusters.items(), keys, strict=True):
        if word == key or key not in by_key:
            by_key[key] = cluster
    return cluster_table(list(by_key), [0] * len(by_key), max(clusters.values()) + 1, list(by_key.values()))


def cluster_table(words: Iterable[str], counts: Iterable[int], n_clusters: int, clusters: Iterable[int]) -> pa.Table:
    """Return the `word_clusters` rows of one granularity."""
    labels = pa.array(clusters, pa.int32())
    granularity = pa.repeat(pa.scalar(n_clusters, pa.int32()), len(labels))
    return pa.table(
        {"word": words, "count": pa.array(counts, pa.int64()), "n_clusters": granularity, "cluster": labels}
    )


def format_clusters(table: pa.Table) -> bytes:
    """Return the rows of one granularity as a file, by cluster and then most frequent first."""
    table = table.sort_by("cluster")
    rows = zip(table["word"].to_pylist(), table["cluster"].to_pylist(), strict=True)
    return "".join(f"{word}\t{cluster}\n" for word, cluster in rows).encode()
