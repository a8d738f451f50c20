"""Symbolic execution of a function, with its calls inlined and its branches merged."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from ... import ir
from ...deadline import check_time
from ...diagnostics import Span
from ...ir import Block, Branch, Call, Function, Global, Inst, Loop, Op, ShortCircuit, Switch, ops
from ...ir.positions import first_place
from ...ir.walk import instructions
from ...recursion import recursive
from ...semantics.algebra import Datum
from ...semantics.symbolic import Sym
from .operations import Operations
from .state import Access, Collective, Need, Path, Pointer, Slot, State, joined
from .symbolic_values import Unproved
from .writes import EVENT, SYNCHRONISE, Usage, is_barrier

MAX_STEPS = 60_000
MAX_ROUNDS = 260
"""The most rounds of one loop that are unrolled."""


@dataclass
class Exits:
    """The states that have left a block by a jump."""

    breaks: list[State] = field(default_factory=list)
    continues: list[State] = field(default_factory=list)
    returns: list[State] = field(default_factory=list)


class Guide:
    """Sees what an executor does, and decides about loops. This one looks ahead: it keeps and proves nothing."""

    def settle(self, executor: Executor, inst: Inst, values: list[Datum], path: Path) -> list[Datum]:
        """The arguments to go on with."""
        return values

    def match(self, executor: Executor, span: Span, value: Datum) -> Datum:
        """The value to go on with, for the whole of the expression at that position."""
        return value

    def need(self, executor: Executor, inst: Inst, needs: Sequence[Need], path: Path) -> None:
        pass

    def access(self, inst: Inst, accesses: Sequence[Access]) -> None:
        pass

    def collective(self, executor: Executor, call: Collective) -> Datum:
        """Its result."""
        return executor.values.fresh(call.type)

    def is_dropped(self, loop: Loop) -> bool:
        """Whether the other side has done away with it."""
        return False

    def loop(self, executor: Executor, loop: Loop, state: State) -> Exits:
        """Every way out of the loop, after any number of rounds."""
        return executor.round(loop, executor.forget(state, executor.changed_by(loop, state)))[1]


class Executor:
    def __init__(self, operations: Operations, usage: Usage, guide: Guide, unroll: bool) -> None:
        self.operations = operations
        self.values = operations.values
        self.inputs = operations.inputs
        self.usage = usage
        self.guide = guide
        operations.collective = lambda call: self.guide.collective(self, call)
        self.unroll = unroll
        self.calls: tuple[Span | int | None, ...] = ()
        """The calls that lead here, and the round of each unrolled loop."""
        self.locals: dict[ir.Value, Datum] = {}
        """Instructions and parameters, and the terms that have been worked out in the blocks that are open."""
        self._terms: list[tuple[ir.Term, Datum | None]] = []
        self._result = Slot("", ir.types.VOID)
        self._steps = 0
        self._constant_tests: set[Inst] = set()

    def call(self, function: Function, args: Sequence[Datum], state: State) -> tuple[State | None, Datum]:
        outer = self.locals, self._terms, self._result
        passed = map(self.operations.narrowed, (param.type for param in function.params), args)
        self.locals, self._terms = dict(zip(function.params, passed, strict=True)), []
        self._result, exits = Slot("", function.result), Exits()
        fallen = self.block(function.body, state, exits)
        end = joined(self.values, [*exits.returns, fallen])
        result = None
        if end:
            result = end.slots.pop(self._result, None)
            for value, pointer in self.locals.items():
                if isinstance(value, Inst) and value.op is ops.VAR:
                    end.slots.pop(pointer.slot, None)
        self.locals, self._terms, self._result = outer
        return end, result

    @recursive
    def value(self, value: ir.Value, within: Span | None = None) -> Datum:
        """`within` is the `first_place` of the term that uses it."""
        if (found := self.locals.get(value)) is not None:
            return found
        if not isinstance(value, ir.Term):
            return self.operations.fixed(value)
        if value.op is ops.PIN:
            return self._remember(value, self.value(value.args[0], within))
        place = first_place(value)
        found = self.operations.perform(value, [self.value(arg, place) for arg in value.args])
        if place and place != within and value.type.scalar:
            found = self.guide.match(self, place, found)
        return self._remember(value, found)

    def _remember(self, term: ir.Term, value: Datum) -> Datum:
        self._terms.append((term, self.locals.get(term)))
        self.locals[term] = value
        return value

    @recursive
    def block(self, block: Block, state: State | None, exits: Exits) -> State | None:
        mark = len(self._terms)
        for inst in block:
            if state is None:
                break
            state = self._step(inst, state, exits)
        # What has been proved of a term, or asked of it, holds only on the paths through this block.
        while len(self._terms) > mark:
            term, self.locals[term] = self._terms.pop()
        return state

    def _step(self, inst: Inst, state: State, exits: Exits) -> State | None:
        check_time()
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise Unproved(f"it takes more than {MAX_STEPS} statements, with calls inlined")
        op, operations = inst.op, self.operations
        operations.state = state
        args = [self.value(arg) for arg in inst.args]
        if args and op is not ops.DEFINE and op.effects != ops.CONVERGENT:
            args = self.guide.settle(self, inst, args, state.path)
            for arg, settled in zip(inst.args, args, strict=True):
                if isinstance(arg, ir.Term) and self.locals[arg] is not settled:
                    self._remember(arg, settled)
        if op is ops.UNREACHABLE:
            operations.needs.append(Need(self.values.false, "a place marked as unreachable is never reached"))
        elif op not in _STATEMENTS:
            self.locals[inst] = self._operate(inst, args, state)
        if operations.needs:
            needs, operations.needs = operations.needs, []
            self.guide.need(self, inst, needs, state.path)
        if operations.accesses:
            accesses, operations.accesses = operations.accesses, []
            self.guide.access(inst, accesses)

        if isinstance(inst, ShortCircuit):
            return self._short_circuit(inst, args[0], state, exits)
        if op is ops.IF or op is ops.BREAK_IF:
            return self._if(inst, args[0], state, exits)
        if isinstance(inst, Switch):
            return self._switch(inst, args[0], state, exits)
        if isinstance(inst, Loop):
            return self._loop(inst, state, exits)
        if isinstance(inst, Call):
            calls, self.calls = self.calls, (*self.calls, inst.span)
            end, self.locals[inst] = self.call(inst.callee, args, state)
            self.calls = calls
            return end
        if op in ops.TERMINATORS:
            if args:
                state.slots[self._result] = args[0]
            {ops.BREAK: exits.breaks, ops.CONTINUE: exits.continues, ops.RETURN: exits.returns}.get(op, []).append(
                state
            )
            return None
        if op is ops.VAR:
            assert isinstance(inst.type, ir.types.Pointer)
            slot = Slot(inst.name or "", inst.type.store)
            self.locals[inst] = Pointer(slot)
            state.slots[slot] = args[0] if args else self.values.lift(slot.type, None)
        elif op is ops.DISCARD:
            state.slots[self.inputs.discarded] = self.values.true
        elif op in (ops.LET, ops.DEFINE, ops.RIGHT_OPERAND):
            self.locals[inst] = args[0]
        return state

    def _operate(self, inst: Inst, args: list[Datum], state: State) -> Datum:
        if is_barrier(inst.op):
            # What a barrier leaves depends on all that it sees, so the sides must agree on that to go on alike.
            slots = [*self.operations.shared, self.inputs.history]
            agreed = self.guide.settle(self, inst, [state[slot] for slot in slots], state.path)
            state.slots.update(zip(slots, agreed, strict=True))
        return self.operations.perform(inst, args)

    def _if(self, inst: Inst, condition: Sym, state: State, exits: Exits) -> State | None:
        if condition.is_constant:
            self._constant_tests.add(inst)
        yes, no = state.under(condition), state.under(self.values.not_(condition))
        if not isinstance(inst, Branch):
            exits.breaks += [yes] if yes else []
            return no
        return joined(self.values, [self.block(inst.arms[0], yes, exits), self.block(inst.arms[1], no, exits)])

    def _short_circuit(self, inst: ShortCircuit, left: Sym, state: State, exits: Exits) -> State | None:
        end = self._if(inst, left, state, exits)
        right = self.locals.pop(inst.block[-1], left)
        self.locals[inst] = self.values.merge(left, *((right, left) if inst.is_and else (left, right)))
        return end

    def _switch(self, switch: Switch, selector: Sym, state: State, exits: Exits) -> State | None:
        values, inner = self.values, Exits([], exits.continues, exits.returns)
        integers = values.of(selector.kind)
        rest: State | None = state
        for case, block in sorted(zip(switch.cases, switch.blocks, strict=True), key=lambda pair: pair[0].default):
            if rest:
                matches = values.any(integers.eq(selector, integers.const(number)) for number in case.values)
                taken = values.true if case.default else matches
                chosen, rest = rest.under(taken), rest.under(values.not_(taken))
                end = self.block(block, chosen, inner)
                inner.breaks += [end] if end else []
        return joined(values, inner.breaks)

    def round(self, loop: Loop, state: State) -> tuple[State | None, Exits]:
        """The state in which the next round starts, and the ways out of this one."""
        exits = Exits()
        end = self.block(loop.body, state, exits)
        return self.block(loop.continuing, joined(self.values, [*exits.continues, end]), exits), exits

    def _loop(self, loop: Loop, state: State, exits: Exits) -> State | None:
        if self.guide.is_dropped(loop):
            if not any(inst.op is ops.RETURN for inst in instructions(loop.body)):
                return self.forget(state, self.changed_by(loop, state))
            with self.guided_by(Guide()):
                found = self.guide.loop(self, loop, state)
        else:
            found = (self._unrolled(loop, state) if self.unroll else None) or self.guide.loop(self, loop, state)
        exits.returns += found.returns
        return joined(self.values, found.breaks)

    def _unrolled(self, loop: Loop, state: State) -> Exits | None:
        looking_ahead = type(self.guide) is Guide
        if not looking_ahead:
            with self.guided_by(Guide()):
                if not self._unrolled(loop, state):
                    return None
        tests = [inst for block in loop.blocks for inst in block if is_test(inst)]
        total = Exits()
        current: State | None = State(state.path, dict(state.slots))
        calls = self.calls
        for number in range(MAX_ROUNDS):
            assert current
            self._constant_tests.difference_update(tests)
            self.calls = (*calls, number)
            current, exits = self.round(loop, current)
            self.calls = calls
            total.breaks += exits.breaks
            total.returns += exits.returns
            if current is None:
                return total
            if looking_ahead and self._constant_tests.isdisjoint(tests):
                return None
        if not looking_ahead:
            raise Unproved("a loop could not be unrolled")
        return None

    @contextmanager
    def guided_by(self, guide: Guide) -> Iterator[None]:
        outer, self.guide = self.guide, guide
        yield
        self.guide = outer

    def changed_by(self, loop: Loop, state: State) -> list[Slot]:
        """The slots that exist before the loop and that it may change."""
        inputs = self.inputs
        slots: list[Slot] = []
        for item in self.usage.written(loop.blocks):
            if item is SYNCHRONISE:
                slots += [*self.operations.shared, *self.operations.unseen]
            elif isinstance(item, Op):
                slots.append(inputs.history if item is EVENT else inputs.discarded)
            elif isinstance(item, Global) or item in self.locals:
                slot = self.value(item).slot
                slots += [
                    slot,
                    *[inputs.strayed] * (not self.values.strict),
                    *([inputs.contents(slot)] if slot.key else []),
                ]
        return [slot for slot in dict.fromkeys(slots) if state[slot] is not None and slot.type.size]

    def forget(self, state: State, slots: Sequence[Slot]) -> State:
        return State(state.path, {**state.slots, **{slot: self.values.fresh(slot.type) for slot in slots}})


def is_test(inst: Inst) -> bool:
    return isinstance(inst, Branch) or inst.op is ops.BREAK_IF


_STATEMENTS = frozenset(
    {
        ops.VAR,
        ops.LET,
        ops.MARK,
        ops.DEFINE,
        ops.CALL,
        ops.IF,
        ops.AND_THEN,
        ops.OR_ELSE,
        ops.RIGHT_OPERAND,
        ops.SWITCH,
        ops.LOOP,
        ops.BREAK_IF,
        ops.DISCARD,
        *ops.TERMINATORS,
    }
)
