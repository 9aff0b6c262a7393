"""B-cubed of the groups of unknown names, on the labelled mentions of HIPE-2020 with all their entities hidden.

python benchmarks/unknown_names.py [--split test]
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from timed_jobs import data_folder

from elcore.corpus import read_examples
from elcore.mentions import ANNOTATION
from jobs.answers.engine import define_tables
from jobs.answers.groups import group_unlinked
from jobs.answers.local_engine import LocalEngine


def b_cubed(groups: Sequence[Hashable], truth: Sequence[Hashable]) -> tuple[float, float, float]:
    """Return precision, recall and F1."""
    both = Counter(zip(groups, truth, strict=True))
    sizes, true_sizes = Counter(groups), Counter(truth)
    precision = sum(n * n / sizes[group] for (group, _), n in both.items()) / len(truth)
    recall = sum(n * n / true_sizes[entity] for (_, entity), n in both.items()) / len(truth)
    return precision, recall, 2 * precision * recall / (precision + recall)


@contextmanager
def engine_over(rows: list[dict[str, Any]]) -> Iterator[LocalEngine]:
    """Yield an engine whose annotations are these rows."""
    schema = pa.schema([*((name, pa.string()) for name in ("id", "date", "text_hash", "model_id")), *ANNOTATION])
    with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
        pq.write_table(pa.Table.from_pylist(rows, schema), file.name)
        with closing(LocalEngine({2000: [file.name]}, may_repeat=False)) as engine:
            define_tables(engine)
            yield engine


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--split", choices=["train", "dev", "test"], default="test")
    examples = read_examples(data_folder("hipe2020-de") / f"{parser.parse_args().split}.tsv")
    entities = {(str(n), *each[:2]): each.entity_id for n, example in enumerate(examples) for each in example.mentions}
    rows = [
        {"id": str(n), "mentions": [each._replace(entity_id=None)._asdict() for each in example.mentions]}
        for n, example in enumerate(examples)
    ]
    with engine_over(rows) as engine:
        group_unlinked(engine)
        found = engine.rows("SELECT id, start, stop, text, key, subject, type FROM grouped")
    for kind in ("", "pers"):
        known = [row for row in found if entities[row["id"], row["start"], row["stop"]] and kind in row["type"]]
        truth = [entities[row["id"], row["start"], row["stop"]] for row in known]
        print(f"{len(known):,} mentions of {len(set(truth)):,} entities {kind}")
        for label, column in (("exact spelling", "text"), ("folded spelling", "key"), ("groups", "subject")):
            precision, recall, f1 = b_cubed([row[column] for row in known], truth)
            print(f"  {label:16} precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f}")


if __name__ == "__main__":
    main()
