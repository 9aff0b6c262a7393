"""Each reader's speed beside that of tagging, in CPU time on one core.

python benchmarks/readers.py --model M

Scans and news items are the published samples. The other formats are written here, from documents of archive-nl.
"""

import argparse
import csv
import json
import shutil
import tempfile
import textwrap
import time
from collections.abc import Callable, Iterator
from functools import partial
from html import escape
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from in_process import archive_batches
from timed_jobs import data_folder, read_documents

import elcore
from elcore.corpus import read_examples
from elcore.formats.files import open_text
from elcore.kb.authority_lists import Columns
from elcore.kb.mediawiki import PAGE_END, parse_page
from elcore.kb.sources import read_source
from elcore.kb.wikidata import parse_item

SAMPLES = ("alto", "mets-alto", "delpher", "anp-radio", "page", "hocr", "nitf", "newsml-1", "newsml-g2")
LABELLED = {"columns": "wikigold/wikigold.conll.txt.gz", "brat": "winer-fr/winer.tar.gz"}
N_DOCUMENTS = 10
ARTICLE_CHARACTERS = 3000
N_RUNS = 3


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.process_time()
    result = work()
    return time.process_time() - started, result


def as_subtitles(text: str) -> str:
    lines = textwrap.wrap(text, 40)
    cues = ("\n".join(lines[first : first + 2]) for first in range(0, len(lines), 2))
    return "".join(f"{n}\n00:00:01,000 --> 00:00:02,000\n{cue}\n\n" for n, cue in enumerate(cues, 1))


def as_tei(text: str) -> str:
    return "<TEI><text>" + "".join(f"<p>{escape(line)}</p>" for line in text.splitlines()) + "</text></TEI>"


def write_formats(texts: list[str], folder: Path) -> Iterator[Path]:
    """Rows and text files hold an article's length each. Subtitles and TEI hold a whole text."""
    whole = "".join(texts)
    articles = [whole[first : first + ARTICLE_CHARACTERS] for first in range(0, len(whole), ARTICLE_CHARACTERS)]
    rows = [{"id": str(number), "date": "2001-03-25", "text": text} for number, text in enumerate(articles)]
    pq.write_table(pa.Table.from_pylist(rows), folder / "rows.parquet")
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    with (folder / "rows.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    for suffix, contents in {"txt": articles, "srt": map(as_subtitles, texts), "tei": map(as_tei, texts)}.items():
        (folder / suffix).mkdir()
        for number, content in enumerate(contents):
            (folder / suffix / f"{number}.{suffix}").write_text(content, "utf-8")
    for kind in ("zip", "gztar"):
        shutil.make_archive(str(folder / "txt"), kind, folder / "txt")
    yield from sorted(folder.iterdir())


def archive_texts(archive: Path) -> list[str]:
    return [text for batch in archive_batches(str(archive)) for text in batch["text"].to_pylist()]


def labelled_texts(path: Path) -> list[str]:
    return [example.text for example in read_examples(path)]


def wiki_texts(pages: list[str]) -> list[str]:
    return [page["text"] for page in map(parse_page, pages) if page and "entity" in page]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    model = elcore.load(parser.parse_args().model, "cpu")
    texts = [document["text"] for document in islice(read_documents(data_folder("archive-nl")), 2 * N_DOCUMENTS)]
    model.annotate(texts[:N_DOCUMENTS])
    texts = texts[N_DOCUMENTS:]
    print(f"tagging archive-nl: {sum(map(len, texts)) / timed(partial(model.annotate, texts))[0]:,.0f} characters/s")
    with open_text(data_folder("formats") / "mediawiki/enwiki-shortened.xml.bz2") as dump:
        pages = dump.read().split(PAGE_END)[:20]
    with tempfile.TemporaryDirectory() as folder:
        archives = [*write_formats(texts, Path(folder)), *(data_folder("formats") / name for name in SAMPLES)]
        readers = {archive.name: partial(archive_texts, archive) for archive in archives}
        readers |= {name: partial(labelled_texts, data_folder("open/labelled") / at) for name, at in LABELLED.items()}
        for name, read in (readers | {"mediawiki": partial(wiki_texts, pages)}).items():
            reading, found = min(timed(read) for _ in range(N_RUNS))
            size = sum(map(len, found))
            line = f"{name:14}{size:11,} characters; read {size / reading:13,.0f}/s"
            if name in SAMPLES:
                line += f"; tagged {size / timed(partial(model.annotate, found))[0]:11,.0f}/s"
            print(line, flush=True)
    with open_text(data_folder("formats") / "wikidata/dump-head.json.gz") as dump:
        lines = list(dump)
    reading = min(timed(lambda: [parse_item(line.strip(), "nl") for line in lines])[0] for _ in range(N_RUNS))
    print(f"wikidata: {len(lines) / reading:,.0f} items/s")
    people = data_folder("kb-belgium") / "people.csv"
    reading, entities = timed(partial(read_source, people, "table", "utf-8", Columns()))
    print(f"list: {len(entities) / reading:,.0f} rows/s")


if __name__ == "__main__":
    main()
