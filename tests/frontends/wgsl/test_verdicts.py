"""Small modules on each side of each rule. Tint judges every one too, so the tables cannot drift from Chrome."""

from pathlib import Path

import pytest

from retint.engine.diagnostics import CompileError
from retint.wgsl import parse_module
from tests.support import Rejected, tint


def _lines(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line.strip() for line in lines if line and not line.startswith("#")]


VALID = _lines("valid.txt")
INVALID = list(zip(_lines("invalid.txt")[::2], _lines("invalid.txt")[1::2], strict=True))


@pytest.mark.parametrize("source", VALID)
def test_valid_module_is_accepted(source):
    tint(source)
    assert all(warning.severity != "error" for warning in parse_module(source).warnings)


@pytest.mark.parametrize(("source", "message"), INVALID)
def test_invalid_module_is_refused_for_the_right_reason(source, message):
    with pytest.raises(Rejected):
        tint(source)
    with pytest.raises(CompileError) as refusal:
        parse_module(source)
    first = next(found for found in refusal.value.diagnostics if found.severity == "error")
    assert first.message.startswith(message)
    assert first.line == 1
