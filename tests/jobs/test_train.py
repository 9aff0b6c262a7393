import json
from pathlib import Path

import pytest

import elcore
import jobs
from jobs.cli import main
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
