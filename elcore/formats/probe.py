"""Tell a wrong option from a few bad rows, by the start of an archive."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from elcore.errors import InputError
from elcore.formats.dates import DATE_NAME, parse_date
from elcore.formats.documents import Row, first_fields, read_documents
from elcore.formats.records import UNREADABLE, ArchiveFile, ReadOptions, by_field_key, wrong_bytes
from elcore.formats.streams import Opener

_FILES = 20
PROBED_ROWS = 200
_CHARACTERS = 200_000
_SHORT_YEAR = re.compile(r"\d\d?[-/. ]\w+[-/. ]\d\d\b")
_NO_CENTURY = "the dates have no century; save them with four-digit years, or pass --date-field '' to go without"


def check_start(files: Sequence[ArchiveFile], options: ReadOptions, opener: Opener) -> None:
    """Raise InputError if the first rows are all rejects, are in another encoding, or would lose their dates."""
    rows = list(_first_rows(files, options, opener))
    documents = [row for row in rows if row.reason is None]
    undecoded = [row for row in rows if str(row.reason).endswith(wrong_bytes(options.encoding))]
    if len(undecoded) > 1 and all((row.text or "").isascii() for row in documents):
        raise _stop(undecoded[0])
    # Mere damage is no reason to stop while there are files that we have not tried.
    all_name_an_option = all("--" in str(row.reason) for row in rows)
    if rows and not documents and (len(files) <= _FILES or all_name_an_option):
        raise _stop(rows[0])
    if documents and all(_SHORT_YEAR.match(row.date or "") and row.year is None for row in documents):
        raise _stop(documents[0]._replace(reason=_NO_CENTURY, raw=documents[0].date))
    if documents and options.date_field == "date" and not any(row.date for row in documents):
        _check_for_dates(files[0], options, opener)


def _first_rows(files: Sequence[ArchiveFile], options: ReadOptions, opener: Opener) -> Iterator[Row]:
    """Yield the start of each file, until one has a document."""
    for file in files[:_FILES]:
        size, has_document = 0, False
        for row in islice(read_documents(file, options, opener), PROBED_ROWS):
            yield row
            size += len(row.text or "")
            has_document |= row.reason is None
            if size > _CHARACTERS:
                break
        if has_document:
            return


def _check_for_dates(file: ArchiveFile, options: ReadOptions, opener: Opener) -> None:
    """An archive may be undated, but one with a column `datum` should not quietly end up without years."""
    fields = by_field_key(first_fields(file, options, opener))
    if "date" in fields:
        return
    for name, value in fields.items():
        if DATE_NAME.search(name) and parse_date(value, "dmy").year:
            raise InputError(
                f'{file.path}: no field "date", but "{name}" holds dates. '
                f"Pass --date-field {name}, or --date-field '' to go without."
            )


def _stop(row: Row) -> InputError:
    reason = str(row.reason).removeprefix(f"{UNREADABLE}: ")
    if reason.startswith("no field") and "--" not in reason:
        reason += ". Name the right one with --text-field"
    return InputError(f"{row.source}:{row.position}: {reason}." + (f" Found: {row.raw[:160]!r}" if row.raw else ""))
