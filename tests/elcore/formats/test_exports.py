import csv
import io

import pyarrow as pa
import pytest

from elcore.formats.exports import as_conll, as_csv, keyword_table
from elcore.mentions import MENTION, Mention
from elcore.text import Tokenizer


def batch(*documents):
    """A document is its text, and then each mention as spelling, type and entity."""
    mentions = [
        [
            Mention(text.index(name), text.index(name) + len(name), name, kind, 0.9, id)._asdict()
            for name, kind, id in found
        ]
        for text, *found in documents
    ]
    columns = {name: [None] * len(documents) for name in ("year", "id", "date")}
    return pa.record_batch(
        {**columns, "text": [each[0] for each in documents], "mentions": pa.array(mentions, pa.list_(MENTION))}
    )


@pytest.mark.parametrize("cell", ["=SUM(A1)", "+31", "-x", "@cmd", " =1", "\t1", "\r=1", "＝1", "'s-Hertogenbosch"])
def test_a_spreadsheet_gets_text_and_no_formula(cell):
    table = pa.table({"text": [cell, "a=b"], "list": [[cell, "b"], []], "number": [-1, 2]})
    assert list(csv.reader(io.StringIO(as_csv(table, True).decode("utf-8-sig"), newline=""))) == [
        ["text", "list", "number"],
        [f"'{cell}", f"'{cell}; b", "-1"],
        ["a=b", "", "2"],
    ]


def test_conll_keeps_a_mention_in_one_sentence():
    documents = batch(("Wham! Live. Den Haag", ("Wham! Live", "WORK OF ART", None), ("Den Haag", "LOC", None)), ("",))
    assert as_conll(documents, Tokenizer("nl")).decode() == (
        "\n-DOCSTART- O\n\nWham B-WORK_OF_ART\n! I-WORK_OF_ART\nLive I-WORK_OF_ART\n. O\n\nDen B-LOC\nHaag I-LOC\n"
    )


def test_conll_parts_chinese_neighbours():
    documents = batch(("浙江绍兴", ("浙江", "LOC", None), ("绍兴", "LOC", None)))
    assert as_conll(documents, Tokenizer("zh")).decode().endswith("浙 B-LOC\n江 I-LOC\n绍 B-LOC\n兴 I-LOC\n")
    assert as_conll(batch(("",)), Tokenizer("zh")) == b""


def test_keywords_join_the_spellings_of_an_entity():
    found = [("Luik", "LOC", None), ("Mokum", "LOC", "a"), ("Amsterdam", "LOC", "a"), ("Gent", "LOC", None)]
    table = keyword_table(batch(("Luik Mokum Amsterdam Gent", *found)), lambda ids: pa.nulls(len(ids)), 2)
    assert (table["keywords"].to_pylist(), table["entity_ids"].to_pylist()) == ([["Amsterdam", "Luik"]], [["a", None]])
