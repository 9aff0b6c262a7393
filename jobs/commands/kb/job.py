"""`yearmark kb`."""

import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from elcore.errors import InputError
from elcore.kb import KnowledgeBase
from elcore.kb.authority_lists import Account, Columns
from elcore.kb.entities import SCHEMA, clean
from elcore.kb.sources import DESCRIPTIONS, Format, read_source, source_format
from elcore.kb.store import INDEX_FOLDER
from jobs.commands.kb.settings import KbSettings
from jobs.commands.kb.source_files import check_source, local_copy
from jobs.commands.shared.summary import Summary
from jobs.storage import is_remote, locate
from jobs.storage.publish import locally, publish

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_DUMPS = ("wikidata", "mediawiki")
_ROWS_PER_GROUP = 100_000


class KbSummary(Summary):
    out: str
    entities: int
    aliases: int
    duplicate_ids: int
    """Rows that were merged into an earlier one with the same id."""
    empty_aliases: int
    """Dropped."""
    without_name: int
    without_facts: int
    """Kept; these link by name, prior and type alone."""
    skipped: dict[str, int] | None
    """Records that are no entities, by reason."""
    sources: dict[str, str]
    """The format that each source was read as, and for a list the columns that were used."""
    seconds: float


def run(settings: KbSettings) -> KbSummary:
    started = time.monotonic()
    spark = _start_spark(settings) if any(map(is_remote, (*settings.source, settings.out))) else None
    sources = [(path, settings.format or _format_of(path, settings.encoding, spark)) for path in settings.source]
    if any(kind in _DUMPS for _, kind in sources):
        spark = spark or _start_spark(settings)
    with publish(settings.out, "kb", spark, {"language": settings.language}) as staging:
        accounts = {path: Account() for path, _ in sources}
        tables = [_read_or_explain(path, kind, settings, spark, staging, accounts[path]) for path, kind in sources]
        skipped = sum((account.skipped for account in accounts.values()), Counter())
        if skipped and not any(map(len, tables)):
            reasons = ", ".join(f"{reason.replace('_', ' ')}: {count:,}" for reason, count in skipped.items())
            raise InputError(f"The sources hold no entities. Left out: {reasons}. Check --source and --language.")
        entities, counts = clean(pa.concat_tables(tables))
        del tables
        kb = KnowledgeBase.build(entities)
        with locally(staging, spark) as folder:
            _write_parquet(kb.entities, folder / "entities")
            kb.save(folder / INDEX_FOLDER)
    return KbSummary(
        out=settings.out,
        entities=len(kb),
        aliases=len(kb.names),
        skipped=skipped or None,
        sources={path: _describe(kind, accounts[path]) for path, kind in sources},
        seconds=time.monotonic() - started,
        **counts,
    )


def _describe(kind: Format, account: Account) -> str:
    used = "; ".join(f"{role} from {' and '.join(names)}" for role, names in account.columns.items() if names)
    return f"{DESCRIPTIONS[kind]} ({used})" if used and kind != "geonames" else DESCRIPTIONS[kind]


def _start_spark(settings: KbSettings) -> "SparkSession":
    from jobs.spark.session import spark_session

    return spark_session(settings.master)


def _format_of(path: str, encoding: str, spark: "SparkSession | None") -> Format:
    """A remote file may be a dump that is far too large to fetch."""
    fs, full = locate(path, spark)
    if is_remote(path) and not fs.is_folder(full):
        raise InputError(f"{path}: pass --format for a source that is not on a local disk.")
    return source_format(local_copy(path, spark), encoding)


def _read_or_explain(
    path: str, kind: Format, settings: KbSettings, spark: "SparkSession | None", staging: str, account: Account
) -> pa.Table:
    check_source(path, spark)
    try:
        return _read(path, kind, settings, spark, staging, account)
    except InputError as error:
        raise InputError(
            f"{error}\nThe file was read as {DESCRIPTIONS[kind]}; --format names another format."
        ) from None


def _read(
    path: str, kind: Format, settings: KbSettings, spark: "SparkSession | None", staging: str, account: Account
) -> pa.Table:
    if spark and kind in _DUMPS:
        from jobs.commands.kb.dumps import read_dump

        return read_dump(spark, path, kind, settings, staging, account.skipped)
    local = local_copy(path, spark)
    if kind == "kb":
        destination, target = locate(staging, spark)
        for part in (local / "links").glob("part-*"):
            destination.write(f"{target}/links/{part.name}", part.read_bytes())
    columns = Columns(**settings.columns_of(path))
    return read_source(local, kind, settings.encoding, columns, account)


def _write_parquet(entities: pa.Table, folder: Path) -> None:
    folder.mkdir()
    with pq.ParquetWriter(folder / "part-00000.parquet", SCHEMA) as writer:
        for first in range(0, entities.num_rows, _ROWS_PER_GROUP):
            # Taking rows, unlike slicing, restarts the offsets, which must now fit in 32 bits.
            rows = pa.array(range(first, min(entities.num_rows, first + _ROWS_PER_GROUP)))
            writer.write_table(entities.take(rows).cast(SCHEMA))
