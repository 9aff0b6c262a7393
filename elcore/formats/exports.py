"""Annotated documents as bytes of a file. Each function takes a batch of the annotation table."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from elcore.arrays import ranges
from elcore.arrow_files import to_bytes
from elcore.mentions import UNTYPED
from elcore.text import Tokenizer

Names = Callable[[pa.Array], pa.Array]
"""Gives the KB's name for each entity id, or null."""

_STRING = rb'"(?:[^"\\]++|\\.)*+"'
_STARTS = (
    rb"\xef\xbb\xbfyear,id,date,(start,end,text,type,score,entity_id,|keywords,entity_ids\n)",
    rb'\{"year":(null|\d+),"id":%s,"date":(null|%s),"(start|keywords|text)":' % (_STRING, _STRING),
    rb'\{"text_id":%s,"text":%s,"mention_data":\[(\]|\{("kb_id":%s,)?"mention":)' % (_STRING, _STRING, _STRING),
    rb"-DOCSTART- O\n\n",
)
START = re.compile(b"|".join(_STARTS))
"""How an export begins, down to the order of its fields and the absence of spaces. Later releases must match it too."""

_FORMULA = r"^([\t\r']|[\s\p{Z}]*[=+\-@＝＋－＠])"
_GUARD = re.compile(r"^'(?=[\t\r']|\s*[=+\-@＝＋－＠])")
_NOTHING, _SENTENCE, _DOCUMENT = range(3)  # What a token opens.


def mention_table(documents: pa.RecordBatch, names: Names) -> pa.Table:
    """Return a row for each mention."""
    owners, mentions = pc.list_parent_indices(documents["mentions"]), documents["mentions"].flatten()
    columns = {name: documents[name].take(owners) for name in ("year", "id", "date")}
    for field, values in zip(mentions.type, mentions.flatten(), strict=True):
        columns[field.name] = pc.round(values.cast(pa.float64()), 4) if pa.types.is_floating(field.type) else values
    return pa.table({**columns, "entity_name": names(columns["entity_id"])})


def names_by_document(documents: pa.RecordBatch, names: Names) -> Iterator[list[dict[str, Any]]]:
    """Yield each document's entities and unlinked names: the highest sum of scores first, then the earliest.

    An entity goes by its name in the KB, or else by its longest spelling in the document. It has the `type`, `score`
    and `link_score` of its surest mention, and the `offsets` of all.
    """
    known = iter(names(documents["mentions"].flatten().field("entity_id")).to_pylist())
    for mentions in documents["mentions"].to_pylist():
        groups = defaultdict(list)
        for mention in mentions:
            spelling = " ".join(mention["text"].split())
            mention["name"] = next(known) or spelling
            groups[mention["entity_id"], None if mention["entity_id"] else spelling.casefold()].append(mention)
        yield list(map(_summarize, sorted(groups.values(), key=lambda group: -sum(each["score"] for each in group))))


def _summarize(mentions: list[dict[str, Any]]) -> dict[str, Any]:
    surest = max(mentions, key=lambda each: each["score"])
    return {
        "name": max((each["name"] for each in mentions), key=len),
        "entity_id": surest["entity_id"],
        "type": surest["type"],
        "score": round(surest["score"], 4),
        "link_score": surest["link_score"] and round(surest["link_score"], 4),
        "mentions": len(mentions),
        "offsets": [(each["start"], each["end"]) for each in mentions],
    }


def keyword_table(documents: pa.RecordBatch, names: Names, limit: int) -> pa.Table:
    """Return the first of each document's names, and their entities."""
    best = [found[:limit] for found in names_by_document(documents, names)]
    columns = {name: documents[name] for name in ("year", "id", "date")}
    for column, field in (("keywords", "name"), ("entity_ids", "entity_id")):
        columns[column] = pa.array([[each[field] for each in found] for found in best], pa.list_(pa.string()))
    return pa.table(columns)


