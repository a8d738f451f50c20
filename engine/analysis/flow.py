"""What the skeleton says: the conditions in force at each place, and where each value comes from.

This is the one place that works out what a variable holds. It only collects. What follows from a condition is
for the `fact` declarations of the rule library to say.
"""

from __future__ import annotations

import sys
from typing import Final, NamedTuple

from ..ir import Block, Branch, Call, Const, Function, Inst, Loop, Module, ShortCircuit, Switch, Term, Terms, Value, ops
from ..ir.terms import child_data
from ..ir.types import BOOL, VOID, WORD_INTEGERS, Pointer, Type, child_count, is_whole
from ..ir.walk import access_path, before_continue, falls_through, root_of
from ..recursion import recursive
from .privates import Privates

MAX_STORES: Final = 32
"""Of a private variable with more, nothing is known after a call that writes it. Each loop might read them all."""


class Context:
    """A stretch of a function in which one more condition is true, or which is one more loop deep.

    It starts in `block`, just after the instruction `after` or at the top. Contexts are numbered in order, and those
    within this one run from `number` to `last`. The outermost holds the whole module.
    """

    __slots__ = ("after", "block", "condition", "last", "loops", "number", "outer")

    def __init__(self, number: int, outer: Context | None, condition: Value | None, block: Block, after: Inst | None):
        self.number = number
        self.last = sys.maxsize
        self.outer = outer
        self.condition = condition
        self.block = block
        self.after = after
        self.loops: int = outer.loops + (condition is None) if outer else 0
        """How many loops are around it."""

    @staticmethod
    def outermost() -> Context:
        return Context(0, None, None, [], None)

    def encloses(self, other: Context) -> bool:
        return self.number <= other.number <= self.last

    def key(self, value: Value) -> object:
        """For a table by value and context. Most are in the outermost, and need no tuple."""
        return (value, self) if self.number else value


Alternatives = list[tuple[Value, Context]]


class Merge(Value):
    """One of several values, each as it was in its context. After a branch with two arms that end, that is `branch`."""

    __slots__ = ("alternatives", "branch")

    def __init__(self, type: Type, alternatives: Alternatives, branch: Branch | None = None) -> None:
        super().__init__(type)
        self.alternatives = alternatives
        self.branch = branch


class Counter(Merge):
    """What a variable holds at the top of a loop: its first alternative on entry, and its second after that.

    After the loop it is what the variable held at the top of the last round.
    """

    __slots__ = ("loop",)

    def __init__(self, loop: Loop, first: Value, entry: Context) -> None:
        super().__init__(first.type, [(first, entry)])
        self.loop = loop


class Stride(NamedTuple):
    """`counter + offset`, where the counter starts at `first` and each round adds `step`, all modulo 2^32."""

    counter: Counter
    offset: int
    first: Value
    step: int


class Passed(Merge):
    """A parameter, or a private variable at the start of a function. It has one alternative for each call, in order."""

    __slots__ = ()


class Unknown(Value):
    """What a variable holds after a store to a part of it that is not followed, or a call that may change it."""

    __slots__ = ()


def part_of(terms: Terms, whole: Value, index: int) -> Value:
    """A lane, member or element."""
    type = whole.type.child(index)
    if isinstance(whole, Const) and 0 <= index < (child_count(whole.type) or 0):
        return terms.const(type, child_data(whole.type, whole.data, index))
    return terms.term(ops.INDEX, type, (whole, terms.u32(index % 2**32)))


