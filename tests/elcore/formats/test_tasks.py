import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from elcore.formats.records import ArchiveFile, ReadOptions, Share
from elcore.formats.streams import open_local
from elcore.formats.tasks import BATCH_CHARACTERS, plan_tasks, read_task


def rows_of(path, share):
    task = [(ArchiveFile(str(path), 0, 0, path.name), share)]
    return [row for batch in read_task(task, ReadOptions(), open_local) for row in batch.to_pylist()]


@pytest.mark.parametrize("name", ["a.jsonl", "cut.jsonl.gz", "a.json", "a.csv", "wrong.csv", "1.parquet", "50.parquet"])
def test_the_shares_of_a_file_add_up_to_the_file(tmp_path, name):
    rows = [{"text": f"tekst {number * 7919}"} for number in range(100)]
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    contents = {
        "a.jsonl": lines.encode() + b"broken",
        "cut.jsonl.gz": gzip.compress(lines.encode())[:-40],
        "a.json": json.dumps(rows).encode(),
        "a.csv": "\n".join(["text", *(row["text"] for row in rows)]).encode(),
        "wrong.csv": b"tekst\na",
    }
    if name in contents:
        (tmp_path / name).write_bytes(contents[name])
    else:
        pq.write_table(pa.Table.from_pylist(rows), tmp_path / name, row_group_size=100 // int(name.split(".")[0]))
    whole = rows_of(tmp_path / name, Share())
    shared = [row for part in range(3) for row in rows_of(tmp_path / name, Share(part, 3))]
    assert whole
    assert sorted(shared, key=str) == sorted(whole, key=str)


def test_tasks_are_even_when_files_are_not():
    files = [
        ArchiveFile(f"{n}.jsonl.gz", size, 0, "") for n, size in enumerate([90_000_000, 7_000_000] + [50_000] * 200)
    ]
    tasks = plan_tasks(files, ReadOptions(), 8)
    loads = [sum(file.size / share.n_parts for file, share in task) for task in tasks]
    assert len(tasks) % 8 == 0
    assert max(loads) < 1.05 * min(loads)
    assert sum(loads) == pytest.approx(sum(file.size for file in files))


def test_batches_are_bounded_by_characters(tmp_path):
    (tmp_path / "a.jsonl").write_text((json.dumps({"text": "a" * 300_000}) + "\n") * 10)
    task = [(ArchiveFile(str(tmp_path / "a.jsonl"), 0, 0, ""), Share())]
    sizes = [batch.num_rows * 300_000 for batch in read_task(task, ReadOptions(), open_local)]
    assert sum(sizes) == 3_000_000
    assert max(sizes) < BATCH_CHARACTERS + 300_000
