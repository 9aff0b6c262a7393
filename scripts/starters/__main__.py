"""Rebuild the starters: python -m scripts.starters --data DATA --work WORK [nl zh en]

DATA has the folders that docs/starters.md lists. WORK keeps the teachers, their labels and the features, and a
second run takes up what it finds there.
"""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path

import elcore
from elcore.devices import threads_for
from elcore.model import Model
from elcore.model_folder import is_model
from elcore.tagger.tagger import Tagger
from elcore.training.gating import add_gate
from jobs.commands import run_command
from jobs.commands.features.settings import FeaturesSettings
from jobs.commands.shared.summary import progress
from scripts.starters import silver, teachers
from scripts.starters.material import gather
from scripts.starters.students import STUDENTS, train_student

_MIN_WORD_COUNTS = {"nl": 6, "en": 4, "zh": 3}  # As low as the size of a starter allows.


def teacher_folder(data: Path, work: Path, language: str) -> Path:
    if language == "zh":
        return _once(work / "teacher-zh", lambda: teachers.chinese_teacher(data, progress))
    first = _once(work / "teacher-latin", lambda: teachers.multilingual_teacher(data, progress))

    def for_news() -> Tagger:
        return teachers.news_teacher(data, Model.load(first, "cpu", None, None, exact=True).tagger, progress)

    return _once(work / "teacher-news", for_news)


def _once(folder: Path, train: Callable[[], Tagger]) -> Path:
    if not is_model(folder):
        _save(train(), folder, compact=False)
    return folder


def _save(tagger: Tagger, folder: Path, compact: bool) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    Model(tagger).save(folder, compact)


def label(data: Path, work: Path, language: str) -> None:
    teacher = elcore.load(teacher_folder(data, work, language))
    silver.label(list(silver.chosen_texts(data, language)), teacher, work / f"silver-{language}.jsonl")


def compute_features(data: Path, work: Path, language: str) -> None:
    out, archive = work / f"features-{language}", work / f"text-{language}"
    if out.exists():
        return
    archive.mkdir(exist_ok=True)
    for pattern in silver.TEXTS[language]:
        for path in data.glob(pattern):
            shutil.copyfile(path, archive / path.name)
    options = {"only": "words,capitals", "min_count": _MIN_WORD_COUNTS[language], "master": "local[1]"}
    run_command(FeaturesSettings.parse({"archive": str(archive), "language": language, "out": str(out), **options}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", default=list(STUDENTS))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path(elcore.__file__).parent / "starters")
    arguments = parser.parse_args()
    data, work = arguments.data, arguments.work
    for language in arguments.languages:
        for text in ("zh",) if language == "zh" else ("nl", "en"):  # These two share their names of people.
            label(data, work, text)
        compute_features(data, work, language)
        with threads_for("lstm"):
            tagger = train_student(data, language, gather(data, work, language), progress)
            add_gate(tagger, silver.running_texts(data, language), progress)
        _save(tagger, arguments.out / language, compact=True)


if __name__ == "__main__":
    main()
