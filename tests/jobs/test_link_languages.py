"""A KB or alias statistics serve only the language that they were made for."""

from pathlib import Path

import pytest

import elcore
from elcore.errors import InputError
from jobs.cli import COMMANDS
from jobs.commands import run_command

STORED = Path(__file__).parents[1] / "stored" / "version-1"
DUTCH, CHINESE = STORED / "nl", STORED / "zh"
LABELLED = Path(elcore.__file__).parents[1] / "jobs" / "sample" / "nl" / "dev.jsonl"
REFUSAL = 'was made for language "zh", but is used for "nl"'


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("attach", {"model": DUTCH / "model", "kb": CHINESE / "kb"}),
        ("attach", {"model": DUTCH / "model", "kb": DUTCH / "kb", "aliases": CHINESE / "aliases"}),
        ("aliases", {"language": "nl", "kb": CHINESE / "kb", "archive": DUTCH / "archive.jsonl"}),
        ("train", {"language": "nl", "kb": CHINESE / "kb", "train": LABELLED, "dev": LABELLED, "encoder": "none"}),
    ],
)
def test_a_command_refuses_another_language(command, flags, tmp_path):
    settings = COMMANDS[command].parse({name: str(value) for name, value in (flags | {"out": tmp_path / "o"}).items()})
    with pytest.raises(InputError, match=REFUSAL):
        run_command(settings)
    assert not (tmp_path / "o").exists()


def test_loading_refuses_another_language():
    with pytest.raises(InputError, match=REFUSAL):
        elcore.load(DUTCH / "model", kb=CHINESE / "kb")
