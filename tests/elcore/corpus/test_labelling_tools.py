"""Labelled files as tools export them and as corpora are published."""

import gzip
import json
import re
import shutil
import tarfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities

from elcore.corpus import LabelOptions, read_corpus
from elcore.errors import InputError
from jobs.commands.shared.labelled import LabelSettings

CASES = Path(__file__).with_name("cases")
KOK, GENT = ("Wim Kok", "PER"), ("Gent", "LOC")


def labels(path, **options):
    examples = read_corpus(path, LabelOptions(**options)).examples
    assert all(example.text[each.start : each.end] == each.text for example in examples for each in example.mentions)
    return [
        [(each.text, each.type, *filter(None, [each.entity_id])) for each in example.mentions] for example in examples
    ]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="labels"):
        (tmp_path / name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("brat", [[KOK, GENT]]),
        ("brat/a.ann", [[KOK, GENT]]),
        ("brat/a.txt", [[KOK, GENT]]),
        ("chinese-with-latin-words.conll", [[("New York", "LOC"), ("Bill Gates", "PER")]]),
        ("doccano-data-key.jsonl", [[KOK, GENT]]),
        ("doccano-offset-keys.jsonl", [[KOK, GENT]]),
        ("header-row.tsv", [[KOK]]),
        ("hipe-empty-last-cell.tsv", [[("Leeds", "LOC", "Q39121")]]),
        ("label-in-middle.iob2", [[KOK, GENT]]),
        ("label-studio-full.json", [[KOK]]),
        ("label-studio-min-unlabelled.json", [[KOK], []]),
        ("label-studio-min.json", [[KOK, GENT]]),
        ("one-token-without-label.bio", [[("Angela Merkel", "PER"), ("Berlin", "LOC")]]),
        ("prodigy-links.jsonl", [[("Ajax", "ORG", "club")]]),
        ("prodigy-rejected.jsonl", [[KOK]]),
        ("span-with-space.jsonl", [[KOK, GENT]]),
        ("tokens-and-tags.jsonl", [[KOK]]),
        ("type-with-space.conll", [[("Wim Kok", "Public Figure")]]),
    ],
)
def test_files_that_need_no_flag(name, expected):
    assert labels(CASES / name) == expected


@pytest.mark.parametrize(
    ("name", "message", "options", "n_mentions"),
    [
        ("doccano-utf16.jsonl", "'m Kok s', 'nt m'.*UTF-16.*--offsets utf-16", {"offsets": "utf-16"}, 2),
        ("inclusive-end.jsonl", "'Wim Ko', 'Gen'.*--offsets inclusive", {"offsets": "inclusive"}, 2),
        ("two-label-columns.tsv", "column 3 .* column 4 .*--label-column 3", {"label_column": "3"}, 3),
    ],
)
def test_a_refusal_names_the_flag_that_mends_it(name, message, options, n_mentions):
    with pytest.raises(InputError, match=message):
        labels(CASES / name)
    (found,) = labels(CASES / name, **options)
    assert len(found) == n_mentions
    assert all(re.fullmatch(r"([A-Z]\w+ ?)+", text) for text, _ in found)


def test_wrong_bytes_are_given_with_their_line(tmp_path):
    with pytest.raises(InputError, match=r"conll:2: not valid utf-8"):
        labels(CASES / "one-bad-byte.conll")
    (tmp_path / "a").write_bytes("België B-LOC\n".encode() + b"Li\xe8ge B-LOC\n")
    with pytest.raises(InputError, match=r"a:2: .* Mend 'Li.*xe8ge"):
        labels(tmp_path / "a")


@pytest.mark.parametrize(
    "content",
    [
        "Wim NNP B-NP B-PER\nKok NNP I-NP I-PER\nsprak VB B-VP O\n",
        "Wim B B-PER\nKok E E-PER\nsprak S O\n",
        "1\tWim\tB-PER\tO\n2\tKok\tI-PER\tO\n3\tsprak\tO\tO\n",
        "Wim Kok B-PER\nsprak O\nniet O\n",
        'Sentence #,Word,Tag\nSentence: 1,Wim,B-PER\n,Kok,I-PER\n,",",O\n',
        "17\tWim\tB-PER\n18\tKok\tI-PER\n",
        "d1 1 Wim B-PER\nd1 2 Kok I-PER\nd1 3 sprak O\n",
        "label\tword\nB-PER\tWim\nI-PER\tKok\n",
    ],
)
def test_other_columns_are_not_taken_for_labels(saved, content):
    assert labels(saved(content)) == [[KOK]]


