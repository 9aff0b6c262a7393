import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import pytest

from elcore.errors import InputError
from jobs.annotations.output import Output
from jobs.storage import locate
from jobs.storage.hadoop.lease import LEASE_SECONDS
from jobs.storage.local import LocalFileSystem
from jobs.storage.publish import local_folder, locally, publish, read_manifest

OLD, NEW = {"a": "old", "b": "old"}, {"b": "new", "c": "new"}


class Crash(BaseException):
    pass


def fill(folder, files):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        Path(folder, name).write_text(content)


def put(out, files):
    with publish(out, "table") as staging:
        fill(staging, files)


def content(folder):
    return {path.name: path.read_text() for path in Path(folder).glob("[!_.]*")}


def crash_at(step, patch, object_store):
    """Let `step` changes to the disk happen, and none after them, as when the process is killed."""
    steps = count()

    def guarded(real):
        def operation(*arguments):
            if next(steps) >= step:
                raise Crash
            return real(*arguments)

        return operation

    for name in ("write", "delete", "rename", "make_folder"):
        patch.setattr(LocalFileSystem, name, guarded(getattr(LocalFileSystem, name)))

    def copy_then_delete(fs, source, target):
        files = (
            [Path(source)] if Path(source).is_file() else [path for path in Path(source).rglob("*") if path.is_file()]
        )
        for file in files:
            fs.write(target + str(file).removeprefix(source), file.read_bytes())
        for file in files:
            fs.delete(str(file))
        fs.delete(source)

    if object_store:
        patch.setattr(LocalFileSystem, "rename", copy_then_delete)


def finishes_before(step, object_store, action, *arguments):
    """Run an action with a crash waiting at that step, and tell whether it ended first."""
    with pytest.MonkeyPatch.context() as patch:
        crash_at(step, patch, object_store)
        try:
            action(*arguments)
        except Crash:
            return False
    return True


@pytest.mark.parametrize("object_store", [False, True])
def test_a_crash_at_any_step_leaves_the_old_or_the_new_folder(tmp_path, object_store):
    outcomes = []
    for step in count():
        out = tmp_path / str(step) / "out"
        put(out, OLD)
        fill(out, {"notes.txt": "mine"})
        if finishes_before(step, object_store, put, out, NEW):
            break
        assert object_store or {k: v for k, v in content(out).items() if k != "notes.txt"} in (OLD, NEW, {})
        outcomes.append(content(local_folder(out)))
        put(out, NEW)
        assert list(out.parent.iterdir()) == [out]
    old, new = OLD | {"notes.txt": "mine"}, NEW | {"notes.txt": "mine"}
    first_new = outcomes.index(new)
    assert first_new > 0
    assert outcomes == [old] * first_new + [new] * (len(outcomes) - first_new)


@pytest.mark.parametrize("object_store", [False, True])
def test_the_next_run_restores_a_year_from_any_step(tmp_path, object_store):
    def put_year(output, files):
        with output.writing():
            staging = output.scratch()
            fill(staging, files)
            output.publish_year(2020, staging, {})

    for step in count():
        output = Output(*locate(tmp_path / str(step)))
        put_year(output, OLD)
        if finishes_before(step, object_store, put_year, output, NEW):
            break
        assert not list(Path(output.root).glob("*/**/year=*"))
        with output.writing():
            assert content(output.year_folder(2020)) in (OLD, NEW)
            assert output.years()[2020]["kind"] == "year"
    assert step > 5


def test_an_error_leaves_earlier_output_untouched(tmp_path):
    put(tmp_path / "out", OLD)
    with pytest.raises(OSError), publish(tmp_path / "out", "table") as staging:
        fill(staging, NEW)
        Path("/dev/full").write_text("more")
    assert content(tmp_path / "out") == OLD
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]


def test_foreign_folders_other_kinds_and_newer_formats_are_refused(tmp_path):
    fill(tmp_path / "photos", OLD)
    with pytest.raises(InputError, match="not Yearmark's table"):
        put(tmp_path / "photos", NEW)
    assert content(tmp_path / "photos") == OLD
    put(tmp_path / "out", OLD)
    with pytest.raises(InputError, match="not Yearmark's model"), publish(tmp_path / "out", "model"):
        pass
    newer = read_manifest(tmp_path / "out", "table") | {"format_version": 99}
    fill(tmp_path / "out", {"_manifest.json": json.dumps(newer)})
    with pytest.raises(InputError, match="Upgrade"):
        put(tmp_path / "out", NEW)


def test_a_live_run_blocks_and_a_killed_one_does_not(tmp_path):
    code = (
        "import sys\nfrom jobs.storage.publish import publish\n"
        "with publish(sys.argv[1], 'table'):\n print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", code, tmp_path / "out"], stdin=-1, stdout=-1) as other:
        other.stdout.readline()
        with pytest.raises(InputError, match=f"process {other.pid}"):
            put(tmp_path / "out", NEW)
        other.kill()
    put(tmp_path / "out", NEW)
    assert content(tmp_path / "out") == NEW


def test_publishing_and_locking_through_hadoop(spark, hadoop_root, tmp_path):
    out = f"{hadoop_root}/out"
    for files in (OLD, NEW):
        with publish(out, "table", spark, {"language": "nl"}) as staging, locally(staging, spark) as folder:
            fill(folder, files)
            with pytest.raises(InputError, match="another run"), publish(out, "table", spark):
                pass
    assert content(tmp_path / "out") == content(local_folder(out, spark)) == NEW
    assert read_manifest(out, "table", spark)["language"] == "nl"

    lease = tmp_path / ".out.publishing.lock-1"
    lease.write_text("process 1 on another-machine")
    with pytest.raises(InputError, match="another-machine"), publish(out, "table", spark):
        pass
    os.utime(lease, (lease.stat().st_mtime - LEASE_SECONDS - 1,) * 2)
    with publish(out, "table", spark):
        assert not lease.exists()


@pytest.mark.parametrize("noticed_by", ["its lease being gone", "its own clock"])
def test_a_run_that_lost_its_lease_touches_nothing(spark, hadoop_root, tmp_path, monkeypatch, noticed_by):
    def snapshot():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*") if "lock-" not in path.name}

    stalled, successor = (Output(*locate(f"{hadoop_root}/out", spark)) for _ in range(2))
    with ExitStack() as night:
        night.enter_context(stalled.writing())
        staging = stalled.scratch()
        stalled.fs.write(f"{staging}/a", b"stalled")
        (lease,) = (tmp_path / "out/_work").glob("lock-*")
        os.utime(lease, (lease.stat().st_mtime - LEASE_SECONDS - 1,) * 2)
        with successor.writing():
            successor.fs.write(f"{successor.scratch()}/b", b"under way")
            successor.fs.write(f"{successor.pieces_folder(2020)}/c", b"finished")
            if noticed_by == "its own clock":  # A late heartbeat has written the lease again.
                lease.write_text("process 1 on another-machine")
                monkeypatch.setattr(stalled.fs._lease, "_renewed", time.time() - LEASE_SECONDS)
            before = snapshot()
            for change in (
                lambda: stalled.publish_year(2020, staging, {}),
                lambda: stalled.fs.delete(stalled.pieces_folder(2020)),
                lambda: stalled.fs.upload(tmp_path / "out/_manifest.json", stalled.scratch()),
                night.close,
            ):
                with pytest.raises(OSError, match="lost its lock"):
                    change()
                assert snapshot() == before
            assert len(list((tmp_path / "out/_work").glob("lock-*"))) == 1
