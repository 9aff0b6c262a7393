"""Nights from one Iceberg table to another. It is a script, since Iceberg needs another Spark than the tests' own."""

import sys
import threading

import pytest

from elcore.errors import InputError
from jobs.commands.annotate import job as annotate
from jobs.commands.annotate.settings import AnnotateSettings
from jobs.spark.session import spark_session
from tests.standalone import published

archive, model, server = sys.argv[1:]
spark = spark_session("local[2]")


def night(**flags):
    settings = {"archive": "table:lake.db.news", "model": model, "out": "out", "table": "lake.db.names"}
    return annotate.run(AnnotateSettings(**settings | flags))


def in_table():
    rows = spark.table("lake.db.names").collect()
    fields = ("start", "end", "text", "type", "entity_id")
    return sorted((r.year or 0, r.id, r.text_hash, [[m[name] for name in fields] for m in r.mentions]) for r in rows)


def commits():
    return spark.table("lake.db.names.snapshots").count()


spark.read.json(archive).writeTo("lake.db.news").create()
spark.sql("INSERT INTO lake.db.news (id, date, text) VALUES ('undated', NULL, 'Ajax won.')")
night()
before, n_commits = in_table(), commits()
assert before == published("out")
assert night().annotated == 0 and commits() == n_commits

spark.sql("DELETE FROM lake.db.news WHERE date LIKE '2021%' OR date IS NULL")
spark.sql("INSERT INTO lake.db.news (id, date, text) VALUES ('late', '2020-05-05', 'Philips groeit.')")
seen, done = [], threading.Event()


def poll():
    while not done.wait(0.5):
        seen.append(in_table())


reader = threading.Thread(target=poll)
reader.start()
try:
    assert night(prune=True, max_pruned=1).annotated == 1
finally:
    done.set()
    reader.join()
after = in_table()
assert after == published("out") and {row[0] for row in after} == {2019, 2020, 2022, 2023, 2024}
assert commits() == n_commits + 1
assert seen and all(each in (before, after) for each in seen)

spark.sql("DELETE FROM lake.db.names WHERE year = 2022")  # As if a night had died before its commit.
night()
assert in_table() == after

with pytest.raises(InputError, match="is not a copy of"):
    night(table="lake.db.news")
with pytest.raises(InputError, match="belongs to an Iceberg table"):
    night(archive=f"{server}/lake/db/news/data")
