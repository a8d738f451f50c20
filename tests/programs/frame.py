"""The shader around the programs: it runs each on several rows of input, and gives one word for each run."""

import numpy as np

from .expressions import EDGES, Variable
from .syntax import AGGREGATES, MATRICES, RUN_TIME_ARRAY, STRUCTS, part_types, shape, vector

ROUNDS = 4
TAIL_LENGTH = 5

GLOBALS = (
    Variable("params", "Params"),
    Variable("input", RUN_TIME_ARRAY),
    Variable("memory.outer", "Outer", "storage"),
    Variable("memory.tail", RUN_TIME_ARRAY, "storage"),
    Variable("pool", "array<i32, 5>", "workgroup"),
    Variable("kept", "Inner", "private"),
)


def digest(type, text):
    """A u32 that depends on all of a value, but for the sign of a zero. It evaluates `text` once."""
    scalar, lanes = shape(type)
    if not lanes:
        return f"digest_{''.join(filter(str.isalnum, type))}({text})"
    if scalar == "f32":
        text = f"{vector('i32', lanes)}({text})"
    words = text if scalar == "u32" else f"{vector('u32', lanes)}({text})"
    return words if lanes == 1 else f"dot({words}, vec{lanes}u({', '.join(['1', '37', '1021', '65599'][:lanes])}))"


def _digest_function(type):
    parts = part_types(type)
    places = [f"x.{name}" for name in STRUCTS[type]] if type in STRUCTS else [f"x[{n}]" for n in range(len(parts))]
    terms = [
        f"{digest(part, place)} * {n * 202 + 3}u" for n, (part, place) in enumerate(zip(parts, places, strict=True))
    ]
    return f"fn {digest(type, f'x: {type}')} -> u32 {{ return {' + '.join(terms)}; }}\n"


def _rounding_function(type):
    columns = ", ".join(f"trunc(m[{column}]) % 8" for column in range(int(type[3])))
    return f"fn whole_{type[:6]}(m: {type}) -> {type} {{ return {type}({columns}); }}\n"


PRELUDE = (
    "".join(
        f"struct {name} {{ {', '.join(f'{member}: {type}' for member, type in members.items())} }}\n"
        for name, members in STRUCTS.items()
    )
    + "".join(map(_digest_function, (*MATRICES, *AGGREGATES)))
    + "".join(map(_rounding_function, MATRICES))
    + """struct Memory { outer: Outer, tail: array<u32> }
@group(0) @binding(0) var<storage> input: array<u32>;
@group(0) @binding(1) var<storage, read_write> output: array<u32>;
@group(0) @binding(2) var<storage, read_write> memory: Memory;
@group(0) @binding(3) var<uniform> params: Params;
var<workgroup> pool: array<i32, 5>;
var<private> kept: Inner;
var<private> seen: u32;
fn note(x: u32) { seen = seen * 31u + x + 1u; }
fn disturb(x: u32) -> u32 { note(x); kept.a += 1; memory.tail[1] ^= x; return x + 1u; }
"""
)

_MAIN = """@compute @workgroup_size(1) fn main() {{
  for (var run = 0u; run < arrayLength(&output); run++) {{
    let row = run % {rounds}u * 3u;
    let v = vec3(input[row], input[row + 1u], input[row + 2u]);
    seen = 0u;
    kept = Inner(i32(v.z), v.yzx, array(v.y, 2u, v.x));
    memory.outer = Outer(-3, mat3x2f(1, 2, -3, 4, 0, -6), array(kept, Inner()), vec3f(v % 7u), v.y);
    for (var i = 0u; i < 5u; i++) {{ memory.tail[i] = v.x + i; pool[i] = i32(v.y - i); }}
    switch run / {rounds}u {{
{cases}      default: {{}}
    }}
    for (var i = 0u; i < 5u; i++) {{ note(memory.tail[i] + 7u * u32(pool[i])); }}
    output[run] = seen + params.n + digest_Inner(kept) + 11u * digest_Outer(memory.outer);
  }}
}}
"""


def shader(programs):
    calls = (f"program_{program.seed}(v.x, v.y, i32(v.z));" for program in programs)
    cases = "".join(f"      case {number}u: {{ {text} }}\n" for number, text in enumerate(calls))
    return PRELUDE + "".join(str(program.tree) for program in programs) + _MAIN.format(rounds=ROUNDS, cases=cases)


def resources(count, seed):
    """For `count` programs. The first rows are small numbers, which take branches and make indices in range."""
    random = np.random.default_rng(seed)
    rows = [random.integers(0, 4, 3), random.integers(0, 8, 3), *random.choice(EDGES, (ROUNDS - 2, 3))]
    params = np.concatenate([random.choice(EDGES, 12), np.zeros(6), [3, 0]]).astype("u4")
    params[12:18] = random.integers(-9, 10, 6).astype("f4").view("u4")
    outer_words = 36
    return {
        "input": np.concatenate(rows).astype("u4"),
        "output": np.zeros(count * ROUNDS, "u4"),
        "memory": np.zeros(outer_words + TAIL_LENGTH, "u4"),
        "params": params,
    }
