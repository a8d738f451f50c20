"""Finds workgroup variables that need no zeroing, because every element is written before any can be read.

It runs the start of each entry point for all invocations at once, on just the values that follow from constants and
the local invocation's index. A barrier is reached by all invocations or by none, which uniformity analysis has checked.
So what every path to a barrier writes is written, whatever early exits there are on the way.
"""

from __future__ import annotations

from math import prod
from typing import TypeAlias

from ..ir import Block, Builder, Call, Const, Data, Function, Global, If, Inst, Loop, Module, Term, Type, Value, ops
from ..ir.module import DISABLE_UNIFORMITY_ANALYSIS
from ..ir.types import Pointer, child_count
from ..ir.walk import access_path, instructions, jumps, root_of, while_test
from ..semantics.evaluate import evaluator
from .editing import find_builtin
from .manager import DataMap, Transform
from .usage import globals_by_function
from .zero_init_workgroup import WrittenBeforeRead

Lanes: TypeAlias = "list[Data] | None"
"""A value in each invocation, or None if it is not known."""
Write: TypeAlias = tuple[Value, int, tuple[int, ...]]
"""A variable, the invocation that writes it, and the indices."""

MAX_STEPS = 60_000
"""Operations times invocations. Past that, no more values are worked out."""

_STORES = frozenset({ops.STORE, ops.BUILTINS["atomicStore"]})
_BARRIERS = frozenset({ops.BUILTINS["workgroupBarrier"], ops.BUILTINS["workgroupUniformLoad"]})


class FindWrittenBeforeRead(Transform):
    """Reports `WrittenBeforeRead`, for `ZeroInitWorkgroupMemory`. It changes nothing."""

    keeps_meaning = False

    def apply(self, module: Module, data: DataMap) -> None:
        variables = {variable for variable in module.globals if variable.space == "workgroup"}
        if not variables or DISABLE_UNIFORMITY_ANALYSIS in module.enables:
            return
        used = globals_by_function(module)
        for entry in module.entry_points:
            mine: set[Value] = {variable for variable in variables if variable in used[entry]}
            if mine:
                variables -= mine - _Run(module, entry, mine, used).unexposed()
        data.add(WrittenBeforeRead(variables))


def _covers(type: Type, prefix: tuple[int, ...], paths: set[tuple[int, ...]]) -> bool:
    count = child_count(type)
    return prefix in paths or bool(count and all(_covers(type.child(k), (*prefix, k), paths) for k in range(count)))


