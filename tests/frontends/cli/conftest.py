import io
import shlex
import sys
from typing import NamedTuple

import pytest

from retint.cli import main

SHADER = """override width = 64u;
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(width)
fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] = extractBits(data[id.x], id.y, 4u) / id.z; }
"""


class Ran(NamedTuple):
    status: int
    out: bytes
    err: str


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """A current folder with blur.wgsl, the same below shaders/, and bad.wgsl."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RETINT_CACHE_DIR", str(tmp_path / ".cache"))
    (tmp_path / "shaders/post").mkdir(parents=True)
    for name in ("blur.wgsl", "shaders/first.wgsl", "shaders/post/blur.wgsl"):
        (tmp_path / name).write_text(SHADER)
    (tmp_path / "bad.wgsl").write_text("fn f() {\n  let a = missing;\n}")
    return tmp_path


@pytest.fixture
def retint_command(capsysbinary, monkeypatch):
    """Runs a command line in this process."""

    def run(line, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        try:
            status = main(shlex.split(line))
        except SystemExit as stopped:
            status = stopped.code
        out, err = capsysbinary.readouterr()
        return Ran(status, out, err.decode())

    return run
