"""The operations of a comparison with compiled code, in which WGSL has the guards that the manual promises.

WGSL clamps its indices, and compiled code needs its own to be in range. Those are clamped too, which then changes
nothing, so that the two sides come to the same terms whether or not a guard was left out.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

from ...interpreter.ports import Port
from ...ir import Global, Node, Op, Type, ops
from ...ir.types import I32, U32, VOID, Atomic, Struct, Texture, smallest_size, vector, with_scalar
from ...options.device import NO_GUARANTEES
from ...rules import Native
from ...semantics.algebra import Datum, Scalars, map_scalars, scalars_of
from ...semantics.expansions import extent_at_level
from ...semantics.meanings import Meaning, prepare_patterns
from ...semantics.meanings.natives import native_meaning
from ...semantics.meanings.numeric import clamp, convert, is_nan, maximum, minimum, sign
from ...semantics.meanings.structure import primitives_of, spread
from ...semantics.overloads import by_role
from ...semantics.symbolic import Sym, Symbolic
from .byte_memory import BYTES, WORD
from .cuts import choice_of
from .inputs import Inputs
from .operations import Operations
from .problem import Problem, Side
from .reassociation import ReassociatedValues
from .state import Need, Pointer, Slot
from .symbolic_values import Step, Unproved
from .waivers import is_waived

_DIMENSIONS, _LOAD, _STORE, _BARRIER, _ATOMIC_LOAD = (
    ops.BUILTINS[name]
    for name in ("textureDimensions", "textureLoad", "textureStore", "workgroupBarrier", "atomicLoad")
)
_COUNTS = {"array_index": "textureNumLayers", "level": "textureNumLevels", "sample_index": "textureNumSamples"}
_MOVES = (ops.STORE, ops.CONSTRUCT, ops.SPLAT)
_SHUFFLES = {
    **dict.fromkeys(("subgroupShuffle", "subgroupBroadcast"), ""),
    **{f"subgroupShuffle{way}": step for way, step in (("Up", "sub"), ("Down", "add"), ("Xor", "xor"))},
}
"""How each finds its source from the invocation's own id."""
_BALLOT = vector(U32, 4)
_BIASES = (-16.0, 15.99)
_NARROWED = ("clamp", "smoothstep")
"""Where WGSL allows these a second result, compiled code spells out the first."""


