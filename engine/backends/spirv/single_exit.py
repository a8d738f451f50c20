"""Turns early returns into nesting, and uses a flag only where a result cannot do without one.

To inline a function with several returns, an optimiser wraps it in a switch and may add flags to test. One that
returns only at its end needs neither. Mesa also loses sight of the fact that every path gives a result, so in a loop of
the caller it keeps the last round's result in registers throughout. A result that starts as zero prevents that.
"""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass

from ...ir import Block, Const, Function, If, Inst, Loop, Switch, ops
from ...ir.types import BOOL, VOID, pointer
from ...ir.walk import falls_through, jumps
from ...recursion import recursive

_DEEPEST = 16


def with_single_exit(function: Function) -> Block:
    """The function's body, changed only if every early return can go."""
    body = function.body
    if not any(_returns(inst) for inst in body if inst.blocks):
        return body
    result = Inst(ops.VAR, pointer("function", function.result), name="result")
    nested = _Exits(result, None).nested(body, _DEEPEST)
    if function.result is VOID:
        return body if nested is None else nested
    variables = [result]
    if nested is None:
        variables.append(Inst(ops.VAR, pointer("function", BOOL), name="returned"))
        nested = _Exits(*variables).nested(body, _DEEPEST)
    if nested is None:
        return body
    value = Inst(ops.LOAD, function.result, (result,))
    return [*variables, *nested, value, Inst(ops.RETURN, args=(value,))]


@recursive
def _returns(inst: Inst) -> bool:
    return inst.op is ops.RETURN or any(_returns(inner) for block in inst.blocks for inner in block)


def _with_blocks(inst: Inst, blocks: list[Block]) -> Inst:
    changed = copy(inst)
    changed.blocks = tuple(blocks)
    return changed


def _if_set(flag: Inst, then: Block, otherwise: Block) -> Block:
    is_set = Inst(ops.LOAD, BOOL, (flag,))
    return [is_set, If(is_set, then, otherwise)]


@dataclass(frozen=True)
class _Exits:
    result: Inst
    returned: Inst | None
    """The flag, if one may be used."""

    def _stores(self, exit: Inst) -> Block:
        stores = [Inst(ops.STORE, args=(self.result, value)) for value in exit.args]
        return [*stores, Inst(ops.STORE, args=(self.returned, Const(BOOL, True)))] if self.returned else stores

    def nested(self, block: Block, depth: int) -> Block | None:
        """`block` with stores in place of each return, after which nothing more in it runs."""
        index = next((index for index, inst in enumerate(block) if _returns(inst)), None)
        if index is None:
            return block
        inst, rest = block[index], block[index + 1 :]
        if inst.op is ops.RETURN:
            return block[:index] + self._stores(inst)
        if not depth:
            return None
        goes_on = list(map(falls_through, inst.blocks))
        # A `break` in a case would skip `rest`, and one in `rest` would no longer leave the switch around this one.
        breaks = isinstance(inst, Switch) and any(jumps(part, ops.BREAK) for part in (*inst.blocks, rest))
        if isinstance(inst, Loop) or (rest and (sum(goes_on) > 1 or breaks)):
            changed = self._tested(inst, rest, depth)
        else:
            # What follows moves into the one arm that reaches it.
            arms = [arm + rest if reaches_rest else arm for arm, reaches_rest in zip(inst.blocks, goes_on, strict=True)]
            changed = self._branch(inst, arms, depth)
        return changed and block[:index] + changed

    def _branch(self, inst: Inst, arms: Sequence[Block], depth: int) -> Block | None:
        changed = []
        for arm in arms:
            if (nested := self.nested(arm, depth - 1)) is None:
                return None
            changed.append(nested)
        return [_with_blocks(inst, changed)]

    def _tested(self, inst: Inst, rest: Block, depth: int) -> Block | None:
        """`inst`, and then `rest` unless the flag is set."""
        if not self.returned:
            return None
        if isinstance(inst, Loop):
            first: Block | None = [self._breaking(inst, self.returned)]
        else:
            first = self._branch(inst, inst.blocks, depth)
        if not first or not rest or not falls_through([inst]):
            return first
        after = self.nested(rest, depth - 1)
        return after and first + _if_set(self.returned, [], after)

    @recursive
    def _breaking(self, inst: Inst, returned: Inst) -> Inst:
        """`inst`, which is a loop or within one, with a `break` out of each loop and switch that a return leaves."""
        blocks: list[Block] = [[] for _ in inst.blocks]
        for block, changed in zip(inst.blocks, blocks, strict=True):
            for inner in block:
                if inner.op is ops.RETURN:
                    changed += [*self._stores(inner), Inst(ops.BREAK)]
                elif _returns(inner):
                    changed.append(self._breaking(inner, returned))
                    if isinstance(inner, Loop | Switch):
                        changed += _if_set(returned, [Inst(ops.BREAK)], [])
                else:
                    changed.append(inner)
        return _with_blocks(inst, blocks)
