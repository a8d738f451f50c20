import os
import re
import signal
import subprocess
import sys

import pytest

import retint
from retint.engine.verify.solver.pool import Solver
from retint.rules.library import parse_rules
from retint.rules.receipts import require_proved
from tests.support.manual import code_blocks

RIGHT = "polyfill no_abs(x: i32) { abs(x) => max(x, -x) }"
WRONG = RIGHT.replace("max", "min")
UNPROVABLE = "polyfill no_fine(x: f32) {} {{ dpdxFine(x) => dpdxCoarse(x) }}"


@pytest.fixture
def questions(monkeypatch, tmp_path):
    """The questions that reach a child process, with an empty cache."""
    asked, ask = [], Solver._ask
    monkeypatch.setenv("RETINT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(Solver, "_ask", lambda *args: asked.append(args) or ask(*args))
    return asked


def test_proofs_come_in_order_with_progress():
    calls = []
    proofs = retint.prove(f"{RIGHT}\n{WRONG.replace('no_abs', 'bad')}", progress=lambda *args: calls.append(args))
    assert [(proof.rule, proof.verdict, proof.line) for proof in proofs] == [
        ("no_abs", "proved", 1),
        ("bad", "refuted", 2),
    ]
    assert calls == [(0, 2), (1, 2), (2, 2)]


def test_a_refuted_rule_is_refused_every_time(questions):
    for _ in range(2):
        with pytest.raises(retint.CompileError, match=r"mine.rules:1:\d+: error: 'no_abs' is wrong(.|\n)*x = 1"):
            require_proved(parse_rules(WRONG, "mine.rules"))


def test_an_unknown_rule_needs_assume(questions):
    require_proved(parse_rules(UNPROVABLE.format('assume "close enough"')))
    with pytest.raises(retint.CompileError, match=r"cannot be proved: .* dpdxCoarse(.|\n)*assume"):
        require_proved(parse_rules(UNPROVABLE.format("")))


def test_a_verdict_is_kept_by_what_the_rule_means(questions):
    uses = "polyfill p(x: u32) for hlsl { x * 2 => hlsl.twice(x) }"
    require_proved(parse_rules("native hlsl.twice(x: u32) { x + x }" + uses))
    assert questions
    questions.clear()
    require_proved(parse_rules("// A comment.\nnative hlsl.twice(y: u32) { y + y }" + uses))
    assert not questions
    with pytest.raises(retint.CompileError):
        require_proved(parse_rules("native hlsl.twice(x: u32) { x + x + x }" + uses))


def test_a_cache_that_cannot_be_written_costs_only_time(questions, tmp_path):
    (tmp_path / "cache").write_text("a file in the way")
    require_proved(parse_rules(RIGHT))
    assert questions


SCRIPT = """
import signal, sys, threading, retint
from retint.engine.verify.solver import pool

signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background starts out ignoring it.
take = pool.Solver._take_child
def announce(self):
    child = take(self)
    print(child and child.pid, flush=True)
    return child
pool.Solver._take_child = announce
try:
    retint.prove("rule r(x: f32, y: f32) { x / y * y / x < 2 => true when x > 1 && x < 2 && y > 1 && y < 2 }")
except KeyboardInterrupt:
    print("stopped", "z3" in sys.modules, flush=True)
"""


def test_ctrl_c_stops_the_solver_in_a_script_with_no_main_guard(tmp_path):
    (tmp_path / "z3.py").write_text("raise SystemExit('the current folder must not be searched')")
    with subprocess.Popen([sys.executable, "-c", SCRIPT], stdout=subprocess.PIPE, text=True, cwd=tmp_path) as script:
        child = int(script.stdout.readline())
        script.send_signal(signal.SIGINT)
        assert script.stdout.read().endswith("stopped False\n")
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)


def test_the_examples_in_the_manual_get_the_verdicts_that_it_gives():
    blocks = code_blocks("proofs.md", "rules")
    for block in blocks:
        assert [proof.verdict for proof in retint.prove(block)] == re.findall(r"// (\w+)", block)
    assert f"{retint.prove(blocks[0], filename='mine.rules')[-1]}\n" == code_blocks("proofs.md", "text")[0]