class GuardedOperations(Operations):
    def __init__(
        self,
        inputs: Inputs,
        shared: Sequence[Slot],
        unseen: Sequence[Slot],
        problem: Problem,
        side: Side,
    ) -> None:
        super().__init__(inputs, shared, unseen, problem)
        self.is_partial = problem.is_bare(side)
        self.side = side
        self.from_source = not problem.before.module.is_partial
        self.is_first = side is problem.before
        self._in_bytes = False
        """Whether the index at hand is into memory that the sides may cut up in different ways."""

    def _variable(self, variable: Global) -> Slot:
        slot = super()._variable(variable)
        if variable.starts_undefined and variable.space == "private":
            slot.initial = self.inputs.undefined.new(slot.type)
        return slot

    def perform(self, node: Node, args: Sequence[Datum]) -> Datum:
        if self.inputs.undefined.count and node.op not in _MOVES and not isinstance(node.op, ops.Swizzle):
            args = [self.inputs.undefined.used(arg, self.state.path) for arg in args]
        result = super().perform(node, args)
        if self.problem.waived:
            self.needs[:] = [need for need in self.needs if not is_waived(need.what, self.problem.waived)]
        return result

    def _implies(self, guard: str) -> bool:
        """Whether the side's meaning has a guard that its code does not spell out."""
        module = self.side.module
        return not (module.is_partial or guard in module.guards or guard in self.problem.waived)

    def meaning(self, op: Op, types: tuple[Type, ...], type: Type) -> Meaning:
        key = (op, type, types)
        if key not in self._meanings and (own := self._own_meaning(op, types, type)):
            self._meanings[key] = own
        return super().meaning(op, types, type)

    def _own_meaning(self, op: Op, types: tuple[Type, ...], type: Type) -> Meaning | None:
        if op is ops.UNDEFINED:
            return partial(self.inputs.undefined.new, type)
        if op.name == "atomicCompareExchangeWeak":
            return partial(self._exchange, super().meaning(op, types, type))
        if isinstance(op, Native):
            return self._native(op, types, type)
        if op in (ops.DIV, ops.REM) and type.scalar is I32:
            return spread(partial(signed_division, self.values, op is ops.REM), types, type)
        if (
            op is ops.CONVERT
            and type.scalar
            and type.scalar.is_integer
            and primitives_of(self.values, types[0]).is_float
        ):
            return spread(partial(to_integer, self.values, type.scalar.name), types, type)
        if op.name == "fma" and self.problem.fuses:
            floats = primitives_of(self.values, type)
            return spread(lambda a, b, c: floats.add(floats.mul(a, b), c), types, type)
        if op.name == "sign" and self.from_source and primitives_of(self.values, type).is_float:
            return spread(partial(_sign, primitives_of(self.values, type)), types, type)
        if op.name in _NARROWED and self.is_first and self.from_source and not self.problem.lowered:
            loose = super().meaning(op, types, type)
            return lambda *args: map_scalars(partial(_first_result, op.name), loose(*args))
        if op.name in _SHUFFLES and self._implies("shuffles"):
            return partial(self._shuffle, op, super().meaning(op, types, type), type)
        if op.traits & ops.TEXTURE and not any(isinstance(one, Texture) and one.external for one in types):
            return partial(self._texture, op, types, type, super().meaning(op, types, type))
        return None

    def _native(self, op: Native, types: tuple[Type, ...], type: Type) -> Meaning:
        definition = op.definition(type, types)
        if not (self.from_source and definition.precondition and len(definition.results) == 1):
            return native_meaning(self.values, self.meaning, op, types, type)
        # Even where only the result would be arbitrary, a compiler sees to the precondition.
        result, precondition = definition.results[0], definition.precondition
        run = prepare_patterns(self.values, self.meaning, definition.params, [result, precondition])

        def compute(*args: Datum) -> Datum:
            found = run(*args)
            self.values.requirements += [(op.name, lane) for lane in scalars_of(found[precondition])]
            return found[result]

        return compute

    def _guard(self, index: Sym, count: Sym, what: str, by_device: bool = False, array: str = "") -> Sym:
        """The index that is used. What is left to the device is assumed of the first side, and needed of the second."""
        u32, index = self.values.u32, self.values.unsigned(index)
        inside = u32.lt(index, count)
        if inside is self.values.true or index is u32.const(0):
            return index
        if array and is_waived(f"{what} is in range", self.problem.waived):
            return index
        if self.is_partial or by_device:
            self.needs.append(Need(inside, f"{what} is in range", (index, count), array))
        if self.is_first:
            self.inputs.clamped.add((None if by_device else index, count))
        elif self._in_bytes and self.is_partial and self.inputs.clamped.isdisjoint([(index, count), (None, count)]):
            return index
        clamped: Sym = minimum(u32, index, u32.sub(count, u32.const(1)))
        return clamped

    def _access(self, type: Type, pointer: Pointer, index: Sym) -> Pointer:
        self._in_bytes = pointer.slot.type is BYTES
        found = super()._access(type, pointer, index)
        self._in_bytes = False
        return found

    def _as_clamped(self, slot: Slot, address: Sym, type: Type) -> Sym:
        """Words do not show the indices that they were found by, but their address does: see `_guard`."""
        if self.is_first or not self.is_partial or not (type.lanes or isinstance(type, Atomic)):
            return address
        words = [self.values.plus(address, at) for at in range(0, type.size, WORD)]
        if any((slot, word) in self.inputs.reached for word in words):
            return address
        for number, word in enumerate(words):
            if found := self.inputs.unclamped.get((slot, word)):
                self.needs += [Need(self.values.u32.lt(*pair), "an index is in range", pair) for pair in found.indices]
                return self.values.plus(found.address, -WORD * number)
        return address

    def _step(self, type: Type, index: Sym, length: Callable[[], Sym], array: str = "") -> tuple[Step, Sym]:
        if isinstance(type, Struct):
            return super()._step(type, index, length, array)
        by_device = bool(array) and type.count is None and "robust_buffer_access" in self.problem.device
        step = self._guard(index, length(), "an index", by_device and self.is_first, array)
        return step, self.values.u32.lt(self.values.unsigned(index), length()) if self.is_partial else self.values.true

    def _view(self, type: Type, pointer: Pointer, offset: Sym, size: Sym | None = None) -> Pointer:
        """It moves back until one value fits, and ends where the buffer does."""
        u32, end, least = self.values.u32, self._end(pointer), self.values.u32.const(smallest_size(type))
        offset = minimum(u32, self.values.unsigned(offset), u32.sub(maximum(u32, end, least), least))
        start = u32.and_(offset, u32.const(-type.align))
        if size is not None:
            end = u32.add(start, maximum(u32, minimum(u32, self.values.unsigned(size), u32.sub(end, start)), least))
        return Pointer(pointer.slot, (start,), end=end)

    def _exchange(self, weak: Meaning, pointer: Pointer, expected: Sym, value: Sym) -> Datum:
        """SPIR-V's fails only if it finds another value, which is one way for WGSL's to go."""
        if not (self.is_first or self.is_partial):
            raise Unproved("WGSL's exchange may fail where SPIR-V's may not")
        values, (old, _) = self.values, weak(pointer, expected, value)
        return old, values.all([values.not_(self.state[self.inputs.discarded]), values.of(old.kind).eq(old, expected)])

    def _uniform_load(self, type: Type, pointer: Pointer) -> Datum:
        if not isinstance(type, Atomic):
            return super()._uniform_load(type, pointer)
        self._event(_BARRIER, VOID, [])
        loaded = self._atomically(_ATOMIC_LOAD, type.element, type, pointer)
        self._event(_BARRIER, VOID, [])
        return loaded

    def _collective(self, op: Op, type: Type, args: Sequence[Datum]) -> Datum:
        if op.name in _SHUFFLES or op.name == "quadBroadcast":
            args = [args[0], self.values.unsigned(args[1])]
        return super()._collective(op, type, args)

    def _shuffle(self, op: Op, plain: Meaning, type: Type, value: Datum, operand: Sym) -> Datum:
        """From an inactive invocation, `subgroupShuffle` gives the reader's own value, and the others zero."""
        values, u32, source = self.values, self.values.u32, self.values.unsigned(operand)
        own = self.inputs.value(Port("@builtin(subgroup_invocation_id)", "", U32, "subgroup_invocation_id"))
        if step := _SHUFFLES[op.name]:
            source = values.apply(step, "u32", (own, source))
        active = self._collective(ops.BUILTINS["subgroupBallot"], _BALLOT, [values.true])
        word = values.part(_BALLOT, active, u32.and_(u32.shr(source, u32.const(5)), u32.const(3)))
        bit = u32.and_(u32.shr(word, u32.and_(source, u32.const(31))), u32.const(1))
        is_active = values.all([u32.lt(source, u32.const(128)), values.not_(u32.eq(bit, u32.const(0)))])
        if op.name == "subgroupShuffle":
            return plain(value, u32.select(is_active, source, own))
        return values.merge(is_active, plain(value, operand), values.lift(type, None))

    def _texture(self, op: Op, types: tuple[Type, ...], type: Type, plain: Meaning, *given: Datum) -> Datum:
        values, args = self.values, by_role(op, types, given)
        if op is _STORE or op in ops.TEXEL_ATOMICS:
            return self._write_texel(types[0], types[1], type, args, plain)
        if op is _LOAD:
            args = self._existing_texel(types[0], types[1], args)
        elif op is _DIMENSIONS and "level" in args:
            level = self._guard(args["level"], self._count("level", types[0], args["texture"]), "a level")
            return self._size(types[0], type, args["texture"], level)
        elif "bias" in args and self._implies("bias"):
            args["bias"] = clamp(values.of("f32"), args["bias"], *map(values.of("f32").const, _BIASES))
        if self.problem.lowered and "array_index" in args and op.traits & (ops.SAMPLES | ops.GATHERS):
            texture_type = next(one for one in types if isinstance(one, Texture))
            args["array_index"] = self._nearest_layer(texture_type, args["texture"], args["array_index"])
        return plain(*args.values())

    def _nearest_layer(self, type: Type, texture: Pointer, layer: Sym) -> Datum:
        """Sampling clamps it, so a guard that does the same adds nothing."""
        u32, own = self.values.u32, self.values.of(layer.kind)
        last = u32.sub(self._count("array_index", type, texture), u32.const(1))
        nearest = minimum(
            u32, self.values.unsigned(layer if layer.kind == "u32" else maximum(own, layer, own.const(0))), last
        )
        return nearest if layer.kind == "u32" else u32.to_i32(nearest)

    def _count(self, role: str, type: Type, texture: Pointer) -> Datum:
        return self.meaning(ops.BUILTINS[_COUNTS[role]], (type,), U32)(texture)

    def _size(self, type: Type, like: Type, texture: Pointer, level: Sym | None) -> Datum:
        whole = self.meaning(_DIMENSIONS, (type,), with_scalar(like, U32))(texture)
        return whole if level is None else map_scalars(lambda one: extent_at_level(self.values.u32, one, level), whole)

    def _existing_texel(self, type: Type, coordinates: Type, args: dict[str, Datum]) -> dict[str, Datum]:
        device, texture = self.problem.device if self.is_first else (), args["texture"]
        levels_too = "robust_image_access2" in device
        is_robust = levels_too or "robust_image_access" in device
        for role in _COUNTS:
            if role in args:
                by_device = levels_too if role == "level" else is_robust
                args[role] = self._guard(
                    args[role], self._count(role, type, texture), "a texel", by_device, texture.slot.key
                )
        guard = partial(self._guard, what="a texel", by_device=is_robust, array=texture.slot.key)
        args["coords"] = map_scalars(guard, args["coords"], self._size(type, coordinates, texture, args.get("level")))
        return args

    def _write_texel(self, type: Type, coordinates: Type, old: Type, args: dict[str, Datum], plain: Meaning) -> Datum:
        """Vulkan too skips a store that is out of range, but not an atomic, which has an `old` value."""
        values, state, texture = self.values, self.state, args["texture"]
        pairs = [*zip(*map(scalars_of, (args["coords"], self._size(type, coordinates, texture, None))), strict=True)]
        pairs += [(args["array_index"], self._count("array_index", type, texture))] if "array_index" in args else []
        inside = values.all(values.u32.lt(values.unsigned(index), count) for index, count in pairs)
        if self.is_partial and (old.lanes or NO_GUARANTEES in self.problem.device):
            self.needs.append(Need(inside, "a texel is in range"))
        result = values.lift(old, 0) if old.lanes else None
        if within := state.under(inside):
            self.state = within
            found = plain(*args.values())
            self.state, contents = state, self.inputs.contents(texture.slot)
            state.slots[contents] = values.merge(inside, within[contents], state[contents])
            result = values.merge(inside, found, result) if old.lanes else None
        return result


