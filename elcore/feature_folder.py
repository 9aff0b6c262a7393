"""The format of the folder that `features` writes: a Parquet folder for each table, and a description."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from elcore.errors import InputError

Part = Literal["words", "capitals", "vectors", "phrases"]

DESCRIPTION = "features.json"
TABLES: dict[Part, str] = {
    "words": "word_clusters",
    "capitals": "capitals",
    "vectors": "word_vectors",
    "phrases": "phrase_clusters",
}


@dataclass(frozen=True)
class Description:
    """`origins` names the numbering of each table. `lineage` stays for as long as no table is numbered anew."""

    lineage: str
    origins: dict[str, str]
    language: str
    segmenter: str
    phrase_clusters: int | None
    counted_by: str
    window: int

    def as_json(self) -> bytes:
        return json.dumps(asdict(self), indent=1).encode()


def read_description(path: Path) -> Description:
    if not path.is_file():
        raise InputError(f"{path.parent}: not a feature folder. Pass the --out of `yearmark features`.")
    try:
        return Description(**json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise InputError(f"{path}: is damaged. Copy the folder again, or run features anew.") from None
