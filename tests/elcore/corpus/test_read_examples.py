import json

import pytest

from elcore.corpus import Example, read_examples
from elcore.errors import InputError
from elcore.mentions import Mention

WORDS = ["Guy", "Maurice", "Verhofstadt", "Gent", "Brugge", "#"]
EXPECTED = [("Guy Maurice Verhofstadt", "PER"), ("Gent", "LOC"), ("Brugge", "LOC")]


def read(tmp_path, content, name="labels.txt", encoding="utf-8"):
    (tmp_path / name).write_bytes(content.encode(encoding))
    examples = read_examples(tmp_path / name, encoding)
    assert all(example.text[each.start : each.end] == each.text for example in examples for each in example.mentions)
    return examples


def labels(examples):
    return [(mention.text, mention.type) for example in examples for mention in example.mentions]


@pytest.mark.parametrize(
    "tags",
    [
        "B-PER I-PER I-PER B-LOC B-LOC O",
        "I-PER I-PER I-PER I-LOC B-LOC O",
        "B-PER I-PER E-PER S-LOC S-LOC O",
        "B-PER M-PER E-PER S-LOC S-LOC O",
        "B-PER I-PER L-PER U-LOC U-LOC O",
    ],
)
@pytest.mark.parametrize("row", ["{1} {2}\n", "{1}\tN\t{2}\r\n", "{0}\t{1}\t{2}\n", "  {1}   {2} \n", "{1}\t{2}\t\n"])
def test_tag_schemes_and_column_layouts(tmp_path, tags, row):
    rows = (row.format(number, *cells) for number, cells in enumerate(zip(WORDS, tags.split(), strict=True)))
    (example,) = read(tmp_path, "\ufeff# sent_id = 1\n" + "".join(rows))
    assert (example.text, labels([example])) == (" ".join(WORDS), EXPECTED)


def test_documents_and_sentences(tmp_path):
    body = "Gent B-LOC\n\nBrugge I-LOC\n\n"
    assert [example.text for example in read(tmp_path, body)] == ["Gent", "Brugge"]
    examples = read(tmp_path, f"-DOCSTART- O\n\n{body}-DOCSTART- O\nLuik B-LOC\n")
    assert [example.text for example in examples] == ["Gent\n\nBrugge", "Luik"]
    assert len(labels(examples)) == 3


def test_chinese_columns_are_joined_without_spaces(tmp_path):
    (example,) = read(tmp_path, "北 B-LOC\n京 E-LOC\n  O\n1 O\n年 O\n", encoding="gb18030")
    assert (example.text, labels([example])) == ("北京 1年", [("北京", "LOC")])


def test_hipe(tmp_path):
    rows = ["TOKEN\tNE-COARSE-LIT\tNEL-LIT\tMISC", "# hipe2022:document_id = a", "# hipe2022:date = 1798-01-20"]
    rows += [
        "St\tB-loc\tQ25607\tNoSpaceAfter",
        ".\tI-loc\tQ25607\tEndOfSentence",
        "Gallen\tI-loc\tQ25607\t_",
        "#\tO\t_\t_",
        "",
    ]
    rows += ["# hipe2022:document_id = b", "Bern\tB-loc\tNIL\t_"]
    assert read(tmp_path, "\n".join(rows), "hipe.tsv") == [
        Example("a", "St. Gallen #", [Mention(0, 10, "St. Gallen", "loc", entity_id="Q25607")], "1798-01-20", True),
        Example("b", "Bern", [Mention(0, 4, "Bern", "loc")], None, True),
    ]


@pytest.mark.parametrize(
    ("fields", "kind", "entity", "linked"),
    [
        ({"mention_data": [{"mention": "Gent", "offset": "2", "kb_id": "Q1296"}]}, "ENTITY", "Q1296", True),
        ({"mention_data": [{"mention": "Gent", "offset": 2, "kb_id": "NIL", "type": "LOC"}]}, "LOC", None, True),
        ({"mentions": [{"start": 2, "end": 6, "type": "LOC", "entity_id": None}]}, "LOC", None, False),
        ({"spans": [{"start": 2, "end": 6, "label": "LOC"}]}, "LOC", None, False),
        ({"label": [[2, 6, "LOC"]]}, "LOC", None, False),
        ({"links": [[2, 6, "Gent (stad)"]]}, "ENTITY", "Gent (stad)", True),
    ],
)
def test_json_lines(tmp_path, fields, kind, entity, linked):
    examples = read(tmp_path, json.dumps({"text": "😀 Gent", **fields}))
    assert examples == [Example("1", "😀 Gent", [Mention(2, 6, "Gent", kind, entity_id=entity)], None, linked)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Gent B-LOC\nis X-LOC\n", r"txt:2: 'X-LOC' is not a label"),
        ("Gent B-LOC\n\nis\ngroot\n", r"txt:4: expected a token and a label"),
        ('\n{"text": "Gent", "spans": [[0, 9, "LOC"]]}', r"txt:2: offsets 0 to 9"),
        (
            '{"text": "in Gent", "mention_data": [{"mention": "Gent", "offset": "2"}]}',
            r"txt:1: .* is ' Gen', not 'Gent'",
        ),
        ('{"text": "Gent", "spans": [[0.5, 4, "LOC"]]}', r"txt:1: .* whole numbers"),
        ('{"text": "Gent"}', r"txt:1: no list of mentions"),
        ("\n", "holds no labelled text"),
        ("token\tlabel\n\tB-LOC\n", "holds no labelled text"),
        ("NE-COARSE-LIT\tMISC\nB-loc\t_\n", "no column TOKEN"),
    ],
)
def test_faults_are_reported_with_their_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_capitals_move_offsets_where_the_text_grows():
    upper = Example("1", "Straße in Köln", [Mention(10, 14, "Köln")]).in_capitals()
    assert (upper.text, upper.mentions) == ("STRASSE IN KÖLN", [Mention(11, 15, "KÖLN")])
