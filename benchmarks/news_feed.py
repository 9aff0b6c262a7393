"""A stand-in for a news feed: short items with HTML, RSS dates, URLs as ids and a large vocabulary."""

import datetime as dt
import gzip
import html
import json
from collections.abc import Iterator
from email.utils import format_datetime
from random import Random

from timed_jobs import Document, data_folder, read_documents

N_ITEMS = 118_000
_CHARACTERS = 420  # An item ends with the paragraph that passes this, which gives about 100 tokens.


def feed() -> Iterator[Document]:
    """Each item has paragraphs of the Dutch archive and of English Wikipedia, drawn at random."""
    with gzip.open(data_folder("open/text/en-wikipedia.jsonl.gz")) as lines:
        paragraphs = [json.loads(line)["text"] for line in lines]
    paragraphs += [line for each in read_documents(data_folder("archive-nl")) for line in each["text"].split("\n")]
    paragraphs, random = [paragraph[:_CHARACTERS] for paragraph in paragraphs if paragraph], Random(0)
    for number in range(N_ITEMS):
        chosen: list[str] = []
        while sum(map(len, chosen)) < _CHARACTERS:
            chosen.append(random.choice(paragraphs))
        yield {
            "id": f"https://news.example.org/articles/{number}",
            "date": format_datetime(dt.datetime(2015, 1, 1, tzinfo=dt.UTC) + dt.timedelta(minutes=45 * number)),
            "text": "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in chosen),
        }
