"""One bad file or row costs only itself, and little time."""

import gzip
import json
import os
import threading
import time

import pyarrow as pa
import pytest

from elcore.corpus import read_examples
from elcore.errors import InputError
from elcore.formats import streams
from elcore.formats.documents import read_documents
from elcore.formats.files import open_text
from elcore.formats.markup import strip_html
from elcore.formats.records import TOO_DEEP, TOO_MANY_VALUES, UNREADABLE, ArchiveFile, ReadOptions
from elcore.formats.rows import json_rows
from elcore.formats.rows.quoting import STRAY_QUOTE


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


@pytest.mark.parametrize("depth", [600, 1020, 100_000])
@pytest.mark.parametrize("field", ["text", "date", "id", "body"])
def test_deep_json_is_one_reject(read, depth, field):
    good = '{"date": "01.02.2001", "text": "a", "body": {"text": "a"}}'
    deep = f'{{"text": "b", "{field}": {"[" * depth}"b"{"]" * depth}}}'
    rows = read({"a.jsonl": f"{good}\n{deep}\n{good}"}, text_field="body.text" if field == "body" else "text")
    assert [row.reason is None for row in rows] == [True, field == "date" and depth < 1025, True]
    assert field in ("id", "date") or rows[1].reason == TOO_DEEP


@pytest.mark.parametrize("layout", ["{}\n{}\n", "[{},{}]"])
def test_a_row_of_endless_values_is_refused_before_it_is_built(read, monkeypatch, layout):
    monkeypatch.setattr(json_rows, "MAX_VALUES", 1000)
    prose = json.dumps({"text": 'a, [b], {"c"}\\' * 1000})
    good, bad = read({"a.json": layout.format(prose, json.dumps({"text": "b", "x": [{}] * 1000}))})
    assert good.text == json.loads(prose)["text"]
    assert bad.reason.endswith(TOO_MANY_VALUES)


def test_a_csv_line_of_endless_cells_is_one_reject(read):
    rows = read({"a.csv": "id,text\n1,a" + "," * 3_000_000 + "\n2,b\n"})
    assert [row.text or row.reason for row in rows] == [TOO_MANY_VALUES, "b"]


def test_an_xml_bomb_is_refused_before_it_is_parsed(read):
    (row,) = read({"a.xml.zst": zstd(b"<alto>") + zstd(b"<a/>" * 1_000_000) * 1000})
    assert row.reason.startswith(f"{UNREADABLE}: over the limit")


@pytest.mark.parametrize(("suffix", "compress"), [("zst", zstd), ("gz", gzip.compress)])
def test_a_file_that_expands_without_end_is_one_reject(read, monkeypatch, suffix, compress):
    monkeypatch.setattr(streams, "FREE_EXPANSION", 1_000_000)
    (row,) = read({f"a.jsonl.{suffix}": compress(b"a" * 1_000_000) * 1000})
    assert "expands past the limit" in row.reason


@pytest.mark.parametrize("name", ["a.txt", "a.xml", "a.jsonl.gz", "a.parquet", "a.zip"])
def test_a_named_pipe_in_an_archive_is_one_reject(tmp_path, name):
    os.mkfifo(tmp_path / name)
    (row,) = read_documents(ArchiveFile(str(tmp_path / name), 0, 0, name), ReadOptions())
    assert "not a regular file" in row.reason + row.raw


def test_a_labelled_file_can_come_through_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=["Gent B-LOC\n\n" * 20_000]).start()
    assert len(read_examples(pipe)) == len(read_examples(pipe)) == 20_000


def test_wrong_bytes_are_given_with_their_line(tmp_path):
    (tmp_path / "a").write_bytes(b"a\n" * 9000 + b"caf\xe9\n")
    with pytest.raises(InputError, match="a:9001: not valid utf-8"), open_text(tmp_path / "a") as text:
        text.read()


@pytest.mark.parametrize("n_rows", [4, 20_000])
@pytest.mark.parametrize("layout", ["{id},{text}", "{text};{id}", "nr{id},2001-03-25,{text}"])
def test_a_stray_quote_swallows_no_rows(read, layout, n_rows):
    texts = ['"open', *(f"tekst {'x' * (n % 7)}" for n in range(n_rows - 1)), 'een plaat van 12"']
    header = layout.format(id="id", text="text").replace("2001-03-25", "date").replace("nr", "")
    lines = [header, *(layout.format(id=number, text=text) for number, text in enumerate(texts))]
    assert [row.text or row.reason for row in read({"a.csv": "\n".join(lines)})] == [STRAY_QUOTE, *texts[1:]]


def test_a_quoted_text_may_look_a_little_like_rows(read):
    text = "Rente\n3,5 procent\nGent, Luik"
    assert [row.text for row in read({"a.csv": f'id,text\n1,"{text}"\n'})] == [text]


def test_recovery_from_stray_quotes_takes_linear_time(read):
    started = time.process_time()
    rows = read({"a.csv": "id,text\n" + 'a","b\n' * 20_000})
    assert [row.position for row in rows] == list(range(2, 20_002))
    assert time.process_time() - started < 5


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<html><body>een</body></html>twee<p>drie</p>", "een\n\ntwee\n\ndrie"),
        ("<font>a " * 5000 + "einde", "a " * 5000 + "einde"),
        ("<p>Bij <Company>Philips</Company> <x>in</x> Gent<br>thuis</p>", "Bij Philips in Gent\nthuis"),
        ("<kop>Kop</kop><tekst><wie>Kok</wie> sprak.</tekst>", "Kop\n\nKok sprak."),
    ],
    ids=range(4),
)
def test_html_keeps_all_its_text(page, expected):
    assert strip_html(page) == expected


def test_html_that_would_take_hours_is_one_reject(read):
    started = time.process_time()
    (row,) = read({"a.jsonl": json.dumps({"text": "<b>" * 500_000 + "</i>" * 500_000})}, strip_html=True)
    assert "open at once" in row.reason
    assert time.process_time() - started < 10
