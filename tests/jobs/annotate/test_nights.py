"""Sequences of nights, on real Spark with a real model."""

import hashlib
import os

import pytest

import elcore
from elcore.errors import InputError
from jobs.annotations.output import Output
from jobs.commands.annotate import writer
from jobs.commands.status import job as status
from jobs.commands.status.settings import StatusSettings
from jobs.storage import locate

RUTTE, GENT, BRUSSEL = "Premier Mark Rutte sprak in Den Haag.", "😀 Hij woont in Gent.", "De NAVO vergadert in Brussel."
A, B, C = ("a", "2019-01-02", RUTTE), ("b", "2020-03-04", GENT), ("c", "2020-05-06", BRUSSEL)


def counts(summary):
    return summary.read, summary.annotated, summary.unchanged, summary.rejected


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


def hashes(nights):
    return {row["id"]: row["text_hash"] for row in nights.rows()}


def test_first_night_matches_the_python_api_and_the_second_does_nothing(nights):
    documents = [A, B, ("undated", None, BRUSSEL), ("empty", "2019", None), ("long", "2019", f"{RUTTE} " * 3000)]
    nights.write("all.jsonl", *documents, A, "{broken")
    summary = nights.run()
    assert counts(summary) == (7, 5, 1, 1)
    assert (summary.duplicates, summary.exit_code) == (1, 3)
    assert nights.keys() == [(0, "undated"), (2019, "a"), (2019, "empty"), (2019, "long"), (2020, "b")]
    assert nights.rejects() == [("all.jsonl", 7)]
    rows = {row["id"]: row for row in nights.rows()}
    expected = elcore.load(nights.model).annotate([text for *_, text in documents])
    assert sum(map(len, expected)) == summary.mentions > 3000
    for (key, _, text), mentions in zip(documents, expected, strict=True):
        found = [(each["start"], each["end"], each["text"], each["type"]) for each in rows[key]["mentions"]]
        assert found == [mention[:4] for mention in mentions]
        assert all(text[start:end] == name for start, end, name, _ in found)

    # Were the file opened again, this would show.
    path, files = nights.archive / "all.jsonl", nights.files(2019)
    stat = path.stat()
    path.write_bytes(b"\xff" * stat.st_size)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    again = nights.run(max_rejected="20%")
    assert (counts(again), again.files_read, again.exit_code) == ((7, 0, 6, 1), 0, 0)
    assert nights.files(2019) == files

    shown = status.run(StatusSettings(out=str(nights.out)))
    assert [(year.year, year.documents) for year in shown.years] == [(None, 1), (2019, 3), (2020, 1)]
    assert (shown.mentions, shown.rejected, shown.years[0].models) == (summary.mentions, 1, [summary.model_id])


def test_only_new_and_changed_documents_are_annotated(nights):
    nights.write("1.jsonl", A, B, ("d", "2020", GENT))
    nights.run()
    untouched = nights.files(2019)
    nights.write("1.jsonl", A, ("d", "2020", RUTTE))
    nights.write("2.jsonl", B, C)  # B moves to another file.
    assert counts(nights.run()) == (4, 2, 2, 0)
    assert hashes(nights) == {"a": sha(RUTTE), "b": sha(GENT), "c": sha(BRUSSEL), "d": sha(RUTTE)}
    assert len(nights.rows()) == 4
    assert nights.files(2019) == untouched
    assert len([name for name in nights.files(2020) if name.endswith(".parquet")]) == 1


def test_two_texts_under_one_id(nights):
    nights.write("1.jsonl", ("b", "2020", RUTTE), B)
    assert counts(nights.run()) == (2, 1, 0, 1)
    assert (hashes(nights), nights.rejects()) == ({"b": sha(GENT)}, [("1.jsonl", 1)])

    nights.write("2.jsonl", ("b", "2020", BRUSSEL))
    assert counts(nights.run("2.jsonl")) == (1, 1, 0, 0)  # Alone, tonight's file is a correction.
    whole = nights.run()
    assert (counts(whole), whole.files_read) == ((3, 0, 1, 2), 0)
    assert (hashes(nights), nights.rejects()) == ({"b": sha(BRUSSEL)}, [("1.jsonl", 1), ("1.jsonl", 2)])

    (nights.archive / "2.jsonl").unlink()  # Now a text is needed from a file that did not change.
    assert counts(nights.run()) == (2, 1, 0, 1)
    assert (hashes(nights), nights.rejects()) == ({"b": sha(GENT)}, [("1.jsonl", 1)])


def test_rejects_stay_until_their_file_is_corrected(nights):
    nights.write("tonight.jsonl", A, "{broken")
    nights.run()
    nights.write("tonight.jsonl", "{also broken", B)
    nights.run()
    assert nights.rejects() == [("tonight.jsonl", 1), ("tonight.jsonl", 2)]
    nights.write("tonight.jsonl", C, B)
    nights.run()
    assert nights.rejects() == [("tonight.jsonl", 2)]
    assert nights.keys() == [(2019, "a"), (2020, "b"), (2020, "c")]


