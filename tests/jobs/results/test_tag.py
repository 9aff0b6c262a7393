import io
import json

import pytest

from elcore.mentions import Mention
from jobs.cli import main
from jobs.commands.tag.job import highlight


@pytest.fixture
def tag(annotated, capsys, monkeypatch):
    def tag(*arguments, stdin=b""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as stop:
            main(["tag", "--model", str(annotated.model), *arguments])
        return stop.value.code, *capsys.readouterr()

    return tag


def test_a_sentence_from_the_command_line(tag):
    assert tag("Het regende de hele dag in Gent.")[:2] == (0, "Het regende de hele dag in [Gent LOC → gent].\n")


def test_lines_from_standard_input(tag):
    lines = "Brussel is de hoofdstad van België.\r\n\r\n".encode("cp1252")
    code, _, error = tag(stdin=lines)
    assert code == 2
    assert "--encoding" in error
    documents = json.loads(tag("--json", "--encoding", "windows-1252", stdin=lines)[1])["documents"]
    assert [[each["text"] for each in document["mentions"]] for document in documents] == [["Brussel", "België"], []]


def test_mentions_are_coloured_and_text_cannot_steer_the_terminal():
    shown = highlight("\x1b[2J Gent", [Mention(5, 9, "Gent", "LOC")])
    assert shown.plain == " [2J [Gent LOC]"
    assert shown.spans[0] == (5, 10, "bold green")
