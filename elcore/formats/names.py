"""A file's name within its archive, which gives an id and a date to documents that have none."""

import posixpath
import re
from collections.abc import Mapping

_DATE_FOLDER = re.compile(r"(\w+=.*|[\d._-]+)")


class Names:
    """`places` maps a folder or a file to its name, which is empty for an archive's top. The nearest place counts."""

    def __init__(self, places: Mapping[str, str]) -> None:
        self.places = dict(places)

    def place_of(self, path: str) -> str | None:
        """Return the nearest place at or above a path."""
        while path not in self.places:
            if "/" not in path:
                return None
            path = path.rpartition("/")[0]
        return path

    def of(self, path: str) -> str:
        """Return a file's name. One that lies under no place goes by its whole path."""
        place = self.place_of(path) or ""
        return (self.places.get(place, "") + path[len(place) :]).lstrip("/")

    def then(self, later: "Names") -> "Names":
        """Add the places of `later` that these names do not cover, so that no file is renamed."""
        return Names(self.places | {at: name for at, name in later.places.items() if self.place_of(at) is None})


def top_of(root: str) -> str:
    """Return where names start: at `root`, or above it where folders are named by date."""
    while "/" in root and _DATE_FOLDER.fullmatch(posixpath.basename(root)):
        root = root.rpartition("/")[0]
    return root
