import json
import subprocess
import sys
from pathlib import Path

import pytest

from jobs import cli
from jobs.commands.shared.summary import Summary

ROOT = Path(__file__).parents[2]


def exit_code(*arguments):
    with pytest.raises(SystemExit) as ended:
        cli.main(list(arguments))
    return ended.value.code


@pytest.mark.parametrize("name", cli.COMMANDS)
def test_every_command_has_help(name, capsys):
    assert exit_code(name, "--help") == 0
    assert "--json" in capsys.readouterr().out


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "jobs.cli", "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "pyarrow", "pyspark", "torch"}


def test_lists_take_several_values_and_only_the_result_is_on_stdout(monkeypatch, capsys):
    received = []
    monkeypatch.setattr(cli, "run_command", lambda settings: print("noise") or received.append(settings) or Summary())
    common = ["--language", "nl", "--out", "o", "--json"]
    assert exit_code("train", "--train", "a,1", "b", "--dev", "d", "--train", "c", *common) == 0
    assert exit_code("features", "--archive", "a", "--clusters", "20,80", "--only", "words,capitals", *common) == 0
    assert (received[0].train, received[0].dev) == (("a,1", "b", "c"), "d")
    assert (received[1].clusters, received[1].only) == ((20, 80), ("words", "capitals"))
    assert capsys.readouterr().out == "{}\n{}\n"


def test_a_wrong_value_exits_with_2_and_names_its_flag(capsys):
    assert exit_code("annotate", "--archive", "a", "--model", "m", "--out", "o", "--years", "2021-2019", "--json") == 2
    assert json.loads(capsys.readouterr().out)["error"].startswith("--years 2021-2019: give years like")


def test_the_import_rules_see_imports_inside_functions(tmp_path):
    (tmp_path / "elcore").mkdir()
    (tmp_path / "elcore/udf.py").write_text("import pyspark")
    (tmp_path / "elcore/model.py").write_text("def load():\n    from pyspark.sql import Row")
    check = subprocess.run(
        [sys.executable, ROOT / "scripts/check_imports.py", tmp_path], capture_output=True, text=True
    )
    assert (check.returncode, check.stderr) == (1, "elcore/model.py:2: elcore may not import pyspark.sql.Row\n")
