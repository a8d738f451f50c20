"""Tests once, before a short loop, that all of its accesses fit their buffers."""

from __future__ import annotations

import math
from collections.abc import Container, Iterator
from functools import partial, reduce
from itertools import permutations
from typing import NamedTuple

from ...analysis.flow import Counter, Flow
from ...analysis.loops import loops_with
from ...analysis.uses import blocks_of
from ...ir import Block, Const, Global, If, Inst, Loop, Module, Term, Value, ops
from ...ir.clone import Cloner
from ...ir.types import U32
from ...ir.walk import root_of, values_in, while_test
from ...transforms.editing import TermBuilder
from ...transforms.manager import DataMap, Transform

ROUNDS = range(8, 65)
"""Fewer rounds save less than the copy costs, and drivers unroll no more."""
MAX_UNROLLED = 1536
"""How many values all the rounds may have together, for a driver still to unroll them."""
VALUES_PER_GUARD = 4
"""How many values may be copied for each guard that the unrolled loop sheds."""

_STRAIGHT = frozenset({ops.LOAD, ops.STORE, ops.VAR, ops.LET})


class _Run(NamedTuple):
    """The elements from the sum of `bases` to `reach` further on, in an array that ends at `last`."""

    bases: tuple[Value, ...]
    reach: int
    last: Value


class CopyFittingLoops(Transform):
    """Turns a loop over `a[base + i]` into `if it all fits { the loop } else { the loop, not to be unrolled }`.

    A guard on each access keeps a driver from joining them into wide ones. Both copies keep their guards here, so the
    meaning does not rest on the test. The optimiser then removes those of the first.
    """

    def apply(self, module: Module, data: DataMap) -> None:
        if not any(term.op is ops.ARRAY_LENGTH for term in module.terms):
            return
        for function, flow, tests in loops_with(module, _test_if_straight):
            copies: dict[Inst, Block] = {
                loop: _copied(module, loop, runs) for loop, test in tests.items() if (runs := _runs(flow, loop, test))
            }
            for block in blocks_of(function) if copies else ():
                block[:] = [new for inst in block for new in copies.get(inst, [inst])]


def _operands(value: Value, op: ops.Op) -> tuple[Value, ...]:
    return value.args if isinstance(value, Term) and value.op is op else ()


def _test_if_straight(loop: Loop) -> Term | None:
    """The `i < constant` or `i <= constant` that starts each round, if the loop has no other branch and no call."""
    start = while_test(loop)
    if start is None or any(inst.op not in _STRAIGHT for inst in (*loop.body[start + 1 :], *loop.continuing)):
        return None
    [test] = loop.body[start].args
    return test if isinstance(test, Term) and test.op in (ops.LT, ops.LE) and isinstance(test.args[1], Const) else None


def _counted(flow: Flow, loop: Loop, test: Term) -> tuple[Counter, range] | None:
    """The counter that is tested and the values that it takes, if it counts up from a natural number."""
    tested, limit = test.args
    assert isinstance(limit, Const)
    stride = flow.stride(tested, loop)
    if not stride or flow.origin.get(tested) is not stride.counter:
        return None
    if not isinstance(first := stride.first, Const) or first.data < 0 or stride.step <= 0:
        return None
    return stride.counter, range(first.data, limit.data + (test.op is ops.LE), stride.step)


def _varying(flow: Flow, loop: Loop) -> dict[Value, None]:
    """The values of the loop that may differ from round to round, or that cannot be had before it."""
    insts = [*loop.body, *loop.continuing]
    changed = {root_of(inst.args[0]) for inst in insts if inst.op is ops.STORE}.union(insts)
    varying: dict[Value, None] = {
        inst: None
        for inst in insts
        if inst.op is not ops.LOAD or inst not in flow.origin or root_of(inst.args[0]) in changed
    }
    for value in values_in(insts):
        if isinstance(value, Term) and (value.op is ops.ELEMENT or any(arg in varying for arg in value.args)):
            varying[value] = None
    return varying


def _runs(flow: Flow, loop: Loop, test: Term) -> list[_Run]:
    """What the loop's guarded accesses cover, if copying it pays."""
    counter, counts = _counted(flow, loop, test) or (None, range(0))
    if len(counts) not in ROUNDS:
        return []
    varying = _varying(flow, loop).keys()
    if any(isinstance(value, Term) and _needs_unrolling(value, varying) for value in varying):
        return []

    guards = [args for value in varying if (args := _operands(value, ops.MIN)) and _is_last(args[1], varying)]
    reaches: dict[tuple[tuple[Value, ...], Value], int] = {}
    shed = 0
    for index, last in guards:
        for bases, offset in _splits(index):
            factors = _operands(offset, ops.MUL) or (offset,)
            others = [factor for factor in factors if flow.origin.get(factor) is not counter]
            scale = [factor.data for factor in others if isinstance(factor, Const) and factor.data > 0]
            reach = (counts.stop - 1) * math.prod(scale)
            if len(factors) - 1 == len(others) == len(scale) and varying.isdisjoint(bases) and reach < 2**31:
                reaches[bases, last] = max(reach, reaches.get((bases, last), 0))
                shed += len(counts)
    if len(varying) > min(VALUES_PER_GUARD * shed, MAX_UNROLLED // len(counts)):
        return []
    return [_Run(bases, reach, last) for (bases, last), reach in reaches.items()]


def _needs_unrolling(term: Term, varying: Container[Value]) -> bool:
    """Whether it indexes what a driver can keep in registers only once the index is a constant."""
    if term.op not in (ops.ACCESS, ops.INDEX) or term.args[1] not in varying or isinstance(term.args[0], Const):
        return False
    root = root_of(term)
    return term.op is ops.INDEX or not isinstance(root, Global) or root.space == "private"


def _is_last(value: Value, varying: Container[Value]) -> bool:
    """Whether it is `arrayLength(..) - 1`, and the same in each round."""
    return value not in varying and any(_operands(part, ops.ARRAY_LENGTH) for part in _operands(value, ops.SUB))


def _splits(index: Value) -> Iterator[tuple[tuple[Value, ...], Value]]:
    """The ways to see it as bases and an offset, which are those of the rules `run_fits` and `moved_run_fits`."""
    [index] = _operands(index, ops.CONVERT) or [index]
    for base, rest in permutations(_operands(index, ops.ADD), 2):
        yield (base,), rest
        for inner, offset in permutations(_operands(rest, ops.ADD), 2):
            yield (inner, base), offset


def _copied(module: Module, loop: Loop, runs: list[_Run]) -> Block:
    builder = TermBuilder(module.terms, span=loop.span)
    tests = []
    for bases, reach, last in runs:
        start = builder.convert(reduce(partial(builder.binary, ops.ADD), bases), U32)
        room = builder.binary(ops.SUB, last, start)
        tests += [builder.binary(ops.LE, start, last), builder.binary(ops.GE, room, reach)]
    fits = reduce(partial(builder.binary, ops.AND), tests)
    # The bases may read local variables within the loop, which does not change them.
    used, before = set(values_in([fits])), Cloner(module.terms)
    loads = before.block([inst for inst in (*loop.body, *loop.continuing) if inst in used])
    fitting = Cloner(module.terms).block([loop])
    loop.is_rare = True
    return [*loads, If(before.value(fits), fitting, [loop], loop.span)]
