import numpy as np
import pytest
from seqeval.metrics import classification_report

from elcore.corpus import read_examples
from elcore.scoring import calibration_error, tagging_scores


@pytest.mark.parametrize("seed", range(3))
def test_scores_match_seqeval(tmp_path, seed):
    rng = np.random.default_rng(seed)
    tags = ["O", "O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
    gold = rng.choice(tags, (60, 9))
    found = np.where(rng.random(gold.shape) < 0.2, rng.choice(tags, gold.shape), gold)

    def mentions(rows):
        (tmp_path / "tags").write_text("\n\n".join("\n".join(f"woord {tag}" for tag in row) for row in rows))
        return [example.mentions for example in read_examples(tmp_path / "tags")]

    scores = tagging_scores(mentions(gold), mentions(found))
    report = classification_report(gold.tolist(), found.tolist(), output_dict=True)
    for name, ours in (("micro avg", scores), *scores["by_type"].items()):
        theirs = [report[name][measure] for measure in ("precision", "recall", "f1-score")]
        assert [ours["precision"], ours["recall"], ours["f1"]] == pytest.approx(theirs)


def test_calibration_error_weighs_each_band_by_its_size():
    scores, right = np.array([0.25] * 4 + [1.0] * 4), np.array([1, 0, 0, 0, 1, 1, 0, 0], bool)
    assert calibration_error(scores, right) == pytest.approx(0.25)
