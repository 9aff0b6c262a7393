import pytest

from elcore.formats.documents import read_documents
from elcore.formats.listing import Found, select_files
from elcore.formats.records import ReadOptions


@pytest.fixture
def read_folder():
    """Read every file under a folder, without Spark."""

    def read(folder, **options):
        found = [Found(str(path), path.stat().st_size, 0, str(path)) for path in folder.rglob("*") if path.is_file()]
        return [
            row
            for file in select_files(str(folder), found).files()
            for row in read_documents(file, ReadOptions(**options))
        ]

    return read


@pytest.fixture
def read(tmp_path_factory, read_folder):
    """Read an archive given as a mapping from file name to text or bytes."""

    def read(files, **options):
        folder = tmp_path_factory.mktemp("archive")
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_folder(folder, **options)

    return read
