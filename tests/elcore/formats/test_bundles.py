import gzip
import io
import tarfile
import zipfile
from pathlib import Path

import pytest

from elcore.formats import bundles, documents, streams
from elcore.formats.documents import read_documents
from elcore.formats.records import UNREADABLE, ArchiveFile, ReadOptions, Share

CASES = Path(__file__).with_name("cases")
FILES = {str(path.relative_to(CASES)): path.read_bytes() for path in sorted(CASES.rglob("*")) if path.is_file()} | {
    "2001/03/25/België.txt.gz": gzip.compress(b"Gent"),
    "rows.csv": b"id,date,text\n1,01/02/2024,a\n2,12/31/2024,b\n",
    "scan.jp2": b"",
    "__MACOSX/._rows.csv": b"",
}


def as_zip(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return content.getvalue()


def as_tar(files, mode="w"):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode=mode) as archive:
        for name, member in files.items():
            info = tarfile.TarInfo(f"./{name}")
            info.size = len(member)
            archive.addfile(info, io.BytesIO(member))
    return content.getvalue()


PACKERS = {
    "a.zip": as_zip,
    "a.tar": as_tar,
    "a.tgz": lambda files: as_tar(files, "w:gz"),
    "a.tar.xz": lambda files: as_tar(files, "w:xz"),
}


@pytest.mark.parametrize("name", PACKERS)
def test_a_bundle_reads_like_a_folder_of_its_name(read, name):
    unpacked = read({f"{name}/{member}": content for member, content in FILES.items()})
    packed = read({name: PACKERS[name](dict(reversed(FILES.items())))})
    assert len(packed) == 21
    assert [row[:4] for row in packed] == [row[:4] for row in unpacked]


@pytest.mark.parametrize("name", ["a.zip", "a.tgz"])
def test_tasks_share_a_bundle_without_loss_or_overlap(tmp_path, monkeypatch, name):
    monkeypatch.setattr(documents, "_SHARED_MEMBER_BYTES", 10)
    (tmp_path / name).write_bytes(PACKERS[name](FILES))
    file = ArchiveFile(str(tmp_path / name), 0, 0, name)
    shared = [row for part in range(3) for row in read_documents(file, ReadOptions(), share=Share(part, 3))]
    assert sorted(shared, key=lambda row: row.position) == list(read_documents(file, ReadOptions()))
    assert len({row.position for row in shared}) == len(shared)


def test_a_bad_member_costs_only_itself_and_is_named(read):
    content = as_zip({"a.txt": b"een", "b.txt": b"twee", "c.zip": b"", "../../d.txt": b"vier"}, zipfile.ZIP_STORED)
    rows = read({"a.zip": content.replace(b"twee", b"drie")})
    assert [row.id or row.raw.partition(":")[0] for row in rows] == ["a.zip/a.txt", "b.txt", "c.zip", "a.zip/d.txt"]
    assert "Deflate" in read({"a.zip": as_zip({"a.txt": b"a"}, zipfile.ZIP_BZIP2)})[0].reason


@pytest.mark.parametrize("size", [1024, 1100, 1537])
def test_a_tar_file_cut_short_gives_its_first_members_and_a_reject(read, size):
    cut = as_tar({"a.txt": b"een", "b.txt": b"twee"})[:size]
    for files in ({"a.tar": cut}, {"a.tgz": gzip.compress(cut)}):
        first, *rest = read(files)
        assert first.text == "een"
        assert rest
        assert all(row.reason.startswith(UNREADABLE) for row in rest)


def test_a_link_in_a_tar_file_is_not_followed(read):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as archive:
        link = tarfile.TarInfo("a.txt")
        link.type, link.linkname = tarfile.SYMTYPE, __file__
        archive.addfile(link)
    assert [row.reason for row in read({"a.tar": content.getvalue()})] == [f"{UNREADABLE}: not a regular file"]


@pytest.mark.parametrize("name", PACKERS)
def test_too_many_members_are_one_reject(read, monkeypatch, name):
    monkeypatch.setattr(bundles, "MAX_MEMBERS", 10)
    (row,) = read({name: PACKERS[name]({f"{number}.txt": b"a" for number in range(11)})})
    assert "members" in row.reason


@pytest.mark.parametrize(("name", "n_bombs"), [("a.zip", 1), ("a.zip", 5), ("a.tgz", 1)])
def test_a_bomb_is_one_reject(read, monkeypatch, name, n_bombs):
    monkeypatch.setattr(streams, "FREE_EXPANSION", 100_000)
    (row,) = read({name: PACKERS[name]({f"{n}.txt": b"a" * 5_000_000 for n in range(n_bombs)})})
    assert "expands past the limit" in row.reason
