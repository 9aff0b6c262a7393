"""No document is lost or there twice, however its file is reached and whatever is corrected in it."""

import hashlib
import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from elcore.errors import InputError
from jobs.annotations.tables import read_annotations
from jobs.commands.status import job as status
from jobs.commands.status.settings import StatusSettings

RUTTE, GENT, BRUSSEL = "Premier Mark Rutte sprak in Den Haag.", "Hij woont al jaren in Gent.", "De NAVO is in Brussel."
REVISED = f"{RUTTE} Daarna reisde hij door."
PAGE = "2001/03/25/p1.txt"


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


def test_two_papers_with_the_same_paths_stay_apart(nights):
    nights.save(f"trouw/{PAGE}", RUTTE)
    nights.save(f"parool/{PAGE}", GENT)
    nights.run("trouw")
    nights.run("parool")
    both = {(2001, PAGE): sha(RUTTE), (2001, f"parool/{PAGE}"): sha(GENT)}
    assert nights.texts() == both

    shutil.rmtree(nights.out / "_ledger")
    assert nights.run().annotated == 0

    shutil.rmtree(nights.archive / "trouw")
    nights.save(f"nrc/trouw/{PAGE}", BRUSSEL)  # Now under the archive's own top.
    nights.run("nrc/trouw")
    assert nights.texts() == both | {(2001, f"trouw/{PAGE}"): sha(BRUSSEL)}


def test_papers_that_share_a_path_only_later_stay_apart(nights):
    nights.save("trouw/2001/a.txt", RUTTE)
    nights.save("parool/2001/b.txt", GENT)
    nights.run("trouw")
    nights.run("parool")
    nights.save("parool/2001/a.txt", BRUSSEL)
    nights.save("trouw/2001/c.txt", RUTTE)
    nights.save("parool/2001/c.txt", GENT)
    assert nights.run().rejected == 0
    assert nights.texts() == {
        (2001, "2001/a.txt"): sha(RUTTE),
        (2001, "2001/b.txt"): sha(GENT),
        (2001, "parool/2001/a.txt"): sha(BRUSSEL),
        (2001, "2001/c.txt"): sha(GENT),
        (2001, "trouw/2001/c.txt"): sha(RUTTE),
    }


def test_a_file_has_one_id_and_date_however_it_is_reached(nights, tmp_path):
    for number, text in enumerate((RUTTE, GENT, BRUSSEL)):
        nights.save(f"2001/03/25/krant/{number}.txt", text)
    nights.run()
    nights.save("2001/03/25/krant/3.txt", GENT)
    (nights.archive / "0-current").symlink_to(nights.archive / "2001/03/25/krant")
    assert [nights.run(name).annotated for name in ("2001/03/25/krant/3.txt", "0-current", "")] == [1, 0, 0]
    expected = [("2001-03-25", f"2001/03/25/krant/{number}.txt") for number in range(4)]
    assert sorted((row["date"], row["id"]) for row in nights.rows()) == expected

    nights.archive = nights.archive.rename(tmp_path / "moved")
    (nights.archive / "0-current").unlink()
    nights.save("2001/03/25/krant/0.txt", REVISED)
    moved = nights.run()
    assert (moved.annotated, moved.stale) == (1, 0)
    assert sorted((row["date"], row["id"]) for row in nights.rows()) == expected


def test_a_corrected_date_moves_the_document(nights):
    def without_id(date):
        return json.dumps({"date": date, "text": BRUSSEL})

    stays = ("stays", "2019", GENT)
    nights.write("1.jsonl", stays, ("a", "2091", GENT), ("b", None, BRUSSEL), ("c", "2018", RUTTE), without_id("2017"))
    nights.write("2.jsonl", ("d", "2018", GENT))
    nights.write("2020.jsonl", ("1", "2020", GENT))
    nights.write("2021.jsonl", ("1", "2021", GENT))
    nights.run()
    nights.write(
        "1.jsonl", stays, ("a", "2019", GENT), ("b", "2019", BRUSSEL), ("c", "2019", REVISED), without_id("2019")
    )
    (nights.archive / "2.jsonl").unlink()
    nights.write("3.jsonl", ("d", "2019", GENT))
    summary = nights.run()
    assert (summary.moved, summary.stale) == (5, 0)
    assert sorted(year for year, _ in nights.texts()) == [2019] * 6 + [2020, 2021]


def test_tonights_file_under_last_nights_name_replaces_nothing(nights):
    nights.write("tonight.jsonl", ("1", "2019", RUTTE), ("2", "2019", GENT))
    nights.run()
    nights.write("tonight.jsonl", ("1", "2020", REVISED), ("2", "2020", BRUSSEL))
    assert nights.run().stale == 2
    assert nights.keys() == [(2019, "1"), (2019, "2"), (2020, "1"), (2020, "2")]


def test_other_ids_are_refused_and_stale_documents_are_counted(nights):
    rows = [
        json.dumps({"id": id, "url": f"/{id}", "date": "2019", "text": text}) for id, text in enumerate([RUTTE, GENT])
    ]
    nights.write("1.jsonl", *rows)
    nights.save("2.csv", f"date,url,text\n2019,/x,{BRUSSEL[:9]}")
    nights.run()
    with pytest.raises(InputError, match="3 published documents another id"):
        nights.run(id_field="url")
    nights.save("2.csv", f"date,url,text\n2019,/x,{BRUSSEL}\n")
    assert [nights.run().stale, nights.run().stale, status.run(StatusSettings(out=str(nights.out))).stale] == [1, 1, 1]
    assert nights.run(id_field="url", prune=True, max_pruned=1).stale == 0
    assert nights.keys() == [(2019, "/0"), (2019, "/1"), (2019, "/x")]


def test_the_latest_revision_wins_without_an_alarm(nights):
    newest_first = [("a", "2019-01-02T18:00", REVISED), ("a", "2019-01-02T09:00", RUTTE)]
    nights.write("1.jsonl", *newest_first, ("b", "2019-01-03", f"{GENT} Echt."), ("b", "2019-01-02", GENT))
    nights.write("2.jsonl", ("c", "2019", BRUSSEL))
    nights.run()
    nights.write("3.jsonl", ("c", "2019", f"{BRUSSEL} Al sinds 1967."))
    summary = nights.run()
    assert (summary.read, summary.superseded, summary.rejected, summary.exit_code) == (6, 3, 0, 0)
    assert nights.rejects("_superseded") == [("1.jsonl", 2), ("1.jsonl", 4), ("2.jsonl", 1)]
    latest = {"a": REVISED, "b": f"{GENT} Echt.", "c": f"{BRUSSEL} Al sinds 1967."}
    assert nights.texts() == {(2019, id): sha(text) for id, text in latest.items()}


@pytest.mark.parametrize("ours_stay", [True, False])
def test_a_users_compacted_file_doubles_nothing(nights, spark, ours_stay):
    nights.write("1.jsonl", ("a", "2019", RUTTE), ("b", "2019", GENT))
    nights.run()
    folder = nights.out / "year=2019"
    ours = list(folder.glob("*.parquet"))
    pq.write_table(pa.concat_tables(pq.ParquetFile(path).read() for path in ours), folder / "compacted.parquet")
    (folder / "notes.txt").write_text("mine")
    for path in [] if ours_stay else ours:
        path.unlink()
    assert read_annotations(spark, str(nights.out)).count() == 2
    assert nights.run().annotated == 0
    assert len(list(folder.glob("_compacted.parquet.*"))) == 1
    (folder / "notes.txt").unlink()
    assert nights.keys() == [(2019, "a"), (2019, "b")]