def signed_division(values: Symbolic, is_remainder: bool, dividend: Sym, divisor: Sym) -> Datum:
    """WGSL's, by a divisor that is neither 0 nor -1, so that a guard which does the same adds nothing."""
    u32, i32 = values.of("u32"), values.of("i32")

    def harmless(term: Sym) -> Datum:
        return i32.select(u32.lt(u32.add(values.unsigned(term), u32.const(1)), u32.const(2)), i32.const(1), term)

    is_harmless = divisor.name == "select" and harmless(divisor.args[2]) is divisor
    by = divisor if is_harmless else harmless(divisor)
    if is_remainder:
        return i32.rem(dividend, by)
    negates = values.false if is_harmless else i32.eq(divisor, i32.const(-1))
    return i32.mul(i32.div(dividend, by), i32.select(negates, i32.const(-1), i32.const(1)))


def to_integer(values: Symbolic, kind: str, number: Sym) -> Datum:
    """The conversion saturates, so a limit that it would apply anyway adds nothing."""
    floats = values.of(number.kind)
    converted = partial(convert, floats, values.of(kind))
    while (choice := choice_of(number)) is not None and choice.payload in ("?min", "?max"):
        furthest = floats.const(math.inf if choice.payload == "?min" else -math.inf)
        if not choice.args[1].is_constant or converted(choice.args[1]) is not converted(furthest):
            break
        number = choice.args[0]
    return converted(number)


def _sign(floats: Scalars, number: Sym) -> Datum:
    """Of a NaN, WGSL allows any value, and SPIR-V only the sign of some number."""
    other = floats.algebra.unspecified("sign", (number,), number, lambda: is_nan(floats, number))
    result = sign(floats, floats.select(is_nan(floats, other), floats.const(0), other))
    if isinstance(values := floats.algebra, ReassociatedValues):
        # HLSL's gives an integer.
        values.whole_numbers[convert(values.of("i32"), floats, to_integer(values, "i32", result))] = result
    return result


def _first_result(name: str, term: Sym) -> Sym:
    choice = choice_of(term)
    return term.args[2] if choice is not None and choice.payload.endswith(name) else term
