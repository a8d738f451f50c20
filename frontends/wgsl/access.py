"""Parts of composites and of memory: indices, members, swizzles, loads and stores."""

from typing import Final

from retint.engine.ir import Const, Inst, Term, Type, Value, ops, types
from retint.engine.ir.terms import child_data
from retint.engine.ir.types import Array, Matrix, Pointer, Struct, Vector
from retint.engine.ir.walk import root_of

from . import plain_atomics
from .constructors import composite
from .context import Context
from .problems import Problem, Spanned, suggestion
from .symbols import Operand, Reference
from .syntax import ast

_LETTER_SETS: Final = ("xyzw", "rgba")
_lanes_by_name: Final[dict[str, tuple[int, ...]]] = {}


def load(cx: Context, place: Reference, at: Spanned) -> Value:
    store = place.type.store
    if store.scalar is None and plain_atomics.check_whole(cx, store, "read as a whole", at):
        return plain_atomics.load(cx, place.pointer, at)
    if place.type.access == "read":
        value = cx.op(ops.LOAD, store, (place.pointer,), at)
    else:
        value = Inst(ops.LOAD, store, (place.pointer,), (at.start, at.end))
        cx.builder.block.append(value)
        if text := cx.assigned.get(root_of(place.pointer)):
            cx.definitions[at.start, at.end] = text
    return _swizzle(cx, value, place.lanes, at) if place.lanes else value


def stored_type(place: Reference) -> Type:
    store = place.type.store
    return types.vector(store.element, len(place.lanes)) if place.lanes and isinstance(store, Vector) else store


def store(cx: Context, place: Reference, value: Value, at: Spanned) -> None:
    lanes, builder = place.lanes, cx.builder
    if len(lanes) == place.type.store.lanes > 1:
        value = _swizzle(cx, value, tuple(lanes.index(lane) for lane in range(len(lanes))), at)
    elif lanes:
        builder.span = (at.start, at.end)
        for position, lane in enumerate(lanes):
            builder.store(builder.index(place.pointer, lane), _swizzle(cx, value, (position,), at))
        return
    builder.block.append(Inst(ops.STORE, types.VOID, (place.pointer, value), (at.start, at.end)))


def address_of(operand: Operand, node: ast.Unary) -> Value:
    if not isinstance(operand, Reference):
        raise Problem(f"'&' needs a variable or a part of one, not a value of the type '{operand.type}'", node.operand)
    pointer = operand.pointer
    whole = pointer.args[0].type if isinstance(pointer, Term) else None
    if operand.swizzled or (isinstance(whole, Pointer) and isinstance(whole.store, Vector)):
        raise Problem("the components of a vector have no address", node.operand)
    return pointer


def index(cx: Context, base: Operand, node: ast.Index) -> Operand:
    base = _through_pointer(cx, base, node)
    type = stored_type(base) if isinstance(base, Reference) else base.type
    if not isinstance(type, (Array, Vector, Matrix)):
        raise Problem(f"a value of the type '{type}' cannot be indexed", node.base)
    position = cx.index(node.index)
    if isinstance(position, Const):
        count = type.count if isinstance(type.count, int) else None
        if position.data < 0 or (count is not None and position.data >= count):
            cx.fault(f"the index {position.data} is out of bounds for '{type}'", node.index)
            position = cx.terms.u32(0)
        return _part(cx, base, type.element, position, node)
    if not isinstance(base, Reference):
        base = cx.concrete(base, node.base)
        return cx.op(ops.INDEX, base.type.child(), (base, position), node)
    if base.lanes:
        lanes = composite(cx, types.with_scalar(type, types.U32), [cx.terms.u32(lane) for lane in base.lanes], node)
        position = cx.op(ops.INDEX, types.U32, (lanes, position), node)
    return _inner_place(cx, base, type.element, position, node)


def member(cx: Context, base: Operand, node: ast.Member) -> Operand:
    base = _through_pointer(cx, base, node)
    type = stored_type(base) if isinstance(base, Reference) else base.type
    if cx.findings is not None:
        cx.findings.members[node] = type
    if isinstance(type, Struct):
        number = cx.member_numbers(type).get(node.name)
        if number is None:
            hint = suggestion(node.name, cx.member_numbers(type))
            raise Problem(f"'{type}' has no member '{node.name}'{hint}", node.name_span)
        return _part(cx, base, type.members[number].type, cx.terms.u32(number), node)
    if not isinstance(type, Vector):
        raise Problem(f"a value of the type '{type}' has no members or components", node)
    lanes = _lanes_by_name.get(node.name) or _read_swizzle(node)
    if max(lanes) >= type.count:
        raise Problem(f"'{type}' has no component '{node.name[lanes.index(max(lanes))]}'", node.name_span)
    if len(lanes) == 1:
        return _part(cx, base, type.element, cx.terms.u32(lanes[0]), node)
    if not isinstance(base, Reference):
        return _swizzle(cx, base, lanes, node)
    return Reference(
        base.pointer, base.type, tuple([base.lanes[lane] for lane in lanes]) if base.lanes else lanes, True
    )


def _read_swizzle(node: ast.Member) -> tuple[int, ...]:
    for letters in _LETTER_SETS:
        if len(node.name) <= 4 and all(letter in letters for letter in node.name):
            return _lanes_by_name.setdefault(node.name, tuple(map(letters.index, node.name)))
    raise Problem(f"'{node.name}' is no swizzle: use up to four letters of 'xyzw', or of 'rgba'", node.name_span)


def _through_pointer(cx: Context, base: Operand, at: Spanned) -> Operand:
    if isinstance(base, Reference) or not isinstance(base.type, Pointer):
        return base
    cx.require("pointer_composite_access", "an access through a pointer without '*'", at)
    return Reference(base, base.type)


def _part(cx: Context, base: Operand, part: Type, position: Const, at: Spanned) -> Operand:
    if isinstance(base, Reference):
        return _inner_place(cx, base, part, cx.terms.u32(base.lanes[position.data]) if base.lanes else position, at)
    if isinstance(base, Const):
        return cx.constant(part, child_data(base.type, base.data, position.data))
    return cx.op(ops.INDEX, part, (base, position), at)


def _inner_place(cx: Context, base: Reference, part: Type, position: Value, at: Spanned) -> Reference:
    type = types.pointer(base.type.space, part, base.type.access)
    pointer = cx.terms.term(ops.ACCESS, type, (base.pointer, position), (at.start, at.end))
    return Reference(pointer, type, (), base.swizzled)


def _swizzle(cx: Context, value: Value, lanes: tuple[int, ...], at: Spanned) -> Value:
    scalar = value.type.scalar
    assert scalar
    type = types.vector(scalar, len(lanes)) if lanes[1:] else scalar
    if isinstance(value, Const):
        return cx.constant(type, tuple([value.data[lane] for lane in lanes]) if lanes[1:] else value.data[lanes[0]])
    if lanes[1:]:
        return cx.op(ops.swizzle(lanes), type, (value,), at)
    return cx.op(ops.INDEX, type, (value, cx.terms.u32(lanes[0])), at)
