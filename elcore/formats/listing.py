"""Which files belong to an archive. Millions of them are held as Arrow columns, never as Python objects."""

import bisect
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from elcore.formats.issues import issues_among
from elcore.formats.names import Names, top_of
from elcore.formats.records import ArchiveFile, ReadOptions, storable
from elcore.formats.sources import file_format
from elcore.formats.streams import Opener, open_local

FILES = pa.schema(
    {"path": pa.large_string(), "size": pa.int64(), "modified": pa.int64(), "pages": pa.large_list(pa.large_string())}
)
_FOUND = pa.schema([*FILES.remove(FILES.get_field_index("pages")), ("reached_as", pa.large_string())])
_LEFT_OUT_FOLDER = r"(^|/)(\.|~\$|_temporary/|_spark_metadata/|__MACOSX/)"
_LEFT_OUT = (
    _LEFT_OUT_FOLDER
    + r"|(^|/)(_SUCCESS|_(common_)?metadata|_(started|committed)_\w+|_manifest\.json|Thumbs\.db|desktop\.ini)$"
    + r"|(^|/)(README|LICEN[CS]E)(\.\w+)?$"
    + r"|\.(jpe?g|jp2|png|gif|tiff?|pdf|mp[34]|wav|md5|sha\d+|crc|xsd|dtd|xslt?|_COPYING_)$"
)
_CHUNK = 8192


class Found(NamedTuple):
    """A file on a walk through folders. `reached_as` differs from `path` where a link led to it."""

    path: str
    size: int
    modified: int
    reached_as: str


@dataclass(frozen=True)
class Listing:
    """`table` has the columns of `FILES`, sorted by path. A path's bytes that are not UTF-8 are spelled `\\xe9`."""

    table: pa.Table
    names: Names

    def files(self) -> Iterator[ArchiveFile]:
        for batch in self.table.select(FILES.names).to_batches(_CHUNK):
            for path, size, modified, pages in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                file = ArchiveFile(path, size, modified, self.names.of(path), tuple(pages or ()))
                yield _with_its_own_bytes(file) if "\\x" in path and not os.path.lexists(path) else file


def select_files(root: str, found: Iterable[Found], opener: Opener = open_local, chosen: str | None = None) -> Listing:
    """Turn what was found under the folder `root` into an archive's files.

    Hidden files, markers, scans and checksums are left out, except a file that was `chosen` by its name.
    """
    root, found = storable(root.rstrip("/")), iter(found)
    names, parts = Names({top_of(root): ""}), [_FOUND.empty_table().drop_columns("reached_as")]
    while chunk := list(islice(found, _CHUNK)):
        table = _as_table(chunk)
        within = pc.utf8_slice_codeunits(table["reached_as"], len(root) + 1)
        if chunk[0].path != chosen:
            table = table.filter(pc.invert(pc.match_substring_regex(within, _LEFT_OUT, ignore_case=True)))
        for link in table.filter(pc.field("path") != pc.field("reached_as")).to_pylist():
            _name_link(names, root, link["path"], link["reached_as"])
        parts.append(table.drop_columns("reached_as"))
    files = _once_each(pa.concat_tables(parts))
    return Listing(_attach_pages(files, opener), names)


def is_left_out(name: str) -> bool:
    """Tell, by its path within the archive, whether a file is left out."""
    return re.search(_LEFT_OUT, name, re.IGNORECASE) is not None


def is_left_out_folder(folder: str) -> bool:
    """Tell, by its path within the archive, whether a folder need not be entered."""
    return re.search(_LEFT_OUT_FOLDER, folder + "/", re.IGNORECASE) is not None


def by_suffix(paths: pa.ChunkedArray, test: Callable[[str], bool]) -> pa.Array:
    """Apply a test that only looks at a path's suffixes, once for each kind of path."""
    suffixes = pc.extract_regex(paths, r"(?P<suffixes>(?:\.[a-zA-Z][^./]*){0,2})$")
    kinds = pc.struct_field(suffixes, "suffixes").combine_chunks().dictionary_encode()
    return pa.array([test(f"file{each}") for each in kinds.dictionary.to_pylist()], pa.bool_()).take(kinds.indices)


def where(files: pa.Table, mask: Any) -> pa.Table:
    """Filter a table, without a copy if all rows stay."""
    return files if pc.all(mask, min_count=0).as_py() else files.filter(mask)


def each_value(column: pa.ChunkedArray) -> Iterator[Any]:
    """Yield a column's values without holding them all."""
    for start in range(0, len(column), _CHUNK):
        yield from column.slice(start, _CHUNK).to_pylist()


