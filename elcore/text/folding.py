"""Keys: spellings with case, width and script variants folded. The text itself is never changed."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

import opencc
import pyarrow as pa
import pyarrow.compute as pc

_PLAIN = {"İ": "i", "ı": "i"} | dict.fromkeys("’‘ʼ´", "'") | dict.fromkeys("“”„", '"') | dict.fromkeys("‐‑", "-")
_BROKEN_WORD = re.compile(r"(?<=\w)[¬\xad]\s*(?=\w)")


@cache
def _simplifier() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")


def simplified(character: str) -> str:
    """Return the Simplified form of a Traditional Chinese character, and any other character as it is."""
    if character < "\u3400" or unicodedata.category(character) != "Lo":
        return character
    return _simplifier().convert(character)[0]


class _FoldedCharacters(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        if unicodedata.category(character) == "Cf" or "\ufe00" <= character <= "\ufe0f":
            folded = ""
        else:
            folded = _PLAIN.get(character) or unicodedata.normalize("NFKC", simplified(character)).casefold()
        self[code] = folded
        return folded


_CHARACTERS = _FoldedCharacters()


def fold(spellings: pa.Array | pa.ChunkedArray | Sequence[str]) -> pa.StringArray:
    """Return the key of each spelling."""
    spellings = as_strings(spellings)
    keys = pc.ascii_lower(spellings)
    special = pc.invert(pc.string_is_ascii(spellings)).fill_null(False)
    folded = [composed(each).translate(_CHARACTERS) or each for each in spellings.filter(special).to_pylist()]
    return pc.replace_with_mask(keys, special, pa.array(folded, pa.string()))


def composed(spelling: str) -> str:
    """Compose accents, and rejoin a word that `¬` or a soft hyphen breaks over two lines."""
    if "¬" in spelling or "\xad" in spelling:
        spelling = _BROKEN_WORD.sub("", spelling)
    return unicodedata.normalize("NFC", spelling)


def as_strings(values: pa.Array | pa.ChunkedArray | Sequence[str]) -> pa.StringArray:
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    return values.cast(pa.string()) if isinstance(values, pa.Array) else pa.array(values, pa.string())
