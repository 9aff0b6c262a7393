"""Which XML files describe an issue, and so own the pages and articles beside them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence

from lxml import etree

from elcore.formats.markup import local_name
from elcore.formats.scans.mets import CONTENTS_FOLDER
from elcore.formats.streams import BROKEN_STREAM, Opener, open_bytes, uncompressed_name

_ISSUE_ROOTS = frozenset({"mets", "DIDL"})
_ISSUE_WORDS = frozenset({"mets", "didl"})
_PART_WORDS = frozenset({"alto", "articletext", "ocr", "nitf"})
_OAI = "{http://www.openarchives.org/OAI/2.0/}"
_PAGE_ROOTS = frozenset({"alto", "PcGts"})
_MAX_SHAPES = 6
_MAX_SHAPES_OF_PAGES = 200
_HEAD_BYTES = 16_384
_DIGITS_TO_ZERO = str.maketrans("123456789", "000000000")


def issues_among(paths: Sequence[str], opener: Opener) -> list[str]:
    """Return the METS and DIDL files among the XML files of one folder, sorted.

    Where a name says so, no file is opened. Else names that differ only in their digits are taken to be of one kind,
    and the first and last file of the rarest kinds are looked at. Among pages, an issue is sought further.
    """
    if paths and posixpath.basename(posixpath.dirname(paths[0])) == CONTENTS_FOLDER:
        return []
    by_shape = defaultdict(list)
    for path in sorted(paths):
        by_shape[posixpath.basename(path).translate(_DIGITS_TO_ZERO)].append(path)
    words = {shape: set(re.findall(r"[^\W\d_]+", shape.lower())) for shape in by_shape}
    named = [path for shape, alike in by_shape.items() if words[shape] & _ISSUE_WORDS for path in alike]
    if named:
        return sorted(named)
    kinds = sorted((alike for shape, alike in by_shape.items() if not words[shape] & _PART_WORDS), key=len)
    found = [path for alike in kinds[:_MAX_SHAPES] for path in _issues_of_kind(alike, opener)]
    if not found and len(kinds) > _MAX_SHAPES and _root(kinds[0][0], opener) in _PAGE_ROOTS:
        found = [path for alike in kinds[_MAX_SHAPES:_MAX_SHAPES_OF_PAGES] for path in _issues_of_kind(alike, opener)]
    stems = set(map(_stem, found))
    # The Library of Congress delivers `X.xml` with a signed copy, `X_1.xml`.
    return sorted(path for path in found if not (_stem(path).endswith("_1") and _stem(path)[:-2] in stems))


def _stem(path: str) -> str:
    return uncompressed_name(path).rpartition(".")[0]


def _issues_of_kind(paths: list[str], opener: Opener) -> list[str]:
    ends = {_is_issue(path, opener) for path in {paths[0], paths[-1]}}
    if len(ends) == 1:
        return paths if ends.pop() else []
    return [path for path in paths if _is_issue(path, opener)]


def _is_issue(path: str, opener: Opener) -> bool:
    return _root(path, opener) in _ISSUE_ROOTS


def _root(path: str, opener: Opener) -> str | None:
    """Return the name of the root element, or of the record in a harvester's (OAI-PMH) envelope."""
    parser = etree.XMLPullParser(["start"], recover=True, resolve_entities=False, no_network=True)
    try:
        with open_bytes(path, opener) as stream:
            parser.feed(stream.read(_HEAD_BYTES))
    except (etree.XMLSyntaxError, *BROKEN_STREAM):
        return None  # The file's reader will say what is wrong with it.
    names = (local_name(element) for _, element in parser.read_events() if not element.tag.startswith(_OAI))
    return next(names, None)
