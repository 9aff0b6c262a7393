"""Which files belong to an archive."""

import bisect
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable

from elcore.errors import InputError
from elcore.formats.records import ArchiveFile, ReadOptions
from elcore.formats.sources import file_format
from elcore.formats.xml_rows import is_mets_name

_NO_DOCUMENTS = re.compile(
    r"(^|/)(\.|~\$|_temporary/|_spark_metadata/|__MACOSX/)"
    r"|(^|/)(_SUCCESS|_(common_)?metadata|_(started|committed)_\w+|_manifest\.json|Thumbs\.db|desktop\.ini)$"
    r"|(^|/)(README|LICEN[CS]E)(\.\w+)?$"
    r"|\.(jpe?g|jp2|png|gif|tiff?|pdf|mp[34]|wav|md|md5|sha\d+|crc|xsd|dtd|xslt?|_COPYING_)$",
    re.IGNORECASE,
)
_DATE_FOLDER = re.compile(r"(\w+=.*|[\d._-]+)")


def select_files(root: str, found: Iterable[tuple[str, int, int]]) -> list[ArchiveFile]:
    """Turn the path, size and time of what was found under the folder `root` into an archive's files, sorted.

    Hidden files, markers, scans and checksums are left out. Names start at `root`, or above it where folders are
    named by date, so that a document keeps its id and date when only one year's or day's folder is read.
    """
    base = root = root.rstrip("/")
    while "/" in base and _DATE_FOLDER.fullmatch(posixpath.basename(base)):
        base = base.rpartition("/")[0]
    files = [
        ArchiveFile(path, size, modified, path[len(base) + 1 :])
        for path, size, modified in sorted(set(found))
        if not _NO_DOCUMENTS.search(path[len(root) + 1 :])
    ]
    if any("/_delta_log/" in file.path for file in files):
        raise InputError(
            f"{root}: is a Delta table, whose files also hold deleted rows. Write it as plain Parquet first."
        )
    return _attach_pages(files)


def _attach_pages(files: list[ArchiveFile]) -> list[ArchiveFile]:
    """Fold XML files into the METS file in or above their folder; of several, the one whose name is most alike."""
    xml = [file for file in files if file_format(file.path, ReadOptions()) == "xml"]
    issues = defaultdict(list)
    for file in xml:
        if is_mets_name(file.path):
            issues[posixpath.dirname(file.path)].append(posixpath.basename(file.path))
    pages = defaultdict(list)
    for file in xml if issues else ():
        folder, name = posixpath.split(file.path)
        while folder not in issues and "/" in folder:
            folder = folder.rpartition("/")[0]
        if folder in issues and not is_mets_name(name):
            at = bisect.bisect(issues[folder], name)
            near = issues[folder][max(0, at - 1) : at + 1]
            owner = max(near, key=lambda issue: len(os.path.commonprefix([issue, name])))  # noqa: RUF071
            pages[f"{folder}/{owner}"].append(file)
    attached = {page.path for each in pages.values() for page in each}
    return [_with_pages(file, pages.get(file.path, [])) for file in files if file.path not in attached]


def _with_pages(file: ArchiveFile, pages: list[ArchiveFile]) -> ArchiveFile:
    return file._replace(
        size=sum(each.size for each in (file, *pages)),
        modified=max(each.modified for each in (file, *pages)),
        pages=tuple(each.path for each in pages),
    )
