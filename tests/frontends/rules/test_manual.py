"""The examples of docs/rules.md."""

import re
import shlex
from pathlib import Path

import pytest

import retint
from retint.cli import main
from tests.support.manual import ROOT, code_blocks


def test_the_tutorial(tmp_path, monkeypatch, capsys):
    """A block with a file name is saved, and a console block must show what is printed, where `...` skips any text."""
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/rules.md").read_text(encoding="utf-8")
    commands = 0
    for language, file, text in re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        if file:
            Path(file).write_text(text)
        elif language == "console":
            command, _, shown = text.partition("\n")
            main(shlex.split(command)[2:])
            printed = " ".join("".join(capsys.readouterr()).split())
            assert re.fullmatch(".*".join(re.escape(" ".join(part.split())) for part in shown.split("...")), printed), (
                printed
            )
            commands += 1
    assert commands >= 5


@pytest.mark.parametrize("text", code_blocks("rules.md", "rules"), ids=lambda text: text.split("\n")[0][:30])
def test_each_example_in_the_reference_is_proved(text):
    assert {proof.verdict for proof in retint.prove(text)} <= {"proved"}
