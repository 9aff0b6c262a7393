"""Cutting very long documents, so that memory does not follow a document's length."""

from collections.abc import Iterator

# From the safest place to cut to the least safe.
_BREAKS = (("\n\n", "\n\r\n"), (".\n", ".\r\n", "。"), ("\n",), (". ",), ("，", ", "), (" ",))


def passage_starts(text: str, limit: int) -> Iterator[int]:
    """Yield the start of each passage of at most `limit` characters. The cuts depend on the text alone."""
    start = 0
    yield start
    while len(text) - start > limit:
        low, high = start + limit // 2, start + limit
        start = high
        for marks in _BREAKS:
            if ends := [place + len(mark) for mark in marks if (place := text.rfind(mark, low, high)) >= 0]:
                start = max(ends)
                break
        yield start
