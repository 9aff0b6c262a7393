import bz2
import csv
import datetime as dt
import gzip
import io
import json
import lzma

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from elcore.errors import InputError
from elcore.formats import streams
from elcore.formats.files import open_text, read_json_lines, read_table
from elcore.formats.records import MAX_CHARACTERS, TOO_LONG, UNREADABLE
from elcore.formats.rows import json_rows, quoting

ROWS = [
    {"id": "007", "date": "2001-03-25", "text": 'Zoë zei: "Gent, Brugge; of\nLuik".'},
    {"id": "008", "date": "2002-01-02", "text": "België"},
]


def as_lines(rows, **options):
    return "".join(json.dumps(row, **{"ensure_ascii": False, **options}) + "\n" for row in rows)


def as_table(rows, **options):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), **options)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_parquet(rows):
    sink = io.BytesIO()
    pq.write_table(rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows), sink)
    return sink.getvalue()


def documents(rows):
    return [{"id": row.id, "date": row.date, "text": row.text} if row.reason is None else row.reason for row in rows]


CSV = as_table(ROWS)
SAVED = {
    "plain.jsonl": as_lines(ROWS),
    "_underscore.jsonl": as_lines(ROWS),
    "windows.JSON": "\ufeff" + as_lines(ROWS).replace("\n", "\r\n\r\n"),
    "joined.ndjson": "".join("\ufeff" + as_lines([row]) for row in ROWS),
    "upper.jsonl": as_lines([{key.upper(): value for key, value in row.items()} for row in ROWS]),
    "array.json": json.dumps(ROWS),
    "indented_array.json": json.dumps(ROWS, indent=2),
    "indented.jsonl": as_lines(ROWS, indent=2),
    "a.jsonl.gz": b"".join(gzip.compress(as_lines([row]).encode()) for row in ROWS),
    "a.jsonl.bz2": bz2.compress(as_lines(ROWS).encode()),
    "a.csv.xz": lzma.compress(CSV.encode()),
    "a.csv.zst": pa.compress(CSV.encode(), "zstd", asbytes=True),
    "a.parquet": as_parquet(ROWS),
    "bom.csv": "\ufeff" + CSV,
    "semicolons.csv": "sep=;\n" + as_table(ROWS, delimiter=";"),
    "quoted.tsv": as_table(ROWS, delimiter="\t", quoting=csv.QUOTE_ALL),
    "header.csv": CSV.replace("id,date,text", " ID , Date,TEXT,,"),
    "title.csv": "Export van het archief,,\n\n" + CSV + ",,\n\n",
    "twice.csv": as_table(ROWS[:1]) + as_table(ROWS[1:]),
    "padded.csv": CSV.replace("id,date,text", "id, date, text").replace('25,"', '25, "').replace(",B", ", B"),
    "mac.csv": CSV.replace("\r\n", "\r"),
    "dutch_dates.csv": CSV.replace("2001-03-25", "25-03-2001").replace("2002-01-02", "2-1-2002"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, name):
    assert documents(read({name: SAVED[name]})) == ROWS


@pytest.mark.parametrize(("encoding", "text"), [("windows-1252", "België €"), ("gb18030", "北京𠀀"), ("utf-16", "Zoë")])
@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "txt"])
def test_another_encoding_is_named_and_never_guessed(read, suffix, encoding, text):
    rows = [{"text": text}]
    content = {"jsonl": as_lines(rows), "json": f"[{as_lines(rows)}]", "csv": as_table(rows), "txt": text}[suffix]
    files = {f"a.{suffix}": content.encode(encoding)}
    assert "--encoding" in read(files)[0].reason
    assert not any(row.text for row in read(files))
    assert [row.text for row in read(files, encoding=encoding)] == [text]


def test_a_bad_line_costs_only_itself(read):
    lines = [b'{"text": "a"}', b'{"text": "b', b"[1]", b'{"text": "caf\xe9"}', b'{"text": {"a": 1}}', b'{"text": "z"}']
    rows = read({"a.jsonl": b"\n".join(lines)})
    assert [(row.position, row.text) for row in rows] == [(1, "a"), *((n, None) for n in range(2, 6)), (6, "z")]
    assert [row.raw for row in rows if row.reason] == [
        '{"text": "b',
        "[1]",
        '{"text": "caf\\xe9"}',
        '{"text": {"a": 1}}',
    ]


