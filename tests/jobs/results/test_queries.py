"""The manual's queries, run as they are printed."""

import re
from collections import Counter
from pathlib import Path

import duckdb
import pytest

MANUAL = (Path(__file__).parents[3] / "docs" / "results.md").read_text("utf-8")


def query(heading):
    return re.search(rf"### {heading}\n.*?```\w+\n(.*?)```", MANUAL, re.DOTALL)[1]


@pytest.mark.parametrize("tool", ["DuckDB", "pandas", "Spark"])
def test_mentions_per_year_and_entity(annotated, spark, tool):
    code = query(tool).replace("annotations", str(annotated.out))
    if tool == "DuckDB":
        rows = duckdb.sql(code).fetchall()
    else:
        exec(code, scope := {"spark": spark})
        rows = scope["counts"].collect() if tool == "Spark" else [(*key, n) for key, n in scope["counts"].items()]
    assert {(year, entity): count for year, entity, count in rows} == Counter(
        (row["year"], each["entity_id"])
        for row in annotated.rows.values()
        for each in row["mentions"]
        if each["entity_id"] and row["year"]
    )
