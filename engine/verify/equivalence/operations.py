"""What each operation does to a symbolic state."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ... import ir
from ...interpreter.ports import global_port, override_port, shape
from ...ir import Const, Global, Op, Override, Type, ops
from ...ir.types import BOOL, I32, U32, VOID, Array, Buffer, Member, Struct, smallest_size
from ...recursion import recursive
from ...semantics.algebra import Datum, map_scalars
from ...semantics.expansions import IDEMPOTENT, broadcast_in_words, expansion, extent_at_level
from ...semantics.meanings import Meaning, meaning, prepare_patterns
from ...semantics.symbolic import Sym
from ...semantics.uninterpreted import texture_arguments
from .byte_memory import BYTES, WORD
from .inputs import Inputs
from .problem import Problem
from .state import Access, Collective, Need, Pointer, Slot, State, Unclamped
from .symbolic_values import Address, Elements, Step, Unproved, child_type, scalars
from .writes import is_barrier

_DIMENSIONS = ops.BUILTINS["textureDimensions"]
_ATOMIC_LOAD, _BARRIER = ops.BUILTINS["atomicLoad"], ops.BUILTINS["workgroupBarrier"]
_EXCHANGED = Struct("", [Member("old_value", U32), Member("exchanged", BOOL)])
_MOST_UNCLAMPED = 3
_ELEMENTS = ir.types.array(U32, 1)
"""Stands for a binding array where an index is checked, since no device does that."""
_SMALL_VALUE = 1024
"""In bytes. The words of a larger one that nobody writes are not noted."""


class Operations:
    """One side's. `state` is where they take effect, and `needs` and `accesses` gather what they rely on and touch."""

    collective: Callable[[Collective], Datum]
    follows_stores = True
    """Whether it keeps track of what writable buffers hold."""

    def __init__(self, inputs: Inputs, shared: Sequence[Slot], unseen: Sequence[Slot], problem: Problem) -> None:
        """`shared` is the memory that other invocations see and change at a barrier. They only change `unseen`."""
        self.inputs = inputs
        self.values = inputs.values
        self.shared = shared
        self.unseen = unseen
        self.problem = problem
        self.state = State(inputs.start)
        self.needs: list[Need] = []
        self.accesses: list[Access] = []
        self._fixed: dict[ir.Value, Datum] = {}
        self._meanings: dict[tuple[Op, Type, tuple[Type, ...]], Meaning] = {}

    @recursive
    def fixed(self, value: ir.Value) -> Datum:
        """A value that is the same throughout: a constant, an override-expression, or a variable's address."""
        if value not in self._fixed:
            if isinstance(value, Const):
                found = self.values.lift(value.type, value.data)
            elif isinstance(value, Override):
                found = self._override(value)
            elif isinstance(value, Global):
                found = self.narrowed(value.type, self.inputs.pointer(self._variable(value)))
            else:
                assert isinstance(value, ir.Term)
                found = self.perform(value, [self.fixed(arg) for arg in value.args])
            self._fixed[value] = found
        return self._fixed[value]

    def _override(self, override: Override) -> Datum:
        port = override_port(override)
        if (known := self.problem.overrides.get(port.key)) is not None:
            return self.values.lift(override.type, known)
        if override.default is not None and port.key in self.problem.overrides:
            return self.fixed(override.default)
        given = self.inputs.value(port)
        if override.default is None:
            return given
        is_set = self.values.unknown(BOOL, Address(f"set {port.key}")) if override.settable else self.values.false
        return self.values.merge(is_set, given, self.fixed(override.default))

    def _variable(self, variable: Global) -> Slot:
        port = global_port(variable)
        if variable.space != "private" or not self.problem.before.function.stage:
            return self.inputs.slot(port, variable.space)
        initial = self.fixed(variable.initializer) if variable.initializer else self.values.lift(variable.store, None)
        return Slot(port.name, variable.store, initial, "private")

    def perform(self, node: ir.Node, args: Sequence[Datum]) -> Datum:
        call = node.args[0] if node.op.name in IDEMPOTENT else None
        # A call's result is in scope only for invocations that took part in it.
        if isinstance(call, ir.Inst) and call.op.traits & ops.SAME_IN_SUBGROUP:
            return args[0]
        result = self.meaning(node.op, node.argument_types(), node.type)(*args)
        for name, holds in self.values.requirements:
            self.needs.append(Need(holds, f"the precondition of '{name}' holds"))
        self.values.requirements.clear()
        return result

    def meaning(self, op: Op, types: tuple[Type, ...], type: Type) -> Meaning:
        key = (op, type, types)
        if key not in self._meanings:
            if op is ops.INDEX:
                self._meanings[key] = partial(self._index, types[0])
            elif op is ops.CONVERT and isinstance(type, ir.types.Pointer):
                self._meanings[key] = partial(self.narrowed, type)
            elif op is ops.CONSTRUCT and isinstance(type, Array):
                self._meanings[key] = lambda *parts: self.values.listed(type, parts)
            else:
                self._meanings[key] = meaning(self.values, op, types, type, self._otherwise)
        return self._meanings[key]

    def _otherwise(self, op: Op, types: tuple[Type, ...], type: Type) -> Meaning:
        if definition := expansion(op, type, types) or broadcast_in_words(op, types):
            run = prepare_patterns(self.values, self.meaning, definition.params, definition.results)
            return lambda *args: run(*args)[definition.results[0]]
        store = types[0].store if types and isinstance(types[0], ir.types.Pointer) else type
        plain: dict[str, Meaning] = {
            "load": partial(self._read, store),
            "store": partial(self._write, store),
            "access": partial(self._access, store),
            "arrayLength": partial(self._length, store),
            "workgroupUniformLoad": partial(self._uniform_load, store),
            "bufferLength": self._end,
            **dict.fromkeys(("bufferView", "bufferArrayView"), partial(self._view, type.store)),
        }
        if op.name in plain:
            return plain[op.name]
        if op is ops.ELEMENT:
            return partial(self._element, types[0])
        if op is ops.ELEMENT_COUNT:
            return lambda array: self.inputs.element_count(array.slot)
        if isinstance(type, ir.types.Pointer):
            if not isinstance(type.store, ir.types.Atomic) or op.effects:
                raise Unproved(f"proofs do not cover '{op}'")
            return lambda base, *args: Pointer(base.slot, (*base.steps, *scalars(args)), made_by=op.name)
        spelled: Callable[[Sequence[Datum]], Sequence[Datum]] = list
        if op.traits & ops.TEXTURE and ops.BUILTINS.get(op.name) is op:

            def spelled(args: Sequence[Datum]) -> Sequence[Datum]:
                return list(texture_arguments(self.values, op, types, args).values())

            if self.problem.guarded and op is _DIMENSIONS and len(types) == 2:
                return partial(self._size_of_level, types[:1], type)
            if not op.effects:
                return lambda *args: self.inputs.texture_function(op, type, spelled(args))

        if op.effects == ops.CONVERGENT:
            return lambda *args: self._collective(op, type, spelled(args))
        if op.traits & ops.ATOMIC and isinstance(store, ir.types.Atomic):
            return partial(self._atomically, op, type, store)
        if op.effects & (ops.CONVERGENT | ops.SYNCHRONISES):
            return lambda *args: self._event(op, type, spelled(args))
        writable = bool(types) and types[0].is_writable
        return lambda *args: self._opaque(op, type, spelled(args), writable)

    def _size_of_level(self, texture_type: tuple[Type, ...], type: Type, texture: Pointer, level: Sym) -> Datum:
        """In guarded code the level exists, so its size follows from that of the first."""
        u32, level = self.values.u32, self.values.unsigned(level)
        levels = self.meaning(ops.BUILTINS["textureNumLevels"], texture_type, U32)(texture)
        self.needs.append(Need(u32.lt(level, levels), "a level is in range"))
        whole = self.meaning(_DIMENSIONS, texture_type, type)(texture)
        return map_scalars(lambda extent: extent_at_level(u32, extent, level), whole)

    def _step(self, type: Type, index: Sym, length: Callable[[], Sym], array: str = "") -> tuple[Step, Sym]:
        """The index as a step, and whether it is in range."""
        if isinstance(type, Struct):
            return index.payload, self.values.true
        index = self.values.unsigned(index)
        inside = self.values.u32.lt(index, length())
        if inside is not self.values.true:
            self.needs.append(Need(inside, "an index is in range", (index, length()), array))
        return index, inside

    def _length(self, type: Type, pointer: Pointer | None = None) -> Sym:
        count = type.count
        if isinstance(count, Override):
            return self.values.unsigned(self.fixed(count))
        if count is not None:
            return self.values.constant("u32", count)
        assert pointer and isinstance(type, Array)
        if pointer.slot.type is not BYTES:
            return self.inputs.length(pointer.slot, type)
        u32 = self.values.u32
        length: Sym = u32.div(u32.sub(self._end(pointer), *pointer.steps), u32.const(type.stride))
        return length

    def _end(self, pointer: Pointer) -> Sym:
        return self.inputs.size(pointer.slot) if pointer.end is None else pointer.end

    def narrowed(self, type: Type, value: Datum) -> Datum:
        """A `buffer<N>` ends after N bytes, however many are bound."""
        is_sized = isinstance(type.store, Buffer) and type.store.count is not None
        return replace(value, end=self._length(type.store)) if is_sized else value

    def _view(self, type: Type, pointer: Pointer, offset: Sym, size: Sym | None = None) -> Pointer:
        values, u32, end = self.values, self.values.u32, self._end(pointer)
        start = u32.and_(values.unsigned(offset), u32.const(-type.align))
        room = u32.sub(end, start)
        size = room if size is None else values.unsigned(size)
        fits = values.all([u32.le(start, end), u32.le(size, room), u32.le(u32.const(smallest_size(type)), size)])
        if fits is values.false:
            raise Unproved(f"a view of '{pointer.slot.name}' as {type} does not fit")
        self.needs += [] if fits is values.true else [Need(fits, "a view fits its buffer", in_bytes=True)]
        return Pointer(pointer.slot, (start,), (fits,), end=u32.add(start, size))

    def _index(self, type: Type, whole: Datum, index: Sym) -> Datum:
        earlier, (step, _) = len(self.needs), self._step(type, index, lambda: self._length(type))
        if isinstance(whole, Elements) and not whole.has_ends:
            self._bind(earlier)
        return self.values.part(type, whole, step)

    def _bind(self, earlier: int) -> None:
        self.needs[earlier:] = [need._replace(may_change=True) for need in self.needs[earlier:]]

    def _may_change(self, slot: Slot) -> bool:
        return slot.space not in ("storage", "uniform", "immediate") or slot in self.shared or slot in self.unseen

    def _element(self, type: Type, array: Pointer, index: Sym) -> Pointer:
        slot, elements = array.slot, self.inputs.elements[array.slot]
        count = self.values.constant("u32", elements) if elements else self.inputs.element_count(slot)
        step, _ = self._step(_ELEMENTS, index, lambda: count)
        if type.is_handle:
            return Pointer(slot, (step,))
        if type.is_writable and self.follows_stores:
            raise Unproved(f"proofs do not cover '{slot.name}', which is a binding array of writable buffers")
        assert isinstance(step, Sym)
        return self.inputs.pointer(self.inputs.element(slot, step))

    def _access(self, type: Type, pointer: Pointer, index: Sym) -> Pointer:
        if pointer.slot.type is BYTES:
            return self._access_bytes(type, pointer, index)
        array = self.inputs.signature("", [pointer])[0] if pointer.slot.space == "storage" else ""
        earlier, (step, inside) = len(self.needs), self._step(type, index, lambda: self._length(type, pointer), array)
        # A run-time array is always the host's, and never loaded whole, so the comparison of buffers sees a store past
        # its end, and the search for new races a load.
        fixed = type.count is not None and inside is not self.values.true
        if fixed and self._may_change(pointer.slot):
            self._bind(earlier)
        return Pointer(pointer.slot, (*pointer.steps, step), (*pointer.inside, inside) if fixed else pointer.inside)

    def _access_bytes(self, type: Type, pointer: Pointer, index: Sym) -> Pointer:
        values, slot, [base], earlier = self.values, pointer.slot, pointer.steps, len(self.needs)
        assert isinstance(base, Sym)
        array, length = slot.key * (slot.space == "storage"), partial(self._length, type, pointer)
        step, inside = self._step(type, index, length, array)
        needs, self.needs[earlier:] = self.needs[earlier:], []
        child, index = self.inputs.bytes.child, values.unsigned(index)
        address = self._as_clamped(slot, child(type, base, step), child_type(type, step))
        unclamped = [one._replace(address=child(type, one.address, step)) for one in pointer.unclamped]
        if isinstance(step, Sym) and step is not index:
            for start, indices in (Unclamped(base), *pointer.unclamped[:_MOST_UNCLAMPED]):
                unclamped.append(Unclamped(child(type, start, index), (*indices, (index, length()))))
        elif (slot, address) in self.inputs.reached and self._is_word(type, pointer, index, address):
            # The solver is slow to see that `(i * 20 + 4) / 4` is below `size / 4` if `i` is below `size / 20`.
            holds = values.any([inside, values.all(self.inputs.reached[slot, address])])
            if holds is not inside:
                needs = [need._replace(holds=holds, operands=()) for need in needs if holds is not values.true]
        self.needs += [need._replace(in_bytes=True) for need in needs]
        return replace(pointer, steps=(address,), inside=(*pointer.inside, inside), unclamped=tuple(unclamped))

    def _as_clamped(self, slot: Slot, address: Sym, type: Type) -> Sym:
        """The address to go on with, for a value of that type."""
        return address

    def _is_word(self, type: Type, pointer: Pointer, index: Sym, address: Sym) -> bool:
        """Whether the index is in range just when its address is within the buffer."""
        is_whole = pointer.end is None and pointer.steps == (self.values.u32.const(0),)
        bounds = self.values.polynomials.bounds
        may_wrap = bounds.of(index)[1] * WORD > bounds.of(address)[0] + U32.highest
        return is_whole and type.count is None and type.size == WORD and not may_wrap

    def _read(self, type: Type, pointer: Pointer) -> Datum:
        if pointer.slot.type is not BYTES or pointer.made_by:
            return self._load(pointer)
        address = self._reach(type, pointer, writes=False)
        return self.inputs.bytes.load(type, self.state[pointer.slot], address)

    def _write(self, type: Type, pointer: Pointer, value: Datum) -> None:
        slot = pointer.slot
        if slot.type is not BYTES:
            self._store(pointer, value)
        else:
            words = self.inputs.bytes.stored(type, self.state[slot], self._reach(type, pointer, writes=True), value)
            self._set(slot, words, masked=slot.space == "storage")

    def _reach(self, type: Type, pointer: Pointer, writes: bool) -> Sym:
        """Notes the words that a value in bytes takes, and gives its address."""
        inputs, slot, [address] = self.inputs, pointer.slot, pointer.steps
        assert isinstance(address, Sym)
        inputs.typed.add(slot)
        if type.size <= _SMALL_VALUE or slot in self.shared or slot in self.unseen:
            for scalar, start, _ in inputs.bytes.scalars(type, address):
                for place in inputs.bytes.places(scalar, start):
                    inputs.reached.setdefault((slot, place[0]), pointer.inside)
                    self._touch(slot, place, writes)
                for other, indices in pointer.unclamped:
                    moved = self.values.u32.add(other, self.values.u32.sub(place[0], address))
                    inputs.unclamped.setdefault((slot, moved), Unclamped(place[0], indices))
        return address

    def _load(self, pointer: Pointer) -> Datum:
        if pointer.made_by:
            raise Unproved(f"proofs do not cover a load through '{pointer.made_by}'")
        self.inputs.typed.add(pointer.slot)
        self._touch(pointer.slot, pointer.steps, writes=False)
        return self.values.read(pointer.slot.type, self.state[pointer.slot], pointer.steps)

    def _store(self, pointer: Pointer, value: Datum) -> None:
        slot, values, state = pointer.slot, self.values, self.state
        self.inputs.typed.add(slot)
        self._touch(slot, pointer.steps, writes=True)
        if pointer.inside and not values.strict:
            strayed = self.inputs.strayed
            now = values.any([state[strayed], values.not_(values.all(pointer.inside))])
            self._set(strayed, now, masked=slot.space == "storage")
        self._set(slot, values.written(slot.type, state[slot], pointer.steps, value), masked=slot.space == "storage")

    def _touch(self, slot: Slot, steps: Sequence[Step], writes: bool) -> None:
        if slot in self.shared or slot in self.unseen or slot.space == "handle":
            state, inputs = self.state, self.inputs
            path = state.path.under(self.values.not_(state[inputs.discarded])) if writes else state.path
            self.accesses.append(Access(slot, tuple(steps), writes, state[inputs.history], path))

    def _set(self, slot: Slot, value: Datum, masked: bool) -> None:
        """What is `masked` does not happen after a discard."""
        state = self.state
        state.slots[slot] = self.values.merge(state[self.inputs.discarded], state[slot], value) if masked else value

    def _opaque(self, op: Op, type: Type, args: Sequence[Datum], writable: bool) -> Datum:
        """An operation of a texture or of a back end, with no effect but on what its first argument names."""
        _refuse_local_pointers(op, args)
        if not (op.effects and writable):
            if op.effects & ~ops.READS:
                return self._event(op, type, args)
            return self.inputs.function(op.name, type, args)
        self.inputs.opaque.add(args[0].slot)
        if op.name in ("textureLoad", "textureStore"):
            writes = op.name == "textureStore"
            self._touch(args[0].slot, (*args[0].steps, *scalars(tuple(args[1 : -1 if writes else None]))), writes)
        contents = self.inputs.contents(args[0].slot)
        args = [*args, self.state[contents]]
        if op.effects & ops.WRITES:
            self._set(contents, self.inputs.function(f"after {op}", U32, args), masked=True)
        return self.inputs.function(op.name, type, args)

    def _collective(self, op: Op, type: Type, args: Sequence[Datum]) -> Datum:
        # A discarded fragment may drop out of subgroup operations. `DemoteToHelper` settles that it does not.
        if not (op.traits & (ops.DERIVATIVE | ops.TEXTURE) or self.problem.transformed):
            args = [*args, self.state[self.inputs.discarded]]
        name, operands = self.inputs.signature(op.name, args)
        return self.collective(Collective(name, operands, type, self.state.path))

    def _atomically(self, op: Op, type: Type, store: Type, pointer: Pointer, *operands: Sym) -> Datum:
        """In WGSL nothing else reaches what an atomic operation does, so only the history has its effect."""
        values, slot = self.values, pointer.slot
        if slot.type is BYTES and store.size > WORD:
            raise Unproved("proofs do not cover 64-bit atomics in memory that is compared as bytes")
        if op.name == "atomicOr" and operands[0] is values.constant(type.name, 0):
            op, operands = _ATOMIC_LOAD, ()
        first, second = (side.module.is_partial for side in self.problem.sides)
        if slot.type is BYTES or second:
            self.inputs.beside_atomics.add(slot)
        if first and not pointer.made_by:
            operands += (values.read(slot.type, self.state[slot], pointer.steps),)
        if slot.type is not BYTES:
            result = self._event(op, type, [pointer, *operands])
        else:
            # The sides may differ in the sign of a word, which only the comparisons heed.
            signed = [values.true] if op.name in ("atomicMin", "atomicMax") and type is I32 else []
            unsigned = _EXCHANGED if isinstance(type, Struct) else U32 if type is I32 else type
            result = self._event(op, unsigned, [pointer, *map(values.unsigned, operands), *signed])
            if result is not None and shape(store) == I32.name:
                result = map_scalars(lambda part: values.u32.to_i32(part) if part.kind == "u32" else part, result)
        if first and not pointer.made_by and op.effects & ops.WRITES:
            left = self.inputs.function("left", U32 if slot.type is BYTES else store, [self.state[self.inputs.history]])
            self._set(slot, values.written(slot.type, self.state[slot], pointer.steps, left), slot.space == "storage")
        return result

    def _event(self, op: Op, type: Type, args: Sequence[Datum]) -> Datum:
        inputs, values, state = self.inputs, self.values, self.state
        _refuse_local_pointers(op, args)
        shared = self.shared if is_barrier(op) else []
        seen = [tuple(values.probe(state[slot])) for slot in shared]
        history = inputs.function(f"after {op}", U32, [state[inputs.history], *args, *seen])
        masked = bool(op.effects & ops.WRITES)
        self._set(inputs.history, history, masked)
        for number, slot in enumerate(shared):
            state.slots[slot] = values.unknown(slot.type, Address(f"shared {number}"), (history,))
        if is_barrier(op):
            state.slots.update({slot: values.fresh(slot.type) for slot in self.unseen})
        if type is VOID:
            return None
        result = inputs.function(op.name, type, [history])
        return values.merge(state[inputs.discarded], values.lift(type, None), result) if masked else result

    def _uniform_load(self, type: Type, pointer: Pointer) -> Datum:
        self._event(_BARRIER, VOID, [])
        loaded = self._read(type, pointer)
        self._event(_BARRIER, VOID, [])
        return loaded


def _refuse_local_pointers(op: Op, args: Sequence[Datum]) -> None:
    if any(isinstance(arg, Pointer) and not arg.slot.key for arg in args):
        raise Unproved(f"proofs do not cover '{op}' on a local variable")
