"""Writes a function's skeleton as structured control flow."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Final

from ...ir import Block, Call, Const, Function, If, Inst, Loop, Op, ShortCircuit, Switch, ops
from ...ir.types import BOOL, U32, VOID
from ...recursion import recursive
from ...spirv.grammar import LOOP_CONTROLS, VERSIONS
from . import images, subgroup_matrices
from .expressions import Expressions
from .shared import Shared
from .single_exit import with_single_exit


@dataclass(slots=True)
class _OpenLoop:
    header: int
    continuing: int
    merge: int
    continued: bool = False
    """Whether anything branches to `continuing` yet."""


class FunctionWriter(Expressions):
    def __init__(self, module: Shared) -> None:
        super().__init__(module, images.HANDLERS)
        if module.has_vulkan_model:
            self._handlers |= subgroup_matrices.HANDLERS
        self._loops: list[_OpenLoop] = []
        self._break_targets: list[int] = []
        self._open = True
        """Whether the current SPIR-V block still lacks its terminator."""

    def write(self, function: Function) -> int:
        types = [self.type(param.type) for param in function.params]
        for param, type in zip(function.params, types, strict=True):
            self.define(param, self.parameter(type))
        self._statements(with_single_exit(function))
        self._end("OpReturn" if function.result is VOID else "OpUnreachable")
        result = self.type(function.result)
        id = self.finish(result, self.declarations.declare_type("OpTypeFunction", result, *types))
        self.binary.name(id, function.name)
        return id

    def _begin(self, label: int) -> None:
        self.begin(label)
        self._open = True

    def _end(self, opcode: str, *operands: int) -> None:
        if self._open:
            self.emit(opcode, *operands)
            self._open = False

    @recursive
    def _statements(self, block: Block) -> None:
        for inst in block:
            if not self._open:
                return
            handler = _HANDLERS.get(inst.op)
            if handler:
                handler(self, inst)
            elif id := self.operation(inst):
                self.define(inst, id)

    def _branch(self, label: int, block: Block, merge: int) -> None:
        scope = len(self.ids)
        self._begin(label)
        self._statements(block)
        self._end("OpBranch", merge)
        self.forget(scope)

    def _jump_target(self, op: Op) -> int:
        if op is ops.BREAK:
            return self._break_targets[-1]
        self._loops[-1].continued = True
        return self._loops[-1].continuing

    def _is_loop_exit(self, block: Block) -> bool:
        only_breaks = len(block) == 1 and block[0].op is ops.BREAK
        return only_breaks and bool(self._loops) and self._break_targets[-1] == self._loops[-1].merge

    def _if(self, inst: If) -> None:
        condition, merge = self.value(inst.args[0]), self.new_id()
        if any(not rest and self._is_loop_exit(exit) for exit, rest in (inst.blocks, inst.blocks[::-1])):
            # A loop's test needs no selection construct, and drivers unroll more readily without one.
            targets = [self._loops[-1].merge if block else merge for block in inst.blocks]
            self._end("OpBranchConditional", condition, *targets)
        elif any(inst.blocks):
            targets = [self.new_id() if block else merge for block in inst.blocks]
            self.emit("OpSelectionMerge", merge, 0)
            self._end("OpBranchConditional", condition, *targets)
            for label, block in zip(targets, inst.blocks, strict=True):
                if block:
                    self._branch(label, block, merge)
        else:
            return
        self._begin(merge)

    def _short_circuit(self, inst: ShortCircuit) -> None:
        left, rest, merge = self.value(inst.args[0]), self.new_id(), self.new_id()
        skipped = self.declarations.constant(BOOL, not inst.is_and), self.label
        self.emit("OpSelectionMerge", merge, 0)
        self._end("OpBranchConditional", left, *((rest, merge) if inst.is_and else (merge, rest)))
        scope = len(self.ids)
        self._begin(rest)
        self._statements(inst.block[:-1])
        evaluated = self.value(inst.right), self.label
        self._end("OpBranch", merge)
        self.forget(scope)
        self._begin(merge)
        self.define(inst, self.result("OpPhi", self.type(BOOL), *skipped, *evaluated))

    def _switch(self, inst: Switch) -> None:
        selector, merge = self.value(inst.args[0]), self.new_id()
        labels = [self.new_id() for _ in inst.blocks]
        default, cases = merge, []
        for label, selectors in zip(labels, inst.cases, strict=True):
            if selectors.default:
                default = label
            else:
                cases += [word for value in selectors.values for word in (value & U32.mask, label)]
        self.emit("OpSelectionMerge", merge, 0)
        self._end("OpSwitch", selector, default, *cases)
        self._break_targets.append(merge)
        for label, block in zip(labels, inst.blocks, strict=True):
            self._branch(label, block, merge)
        self._break_targets.pop()
        self._begin(merge)

    def _loop(self, inst: Loop) -> None:
        loop, body = _OpenLoop(self.new_id(), self.new_id(), self.new_id()), self.new_id()
        self._loops.append(loop)
        self._break_targets.append(loop.merge)
        self._end("OpBranch", loop.header)
        self._begin(loop.header)
        self.emit("OpLoopMerge", loop.merge, loop.continuing, LOOP_CONTROLS["DontUnroll" if inst.is_rare else "None"])
        self._end("OpBranch", body)

        self._begin(body)
        outer_scope = scope = len(self.ids)
        for statement in inst.body:
            self._statements([statement])
            # Only what comes before the first `continue` dominates the continuing block.
            scope = scope if loop.continued else len(self.ids)
        if self._open:
            self._end("OpBranch", self._jump_target(ops.CONTINUE))
        self.forget(scope)

        self._begin(loop.continuing)
        if loop.continued:
            self._statements(inst.continuing)
        self._end("OpBranch", loop.header)
        self.forget(outer_scope)
        self._loops.pop()
        self._break_targets.pop()
        self._begin(loop.merge)

    def _jump(self, inst: Inst) -> None:
        self._end("OpBranch", self._jump_target(inst.op))

    def _break_if(self, inst: Inst) -> None:
        self._end("OpBranchConditional", self.value(inst.args[0]), self._loops[-1].merge, self._loops[-1].header)

    def _return(self, inst: Inst) -> None:
        self._end("OpReturnValue" if inst.args else "OpReturn", *map(self.value, inst.args))

    def _unreachable(self, inst: Inst) -> None:
        self._end("OpUnreachable")

    def _discard(self, inst: Inst) -> None:
        if self.module.discard_terminates:
            self._end("OpTerminateInvocation" if self.binary.version >= VERSIONS["1.6"] else "OpKill")
            return
        self.binary.capabilities.add("DemoteToHelperInvocation")
        self.emit("OpDemoteToHelperInvocation")

    def _var(self, inst: Inst) -> None:
        initial = self.value(inst.args[0]) if inst.args else self.declarations.constant(inst.type.store, None)
        # An initializer takes effect once a call, which is not enough for a variable in a loop.
        if not self._loops and (not inst.args or isinstance(inst.args[0], Const)):
            self.define(inst, self.variable(self.type(inst.type), initial))
        else:
            self.emit("OpStore", self.define(inst, self.variable(self.type(inst.type))), initial)

    def _work_out(self, inst: Inst) -> None:
        self.value(inst.args[0])

    def _call(self, inst: Call) -> None:
        callee, uses = self.module.functions[inst.callee]
        self.uses.include(uses)
        arguments = map(self.value, inst.args)
        self.define(inst, self.result("OpFunctionCall", self.type(inst.type), callee, *arguments))


_HANDLERS: Final[dict[Op, Callable[[FunctionWriter, Any], None]]] = {
    ops.IF: FunctionWriter._if,
    ops.AND_THEN: FunctionWriter._short_circuit,
    ops.OR_ELSE: FunctionWriter._short_circuit,
    ops.SWITCH: FunctionWriter._switch,
    ops.LOOP: FunctionWriter._loop,
    ops.BREAK: FunctionWriter._jump,
    ops.CONTINUE: FunctionWriter._jump,
    ops.BREAK_IF: FunctionWriter._break_if,
    ops.RETURN: FunctionWriter._return,
    ops.UNREACHABLE: FunctionWriter._unreachable,
    ops.DISCARD: FunctionWriter._discard,
    ops.VAR: FunctionWriter._var,
    ops.DEFINE: FunctionWriter._work_out,
    ops.CALL: FunctionWriter._call,
}
