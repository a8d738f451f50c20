"""WGSL's alias analysis: a call must not reach the same memory under two names and write through either."""

from collections.abc import Iterator

from retint.engine.ir import Block, Call, Function, Global, Param, Value, ops
from retint.engine.ir.types import Pointer
from retint.engine.ir.walk import instructions, root_of

from .call_graph import FactsByFunction
from .problems import Problem, Spanned, place_of
from .syntax import ast


class _Accesses:
    """The variables and pointer parameters that a function reads and writes, with a place that does so."""

    def __init__(self) -> None:
        self.reads: dict[Value, Spanned] = {}
        self.writes: dict[Value, Spanned] = {}

    def conflict(self, first: Value, second: Value) -> tuple[Spanned, Spanned] | None:
        """A write through one of two roots, and any access through the other."""
        for written, other in ((first, second), (second, first)):
            if written in self.writes and (access := self.writes.get(other) or self.reads.get(other)):
                return self.writes[written], access
        return None


def check_aliasing(functions: list[Function], facts: FactsByFunction) -> Iterator[Problem]:
    """`functions` must have callees first."""
    # Only what a function with a pointer parameter does, itself or through its callees, can matter.
    relevant = {function for function in functions if any(isinstance(p.type, Pointer) for p in function.params)}
    if not relevant:
        return
    for function in reversed(functions):
        if function in relevant:
            relevant.update(call.callee for call, _ in facts[function].calls)
    # Likewise a module-scope variable has a second name only if it is passed somewhere.
    passed = {root_of(arg) for own in facts.values() for call, _ in own.calls for arg in call.args}
    summaries: dict[Function, _Accesses] = {}
    for function in functions:
        for call, node in facts[function].calls:
            if call.callee in relevant and (problem := _check_call(call, node, summaries[call.callee])):
                yield problem
        if function in relevant:
            summaries[function] = _summarise(function, facts[function].dropped, summaries, passed)


def _summarise(
    function: Function, dropped: list[Block], summaries: dict[Function, _Accesses], passed: set[Value]
) -> _Accesses:
    def record(accesses: dict[Value, Spanned], pointer: Value, at: Spanned) -> None:
        root = root_of(pointer)
        if isinstance(root, Param) or (isinstance(root, Global) and root in passed):
            accesses.setdefault(root, at)

    found = _Accesses()
    for block in (function.body, *dropped):
        for inst in instructions(block):
            if isinstance(inst, Call):
                callee = summaries[inst.callee]
                arguments: dict[Value, Value] = dict(zip(inst.callee.params, inst.args, strict=True))
                for own, inherited in ((found.reads, callee.reads), (found.writes, callee.writes)):
                    for root, at in inherited.items():
                        record(own, arguments.get(root, root), at)
                continue
            if inst.op.effects & ops.READS:
                record(found.reads, inst.args[0], place_of(inst.span))
            if inst.op.effects & ops.WRITES:
                record(found.writes, inst.args[0], place_of(inst.span))
    return found


def _check_call(call: Call, node: ast.Call, callee: _Accesses) -> Problem | None:
    names: dict[Value, list[Value]] = {}
    for param, arg, written in zip(call.callee.params, call.args, node.arguments, strict=True):
        if not isinstance(param.type, Pointer):
            continue
        root = root_of(arg)
        aliases = names.setdefault(root, [root] if isinstance(root, Global) else [])
        for alias in aliases:
            if conflict := callee.conflict(param, alias):
                other = "by name" if alias is root else f"through '{alias.name}'"
                message = f"this pointer to '{root.name}' is aliased: '{call.callee.name}' also uses it {other}"
                return Problem(message, written, ("it is written here", conflict[0]), ("and used here", conflict[1]))
        aliases.append(param)
    return None
