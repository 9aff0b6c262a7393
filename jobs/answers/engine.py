"""What the questions need from a SQL engine."""

from abc import ABC, abstractmethod
from typing import Any

import pyarrow as pa

PASSAGE_CHARACTERS = 500
"""Documents are cut into passages of this length. Two names appear together if they start in the same one."""


class Engine(ABC):
    """Runs SQL over the view `stored`: the annotation table with its `year`. It has the function `search_key`.

    Text from a user or an archive never goes into SQL. It is `put` into a table.
    """

    explode: str
    """The function that makes a row of each item in a list."""
    length: str
    """The function that counts the items in a list."""
    hash: str
    """The function that hashes its arguments to 64 bits."""

    @abstractmethod
    def query(self, sql: str) -> pa.Table: ...

    @abstractmethod
    def view(self, name: str, sql: str) -> None:
        """Name a query."""

    @abstractmethod
    def keep(self, name: str, sql: str) -> None:
        """Name the result of a query, which is computed once."""

    @abstractmethod
    def put(self, name: str, table: pa.Table) -> None:
        """Name a small table."""

    @abstractmethod
    def put_files(self, name: str, paths: list[str]) -> None:
        """Name the table that these Parquet files hold."""

    @abstractmethod
    def close(self) -> None:
        """Free what was kept."""

    def rows(self, sql: str) -> list[dict[str, Any]]:
        return self.query(sql).to_pylist()

    def put_strings(self, name: str, /, **columns: list[str]) -> None:
        self.put(name, pa.table({key: pa.array(values, pa.string()) for key, values in columns.items()}))


def define_documents(engine: Engine, first_day: str | None = None, last_day: str | None = None) -> None:
    """Define two views. With a bound on the days, undated documents are left out.

    documents  `stored`, with a number for each `document`, and its `day`: the first that its date can mean
    found      a row for each mention, with its `passage`
    """
    bounds = [f"day {sign} '{day}'" for sign, day in ((">=", first_day), ("<=", last_day)) if day]
    engine.view(
        "documents",
        f"""
        SELECT * FROM (
            SELECT *, {engine.hash}(year, id) AS document,
                CASE WHEN year IS NOT NULL THEN substr(date || '-01-01', 1, 10) END AS day
            FROM stored
        ) WHERE {" AND ".join(bounds) or "true"}""",
    )
    engine.view(
        "found",
        f"""
        SELECT document, year, id, date, day, text_hash, model_id, n_tokens, m.start, m['end'] AS stop, m.text, m.type,
            m.score, m.entity_id, m.link_score, CAST(floor(m.start / {PASSAGE_CHARACTERS}) AS int) AS passage
        FROM (SELECT *, {engine.explode}(mentions) AS m FROM documents)""",
    )


def define_tables(engine: Engine, first_day: str | None = None, last_day: str | None = None) -> None:
    """Like `define_documents`, and then count the names.

    named      `found`, with the search `key` of each spelling, and its `name`
    spellings  how often each `name` has each `text` and `type`
    names      how often each `name` is mentioned

    A name is `entity:ID` for a linked mention, and `name:KEY` for any other.
    """
    define_documents(engine, first_day, last_day)
    name = "coalesce('entity:' || entity_id, 'name:' || key) AS name"
    engine.keep("counted", "SELECT text, entity_id, type, count(*) AS mentions FROM found GROUP BY ALL")
    engine.keep("search_keys", "SELECT text, search_key(text) AS key FROM (SELECT DISTINCT text FROM counted)")
    engine.view("named", f"SELECT *, {name} FROM found JOIN search_keys USING (text)")
    engine.keep("spellings", f"SELECT *, {name} FROM counted JOIN search_keys USING (text)")
    engine.keep("names", "SELECT name, entity_id, sum(mentions) AS mentions FROM spellings GROUP BY ALL")