def test_a_new_model_can_be_spread_over_nights(nights, tmp_path):
    nights.write("all.jsonl", A, B)
    first = nights.run(years="2019")
    assert (counts(first), first.outside_years, nights.keys()) == ((1, 1, 0, 0), 1, [(2019, "a")])
    newer, nights.model = elcore.load(nights.model), tmp_path / "newer"
    newer.tagger.calibration += 0.1
    nights.model.mkdir()
    newer.save(nights.model)
    assert counts(nights.run(years="2020-2021")) == (1, 1, 0, 0)
    assert {row["id"]: row["model_id"] for row in nights.rows()} == {"a": first.model_id, "b": newer.id}
    assert counts(nights.run()) == (2, 1, 1, 0)
    assert [row["model_id"] for row in nights.rows()] == [newer.id, newer.id]
    with pytest.raises(InputError, match="only has documents of 2019, 2020"):
        nights.run(years="2091")


def test_pruning_removes_only_what_is_surely_gone(nights):
    nights.write("1.jsonl", A)
    nights.write("2.jsonl", B, C, ("d", "2020", GENT), "{always broken")
    nights.run()
    everything = nights.keys()
    nights.write("other.jsonl")
    with pytest.raises(InputError, match="no documents"):
        nights.run("other.jsonl", prune=True)
    nights.write("other.jsonl", ("z", "2020", GENT))
    with pytest.raises(InputError, match="would remove them all"):
        nights.run("other.jsonl", prune=True)
    (nights.archive / "other.jsonl").unlink()

    (nights.archive / "1.jsonl").unlink()
    nights.write("1b.jsonl")  # An export that failed.
    assert nights.run(prune=True).removed == 0
    (nights.archive / "1b.jsonl").unlink()
    nights.write("1.jsonl")
    nights.write("2.jsonl", B, '{"id": "c", "da', "{always broken")
    assert [nights.run(prune=True).removed for _ in range(2)] == [0, 0]
    assert nights.keys() == everything

    (nights.archive / "1.jsonl").unlink()
    nights.write("2.jsonl", B, C, "{always broken", ("e", "2021", GENT))
    assert nights.run(prune=True).removed == 2
    assert nights.keys() == [(2020, "b"), (2020, "c"), (2021, "e")]
    assert not (nights.out / "year=2019").exists()


def test_a_crash_keeps_finished_years_and_pieces(nights, monkeypatch):
    nights.write("all.jsonl", A, *((f"{number}", "2020", GENT) for number in range(6)))
    real, calls = writer.annotate_documents, []

    def third_piece_fails(*arguments):
        calls.append(None)
        if len(calls) == 3:
            raise OSError("No space left on device")
        return real(*arguments)

    monkeypatch.setattr(writer, "annotate_documents", third_piece_fails)
    with pytest.raises(OSError, match="No space"):
        nights.run(piece_characters=400)
    assert nights.keys() == [(2019, "a")]
    assert status.run(StatusSettings(out=str(nights.out))).unfinished == ["2020"]

    nights.write("all.jsonl", A, *((f"{number}", "2020", GENT) for number in range(1, 6)), ("0", "2020", RUTTE))
    assert nights.run().annotated in (3, 4)  # Three were saved, and one of those may be the one that changed.
    assert len(nights.rows()) == 7
    assert hashes(nights) == {"a": sha(RUTTE), "0": sha(RUTTE)} | dict.fromkeys("12345", sha(GENT))


def test_a_busy_or_foreign_folder_is_refused(nights):
    nights.write("all.jsonl", A)
    with Output(*locate(nights.out)).writing(), pytest.raises(InputError, match="another run"):
        nights.run()
    with pytest.raises(InputError, match="not Yearmark's annotations"):
        nights.run(out=str(nights.archive.parent))
    assert sorted(path.name for path in nights.archive.parent.iterdir()) == ["archive", nights.out.name]


def test_a_run_that_died_while_it_replaced_the_manifest_is_made_good(nights):
    nights.write("all.jsonl", A)
    nights.run()
    (nights.out / "_manifest.json").unlink()
    assert nights.run().annotated == 0
    assert (nights.out / "_manifest.json").exists()


def test_a_hadoop_path_takes_the_same_steps(nights, hadoop_root, tmp_path):
    nights.out = tmp_path / "remote"
    nights.write("1.jsonl", A, B)
    nights.run(out=f"{hadoop_root}/remote")
    nights.write("2.jsonl", C)
    assert counts(nights.run(out=f"{hadoop_root}/remote")) == (3, 1, 2, 0)
    assert nights.keys() == [(2019, "a"), (2020, "b"), (2020, "c")]
