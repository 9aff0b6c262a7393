import io
from collections import Counter
from random import Random
from threading import Barrier

import pytest

from elcore.formats.read_ahead import reading_ahead
from elcore.formats.records import ArchiveFile


def listed(paths):
    return [ArchiveFile(path, 10, 0, path) for path in paths]


def test_files_in_order_are_fetched_once_and_side_by_side():
    paths, opened, together = [str(number) for number in range(100)], [], Barrier(4)

    def opener(path):
        opened.append(path)
        if int(path) < 4:
            together.wait(30)
        return io.BytesIO(path.encode())

    with reading_ahead(listed(paths), opener) as ahead:
        assert [ahead(path).read().decode() for path in paths for _ in range(2)] == sorted(paths * 2, key=int)
    assert Counter(opened) == Counter(paths)


def test_any_order_a_grown_file_and_a_fault_give_what_the_opener_gives():
    contents = {str(number): bytes([number]) * number for number in range(80)} | {"grown": bytes(3_000_000)}

    def opener(path):
        if path == "missing":
            raise FileNotFoundError(path)
        return io.BytesIO(contents[path])

    with reading_ahead(listed(["missing", "grown", *list(contents)[:70]]), opener) as ahead:
        with pytest.raises(FileNotFoundError):
            ahead("missing")
        for path in ["grown", *Random(0).choices(list(contents), k=200)]:
            assert ahead(path).read() == contents[path]