def test_one_text_with_an_emoji_among_many_is_noticed(saved):
    plain = {"text": "Wim Kok sprak.", "label": [[0, 7, "PER"]]}
    with pytest.raises(InputError, match=r"labels:201: 1 of 201 .*UTF-16"):
        labels(saved([plain] * 200 + [{"text": "🎉 Wim Kok sprak.", "label": [[3, 10, "PER"]]}]))


def test_a_few_names_inside_words_are_only_counted(saved):
    rows = [{"text": "Wim Koks huis", "label": [[0, end, "PER"]]} for end in (7, 8, 8, 8, 8)]
    assert read_corpus(saved(rows), LabelOptions()).notes == {"spans that start or end inside a word": 1}


def test_label_studio_takes_the_latest_annotation_and_no_prediction(saved):
    def annotation(start, end, text, **more):
        value = {"start": start, "end": end, "text": text, "labels": ["PER"]}
        return {"result": [{"type": "labels", "value": value}, {"type": "choices", "value": {}}], **more}

    data = {"url": "a long address that is no text at all", "body": "🎉 Wim Kok"}
    done = [annotation(3, 6, "Wim"), annotation(3, 10, "Wim Kok"), annotation(7, 10, "Kok", was_cancelled=True)]
    tasks = [{"data": data, "annotations": done}, {"data": data, "annotations": [], "predictions": done}]
    assert labels(saved(tasks)) == [[KOK]]


def test_chinese_spans_with_inclusive_ends_are_noticed(saved):
    path = saved([{"text": "他从北京去上海工作", "label": [[2, 3, "LOC"], [5, 6, "LOC"]]}] * 5)
    with pytest.raises(InputError, match=r"'北', '上'.*--offsets inclusive"):
        labels(path)
    assert labels(path, offsets="inclusive") == [[("北京", "LOC"), ("上海", "LOC")]] * 5


def test_label_studio_tells_what_it_cannot_read(saved):
    done = [{"result": [{"value": {"start": 0, "end": 4, "taxonomy": [["LOC"]]}}]}]
    corpus = read_corpus(saved([{"data": {"text": "Gent"}, "annotations": done}]), LabelOptions())
    assert corpus.notes == {"regions without labels, skipped": 1}
    with pytest.raises(InputError, match="only the address of its text"):
        labels(saved([{"data": {"text": "/data/upload/1/a.txt"}, "annotations": done}]))


def test_prodigys_answers_about_one_text_make_one_document(saved):
    asked = [(0, 3, "accept"), (11, 15, "accept"), (0, 7, "accept"), (8, 10, "reject")]
    text = {"text": "Wim Kok in Gent", "_input_hash": -5}
    rows = [text | {"spans": [{"start": a, "end": b, "label": "X"}], "answer": answer} for a, b, answer in asked]
    assert labels(saved(rows)) == [[("Wim Kok", "X"), ("Gent", "X")]]


def test_doccanos_zip_file_and_parquet(tmp_path):
    packed = shutil.make_archive(tmp_path / "a", "zip", CASES / "..", "cases/doccano-offset-keys.jsonl")
    rows = [{"tokens": ["Wim", "Kok", "in", "Gent"], "ner_tags": ["B-PER", "I-PER", "O", "B-LOC"]}]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    assert labels(packed) == labels(tmp_path / "a.parquet") == [[KOK, GENT]]


def test_a_format_that_is_not_read_is_named(saved):
    with pytest.raises(InputError, match="labels:1: seems to be WebAnno TSV"):
        labels(saved("#FORMAT=WebAnno TSV 3.3\n"))


def test_numbered_tags_need_their_names(saved):
    path = saved([{"tokens": ["Wim", "Kok", "."], "pos_tags": [9, 9, 9], "ner_tags": [1, 2, 0]}])
    with pytest.raises(InputError, match="--tag-names"):
        labels(path)
    assert labels(path, tag_names=("O", "B-PER", "I-PER")) == [[KOK]]


def test_brat_with_links_and_line_breaks_in_a_zip_file(saved, tmp_path):
    (tmp_path / "b").mkdir()
    saved("Kop\r\nWim\r\nKok in Gent", "b/a.txt")
    saved(
        "T1\tPER 5 8;10 13\tWim Kok\nT2\tLOC 15 19\tGent\nN1\tReference T2 Wikidata:Q1296\tGent\nR1\tIn a:T1\n",
        "b/a.ann",
    )
    saved("Niet gelabeld", "b/b.txt")
    shutil.copytree(tmp_path / "b", tmp_path / "copies")
    (tmp_path / "copies").rename(tmp_path / "b/.ipynb_checkpoints")
    packed = shutil.make_archive(tmp_path / "b", "zip", tmp_path / "b")
    assert labels(packed) == labels(tmp_path / "b") == [[("Wim\r\nKok", "PER"), (*GENT, "Q1296")]]