def _as_table(found: list[Found]) -> pa.Table:
    try:
        return pa.table(list(zip(*found, strict=True)), schema=_FOUND)
    except UnicodeEncodeError:
        return _as_table(
            [each._replace(path=storable(each.path), reached_as=storable(each.reached_as)) for each in found]
        )


def _with_its_own_bytes(file: ArchiveFile) -> ArchiveFile:
    path, name, *pages = (
        re.sub(r"\\x([89a-f][0-9a-f])", lambda byte: os.fsdecode(bytes.fromhex(byte[1])), each)
        for each in (file.path, file.name, *file.pages)
    )
    return file._replace(path=path, name=name, pages=tuple(pages))


def _name_link(names: Names, root: str, path: str, reached_as: str) -> None:
    """What a link leads to keeps its own name if it has one in the archive, and else goes by the link's."""
    has_own_name = path.startswith(f"{root}/") and not is_left_out_folder(path[len(root) + 1 :])
    is_named = names.place_of(path) not in (None, top_of(root))
    if has_own_name or is_named:
        return
    while "/" in reached_as and not Path(reached_as).is_symlink():
        path, reached_as = posixpath.dirname(path), posixpath.dirname(reached_as)
    names.places[path] = reached_as[len(top_of(root)) + 1 :]


def _once_each(files: pa.Table) -> pa.Table:
    """Sort by path, and drop the second time that a link or a glob led to a file."""
    if not pc.any(pc.less_equal(files["path"][1:], files["path"][:-1])).as_py():
        return files
    files = files.sort_by("path")
    repeats = pc.equal(files["path"][1:], files["path"][:-1])
    return files.filter(pa.chunked_array([[True], *pc.invert(repeats).chunks]))


def _attach_pages(files: pa.Table, opener: Opener) -> pa.Table:
    """Fold XML files into the issue in or above their folder."""
    is_xml = by_suffix(files["path"], lambda path: file_format(path, ReadOptions()) == "xml")
    xml = where(files, is_xml)
    issues = _issues_by_folder(xml["path"], opener)
    no_pages = FILES.field("pages")
    if not issues:
        return files.append_column(no_pages, pa.nulls(len(files), no_pages.type))
    owners = pa.array((_owner(path, issues) for path in each_value(xml["path"])), pa.large_string())
    groups = xml.append_column("owner", owners).group_by("owner", use_threads=False)
    totals = groups.aggregate([("size", "sum"), ("modified", "max"), ("path", "list")])
    members = totals["path_list"].combine_chunks()
    paths, owner_of_path = members.flatten(), totals["owner"].combine_chunks().take(pc.list_parent_indices(members))
    offsets = members.offsets.to_numpy().astype("int64") - range(len(members) + 1)  # Each list loses its owner.
    pages = pa.LargeListArray.from_arrays(offsets, paths.filter(pc.not_equal(paths, owner_of_path)))
    folded = pa.table([totals["owner"], totals["size_sum"], totals["modified_max"], pages], schema=FILES)
    others = files.filter(pc.invert(is_xml))
    others = others.append_column(no_pages, pa.nulls(len(others), no_pages.type))
    return pa.concat_tables([folded, others]).sort_by("path")


def _issues_by_folder(paths: pa.ChunkedArray, opener: Opener) -> dict[str, list[str]]:
    """Sorted paths leave a folder for its subfolders and come back, so each folder on the way down stays open."""
    found: dict[str, list[str]] = {}
    siblings: dict[str, list[str]] = defaultdict(list)
    for folder, run in chain(groupby(each_value(paths), posixpath.dirname), [("", iter(()))]):
        for left in [each for each in siblings if not f"{folder}/".startswith(f"{each}/")]:
            found[left] = issues_among(siblings.pop(left), opener)
        siblings[folder] += run
    return {folder: sorted(issues) for folder, issues in found.items() if issues}


def _owner(path: str, issues: dict[str, list[str]]) -> str:
    """Return the nearest issue; of several in one folder, the one whose name is most alike. Else the file itself."""
    folder, _, name = path.rpartition("/")
    while folder not in issues and "/" in folder:
        folder = folder.rpartition("/")[0]
    if folder not in issues:
        return path
    as_sibling = f"{folder}/{name}"
    at = bisect.bisect(issues[folder], as_sibling)
    near = issues[folder][max(0, at - 1) : at + 1]
    if path in near:
        return path
    return max(near, key=lambda issue: len(posixpath.commonprefix([issue, as_sibling])))
