"""What a verdict takes for granted. Each assumption is named only if the two sides do something that it is about."""

from __future__ import annotations

from collections.abc import Container

from ...interpreter.ports import is_shared
from ...ir import ops
from ...ir.types import round_up
from ...semantics.algebra import Model
from .byte_memory import WORD
from .invariants import MOST_ROUNDS
from .problem import Problem

IN_RANGE = "no index of the first shader is out of range"
CLAMPED = "an index out of range is clamped"
_NO_RACES = "the first shader has no data race"
_NO_OVERLAP = "no two bindings or pointer arguments overlap"
_BOTH_FIT = "each buffer is large enough for the types of both shaders"
_IEEE = "floats follow IEEE 754, and are not reassociated"
_UNFUSED = "a fused multiply-add gives the same as a product and a sum"
_REASSOCIATED = "floats are finite, have one zero, and may be reassociated or divided by way of a reciprocal"
_REAL = "floats are real numbers, and no operation that goes away, as in x / y * y or pow(x, 2), is outside its domain"
_RECONVERGENCE = "invocations that part meet again as early as they can"
_DISCARDED_ATOMICS = "an atomic operation gives 0 in a discarded fragment"
_LOOPS_END = "a loop that was removed ends"
_SAME_START = "a private variable holds the same on both sides at the call, whatever its initializer"
_POINT_SIZE = "a point has a size of 1 wherever the second shader stores none"
_FEW_ROUNDS = f"each loop of the first shader ends within {MOST_ROUNDS:,} rounds"


def of_arithmetic(problem: Problem) -> list[str]:
    kinds = {value.type.scalar.kind for side in problem.sides for value in side.values if value.type.scalar}
    return [_REAL if problem.over_reals else _IEEE] if "float" in kinds else []


def model_of(assumed: Container[str]) -> Model:
    return "real" if _REAL in assumed or _REASSOCIATED in assumed else "exact"


def with_reassociation(assumed: list[str]) -> list[str]:
    return [_REASSOCIATED if assumption == _IEEE else assumption for assumption in assumed]


def of_runs(problem: Problem) -> list[str]:
    """Those that the interpreter and the symbolic executor both make."""
    discards = any(inst.op is ops.DISCARD for side in problem.sides for inst in side.instructions)
    applies = {
        _RECONVERGENCE: any(side.has(ops.CONVERGENT) for side in problem.sides),
        _DISCARDED_ATOMICS: discards and any(side.has(ops.SYNCHRONISES) for side in problem.sides),
    }
    return [*of_arithmetic(problem), *(assumption for assumption, holds in applies.items() if holds)]


def of_proofs(problem: Problem, indexes: bool, loops_end: bool = False) -> list[str]:
    """`indexes` says whether the first side has an index that is not plainly in range, and that no guard clamps."""
    ports = {port.key: port.type for side in problem.sides for port in side.ports}
    outside = [type for key, type in ports.items() if key.startswith(("@group", "argument")) and type.access]
    applies = {
        _NO_RACES: any(map(is_shared, ports.values())),
        _NO_OVERLAP: len(outside) > 1 and any(type.is_writable for type in outside),
        _BOTH_FIT: any(
            problem.in_bytes.get(port.key, 0) > round_up(problem.before.least_size(port), WORD)
            for port in problem.before.ports
            if port.type.space in ("storage", "uniform", "immediate")
        ),
        IN_RANGE: indexes,
        _FEW_ROUNDS: loops_end,
        _UNFUSED: problem.fuses,
        _SAME_START: not (problem.transformed or problem.before.function.stage) and _start_apart(problem),
        _POINT_SIZE: all(side.module.is_partial for side in problem.sides)
        and problem.before.function.name in problem.before.module.point_size_setters,
        _LOOPS_END: problem.transformed and problem.before.loops > problem.after.loops,
    }
    return [*(assumption for assumption, holds in applies.items() if holds), *of_runs(problem)]


def _start_apart(problem: Problem) -> bool:
    """Whether a variable that both sides read is written with another initializer on each."""
    first, second = (
        {variable.name: repr(variable.initializer) for variable in side.usage.read} for side in problem.sides
    )
    return any(first[name] != second[name] for name in first.keys() & second.keys())
