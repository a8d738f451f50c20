"""One invocation, as a generator that stops wherever it must wait for others."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from .. import ir
from ..deadline import check_time
from ..diagnostics import Span
from ..ir import (
    Block,
    Branch,
    Call,
    Const,
    Function,
    Global,
    Inst,
    Loop,
    Node,
    Op,
    Override,
    ShortCircuit,
    Switch,
    Term,
    Type,
    ops,
)
from ..ir.types import Pointer, Texture
from ..recursion import SHALLOW, deeper
from ..semantics.algebra import Datum
from ..semantics.concrete import CONCRETE
from ..semantics.expansions import COMBINING, expansion
from ..semantics.meanings import lift
from ..semantics.overloads import by_role
from . import textures, undefined
from .memory import LARGEST_VARIABLE, Endless, Memory, Place, RunError, Undefined
from .ports import is_shared
from .races import Touch
from .world import World, described

T = TypeVar("T")

_ACCESSES = (ops.LOAD, ops.STORE)
_COPIES = frozenset({ops.VAR, ops.LET, ops.DEFINE, ops.RIGHT_OPERAND, ops.CALL, ops.RETURN})


class Request(NamedTuple):
    """A barrier, derivative or subgroup operation, which is answered for all its invocations at once."""

    op: Op
    type: Type
    arg_types: tuple[Type, ...]
    args: Sequence[Datum]
    inst: Inst | None = None


class Event(NamedTuple):
    """Something that other invocations can notice, other than a plain store."""

    op: Op
    args: tuple[Datum, ...]
    span: Span | None


Running: TypeAlias = Generator["Request | Running[Datum] | None", Datum, T]
"""It yields a request, a block that is to run to its end first, or None to offer the others a turn."""
Turns: TypeAlias = Generator[Request | None, Datum, None]


def starts_unwritten(variable: Inst) -> bool:
    return any(isinstance(arg, Inst) and arg.op is ops.UNDEFINED for arg in variable.args)


def shows_arguments(inst: Inst) -> bool:
    """Whether they could have an effect, rather than just being copied within the invocation."""
    return not _is_own(inst.args[0].type) if inst.op is ops.STORE else inst.op not in _COPIES


def _is_own(pointer: Type) -> bool:
    return pointer.space in ("function", "private")


class _Frame:
    __slots__ = ("result", "terms", "values")

    def __init__(self, values: dict[ir.Value, Datum]) -> None:
        self.values = values
        self.terms: dict[ir.Value, Datum] = {}
        self.result: Datum = None


class Invocation:
    def __init__(self, world: World, variable: Callable[[Invocation, Global], Datum], number: int) -> None:
        self.world = world
        self.number = number
        self.globals: dict[Global, Datum] = {}
        self.position: list[int] = []
        """Where it stands, such that of two invocations the one that is behind has the lesser."""
        self.helper = False
        self.discarded: Span | bool = False
        self.events: list[Event] = []
        self.result: Datum = None
        self.returned: Span | None = None
        self._variable = variable
        self._frame = _Frame({})
        self._inst: Inst | None = None

    @property
    def _span(self) -> Span | None:
        return self._inst.span if self._inst else None

    def run(self, function: Function, args: Sequence[Datum]) -> Turns:
        """Open blocks wait in a list. In a chain of `yield from`, they would fill Python's stack."""
        pending, answer = [self._call(function, args)], None
        try:
            while pending:
                try:
                    wanted = pending[-1].send(answer)
                except StopIteration as end:
                    pending.pop()
                    answer = end.value
                    continue
                if wanted is None or isinstance(wanted, Request):
                    answer = yield wanted
                else:
                    pending.append(wanted)
                    answer = None
            undefined.demand_values([answer] if self.world.has_undefined and not self.discarded else [])
            self.result, self.returned = answer, self._span
        except Undefined as error:
            error.at = self._inst
            raise

    def value(self, value: ir.Value) -> Datum:
        frame, world = self._frame, self.world
        if (found := frame.values.get(value)) is not None or (found := frame.terms.get(value)) is not None:
            return found
        if isinstance(value, Term) and value.op is ops.PIN:
            found = self.value(value.args[0])
        elif isinstance(value, Term):
            world.steps_left -= 1
            compute = world.computes.get(value) or world.prepare(value)
            args = map(self.value, value.args) if value.depth < SHALLOW else deeper(self._values, value.args)
            if world.has_undefined:
                found = undefined.computed(compute, value.op, value.argument_types(), value.type, list(args))
            else:
                found = compute(*args)
        elif isinstance(value, Const):
            if value.type.size > LARGEST_VARIABLE // 64:
                raise RunError(f"a constant of the type {value.type} is too large for the interpreter")
            found = value.data if value.type.scalar else lift(CONCRETE, value.type, value.data)
        elif isinstance(value, Override):
            found = self.world.override(value, self.value)
        elif isinstance(value, Global):
            if value not in self.globals:
                self.globals[value] = self._variable(self, value)
            found = self.globals[value]
        else:
            return frame.values[value]
        frame.terms[value] = found
        return found

    def _values(self, values: Sequence[ir.Value]) -> list[Datum]:
        return [self.value(value) for value in values]

    def _call(self, function: Function, args: Sequence[Datum]) -> Running[Datum]:
        values: dict[ir.Value, Datum] = {}
        for param, arg in zip(function.params, args, strict=True):
            values[param] = arg.within(param.type.store) if isinstance(param.type, Pointer) else arg
        outer, self._frame = self._frame, _Frame(values)
        yield self._block(function.body)
        result, self._frame = self._frame.result, outer
        return result

    def _block(self, block: Block, *ranks: int) -> Running[Op | None]:
        """Gives the jump that left the block, if one did. `ranks` put it in order among its statement's blocks."""
        position, depth = self.position, len(self.position)
        position += (*ranks, 0)
        jump = None
        check_time()
        self.world.steps_left -= len(block) + 1
        if self.world.steps_left < 0:
            raise RunError(f"the shader is still running after {self.world.launch.max_steps} steps")
        self.world.visited.add(id(block))
        for position[-1], inst in enumerate(block):
            self._inst = inst
            # Most steps are loads and stores of local variables, which need no generator.
            if inst.op in _ACCESSES and inst.args[0].type.space == "function" and not self.world.launch.watchful:
                place, type = self.value(inst.args[0]), inst.args[0].type.store
                if inst.op is ops.LOAD:
                    self._frame.values[inst] = place.load(type)
                else:
                    self._store(place, type, self.value(inst.args[1]), others_see=False)
            elif jump := (yield from self._step(inst)):
                break
        del position[depth:]
        return jump

    def _step(self, inst: Inst) -> Running[Op | None]:
        op, args, values = inst.op, list(map(self.value, inst.args)), self._frame.values
        if self.world.has_undefined and shows_arguments(inst):
            undefined.demand_values(args)
        if isinstance(inst, Branch):
            jump: Op | None = yield self._block(inst.arms[not args[0]], not args[0])
            if isinstance(inst, ShortCircuit):
                values[inst] = values.pop(inst.block[-1], args[0])
            return jump
        if isinstance(inst, Switch):
            ranks = [(args[0] in case.values, case.default) for case in inst.cases]
            chosen = ranks.index(max(ranks))
            jump = yield self._block(inst.blocks[chosen], chosen)
            return None if jump is ops.BREAK else jump
        if isinstance(inst, Loop):
            return (yield from self._loop(inst))
        if op is ops.UNREACHABLE:
            raise Undefined("reaches a place that is marked as unreachable")
        if op in ops.TERMINATORS:
            self._frame.result = args[0] if args else None
            return op
        if op is ops.BREAK_IF:
            return ops.BREAK if args[0] else None
        if isinstance(inst, Call):
            values[inst] = yield from self._call(inst.callee, args)
        elif op is ops.VAR:
            assert isinstance(inst.type, Pointer)
            values[inst] = place = Memory(inst.name or "", inst.type.store, inst.type.store.size).whole()
            if starts_unwritten(inst) and self.world.launch.watchful:
                place.memory.mark_unwritten()
            elif args:
                place.store(inst.type.store, args[0])
        elif op is ops.UNDEFINED:
            values[inst] = self._undefined(inst.type)
        elif op is ops.DISCARD:
            self.helper, self.discarded = True, self.discarded or inst.span or True
        elif op in (ops.LET, ops.DEFINE, ops.RIGHT_OPERAND):
            values[inst] = args[0]
        elif op.traits & ops.SUBGROUP_MATRIX:
            values[inst] = yield Request(op, inst.type, (), args, inst)
        elif op is not ops.MARK:
            values[inst] = yield from self._perform(op, inst.type, inst.argument_types(), args)
        return None

    def _undefined(self, type: Type) -> Datum:
        if not self.world.launch.watchful:
            return Memory("", type, type.size).filled(self.world.launch.filler).whole().load(type)
        self.world.has_undefined = True
        return undefined.no_value(type)

    def _state(self) -> object:
        """All that the rest of a loop depends on, unless another invocation gets a turn."""
        held = [*self._frame.values.items(), *self.globals.items()]
        own = [found.memory for value, found in held if _is_own(value.type) and not isinstance(value, Term)]
        return self.world.changes, self.helper, [(bytes(one.data), bytes(one.marks or b"")) for one in own]

    def _loop(self, loop: Loop) -> Running[Op | None]:
        rounds, jump, earlier = 0, None, None
        while jump in (None, ops.CONTINUE):
            rounds += 1
            if self.world.launch.watchful and rounds > 1:
                # Brent's way to find a cycle: compare with the last round whose number is a power of two.
                if (state := self._state()) == earlier:
                    self._inst = loop
                    raise Endless("has a loop that never ends: a round starts just as an earlier one did")
                earlier = state if rounds.bit_count() == 1 else earlier
            self._frame.terms.clear()
            jump = yield self._block(loop.body, rounds, 0)
            if jump in (None, ops.CONTINUE):
                jump = yield self._block(loop.continuing, rounds, 1)
        return None if jump is ops.BREAK else jump

    def _pattern(self, pattern: ir.Value, values: dict[ir.Value, Datum]) -> Running[Datum]:
        if pattern not in values:
            if isinstance(pattern, Node):
                args = []
                for arg in pattern.args:
                    args.append((yield from self._pattern(arg, values)))
                values[pattern] = yield from self._perform(pattern.op, pattern.type, pattern.argument_types(), args)
            else:
                values[pattern] = self.value(pattern)
        return values[pattern]

    def _perform(self, op: Op, type: Type, types: tuple[Type, ...], args: list[Datum]) -> Running[Datum]:
        if self.world.launch.schedule > 1 and op.effects & (ops.READS | ops.WRITES) and is_shared(types[0]):
            self.world.changes += 1
            yield None
        if (races := self.world.launch.races) and op in (ops.LOAD, ops.STORE) and types[0].space == "workgroup":
            races.touch(args[0], types[0].store.size, Touch(self.number, op is ops.STORE, self._span))
        if op is ops.LOAD and self.discarded and args[0].memory.marks:
            # A discarded fragment need not have written the outputs that it returns.
            args[0].memory.leave_unwritten_without_value()
            self.world.has_undefined = True
        if op.effects in (ops.PURE, ops.READS):
            return self.world.meaning(op, types, type)(*args)
        if op.name == "atomicStore" and args[0].memory.marks:
            # It means an exchange, which would read what may not be there yet.
            args[0].store(types[1], 0)
        if definition := expansion(op, type, types):
            values: dict[ir.Value, Datum] = dict(zip(definition.params, args, strict=True))
            return (yield from self._pattern(definition.results[0], values))
        if op is ops.STORE:
            self._store(args[0], types[1], args[1], not _is_own(types[0]))
        elif ops.BUILTINS.get(op.name) is not op and op is not ops.SUBGROUP_INVOCATION_ID:
            if not (self.helper and op.effects & ops.WRITES):
                self._record(op, args)
            return self.world.foreign(op, type)(*args)
        elif op.name == "workgroupUniformLoad":
            yield from self._perform(ops.BUILTINS["workgroupBarrier"], ir.types.VOID, (), [])
            loaded = args[0].load(type)
            yield from self._perform(ops.BUILTINS["workgroupBarrier"], ir.types.VOID, (), [])
            return loaded
        elif op.effects & ops.CONVERGENT:
            self._record(op, args)
            return (yield Request(op, type, types, args))
        elif op.traits & ops.ATOMIC:
            result = self._atomic(op, type, types, args)
            return self._undefined(type) if args[0].memory.is_stand_in and self.world.launch.watchful else result
        elif op in ops.TEXEL_ATOMICS:
            return 0 if self.helper else self._texel_atomic(op, type, types, args)
        elif not self.helper:
            assert isinstance(types[0], Texture) and types[0].format
            named = by_role(op, types, args)
            image, position = textures.address(args[0], named, clamped=False)
            if position is not None:
                image.texels[position] = textures.as_stored(types[0].format, named["value"])
                self.world.changes += 1
            elif not self.world.launch.checks.texel_stores:
                raise Undefined("stores a texel that is out of range")
        return None

    def _texel_atomic(self, op: Op, type: Type, types: tuple[Type, ...], args: list[Datum]) -> Datum:
        named = by_role(op, types, args)
        image, position = textures.address(args[0], named, clamped=False)
        if position is None:
            if self.world.launch.out_of_range == "undefined":
                raise Undefined("changes a texel that is out of range")
            return 0
        old = image.texels[position][0]
        image.texels[position] = self._updated(ops.TEXEL_ATOMICS[op], type, old, named["value"]), 0, 0, 1
        self.world.changes += image.texels[position][0] != old
        return old

    def _updated(self, kind: str, type: Type, old: Datum, value: Datum) -> Datum:
        return value if kind == "Exchange" else self.world.meaning(COMBINING[kind], (type, type), type)(old, value)

    def _record(self, op: Op, args: Sequence[Datum]) -> None:
        self.events.append(Event(op, tuple(map(described, args)), self._span))

    def _store(self, place: Place, type: Type, value: Datum, others_see: bool = True) -> None:
        if not (self.helper and place.memory.shared):
            self.world.steps_left -= type.size // 16
            data, part = place.memory.data, slice(place.offset, place.offset + type.size)
            old = others_see and data[part]
            place.store(type, value)
            self.world.changes += others_see and data[part] != old
            if place.memory.is_stand_in:
                self.world.stray = self.world.stray or (place.memory.name, self._span)
            place.memory.writes.pop(place.offset, None)
            place.memory.writes[place.offset] = type.size, self._span

    def _atomic(self, op: Op, type: Type, types: tuple[Type, ...], args: list[Datum]) -> Datum:
        kind, place = op.name.removeprefix("atomic"), args[0]
        scalar = types[-1] if len(types) > 1 else type
        if kind == "Load" or (kind == "Or" and args[1] == 0 and not self.helper):
            self._record(ops.BUILTINS["atomicLoad"], args[:1])
            return place.load(scalar)
        if self.helper:
            return (0, False) if kind == "CompareExchangeWeak" else 0.0 if scalar is ir.types.F32 else 0
        self._record(op, args)
        old = place.load(scalar)
        if kind == "CompareExchangeWeak":
            if old == args[1]:
                self._store(place, scalar, args[2])
            return old, old == args[1]
        self._store(place, scalar, self._updated(kind, scalar, old, args[1]))
        return old