class _Run:
    def __init__(
        self, module: Module, entry: Function, variables: set[Value], used: dict[Function, dict[Global, None]]
    ):
        self.entry = entry
        self.used = used
        self.hidden = set(variables)
        """Those that no read has exposed so far."""
        self.filled: frozenset[Value] = frozenset()
        self.written: set[Write] = set()
        self.steps = 0
        self.values: dict[Value, Lanes] = {}
        """For instructions, built-in inputs and local variables."""
        sizes = [size.data for size in entry.workgroup_size if isinstance(size, Const)]
        self.count = prod(sizes) if len(sizes) == 3 and prod(sizes) <= 1024 else 0
        if self.count:
            x, y, _ = sizes
            inputs: dict[str, Lanes] = {
                "local_invocation_index": list(range(self.count)),
                "local_invocation_id": [(k % x, k // x % y, k // (x * y)) for k in range(self.count)],
            }
            for name, lanes in inputs.items():
                if value := find_builtin(Builder(module.terms), entry, name):
                    self.values[value] = lanes

    def unexposed(self) -> set[Value]:
        if not self.count:
            return set()
        self._block(self.entry.body, list(range(self.count)))
        return self.hidden

    def _value(self, value: Value, seen: dict[Value, Lanes]) -> Lanes:
        if isinstance(value, Const):
            return [value.data] * self.count if value.type.lanes else None
        if value in self.values or not isinstance(value, Term) or self.steps > MAX_STEPS:
            return self.values.get(value)
        if value not in seen:
            types = tuple(arg.type for arg in value.args)
            is_whole = all(type.scalar and type.scalar.kind != "float" for type in (*types, value.type))
            function = evaluator(value.op, types, value.type) if is_whole else None
            args = [lanes for arg in value.args if function and (lanes := self._value(arg, seen))]
            seen[value] = list(map(function, *args)) if function and len(args) == len(types) else None
            self.steps += self.count
        return seen[value]

    def _writes(self, place: Value, active: list[int]) -> set[Write] | None:
        variable, indices = access_path(place)
        seen: dict[Value, Lanes] = {}
        known = [lanes for index in indices if (lanes := self._value(index, seen))]
        if len(known) != len(indices) or not isinstance(variable, Global):
            return None
        paths = list(zip(*known, strict=True)) if known else [()] * self.count
        return {(variable, invocation, paths[invocation]) for invocation in active}

    def _block(self, block: Block, active: list[int]) -> None:
        for inst in block:
            if self.hidden <= self.filled:
                return
            if isinstance(inst, If):
                self._if(inst, active)
            elif isinstance(inst, Loop):
                self._loop(inst, active)
            elif inst.blocks:
                self._uncertain(inst, active)
            else:
                self._step(inst, active)

    def _step(self, inst: Inst, active: list[int]) -> None:
        if inst.op in _BARRIERS:
            for variable in self.hidden - self.filled:
                assert isinstance(variable, Global)
                if _covers(variable.store, (), {path for one, _, path in self.written if one is variable}):
                    self.filled |= {variable}
        if isinstance(inst, Call):
            self.hidden -= self.used[inst.callee].keys() - self.filled
        if inst.op is ops.VAR:
            self.values[inst] = self._value(inst.args[0], {}) if inst.args else None
        for place in inst.args:
            if not isinstance(place.type, Pointer):
                continue
            variable = root_of(place)
            if variable in self.hidden and variable not in self.filled:
                cells = self._writes(place, active)
                if inst.op in _STORES:
                    self.written |= cells or set()
                elif not cells or not cells <= self.written:
                    self.hidden.discard(variable)
            elif inst.op is ops.LOAD:
                self.values[inst] = self.values.get(place)
            elif isinstance(variable, Inst):
                old = self.values.get(variable)
                new = old and inst.op is ops.STORE and place is variable and self._value(inst.args[1], {})
                mask = set(active)
                self.values[variable] = (
                    [(new if k in mask else old)[k] for k in range(self.count)] if old and new else None
                )

    def _if(self, branch: If, active: list[int]) -> None:
        condition = self._value(branch.args[0], {})
        if condition:
            for truth, arm in zip((True, False), branch.blocks, strict=True):
                if taking := [invocation for invocation in active if condition[invocation] == truth]:
                    self._block(arm, taking)
        else:
            # An invocation writes for certain what it writes in both arms.
            first, second = self._uncertain(branch, active)
            self.written |= first & second

    def _loop(self, loop: Loop, active: list[int]) -> None:
        """Runs the rounds of a counted loop that stores to a variable in question, and then any others as one."""
        start = while_test(loop)
        if start is None:
            self._uncertain(loop, active)
            return
        test, rest = loop.body[start], loop.body[start + 1 :]
        is_counted = not (jumps(rest, ops.BREAK) or jumps(rest, ops.CONTINUE)) and not any(
            inst.op is ops.BREAK_IF for inst in loop.continuing
        )
        stored = {root_of(inst.args[0]) for inst in instructions(rest) if inst.op in _STORES}
        while is_counted and active and self.steps <= MAX_STEPS and not stored.isdisjoint(self.hidden - self.filled):
            self._block(loop.body[:start], active)
            condition = self._value(test.args[0], {})
            if not condition:
                break
            self.steps += self.count
            active = [invocation for invocation in active if condition[invocation]]
            if active:
                self._block([*rest, *loop.continuing], active)
        if active:
            self._uncertain(loop, active)

    def _uncertain(self, statement: Inst, active: list[int]) -> list[set[Write]]:
        """Looks at blocks that may run any number of times. What one writes counts only within it, and is given."""
        changed = [
            root_of(arg)
            for inst in instructions([statement])
            for arg in inst.args
            if inst.op is not ops.LOAD and isinstance(arg.type, Pointer)
        ]
        written, filled, results = self.written, self.filled, []
        for block in statement.blocks:
            self.values.update(dict.fromkeys(changed))
            self.written = set(written)
            self.steps += len(written)
            self._block(block, active)
            results.append(self.written)
            self.written, self.filled = written, filled
        self.values.update(dict.fromkeys(changed))
        return results
