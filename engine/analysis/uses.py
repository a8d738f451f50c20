"""What each function holds, uses and calls, worked out once for each state of its body.

Nobody has to say that a body has changed. Terms never change, so all of this follows from the skeleton, and each
question first compares the skeleton with the one that the kept answers came from. So no answer is ever stale, whoever
changed the body, even in the middle of a transform. A new field of `Inst` that holds values must join that comparison.
"""

from __future__ import annotations

from collections.abc import Iterable

from ..ir import Block, Call, Function, Global, Inst, Module, Op, Value, ops
from ..ir.types import ios_in
from ..ir.walk import instructions, values_in


class _Skeleton:
    """A body as it was at one time. It never leaves this file, so it is read only straight after a comparison."""

    def __init__(self, function: Function) -> None:
        insts = self.instructions = instructions(function.body)
        self._each_op = [inst.op for inst in insts]
        self._each_args = [inst.args for inst in insts]
        self._each_blocks = [inst.blocks for inst in insts]
        self.ops = frozenset(self._each_op)
        self._calls = [inst for inst in insts if isinstance(inst, Call)] if ops.CALL in self.ops else []
        self.callees = {call.callee for call in self._calls}
        self._blocks = [function.body, *[block for inst in insts if inst.blocks for block in inst.blocks]]
        self._contents = [block.copy() for block in self._blocks]
        self._callees = [call.callee for call in self._calls]
        self._values: list[Value] | None = None
        self._variables_and_calls: list[Global | Call] | None = None

    def is_that_of(self, function: Function) -> bool:
        if function.body is not self._blocks[0] or self._blocks != self._contents:
            return False
        for at, inst in enumerate(self.instructions):
            if inst.op is not self._each_op[at] or inst.blocks is not self._each_blocks[at]:
                return False
            if inst.args is not self._each_args[at] and inst.args != self._each_args[at]:
                return False
        return self._callees == [call.callee for call in self._calls]

    def values(self) -> list[Value]:
        """Found only when asked for, since many questions need no walk through the terms."""
        if self._values is None:
            self._values = values_in(self.instructions)
        return self._values

    def variables_and_calls(self) -> list[Global | Call]:
        if self._variables_and_calls is None:
            self._variables_and_calls = [value for value in self.values() if isinstance(value, (Global, Call))]
        return self._variables_and_calls


def _skeleton(function: Function) -> _Skeleton:
    kept = function.analysed
    if not (isinstance(kept, _Skeleton) and kept.is_that_of(function)):
        kept = function.analysed = _Skeleton(function)
    return kept


def instructions_of(*functions: Function) -> list[Inst]:
    """Every instruction of theirs, in the order of the source."""
    found: list[Inst] = []
    for function in functions:
        found += _skeleton(function).instructions
    return found


def blocks_of(*functions: Function) -> list[Block]:
    """Their bodies, and every block within those."""
    return [
        *[each.body for each in functions],
        *[block for inst in instructions_of(*functions) for block in inst.blocks],
    ]


def values_of(*functions: Function) -> list[Value]:
    """Their instructions and every value that those use: each once, after its arguments."""
    found: list[Value] = []
    for function in functions:
        found += _skeleton(function).values()
    return found if len(functions) == 1 else list(dict.fromkeys(found))


def callees_of(function: Function) -> frozenset[Function]:
    return frozenset(_skeleton(function).callees)


def running(module: Module, *wanted: Op) -> list[Function]:
    """The functions that have an instruction with one of those operations."""
    return [function for function in module.functions if not _skeleton(function).ops.isdisjoint(wanted)]


def effects_by_function(module: Module) -> dict[Function, frozenset[Op]]:
    """The operations of the instructions that each function, or any that it calls, has."""
    found: dict[Function, frozenset[Op]] = {}
    for function in module.functions:
        skeleton = _skeleton(function)
        found[function] = skeleton.ops.union(*[found[callee] for callee in skeleton.callees])
    return found


def globals_by_function(module: Module) -> dict[Function, dict[Global, None]]:
    """The variables that each function, or any that it calls, mentions."""
    found: dict[Function, dict[Global, None]] = {}
    for function in module.functions:
        used = found[function] = {}
        for value in _skeleton(function).variables_and_calls():
            if isinstance(value, Global):
                used[value] = None
            else:
                used.update(found[value.callee])
    return found


def reachable(module: Module, roots: Iterable[Function]) -> list[Function]:
    """`roots` and all that they call, callees first."""
    wanted = set(roots)
    for function in reversed(module.functions):
        if function in wanted:
            wanted.update(_skeleton(function).callees)
    return [function for function in module.functions if function in wanted]


def shows_when_it_is_tested(module: Module, entry: Function) -> bool:
    """Whether it makes a difference to a fragment shader if the depth and stencil tests come first."""
    return any(io.builtin for io in ios_in(entry.result, entry.result_io)) or any(
        inst.op is ops.DISCARD or (inst.op.effects & ops.WRITES and inst.args[0].type.space in ("storage", "handle"))
        for inst in instructions_of(*reachable(module, [entry]))
    )
