"""Makes a counted loop end by tightening its limit, which costs nothing inside the loop."""

from __future__ import annotations

from ..analysis.range import FULL
from ..ir import Const, If, Inst, Loop, Module, Term, Value, ops
from ..ir.types import I32, U32
from ..ir.walk import instructions, jumps, root_of, values_in
from .manager import DataMap, Transform

_TESTS = {ops.LT: (ops.ADD, False), ops.LE: (ops.ADD, True), ops.GT: (ops.SUB, False), ops.GE: (ops.SUB, True)}
"""The step that leads toward the limit, and whether the limit itself passes the test."""
_EXITS = frozenset({ops.RETURN, ops.DISCARD})


class LimitLoops(Transform):
    """Turns `for (..; i < n; i += 128)` into `for (..; i < min(n, highest - 127); i += 128)`, and its mirror images.

    A step that is a power of two divides 2^32, so a counter that wraps round comes back to values that have all passed
    the test, or are further from the limit. If the test is the only way out, such a loop never ends. No other changes.
    """

    keeps_meaning = False

    def apply(self, module: Module, data: DataMap) -> None:
        if any(function.stage == "fragment" for function in module.functions):
            # A callee may discard, which is one more way out.
            if any(inst.op is ops.DISCARD for function in module.functions for inst in instructions(function.body)):
                return
        for function in module.functions:
            for inst in instructions(function.body):
                if isinstance(inst, Loop) and not inst.ends:
                    _limit(module, inst)


def _loaded_from(value: Value, loads: list[Inst]) -> Value | None:
    return value.args[0] if isinstance(value, Inst) and value.op is ops.LOAD and value in loads else None


def _limit(module: Module, loop: Loop) -> None:
    start = next((index for index, inst in enumerate(loop.body) if inst.op is not ops.LOAD), None)
    if start is None or len(loop.continuing) != 2:
        return
    test, store = loop.body[start], loop.continuing[-1]
    if not isinstance(test, If) or test.then or [inst.op for inst in test.otherwise] != [ops.BREAK]:
        return
    condition = test.args[0]
    if not isinstance(condition, Term) or condition.op not in _TESTS or store.op is not ops.STORE:
        return
    (counter, limit), (variable, following) = condition.args, store.args
    step_op, inclusive = _TESTS[condition.op]
    if not (
        counter.type in (I32, U32)
        and isinstance(variable, Inst)
        and isinstance(following, Term)
        and following.op is step_op
        and isinstance(step := following.args[1], Const)
        and step.data > 0
        and step.data.bit_count() == 1
        and _loaded_from(counter, loop.body[:start]) is variable is _loaded_from(following.args[0], loop.continuing)
    ):
        return
    margin = step.data - 1 + inclusive
    full = FULL[counter.type]
    edge = full.high - margin if step_op is ops.ADD else full.low + margin
    if not margin or isinstance(limit, Const):
        return

    rest = loop.body[start + 1 :]
    inside = instructions(rest)
    changes_counter = any(inst.op is not ops.LOAD and variable in map(root_of, inst.args) for inst in inside)
    if changes_counter or jumps(rest, ops.BREAK) or any(inst.op in _EXITS for inst in inside):
        return
    if set(loop.body[:start]).isdisjoint(values_in([Inst(ops.LET, limit.type, (limit,))])):
        terms, tighten = module.terms, ops.MIN if step_op is ops.ADD else ops.MAX
        tightened = terms.term(tighten, limit.type, (limit, terms.const(limit.type, edge)), loop.span)
        test.args = (terms.term(condition.op, condition.type, (counter, tightened), condition.span),)
