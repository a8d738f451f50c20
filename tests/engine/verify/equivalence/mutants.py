"""Changes generated programs of several invocations a little, and holds each verdict against the interpreter.

For a longer run than the tests make: `python -m tests.engine.verify.equivalence.mutants FIRST_SEED COUNT`.
"""

import re
import sys
from collections import Counter
from itertools import islice
from random import Random
from unittest import mock

import retint
from retint.engine.verify.equivalence.refutation import Search
from tests.programs import workgroups
from tests.programs.cases import case_of

_LONGEST = 1700
"""In characters. A proof that fails takes long on a long program."""
_SWAPS = [
    *(("workgroupBarrier", "storageBarrier"), ("<workgroup>", "<private>"), (r"tile\[", "board.cells[")),
    *(("atomicAdd", "atomicMax"), ("atomicOr", "atomicXor"), ("atomicMin", "atomicExchange"), ("lane", "group")),
    *((r"lane == \d+u", "true"), (" < ", " <= "), (" == ", " != "), (r" \+ ", " - "), (r"\b1u", "2u")),
    *(("continue", "break"), ("Fine", "Coarse"), ("dpdx", "dpdy"), ("subgroupAdd", "subgroupInclusiveAdd")),
    ("discard", "return vec4f()"),
]
_HEADER = """enable subgroups;
diagnostic(off, subgroup_uniformity);
diagnostic(off, derivative_uniformity);
@group(0) @binding(0) var<storage> input: array<u32, 8>;
"""
_STAGES = {
    "subgroups": """@group(0) @binding(1) var<storage, read_write> output: array<vec3u, 8>;
@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) lane: u32) {
var x = input[lane]; var y = lane; var z = 1u;
$output[lane] = vec3(x, y, z);
}""",
    "quads": """@fragment fn main(@location(0) v: vec2f) -> @location(0) vec4f {
let lane = u32(v.x); var x = v.x; var y = v.y; var z = 1.0;
$return vec4(x, y, z, 0);
}""",
}
_CALLS = {
    "subgroups": ("subgroupAdd", "subgroupMax", "subgroupExclusiveAdd", "subgroupBroadcastFirst", "subgroupXor"),
    "quads": ("dpdxFine", "dpdyFine", "fwidthCoarse", "subgroupMax"),
}
KINDS = ("workgroups", *_STAGES)


def _collective_block(random, kind, nesting, jumps, divergent=False):
    """Calls among branches, loops and jumps, a statement a line. No derivative stands where its lanes have parted."""
    lines = []
    for _ in range(random.randint(2, 3)):
        target, source = random.choice("xyz"), random.choice("xyz")
        test = random.choice([f"lane < {random.randint(1, 6)}u", "(lane & 1u) == 0u", "input[1] < 4u"])
        form = random.choice(["call", "call", "call", "plain", "jump", *["if", "loop"] * nesting])
        if form == "call":
            lines.append(f"{target} = {random.choice(_CALLS[kind][-1:] if divergent else _CALLS[kind])}({source});")
        elif form == "plain":
            lines.append(f"{target} = {target} + {source};")
        elif form == "jump":
            lines.append(f"if {test} {{ {random.choice(jumps)}; }}")
        else:
            count = random.choice(["lane % 3u", "2u", "input[2] % 3u"])
            head = f"if {test}" if form == "if" else f"for (var k = 0u; k < {count}; k++)"
            inner = (*jumps, "break", "continue") if form == "loop" else jumps
            apart = kind == "quads" and (form == "loop" or "lane" in head or divergent)
            lines += [f"{head} {{", *_collective_block(random, kind, nesting - 1, inner, apart), "}"]
    return lines


def program(kind, seed):
    """Its source, and the keywords of a run. It has no race and no index out of range."""
    random = Random(seed)
    if kind == "workgroups":
        size = random.choice([(2, 1, 1), (3, 1, 1)])
        programs = (workgroups.generate(random.getrandbits(32), size) for _ in range(10_000))
        case = case_of([next(one for one in programs if one.portable and len(str(one.tree)) < _LONGEST)], seed)
        return case.source, {"resources": case.resources, "workgroups": case.workgroups}
    body = _collective_block(random, kind, 2, ("return" if kind == "subgroups" else "discard",))
    source = _HEADER + _STAGES[kind].replace("$", "".join(f"{line}\n" for line in body))
    resources = {"input": b"".join(random.randrange(8).to_bytes(4, "little") for _ in range(8))}
    if kind == "subgroups":
        return source, {"resources": resources | {"output": bytes(128)}}
    inputs = [{"v": (random.randrange(7), random.randrange(99))} for _ in range(16)]
    return source, {"resources": resources, "inputs": inputs, "size": (4, 4)}


def _mutated(source, random):
    """A line goes, doubles or moves, perhaps past a brace or a barrier; or a word changes."""
    lines = source.splitlines()
    telling = [
        at for at, line in enumerate(lines) if re.search(r"Barrier|atomic|subgroup[A-Z]|dpd|tile|cells|slots", line)
    ]
    at = random.choice(telling or range(len(lines)))
    form = random.choice(["drop", "double", "move", "move", "move", "word", "word"])
    if form == "word":
        places = [(found, new) for old, new in _SWAPS for found in islice(re.finditer(old, source), 4)]
        found, new = random.choice(places)
        return source[: found.start()] + new + source[found.end() :]
    line = lines[at] if form == "double" else lines.pop(at)
    if form != "drop":
        lines.insert(at + random.choice([-2, -1, 1, 2]), line)
    return "\n".join(lines)


def _outcome(source, **keywords):
    left = retint.run(source, max_steps=300_000, **keywords)
    return repr((sorted(left.buffers.items()), left.results, left.discarded))


def proof_alone(before, after):
    """The verdict without trials, which would hide a false proof."""
    with mock.patch.object(Search, "_first", return_value=None):
        return retint.equivalent(before, after)


def replays(before, after, found):
    """Whether `retint.run` shows the difference too. A race need not change a value."""
    if found.race:
        return True
    keywords = {name: value for name, value in found.invocation.items() if name in ("schedule", "subgroup_size")}
    keywords |= {"inputs": found.quad, "size": (2, 2)} if found.quad else {"inputs": found.inputs}
    keywords |= {"workgroups": found.invocation.get("num_workgroups", 1), "overrides": found.overrides}
    return _outcome(before, resources=found.resources, **keywords) != _outcome(
        after, resources=found.resources, **keywords
    )


def check(kind, seed, count, every=False):
    """Tallies the verdicts on `count` valid mutants of one program: those whose run differs, or `every` one."""
    tally, random = Counter(), Random(seed)
    before, keywords = program(kind, seed)
    expected = _outcome(before, **keywords)
    for after in (_mutated(before, random) for _ in range(10 * count)):
        if tally.total() == count:
            break
        try:
            differs = any(_outcome(after, schedule=schedule, **keywords) != expected for schedule in range(4))
        except (retint.CompileError, retint.RunError):
            continue
        if differs or every:
            proved = proof_alone(before, after).verdict == "equivalent"
            assert not (proved and differs), f"a false proof:\n{before}\n{after}"
            result = retint.equivalent(before, after)
            if result.verdict == "different":
                assert not proved and replays(before, after, result.counterexample), f"{result}\n{before}\n{after}"
            tally["differs" if differs else "agrees", result.verdict] += 1
    return tally


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for kind in KINDS:
        tallies = (check(kind, seed, 4, every=True) for seed in range(first, first + count))
        print(kind, sorted(sum(tallies, Counter()).items()), flush=True)
