"""Finds workgroup variables that need no zeroing, because every element is written before any can be read.

It runs the start of each entry point for all invocations at once, on just the values that follow from constants and
the local invocation's index. A barrier is reached by all invocations or by none, which uniformity analysis has checked.
So what every path to a barrier writes is written, whatever early exits there are on the way.
"""

from __future__ import annotations

from collections.abc import Mapping
from math import prod
from typing import TypeAlias

from ..analysis.flow import Counter, Flow, Merge
from ..analysis.uses import globals_by_function
from ..ir import Block, Branch, Builder, Call, Const, Data, Function, Global, Inst, Loop, Module, Term, Type, Value, ops
from ..ir.subgroup_matrices import STORE as MATRIX_STORE
from ..ir.types import Pointer, child_count, is_whole
from ..ir.walk import access_path, instructions, jumps, root_of, while_test
from ..recursion import recursive
from ..semantics.evaluate import evaluator
from .editing import find_builtin
from .manager import DataMap, Transform
from .zero_init_workgroup import WrittenBeforeRead

Lanes: TypeAlias = "list[Data] | None"
"""A value in each invocation, or None if it is not known."""
Path: TypeAlias = tuple[int, ...]
Cells: TypeAlias = dict[Path, int]
"""The indices of parts of one variable, each with a bit for each invocation that touches it."""

MAX_STEPS = 60_000
"""Operations times invocations. Past that, no more values are worked out."""

_STORES = frozenset({ops.STORE, ops.BUILTINS["atomicStore"]})
_BARRIERS = frozenset({ops.BUILTINS["workgroupBarrier"], ops.BUILTINS["workgroupUniformLoad"]})


class FindWrittenBeforeRead(Transform):
    """Reports `WrittenBeforeRead`, for `ZeroInitWorkgroupMemory`. It changes nothing."""

    def apply(self, module: Module, data: DataMap) -> None:
        variables = {variable for variable in module.globals if variable.space == "workgroup"}
        if not variables or not module.uniformity_checked:
            return
        used = globals_by_function(module)
        for entry in module.entry_points:
            mine: set[Value] = {variable for variable in variables if variable in used[entry]}
            if mine:
                variables -= mine - _Run(module, entry, mine, used).unexposed()
        data.add(WrittenBeforeRead(variables))


@recursive
def _covers(type: Type, prefix: Path, cells: Cells) -> bool:
    count = child_count(type) or 0
    return prefix in cells or (
        0 < count <= len(cells) and all(_covers(type.child(k), (*prefix, k), cells) for k in range(count))
    )


def _chosen(condition: list[Data], if_true: Lanes, if_false: Lanes) -> Lanes:
    if all(condition) or not any(condition):
        return if_true if condition[0] else if_false
    return if_true and if_false and [(if_true if truth else if_false)[k] for k, truth in enumerate(condition)]


class _Progress:
    """Which parts of the variables in question are written. What a block that may not run has added can be undone."""

    def __init__(self, variables: set[Value]) -> None:
        self.hidden = set(variables)
        """Those that no read has exposed so far."""
        self.open = set(variables)
        """Those of `hidden` that no barrier has yet found full."""
        self._written: dict[Value, Cells] = {variable: {} for variable in variables}
        self._unchecked: set[Value] = set()
        self._journal: list[tuple[Value, Cells | None]] = []
        """The bits that each write added, and None where a variable was found full."""

    def write(self, variable: Value, cells: Cells) -> None:
        written = self._written[variable]
        if added := {path: new for path, bits in cells.items() if (new := bits & ~written.get(path, 0))}:
            for path, bits in added.items():
                written[path] = written.get(path, 0) | bits
            self._journal.append((variable, added))
            self._unchecked.add(variable)

    def read(self, variable: Value, cells: Cells | None) -> None:
        """`cells` is None where they are not known. An invocation sees only its own writes, until a barrier."""
        if variable in self.open:
            written = self._written[variable]
            if not cells or any(bits & ~written.get(path, 0) for path, bits in cells.items()):
                self.open.remove(variable)
                self.hidden.remove(variable)

    def barrier(self) -> None:
        for variable in self._unchecked & self.open:
            assert isinstance(variable, Global)
            if _covers(variable.store, (), self._written[variable]):
                self.open.remove(variable)
                self._journal.append((variable, None))
        self._unchecked.clear()

    def commit(self) -> None:
        """Gives up undoing, and with it the cells of the variables that are full."""
        for variable, added in self._journal:
            if added is None:
                del self._written[variable]
        self._journal.clear()

    def mark(self) -> int:
        return len(self._journal)

    def undo(self, mark: int) -> dict[Value, Cells]:
        """Goes back to a `mark`, and gives what was written since. What has been exposed stays so."""
        undone: dict[Value, Cells] = {}
        while len(self._journal) > mark:
            variable, added = self._journal.pop()
            if added is None:
                self.open.add(variable)
                self._unchecked.add(variable)
                continue
            written, cells = self._written[variable], undone.setdefault(variable, {})
            for path, bits in added.items():
                cells[path] = cells.get(path, 0) | bits
                if left := written.pop(path) & ~bits:
                    written[path] = left
        return undone