def test_a_stray_quote_or_delimiter_costs_only_its_row(read):
    rows = read({"a.csv": 'id,text\n1,"open\n2,twee\n3,"drie"\n4,te,veel\n5\n6,zes\n'})
    assert [row.text for row in rows] == [None, "twee", "drie", None, None, "zes"]
    assert [row.position for row in rows if row.reason] == [2, 5, 6]


def test_plain_tsv_keeps_its_quotes(read):
    rows = read({"a.tsv": 'id\ttext\n1\t"Nee", zei hij.\n2\t"Open\n3\tdicht"\n4\tvier\n'})
    assert [row.text for row in rows] == ['"Nee", zei hij.', '"Open', 'dicht"', "vier"]


def test_a_truncated_file_gives_its_first_rows_and_a_reject(read):
    rows = [{"id": str(number), "text": f"tekst {number * 7919}"} for number in range(5000)]
    for name, content in [
        ("a.jsonl.gz", gzip.compress(as_lines(rows).encode())),
        ("a.json", json.dumps(rows).encode()),
    ]:
        *good, last = read({name: content[: len(content) // 2]})
        assert len(good) > 1000
        assert [row.text for row in good] == [row["text"] for row in rows[: len(good)]]
        assert last.reason.startswith(UNREADABLE)


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl.gz", "a.csv.bz2", "a.txt.xz", "a.json.zst", "a.xml", "a.zip"])
def test_a_file_that_is_not_what_its_name_says_is_one_reject(read, name):
    (row,) = read({name: "just some words, and enough of them"})
    assert row.reason.startswith(UNREADABLE)


def test_json_values_that_other_parsers_lose(read):
    content = (
        '{"id": 123456789012345678901234567890, "text": "\\ud83d Gent\\u0000"}\n'
        '{"id": 12.0, "date": NaN, "text": null}\n{"id": "x"}\n'
    )
    assert [(row.id, row.year, row.text, row.reason) for row in read({"a.jsonl": content})] == [
        ("123456789012345678901234567890", None, "\ufffd Gent\0", None),
        ("12", None, None, None),
        ("x", None, None, None),
    ]


@pytest.mark.parametrize(("name", "write"), [("a.jsonl", as_lines), ("a.parquet", as_parquet)])
def test_nested_fields_title_and_html(read, name, write):
    body = [{"html": "<p>In <b>Den</b>  Haag<br>en Li&egrave;ge</p><script>x()</script>"}, {"html": "1 &lt; 2"}]
    files = {name: write([{"meta": {"nr": 7, "Dag": "2001"}, "kop": "Kop", "body": body}])}
    fields = {"id_field": "meta.nr", "date_field": "meta.dag", "text_field": "body.html", "title_field": "kop"}
    assert documents(read(files, strip_html=True, **fields)) == [
        {"id": "7", "date": "2001", "text": "Kop\n\nIn Den Haag\nen Liège\n\n1 < 2"}
    ]


@pytest.mark.parametrize(("name", "write"), [("a.jsonl", as_lines), ("a.csv", as_table), ("a.parquet", as_parquet)])
def test_a_field_that_a_whole_file_lacks_is_named(read, name, write):
    files = {name: write([{"id": "1", "tekst": "Gent"}])}
    assert 'no field "text"; found id, tekst' in read(files)[0].reason
    assert "--date-field" in read(files, text_field="tekst", date_field="datum")[0].reason


def test_the_order_of_day_and_month_comes_from_the_file_or_the_option(read):
    assert [row.date for row in read({"a.csv": "date,text\n01/02/2024,a\n12/31/2024,b"})] == [
        "2024-01-02",
        "2024-12-31",
    ]
    files = {"a.csv": "date,text\n01/02/2024,a\n"}
    assert "--date-order" in read(files)[0].reason
    assert read(files, date_order="dmy")[0].date == "2024-02-01"


def test_without_an_id_date_and_text_identify_a_document(read):
    rows = [
        {"date": "2001-03-25", "text": "a"},
        {"date": "2001-03-26", "text": "a"},
        {"date": "2001-03-25", "text": "b"},
    ]
    ids = [row.id for row in read({"a.jsonl": as_lines(rows)})]
    assert len(set(ids)) == 3
    assert [row.id for row in read({"b.csv": as_table(rows).replace("2001-03-25", "25/03/2001")})] == ids


def test_parquet_types_and_partition_folders(read):
    late = pa.array([dt.datetime(2001, 12, 31, 23, 30, tzinfo=dt.UTC)] * 2, pa.timestamp("us", "Europe/Brussels"))
    text = pa.array([b"Gent", b"caf\xe9"]).view(pa.string())
    good, bad = read({"a.parquet": as_parquet(pa.table({"id": [2**63 - 1, None], "date": late, "text": text}))})
    assert (good.id, good.date, good.text) == (str(2**63 - 1), "2002-01-01", "Gent")
    assert (bad.position, bad.text, bool(bad.reason)) == (2, None, True)
    files = {"date=2001-03-25/part-0.parquet": as_parquet([{"text": "a"}]), "_SUCCESS": "", ".part-0.parquet.crc": "x"}
    assert [row.date for row in read(files)] == ["2001-03-25"]


def test_text_files_are_named_and_dated_by_their_path(read, read_folder, tmp_path):
    files = {
        "2001/03/25/a.txt": "\ufeffeen\r\ntwee",
        "los.txt.gz": gzip.compress(b"drie"),
        "scan.jp2": "",
        "README.md": "",
    }
    assert documents(read(files, text_field="tekst")) == [
        {"id": "2001/03/25/a.txt", "date": "2001-03-25", "text": "een\ntwee"},
        {"id": "los.txt", "date": None, "text": "drie"},
    ]
    (day := tmp_path / "2001" / "03" / "25").mkdir(parents=True)
    (day / "a.txt").write_text("een")
    assert read_folder(day) == read_folder(tmp_path)


def test_a_pretokenized_corpus_comes_in_runs_of_whole_lines(read):
    corpus = "dit is een zin .\n" * 40_000
    texts = [row.text for row in read({"corpus.tok": corpus}, pretokenized=True)]
    assert len(texts) > 1
    assert all(text.endswith(" .\n") for text in texts)
    assert "".join(texts) == corpus


def test_a_document_past_the_limit_is_rejected(read):
    assert [row.reason for row in read({"a.txt": "a" * MAX_CHARACTERS, "b.txt": "b" * (MAX_CHARACTERS + 1)})] == [
        None,
        TOO_LONG,
    ]


@pytest.mark.parametrize(("name", "write"), [("a.jsonl", as_lines), ("a.csv", as_table)])
def test_reading_goes_on_after_an_endless_line(read, monkeypatch, name, write):
    for module in (streams, json_rows, quoting):
        monkeypatch.setattr(module, "MAX_ROW_CHARACTERS", 1000)
    monkeypatch.setattr(quoting, "MAX_CHARACTERS", 500)
    rows = read({name: write([{"text": "a"}, {"text": "b" * 5000}, {"text": "c"}])})
    assert [row.text or row.reason for row in rows] == ["a", TOO_LONG, "c"]


@settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text(st.characters(codec="utf-8") | st.sampled_from('",;\t\r\n\\[]{}\0\u2028\ufeff')), min_size=1))
def test_any_text_comes_back_as_the_standard_library_wrote_it(read, texts):
    rows = [{"id": str(number), "date": "2001", "text": text} for number, text in enumerate(texts)]
    files = {
        "a.jsonl": as_lines(rows),
        "b.json": json.dumps(rows),
        "c.csv": as_table(rows),
        "d.parquet": as_parquet(rows),
    }
    files["e.tsv"] = as_table(rows, delimiter="\t")
    assert documents(read(files)) == rows * len(files)


@settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.binary().map(lambda junk: b"x" + junk.translate(None, b"\r\n")) | st.just(b'{"text": "a"}')))
def test_every_json_line_is_a_document_or_a_reject(read, lines):
    rows = read({"a.jsonl": b"\n".join(lines)})
    assert [(row.position, row.reason is None) for row in rows] == [
        (n, each[:1] == b"{") for n, each in enumerate(lines, 1)
    ]


def test_strict_readers_give_the_place_of_a_fault(tmp_path):
    path = tmp_path / "a"
    path.write_text('{"a": 1}\n\n{"a": \n')
    with pytest.raises(InputError, match="a:3: not valid JSON"):
        list(read_json_lines(path))
    path.write_text("Titel\nID;Name\n007;Gent\n")
    assert list(read_table(path, ["id", "name"])) == [(3, {"id": "007", "name": "Gent"})]
    with pytest.raises(InputError, match='no field "alias"; found id, name'):
        list(read_table(path, ["id", "alias"]))
    path.write_bytes(b"caf\xe9")
    with pytest.raises(InputError, match="--encoding"), open_text(path) as text:
        text.read()
    with pytest.raises(InputError, match="No such file"):
        list(read_json_lines(tmp_path / "missing"))
