"""Open text that a teacher labels."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from elcore.corpus import Example
from elcore.mentions import Mention
from elcore.model import Model
from elcore.text import Tokenizer
from elcore.text.name_rich import SENTENCES, name_rich_sentences
from elcore.training.gating import spread_sample

WHOLE = -1
# For each language, its files and how many of their sentences are labelled: those richest in rare names.
TEXTS = {
    "nl": {
        "open/text/nl-news.jsonl.gz": WHOLE,
        "open/text/nl-treebanks.jsonl.gz": WHOLE,
        "wikipedia-nl/articles.jsonl.gz": 2500,
        "archive-nl/*.jsonl.gz": 6000,
    },
    "en": {"open/text/en-news.jsonl.gz": WHOLE, "open/text/en-wikipedia.jsonl.gz": 4500},
    "zh": {"open/text/zh-news.jsonl.gz": WHOLE, "open/text/zh-wikipedia.jsonl.gz": 14_000},
}
_SENTENCES_PER_NAME = 2
_AT_ONCE = 500
_EACH_SOURCE = 2_500_000  # In characters.


def read_texts(data: Path, pattern: str) -> list[str]:
    texts = []
    for path in sorted(data.glob(pattern)):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            texts += [json.loads(line)["text"] for line in lines]
    return texts


def running_texts(data: Path, language: str) -> list[str]:
    """Return whole texts, of each source about as much at most."""
    return [text for pattern in TEXTS[language] for text in spread_sample(read_texts(data, pattern), _EACH_SOURCE)]


def chosen_texts(data: Path, language: str) -> Iterator[str]:
    for pattern, count in TEXTS[language].items():
        texts = read_texts(data, pattern)
        yield from texts if count == WHOLE else _richest(texts, Tokenizer(language), count)


def _richest(texts: list[str], tokenizer: Tokenizer, count: int) -> list[str]:
    found = pa.Table.from_batches(name_rich_sentences(tokenizer, [pa.record_batch({"text": texts})]), SENTENCES)
    ranked = found.to_pandas().drop_duplicates("text").sort_values(["richness", "text"], ascending=False)
    return ranked.groupby("rarest").head(_SENTENCES_PER_NAME)["text"].head(count).tolist()


def label(texts: list[str], teacher: Model, path: Path) -> None:
    """Append the texts that the file lacks, with their mentions, so that a stopped run goes on where it was."""
    done = {each.text for each in read_labelled(path)} if path.exists() else set()
    wanted = [text for text in texts if text not in done]
    for start in range(0, len(wanted), _AT_ONCE):
        batch = wanted[start : start + _AT_ONCE]
        rows = zip(batch, teacher.annotate(batch), strict=True)
        with path.open("a", encoding="utf-8") as file:
            file.writelines(json.dumps([text, mentions], ensure_ascii=False) + "\n" for text, mentions in rows)


def read_labelled(path: Path) -> list[Example]:
    with path.open(encoding="utf-8") as lines:
        return [Example("", text, [Mention(*each) for each in found]) for text, found in map(json.loads, lines)]