class _Run:
    def __init__(
        self, module: Module, entry: Function, variables: set[Value], used: dict[Function, dict[Global, None]]
    ):
        self.entry = entry
        self.used = used
        self.progress = _Progress(variables)
        self.steps = 0
        self.flow = Flow(module, entry)
        self.inputs: dict[Value, Lanes] = {}
        self.counters: dict[Value, Lanes] = {}
        """As they are in this round of their loops."""
        self.seen: dict[Value, Lanes] = {}
        """What has been worked out since a counter last changed."""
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
                    self.inputs[value] = lanes

    def unexposed(self) -> set[Value]:
        if not self.count:
            return set()
        everyone = list(range(self.count))
        for inst in self.entry.body:
            self._block([inst], everyone)
            self.progress.commit()
        return self.progress.hidden

    @recursive
    def _value(self, value: Value) -> Lanes:
        if isinstance(value, Const):
            return [value.data] * self.count if value.type.lanes else None
        if isinstance(value, Counter):
            return self.counters.get(value)
        if value not in self.seen:
            self.seen[value] = self.inputs.get(value) or (self._work_out(value) if self.steps <= MAX_STEPS else None)
        return self.seen[value]

    def _work_out(self, value: Value) -> Lanes:
        if value in self.flow.origin:
            return self._value(self.flow.origin[value])
        if isinstance(value, Merge):
            self.steps += self.count
            return self._merged(value)
        if not isinstance(value, Term):
            return None
        self.steps += self.count
        types = value.argument_types()
        function = evaluator(value.op, types, value.type) if all(map(is_whole, (*types, value.type))) else None
        args = [lanes for arg in value.args if function and (lanes := self._value(arg))]
        return list(map(function, *args)) if function and len(args) == len(types) else None

    def _merged(self, merge: Merge) -> Lanes:
        alternatives = [value for value, _ in merge.alternatives]
        if len(alternatives) == 1:
            return self._value(alternatives[0])
        condition = self._value(merge.branch.args[0]) if merge.branch else None
        return _chosen(condition, *map(self._value, alternatives)) if condition else None

    def _count(self, counters: Mapping[Counter, Lanes]) -> None:
        self.counters.update(counters.items())
        self.seen = {}

    def _cells(self, place: Value, active: list[int]) -> Cells | None:
        variable, indices = access_path(place)
        known = [lanes for index in indices if (lanes := self._value(index))]
        if len(known) != len(indices) or not isinstance(variable, Global):
            return None
        paths = list(zip(*known, strict=True)) if known else [()] * self.count
        cells: Cells = {}
        for invocation in active:
            cells[paths[invocation]] = cells.get(paths[invocation], 0) | 1 << invocation
        return cells

    @recursive
    def _block(self, block: Block, active: list[int]) -> None:
        for inst in block:
            if not self.progress.open:
                # The loops that this skips would keep their counters from an earlier run.
                self.counters, self.seen = {}, {}
                return
            if isinstance(inst, Branch):
                self._branch(inst, active)
            elif isinstance(inst, Loop):
                self._loop(inst, active)
            elif inst.blocks:
                self._uncertain(inst.blocks, active)
            else:
                self._step(inst, active)

    def _step(self, inst: Inst, active: list[int]) -> None:
        if inst.op in _BARRIERS:
            self.progress.barrier()
        if isinstance(inst, Call):
            for used in self.used[inst.callee]:
                self.progress.read(used, None)
        for place in inst.args:
            if isinstance(place.type, Pointer) and (variable := root_of(place)) in self.progress.open:
                cells = self._cells(place, active)
                if inst.op in _STORES:
                    self.progress.write(variable, cells or {})
                elif inst.op is not MATRIX_STORE:
                    self.progress.read(variable, cells)

    def _branch(self, branch: Branch, active: list[int]) -> None:
        condition = self._value(branch.args[0])
        if condition:
            for truth, arm in zip((True, False), branch.arms, strict=True):
                if taking := [invocation for invocation in active if condition[invocation] == truth]:
                    self._block(arm, taking)
        else:
            # An invocation writes for certain what it writes in both arms.
            first, second = self._uncertain(branch.arms, active)
            for variable in first.keys() & second.keys():
                other = second[variable]
                self.progress.write(variable, {at: bits & other.get(at, 0) for at, bits in first[variable].items()})

    def _loop(self, loop: Loop, active: list[int]) -> None:
        """Runs the rounds of a counted loop that stores to a variable in question, and then any others as one."""
        counters, start = self.flow.counters[loop], while_test(loop)
        stored = {root_of(inst.args[0]) for inst in instructions(loop.body) if inst.op in _STORES}
        if start is not None and not stored.isdisjoint(self.progress.open):
            test, rest = loop.body[start], [*loop.body[start + 1 :], *loop.continuing]
            is_counted = not any(jumps(rest, op) for op in (ops.BREAK, ops.BREAK_IF, ops.CONTINUE))
            self._count({counter: self._value(counter.alternatives[0][0]) for counter in counters})
            while is_counted and self.steps <= MAX_STEPS and not stored.isdisjoint(self.progress.open):
                self._block(loop.body[:start], active)
                goes_on = self._value(test.args[0])
                if not goes_on:
                    break
                self.steps += self.count
                active = [invocation for invocation in active if goes_on[invocation]]
                if not active:
                    return
                self._block(rest, active)
                self._count(
                    {one: _chosen(goes_on, self._value(one.alternatives[1][0]), self._value(one)) for one in counters}
                )
        self._count(dict.fromkeys(counters))
        self._uncertain(loop.blocks, active)

    def _uncertain(self, blocks: tuple[Block, ...], active: list[int]) -> list[dict[Value, Cells]]:
        """Looks at blocks that may run any number of times. What one writes counts only within it, and is given."""
        mark, results = self.progress.mark(), []
        for block in blocks:
            self._block(block, active)
            results.append(self.progress.undo(mark))
        return results
