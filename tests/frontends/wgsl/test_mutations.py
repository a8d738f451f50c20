"""Valid shaders, changed at random, get Tint's verdict: success or a `CompileError`, and nothing else.

Set RETINT_MUTATIONS to a larger count for a long run.
"""

import os
import random
import re
from pathlib import Path

import pytest

from retint.engine.diagnostics import CompileError
from retint.wgsl import parse_module
from retint.wgsl.predeclared import PREDECLARED
from tests.support import Rejected, tint

COUNT = int(os.environ.get("RETINT_MUTATIONS", "2000"))
SEEDS = range(4)

HERE = Path(__file__).parent
FILES = sorted([*HERE.parents[1].glob("cases/*.wgsl"), *HERE.parents[2].glob("docs/examples/*.wgsl")])
SHADERS = [re.sub("//.*", "", path.read_text(encoding="utf-8")) for path in FILES]
# Tint strays from the specification in skipped operands and in parts of swizzles, so those are no fair start.
SNIPPETS = [
    line
    for line in (HERE / "valid.txt").read_text(encoding="utf-8").splitlines()[1:]
    if not re.search(r"false &&|true \|\||\.[xyzw]{2,}[.\[]", line)
]

TOKEN = re.compile(r"[^\W\d]\w*|\d[\w.]*|<<=|>>=|[-+*/%&|^<>=!]=|&&|\|\||\+\+|--|->|\S")
NUMBERS = "0 1 3 -1 32 65536 0u 4294967295u 2147483648 1i 0.0 0.5 1e39 1f true vec2(1) array(1,2)"
OPERATORS = "+ - * / % & | ^ << >> < > <= == && ||"
FAMILIES = [
    family.split()
    for family in (NUMBERS, OPERATORS, "= += /= <<=", "var let const override", "break continue return discard")
]


def replacement(token, tokens, rng):
    """Mostly something of the same kind, since anything else rarely gets past the parser."""
    if rng.random() < 0.1:
        return rng.choice(["", f"{token} {token}", rng.choice(tokens)])
    if token in PREDECLARED:
        return rng.choice([name for name, meaning in PREDECLARED.items() if type(meaning) is type(PREDECLARED[token])])
    if token[0].isdigit():
        return rng.choice(FAMILIES[0])
    if family := next((family for family in FAMILIES if token in family), None):
        return rng.choice(family)
    if token.isidentifier():
        other = rng.choice([word for word in tokens if word.isidentifier()])
        return rng.choice([other, other, f"&{token}", f"*{token}", f"{token}.x", f"{token}[1]", f"({token})"])
    return token


def mutate(source, rng):
    lines = source.split("\n")
    if len(lines) > 1 and rng.random() < 0.15:
        lines.insert(rng.randrange(len(lines)), lines.pop(rng.randrange(len(lines))))
        return "\n".join(lines)
    found = list(TOKEN.finditer(source))
    while True:
        chosen = rng.choice(found)
        new = replacement(chosen[0], [token[0] for token in found], rng)
        if new != chosen[0]:
            return source[: chosen.start()] + new + source[chosen.end() :]


def complaint(check, source):
    try:
        check(source)
    except (CompileError, Rejected) as refusal:
        return str(refusal)
    return None


@pytest.mark.parametrize("seed", SEEDS)
def test_changed_shader_gets_tints_verdict(seed):
    rng = random.Random(seed)
    verdicts = set()
    for _ in range(COUNT // len(SEEDS)):
        source = mutate(rng.choice(rng.choice([SHADERS, SNIPPETS])), rng)
        ours, theirs = complaint(parse_module, source), complaint(tint, source)
        assert (ours is None) == (theirs is None), f"{source}\n\n{ours or theirs}"
        verdicts.add(ours is None)
    assert verdicts == {True, False}
