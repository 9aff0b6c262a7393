import json
import re
import shutil
from collections import Counter
from pathlib import Path

import huggingface_hub
import pytest
import torch
from transformers import BertConfig, BertForTokenClassification, BertTokenizer

import elcore
import jobs
from elcore.corpus import read_examples
from elcore.formats.files import read_json_lines
from elcore.scoring import tagging_scores
from jobs.cli import main
from jobs.commands import run_command
from jobs.commands.survey.settings import SurveySettings
from jobs.commands.train.settings import TrainSettings

SAMPLE = Path(jobs.__file__).parent / "sample" / "nl"
LABELS = ["--train", SAMPLE / "train.jsonl", "--dev", SAMPLE / "dev.jsonl", "--encoder", "none"]


@pytest.fixture
def yearmark(capsys):
    def run(*arguments, code=0):
        with pytest.raises(SystemExit) as stopped:
            main([*map(str, arguments), "--json"])
        printed = capsys.readouterr()
        assert stopped.value.code == code, printed.err
        return printed.err if code else json.loads(printed.out)

    return run


def test_train_on_two_corpora_and_evaluate(yearmark, tmp_path):
    (tmp_path / "more.conll").write_text("Het O\nFolk B-EVENT\nFestival I-EVENT\nbegint O\n. O\n\n" * 20)
    options = ["--train", tmp_path / "more.conll", "--language", "nl", "--preset", "crf", "--out", tmp_path / "model"]
    trained = yearmark("train", *LABELS, *options)
    scores = yearmark("evaluate", "--model", tmp_path / "model", "--test", SAMPLE / "dev.jsonl")
    assert scores["tagging"]["f1"] == trained["dev"]["tagging"] > 0.5
    assert (
        yearmark("evaluate", "--model", tmp_path / "model", "--test", tmp_path / "more.conll")["tagging"]["by_type"][
            "EVENT"
        ]["f1"]
        == 1
    )
    assert sorted(path.name for path in tmp_path.iterdir() if path.is_dir()) == ["model"]


@pytest.mark.parametrize(
    ("flags", "encoder"),
    [
        ({"language": "zh", "preset": "transformer"}, "google-bert/bert-base-chinese"),
        ({"language": "zh", "preset": "transformer", "encoder": "own"}, "own"),
        ({"language": "zh"}, "google-bert/bert-base-multilingual-cased"),
        ({"language": "nl", "preset": "transformer"}, "google-bert/bert-base-multilingual-cased"),
    ],
)
def test_only_a_chinese_transformer_starts_from_chinese_bert(flags, encoder):
    assert TrainSettings.parse({"train": "a", "dev": "b", "out": "c"} | flags).encoder == encoder


def test_a_bad_label_leaves_the_earlier_model(yearmark, tmp_path):
    options = ["--language", "nl", "--epochs", "1", "--out", tmp_path / "model"]
    earlier = yearmark("train", *LABELS, *options)["model_id"]
    (tmp_path / "bad.conll").write_text("Gent B-LOC\nis LOC\n")
    assert "bad.conll:2" in yearmark("train", *LABELS, "--train", tmp_path / "bad.conll", *options, code=2)
    assert elcore.load(tmp_path / "model").id == earlier