def test_the_account_shows_types_context_and_what_was_skipped(capsys):
    flags = LabelSettings(rename_types=("P*=PERSON",), drop_types=("LOC",))
    examples = flags.read_labelled([str(CASES / "language-prefix.tsv"), str(CASES / "one-token-without-label.bio")])
    assert [each.type for example in examples for each in example.mentions] == ["PERSON"] * 2
    told = capsys.readouterr().err
    for part in ("PERSON 1", "[nl:Wim nl:Kok | PERSON] nl:sprak", "without a label, skipped: 1", "--drop-types: 1"):
        assert part in told


@settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(
            st.text("abcÉß#'\",.1🎉", min_size=1, max_size=4), st.sampled_from(["O", "B-X", "I-X", "B-Y", "I-Y"])
        ),
        min_size=1,
    )
)
def test_every_format_gives_the_mentions_that_seqeval_finds(saved, pairs):
    words, tags = (list(each) for each in zip(("Zie", "O"), *pairs, strict=True))
    text, starts = " ".join(words), [len(" ".join([*words[:index], ""])) for index in range(len(words))]
    spans = [(starts[first], starts[last] + len(words[last]), kind) for kind, first, last in get_entities(tags)]
    values = [{"start": start, "end": end, "text": text[start:end], "labels": [kind]} for start, end, kind in spans]
    saved(text, "a.txt")
    files = [
        saved("".join(f"T{start}\t{kind} {start} {end}\t{text[start:end]}\n" for start, end, kind in spans), "a.ann"),
        saved("".join(f"{word} {tag}\n" for word, tag in zip(words, tags, strict=True)), "b"),
        saved("".join(f"{n + 1}\t{words[n]}\t{tags[n]}\t-\n" for n in range(len(words))), "c"),
        saved({"tokens": words, "ner_tags": tags}, "d"),
        saved({"text": text, "label": spans}, "e"),
        saved([{"data": {"text": text}, "annotations": [{"result": [{"value": each} for each in values]}]}], "f"),
    ]
    assert list(map(labels, files)) == [[[(text[start:end], kind) for start, end, kind in spans]]] * len(files)


@pytest.mark.parametrize(
    ("folder", "column"), [("uner", 2), ("germeval2014", 2), ("europeana", -1), ("wikigold", -1), ("multiconer-nl", -1)]
)
def test_published_corpora_have_as_many_mentions_as_seqeval_counts(shared_data, folder, column):
    for path in (shared_data / "open" / "labelled" / folder).iterdir():
        lines = gzip.decompress(path.read_bytes()).decode().split("\n")
        rows = [line.split("\t" if column == 2 else None) for line in lines if not re.match(r"#\s.*[^O]$", line)]
        tags = [row[column] if len(row) > 1 else "O" for row in rows if len(row) != 1 or not row[0]]
        tags = [tag.replace("_", "-") for tag in tags if re.match("O$|[BI][-_]", tag)]
        assert sum(map(len, labels(path, label_column="3"))) == len(get_entities(tags)), path


def test_published_chinese_names_are_refused_only_with_inclusive_ends(shared_data, saved):
    examples = read_corpus(shared_data / "open/labelled/uner/zh_gsdsimp-ud-dev.iob2.gz", LabelOptions()).examples

    def rows(shift):
        spans = ([(each.start, each.end - shift, each.type) for each in example.mentions] for example in examples)
        return [{"text": example.text, "label": each} for example, each in zip(examples, spans, strict=True)]

    for first in range(0, len(examples), 25):
        right, inclusive = (rows(shift)[first : first + 25] for shift in (0, 1))
        assert labels(saved(right, "a")) == labels(saved(inclusive, "b"), offsets="inclusive")
        with pytest.raises(InputError, match="--offsets inclusive"):
            labels(saved(inclusive))


def test_published_brat_has_as_many_mentions_as_it_has_lines(shared_data):
    path = shared_data / "open" / "labelled" / "winer-fr" / "winer.tar.gz"
    with tarfile.open(path) as tar:
        n_lines = sum(
            len(re.findall(b"(?m)^T", tar.extractfile(each).read())) for each in tar if each.name.endswith("ann")
        )
    assert sum(map(len, labels(path))) == n_lines