class Flow:
    """Of the whole module, or of `only` one function, which then knows no parameters, calls or private variables."""

    def __init__(self, module: Module, only: Function | None = None) -> None:
        self.terms = module.terms
        self.everywhere = self._context = Context.outermost()
        self.contexts = [self.everywhere]
        self.context_of: dict[Value, Context] = {}
        """For each instruction."""
        self.origin: dict[Value, Value] = {}
        """What each `let`, parameter, call, `&&`, `||` and load of a variable at constant indices is equal to."""
        self.store_of: dict[Value, Inst] = {}
        """For each load that sees what one store or `var` put there, which is then in scope."""
        self.counters: dict[Loop, list[Counter]] = {}
        self._holds: dict[Value, tuple[Value, Inst | None]] = {}
        self._stored: dict[Inst, dict[Value, None]] = {}
        self._exits: dict[Value, list[Value]] = {}
        """What each variable that the nearest loop or switch changes may hold when that is left."""
        self._returned: Alternatives = []
        self._results: dict[Function, Merge] = {}
        self._arguments: dict[Value, Alternatives] = {}
        self._privates = Privates(None if only else module)
        self._passed: dict[tuple[Function, Value], Alternatives] = {}
        """What each private variable holds where a function is called."""
        self._ever = {
            variable: Merge(first.type, [(first, self.everywhere)])
            for variable, first in self._privates.initial.items()
        }
        """All that each is ever given."""
        for function in [only] if only else module.functions:
            self._function(function)
        for ever in self._ever.values():
            if len(ever.alternatives) > MAX_STORES:
                ever.alternatives = [(Unknown(ever.type), self.everywhere)]
            self.terms.back_edges.append(ever.alternatives)
        # Without an entry point the module is a library, whose callers are not all here.
        if module.entry_points and not only:
            self.origin.update({param: Passed(param.type, passed) for param, passed in self._arguments.items()})

    def stride(self, value: Value, loop: Loop) -> Stride | None:
        """If `value` is a word that follows a counter of `loop`. The step is the one nearest to zero."""
        counter, offset = self._less_constants(value)
        if not isinstance(counter, Counter) or counter.loop is not loop or counter.type not in WORD_INTEGERS:
            return None
        (first, _), (following, _) = counter.alternatives
        previous, step = self._less_constants(following)
        return Stride(counter, offset, first, (step + 2**31) % 2**32 - 2**31) if previous is counter else None

    def _less_constants(self, value: Value) -> tuple[Value, int]:
        """What it comes from by changes of sign and by adding constants, and their sum."""
        total = 0
        while isinstance(value := self.origin.get(value, value), Term) and value.type in WORD_INTEGERS:
            if value.op in (ops.ADD, ops.SUB) and isinstance(constant := value.args[1], Const):
                total += constant.data if value.op is ops.ADD else -constant.data
            elif value.op not in (ops.CONVERT, ops.BITCAST) or value.args[0].type not in WORD_INTEGERS:
                break
            value = value.args[0]
        return value, total

    def _function(self, function: Function) -> None:
        self._holds, self._returned = {}, []
        for variable in self._privates.used_by.get(function, ()):
            first = self._privates.initial[variable]
            passed = self._passed[function, variable] = [(first, self.everywhere)] if function.stage else []
            self._holds[variable] = Passed(first.type, passed), None
        self._block(function.body)
        self._leave(self.everywhere)
        if function.result is not VOID:
            if falls_through(function.body, loops_end=True):  # A loop that is cut short gives zero.
                self._returned.append((self.terms.zero(function.result), self.everywhere))
            self._results[function] = Merge(function.result, self._returned)

    def _enter(self, condition: Value | None, block: Block, after: Inst | None = None) -> None:
        if not isinstance(condition, Const):
            self._context = Context(len(self.contexts), self._context, condition, block, after)
            self.contexts.append(self._context)

    def _assume(self, condition: Value, truth: bool, block: Block, after: Inst | None = None) -> None:
        is_plain = truth or isinstance(condition, Const)
        self._enter(condition if is_plain else self.terms.term(ops.NOT, BOOL, (condition,)), block, after)

    def _leave(self, outer: Context) -> None:
        while self._context is not outer and self._context.outer:
            self._context.last = len(self.contexts) - 1
            self._context = self._context.outer

    @recursive
    def _block(self, block: Block, part: Block | None = None) -> None:
        """Stays in the context that holds at its end."""
        for inst in block if part is None else part:
            self.context_of[inst] = self._context
            if step := _STEPS.get(inst.op):
                step(self, inst, block)
            elif inst.args:
                self._forget(inst)

    def _stores(self, inst: Inst) -> dict[Value, None]:
        """The variables that `inst`, or anything within it, may change."""
        found: dict[Value, None] = {}
        self._add_stores(inst, found)
        return found

    def _add_stores(self, inst: Inst, found: dict[Value, None]) -> None:
        if inst.blocks:
            found.update(self._stored[inst] if inst in self._stored else self._stores_within(inst))
        elif inst.op is not ops.LOAD:
            for arg in inst.args:
                if isinstance(arg.type, Pointer):
                    found[root_of(arg)] = None
            for variable in self._privates.stored_by.get(inst.callee, ()) if isinstance(inst, Call) else ():
                found[variable] = None

    @recursive
    def _stores_within(self, inst: Inst) -> dict[Value, None]:
        found = self._stored[inst] = {}
        for block in inst.blocks:
            for inner in block:
                self._add_stores(inner, found)
        return found

    def _forget(self, inst: Inst) -> None:
        for variable, (old, _) in self._changed_by(inst).items():
            ever = self._ever.get(variable)
            self._holds[variable] = Merge(old.type, [(ever, self.everywhere)]) if ever else Unknown(old.type), None

    def _changed_by(self, inst: Inst) -> dict[Value, tuple[Value, Inst | None]]:
        stores = self._stores(inst) if self._holds else {}
        return {variable: self._holds[variable] for variable in stores if variable in self._holds}

    def _var(self, inst: Inst, block: Block) -> None:
        assert isinstance(inst.type, Pointer)
        self._holds[inst] = inst.args[0] if inst.args else self.terms.zero(inst.type.store), inst

    def _let(self, inst: Inst, block: Block) -> None:
        # No rule may see through it, so only its range carries over.
        self.origin[inst] = Merge(inst.type, [(inst.args[0], self._context)])

    def _load(self, inst: Inst, block: Block) -> None:
        variable, indices = access_path(inst.args[0])
        value, store = self._holds.get(variable) or (self._privates.fixed.get(variable), None)
        if value:
            for at, index in enumerate(indices):
                if not isinstance(index, Const):
                    if isinstance(value, Const) and at == len(indices) - 1:
                        entry = self.terms.term(ops.INDEX, inst.type, (value, index))
                        self.origin[inst] = Merge(inst.type, [(entry, self.everywhere)])
                    return
                value = part_of(self.terms, value, index.data)
            self.origin[inst] = value
            if store:
                self.store_of[inst] = store

    def _store(self, inst: Inst, block: Block) -> None:
        place, value = inst.args
        variable = root_of(place)
        if variable not in self._holds:
            return
        if place is not variable:
            value = self._with_part(self._holds[variable][0], place, value)
        self._holds[variable] = value, inst if place is variable else None
        if variable in self._ever:
            self._ever[variable].alternatives.append((value, self._context))

    def _with_part(self, old: Value, place: Value, new: Value) -> Value:
        """Only the lanes of integers and bools are followed."""
        count, indices = old.type.lanes, access_path(place)[1]
        index = indices[0] if indices and place.depth == 1 else None
        if not (isinstance(index, Const) and 0 <= index.data < count and is_whole(old.type)):
            return Unknown(old.type)
        if isinstance(old, Term) and old.op is ops.CONSTRUCT and len(old.args) == count:
            lanes = list(old.args)
        else:
            lanes = [part_of(self.terms, old, lane) for lane in range(count)]
        lanes[index.data] = new
        return self.terms.term(ops.CONSTRUCT, old.type, tuple(lanes))

    def _call(self, inst: Inst, block: Block) -> None:
        assert isinstance(inst, Call)
        for param, argument in zip(inst.callee.params, inst.args, strict=True):
            self._arguments.setdefault(param, []).append((argument, self._context))
        for variable in self._privates.used_by.get(inst.callee, ()):
            self._passed[inst.callee, variable].append((self._holds[variable][0], self._context))
        if (result := self._results.get(inst.callee)) and result.alternatives:
            self.origin[inst] = Merge(inst.type, [(result, self.everywhere)])
        self._forget(inst)

    def _return(self, inst: Inst, block: Block) -> None:
        self._returned += [(value, self._context) for value in inst.args]

    def _branch(self, inst: Inst, block: Block) -> None:
        assert isinstance(inst, Branch)
        outer, before = self._context, self._changed_by(inst)
        ends: dict[bool, tuple[dict[Value, Value], Context]] = {}
        for truth, arm in zip((True, False), inst.arms, strict=True):
            if arm or before:
                self._assume(inst.args[0], truth, arm)
                if arm:
                    self._block(arm)
            if not arm or falls_through(arm, loops_end=True):
                ends[truth] = {variable: self._holds[variable][0] for variable in before}, self._context
            self._holds.update(before)
            self._leave(outer)
        for variable, (old, _) in before.items() if ends else ():
            alternatives = [(held[variable], context) for held, context in ends.values()]
            self._holds[variable] = Merge(old.type, alternatives, inst if len(ends) == 2 else None), None
        if len(ends) == 1:
            self._assume(inst.args[0], True in ends, block, inst)

    def _short_circuit(self, inst: Inst, block: Block) -> None:
        """Where the right operand is skipped, no value that it might have had changes the result."""
        assert isinstance(inst, ShortCircuit)
        self._branch(inst, block)
        self.origin[inst] = self.terms.term(ops.AND if inst.is_and else ops.OR, BOOL, (inst.args[0], inst.right))

    def _switch(self, inst: Inst, block: Block) -> None:
        assert isinstance(inst, Switch)
        outer, before, [selector] = self._context, self._changed_by(inst), inst.args
        outer_exits, self._exits = self._exits, {variable: [] for variable in before}
        for case, arm in zip(inst.cases, inst.blocks, strict=True):
            if not case.default and not isinstance(selector, Const):
                for relation, bound in ((ops.GE, min(case.values)), (ops.LE, max(case.values))):
                    self._enter(
                        self.terms.term(relation, BOOL, (selector, self.terms.const(selector.type, bound))), arm
                    )
            self._block(arm)
            self._break(inst, arm)
            self._holds.update(before)
            self._leave(outer)
        self._join_exits(outer_exits)

    def _break(self, inst: Inst, block: Block) -> None:
        for variable, values in self._exits.items():
            values.append(self._holds[variable][0])

    def _join_exits(self, outer_exits: dict[Value, list[Value]]) -> None:
        """The conditions at each exit are not used, since bounding a loop adds an exit beside its test."""
        for variable, values in self._exits.items():
            alternatives = [(value, self._context) for value in dict.fromkeys(values)]
            self._holds[variable] = Merge(values[0].type, alternatives), None
        self._exits = outer_exits

    def _loop(self, inst: Inst, block: Block) -> None:
        assert isinstance(inst, Loop)
        entry, body = self._context, inst.body
        counters = {variable: Counter(inst, first, entry) for variable, (first, _) in self._changed_by(inst).items()}
        self._enter(None, body)
        for variable, counter in counters.items():
            self._holds[variable] = counter, None
        self.counters[inst] = list(counters.values())
        outer_exits, self._exits = self._exits, {variable: [counter] for variable, counter in counters.items()}

        # Only what comes before the first `continue` is sure to have run when the continuing block does.
        sure = before_continue(body)
        self._block(body, body[:sure])
        certain = self._context
        self._block(body, body[sure:])
        self._leave(certain)
        for skippable in body[sure:]:
            self._forget(skippable)
        self._block(inst.continuing)

        for variable, counter in counters.items():
            counter.alternatives.append((self._holds[variable][0], self._context))
            self.terms.back_edges.append(counter.alternatives)
        self._leave(entry)
        self._join_exits(outer_exits)

    def _break_if(self, inst: Inst, block: Block) -> None:
        self._break(inst, block)
        self._assume(inst.args[0], False, block, inst)


_STEPS: Final = {
    ops.VAR: Flow._var,
    ops.LET: Flow._let,
    ops.LOAD: Flow._load,
    ops.STORE: Flow._store,
    ops.CALL: Flow._call,
    ops.RETURN: Flow._return,
    ops.IF: Flow._branch,
    ops.AND_THEN: Flow._short_circuit,
    ops.OR_ELSE: Flow._short_circuit,
    ops.SWITCH: Flow._switch,
    ops.LOOP: Flow._loop,
    ops.BREAK: Flow._break,
    ops.BREAK_IF: Flow._break_if,
}