def test_extended_features_are_taken_and_unrelated_ones_refused(yearmark, spark, tmp_path):
    lines = (SAMPLE / "archive.jsonl").read_text("utf-8").splitlines()
    (tmp_path / "early.jsonl").write_text("\n".join(lines[: len(lines) // 2]), "utf-8")
    common = ["--language", "nl", "--min-count", "1"]
    yearmark(
        "features", "--archive", tmp_path / "early.jsonl", "--clusters", "16", *common, "--out", tmp_path / "early"
    )
    yearmark(
        "features",
        "--archive",
        SAMPLE / "archive.jsonl",
        "--extend",
        tmp_path / "early",
        *common,
        "--out",
        tmp_path / "extended",
    )
    yearmark(
        "features", "--archive", SAMPLE / "archive.jsonl", "--clusters", "16", *common, "--out", tmp_path / "unrelated"
    )
    yearmark(
        "train",
        *LABELS,
        "--language",
        "nl",
        "--epochs",
        "3",
        "--features",
        tmp_path / "early",
        "--out",
        tmp_path / "model",
    )

    texts = [json.loads(line)["text"] for line in lines]
    yearmark("attach", "--model", tmp_path / "model", "--features", tmp_path / "extended", "--out", tmp_path / "later")
    own, extended = elcore.load(tmp_path / "model"), elcore.load(tmp_path / "later")
    assert elcore.load(tmp_path / "model", features=tmp_path / "extended").annotate(texts) == extended.annotate(texts)
    unknown = [sum(model.annotate_arrow(texts).field("n_unknown").to_pylist()) for model in (own, extended)]
    assert unknown[0] > unknown[1] == 0
    assert own.id != extended.id
    evaluate = ["evaluate", "--model", tmp_path / "model", "--test", SAMPLE / "dev.jsonl"]
    assert "--extend" in yearmark(*evaluate, "--features", tmp_path / "unrelated", code=2)


def test_a_student_learns_from_its_teacher_what_its_own_labels_lack(yearmark, spark, sample_model, tmp_path):
    (tmp_path / "few.conll").write_text("Rutte B-PER\nbezoekt O\nPhilips B-ORG\nin O\nEindhoven B-LOC\n. O\n")
    options = ["--train", tmp_path / "few.conll", "--dev", SAMPLE / "dev.jsonl", "--encoder", "none", "--preset", "crf"]
    alone = yearmark("train", *options, "--language", "nl", "--out", tmp_path / "alone")
    teacher = ["--teacher", sample_model, "--archive", SAMPLE / "archive.jsonl", "--sentences", "100"]
    student = yearmark("distill", *teacher, *options, "--out", tmp_path / "student")
    assert student["model_labelled_documents"] == 100
    assert student["dev"]["tagging"] > alone["dev"]["tagging"] + 0.1


def test_distill_needs_no_labels_and_leaves_only_the_model(yearmark, spark, sample_model, tmp_path):
    source = ["--archive", SAMPLE / "archive.jsonl", "--language", "nl", "--teacher", sample_model]
    summary = yearmark("distill", *source, "--encoder", "none", "--preset", "crf", "--out", tmp_path / "student")
    assert summary["documents"] == 0 < summary["model_labelled_documents"]
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["student"]
    student, texts = elcore.load(tmp_path / "student"), [each.text for each in read_examples(SAMPLE / "dev.jsonl")]
    assert tagging_scores(elcore.load(sample_model).annotate(texts), student.annotate(texts))["f1"] > 0.6
    assert "zomer" in student.tagger.lexicon.words["word"].to_pylist()
    assert student.tagger.name_types.votes.sum() > 100


def word_list_tagger(folder, types):
    """Save a BERT in the hub's format that gives each word of `types` its type, wherever it stands."""
    labels = ["O", *(f"B-{kind}" for kind in sorted(set(types.values())))]
    vocabulary = {piece: row for row, piece in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", *types])}
    BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(folder)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = BertForTokenClassification(
        BertConfig(vocab_size=len(vocabulary), id2label=dict(enumerate(labels)), **sizes)
    )
    rows = [labels.index(f"B-{types[piece]}") if piece in types else 0 for piece in vocabulary]
    model.bert.embeddings.word_embeddings.weight.data = torch.eye(8)[rows]
    model.classifier.weight.data = 5 * torch.eye(8)[: len(labels)]
    model.save_pretrained(folder)


def test_distill_takes_a_teacher_in_the_hub_s_format(yearmark, spark, tmp_path):
    mentions = [each for example in read_examples(SAMPLE / "train.jsonl") for each in example.mentions]
    types = {each.text: each.type for each in mentions if each.text.isascii() and each.text.isalpha()}
    word_list_tagger(tmp_path / "teacher", types)
    source = ["--archive", SAMPLE / "archive.jsonl", "--language", "nl", "--teacher", tmp_path / "teacher"]
    yearmark("distill", *source, "--drop-types", "PER", "--encoder", "none", "--preset", "crf", "--out", tmp_path / "m")
    texts = [each.text for each in read_examples(SAMPLE / "dev.jsonl")]
    expected = {
        (word, types[word]) for word in re.findall(r"[\w-]+", " ".join(texts)) if types.get(word, "PER") != "PER"
    }
    found = {(each.text, each.type) for mentions in elcore.load(tmp_path / "m").annotate(texts) for each in mentions}
    assert len(found & expected) > 0.7 * len(expected) > 0
    assert {kind for _, kind in found} == {"LOC", "ORG"}


def test_a_default_teacher_that_cannot_be_had_names_the_flag(yearmark, tmp_path, monkeypatch):
    def offline(*arguments, **options):
        raise OSError

    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    distill = ["distill", "--archive", SAMPLE / "archive.jsonl", "--out", tmp_path / "student", "--language"]
    assert re.search("ner-hrl: .* downloaded .* --teacher", yearmark(*distill, "nl", code=2))
    assert "Pass --teacher" in yearmark(*distill, "fy", code=2)


def test_survey_counts_what_the_model_finds(spark, sample_model, tmp_path):
    flags = {"model": sample_model, "archive": SAMPLE / "archive.jsonl", "out": tmp_path / "model"}
    run_command(SurveySettings.parse({name: str(path) for name, path in flags.items()}))
    model, texts = elcore.load(sample_model), [row["text"] for _, row in read_json_lines(SAMPLE / "archive.jsonl")]
    places = Counter(each.text.lower() for found in model.annotate(texts) for each in found if each.type == "LOC")
    votes = elcore.load(tmp_path / "model").tagger.name_types.votes
    assert votes[:, model.tagger.architecture.types.index("LOC")].max() == max(places.values())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--language", "nl"], "--dev is required"),
        (["--dev", "dev.jsonl"], "--language is required"),
        (["--base", "nl", "--preset", "crf"], "--preset is taken from --base"),
    ],
)
def test_what_a_base_decides_and_what_it_spares(yearmark, tmp_path, flags, message):
    assert message in yearmark("train", "--train", SAMPLE / "train.jsonl", *flags, "--out", tmp_path, code=2)


def test_a_base_keeps_its_linker(yearmark, tmp_path):
    base = Path(__file__).parents[1] / "stored/version-1/nl/model"
    yearmark("train", "--base", base, "--train", SAMPLE / "dev.jsonl", "--epochs", "1", "--out", tmp_path / "model")
    texts = [each.text for each in read_examples(SAMPLE / "train.jsonl")]
    before, after = (
        {
            (each.text, each.entity_id)
            for found in elcore.load(model).annotate(texts)
            for each in found
            if each.entity_id
        }
        for model in (base, tmp_path / "model")
    )
    assert len(before & after) > 0.8 * len(before) > 0


def test_a_damaged_model_is_a_usage_error(yearmark, sample_model, tmp_path):
    (shutil.copytree(sample_model, tmp_path / "model") / "tagger/weights.safetensors").write_bytes(b"\0" * 99)
    assert "damaged" in yearmark("tag", "Gent", "--model", tmp_path / "model", code=2)