def as_json_lines(rows: Iterable[dict[str, Any]]) -> bytes:
    return b"".join(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)


def as_csv(table: pa.Table, with_header: bool) -> bytes:
    """Return CSV that a spreadsheet opens as it is: UTF-8 with a byte-order mark, and no cell that it would run.

    A cell that starts like a formula, or with an apostrophe, gets an apostrophe in front. Lists are joined by `; `.
    """
    sink = pa.BufferOutputStream()
    cells = pa.table(list(map(_as_cells, table.columns)), table.column_names)
    pyarrow.csv.write_csv(cells, sink, pyarrow.csv.WriteOptions(include_header=False))
    header = "\ufeff" + ",".join(table.column_names) + "\n" if with_header else ""
    return header.encode() + sink.getvalue().to_pybytes()


def unguarded(cell: str) -> str:
    """Return a cell without the apostrophe that `as_csv` put in front. One as in 's-Hertogenbosch stays."""
    return _GUARD.sub("", cell)


def ccks_rows(documents: pa.RecordBatch, linking_models: Collection[str]) -> Iterator[dict[str, Any]]:
    """Yield the contest's submission lines, with the date and the types added so that training loses neither.

    NIL is a label. So the mentions of a model that made no links get no `kb_id`: their entity is unknown.
    """
    for document in documents.select(["id", "date", "text", "model_id", "mentions"]).to_pylist():
        is_linked = document["model_id"] in linking_models
        mentions = [
            ({"kb_id": each["entity_id"] or "NIL"} if is_linked else {})
            | {"mention": each["text"], "offset": str(each["start"])}
            | ({} if each["type"] == UNTYPED else {"type": each["type"]})
            for each in document["mentions"]
        ]
        date = {"date": document["date"]} if document["date"] else {}
        yield {"text_id": document["id"], "text": document["text"], "mention_data": mentions, **date}


def as_conll(documents: pa.RecordBatch, tokenizer: Tokenizer) -> bytes:
    """Return a token and its BIO tag on each line. A sentence does not end inside a mention."""
    tokens = tokenizer(documents["text"], segment=False)
    mentions = documents["mentions"].flatten()
    owners = pc.list_parent_indices(documents["mentions"]).to_numpy()
    first, stop = tokens.cover(owners, mentions.field("start").to_numpy(), mentions.field("end").to_numpy())
    types = pc.replace_substring_regex(mentions.field("type"), r"\s+", "_").dictionary_encode()
    tags = pa.array([" O\n", *(f" {prefix}-{kind}\n" for kind in types.dictionary.to_pylist() for prefix in "BI")])
    labels = np.zeros(len(tokens), np.int64)  # Into `tags`: 0 is O, and then each type has an odd B and an even I.
    labels[ranges(first, stop)] = np.repeat(2 * types.indices.to_numpy() + 2, stop - first)
    labels[first[first < stop]] -= 1
    continues_mention = (labels > 0) & (labels % 2 == 0)
    opening = np.full(len(tokens), _NOTHING, np.int64)
    opening[tokens.sentences[:-1]] = _SENTENCE
    opening[continues_mention] = _NOTHING
    opening[tokens.documents[:-1][np.diff(tokens.documents) > 0]] = _DOCUMENT
    before = pa.array(["", "\n", "\n-DOCSTART- O\n\n"]).take(opening)
    lines = pc.binary_join_element_wise(before, tokens.vocabulary.take(tokens.forms), tags.take(labels), "")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_py().encode()


def to_messages(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """On an executor, wrap each batch as one value, so that the driver can stream Arrow data in order."""
    for batch in batches:
        yield pa.record_batch({"message": [to_bytes(batch, "lz4")]})


def _as_cells(column: pa.ChunkedArray) -> Any:
    if pa.types.is_list(column.type):
        column = pa.array(["; ".join(item or "" for item in items) for items in column.to_pylist()], pa.string())
    return pc.replace_substring_regex(column, _FORMULA, r"'\1") if pa.types.is_string(column.type) else column
