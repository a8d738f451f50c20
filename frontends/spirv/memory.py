"""Local variables, pointers, and the instructions that read and write through them."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from retint.engine.ir import Const, Term, Type, Value, ops
from retint.engine.ir.types import (
    ATOMIC_SCALARS,
    I32,
    U32,
    VOID,
    Atomic,
    Scalar,
    Struct,
    atomic,
    child_count,
    pointer,
    runtime_tail,
)
from retint.engine.spirv.grammar import MEMORY_OPERANDS, SCOPES, flags

from .binary import Instruction, Invalid
from .context import Context, handles
from .liberties import IN_BOUNDS, KINDS
from .operations import as_word
from .places import Declared, Defined, Handle, Place, Variable
from .types import check_lengths, pointee, storage_class
from .views import Direct, Held, Parts, ReadOnly, View

_WORDS_OF_OPERANDS = {
    "Aligned": 1,
    "Nontemporal": 0,
    "NonPrivatePointer": 0,
    "MakePointerAvailable": 1,
    "MakePointerVisible": 1,
}
"""Hints, and what WGSL's accesses have within a workgroup."""
_NEAR = {SCOPES[name] for name in ("Invocation", "Subgroup", "Workgroup")}
_UNSET = Handle()
"""A local variable for a handle, until the store that says which. DXC passes arguments so."""


def local(id: int, type: Declared, memory: Value) -> Place:
    return Place(Variable(id, "Function", type, lambda builder: Direct(builder, memory)), (), type)


@handles("OpVariable")
def _variable(cx: Context, inst: Instruction) -> Defined:
    storage, declared = pointee(cx, inst)
    if storage != "Function":
        raise Invalid("a variable in a function must have the storage class Function")
    if declared.is_handle:
        return _UNSET
    type = cx.type(declared.inst.result)
    check_lengths(declared)
    initial = cx.value(inst.operands[1], type) if inst.operands[1:] else cx.builder.inst(ops.UNDEFINED, type)
    return local(inst.result, declared, cx.builder.var(cx.name(inst.result), type, initial))


@handles("OpAccessChain", "OpInBoundsAccessChain")
def _access_chain(cx: Context, inst: Instruction) -> Defined:
    base, indices = cx.get(inst.operands[0]), [as_word(cx, cx.value(id)) for id in inst.operands[1:]]
    if any(index.type is not U32 and index.type is not I32 for index in indices):
        raise Invalid("an index must be an integer")
    is_resource = isinstance(base, Handle) or (isinstance(base, Place) and _is_array_of_buffers(base))
    if (
        is_resource
        and indices
        and not isinstance(indices[0], Const)
        and inst.result not in cx.sections.hints["NonUniform"]
    ):
        cx.liberties.assume(
            "an index into an array of resources is the same in all invocations, unless it is NonUniform"
        )
    if isinstance(base, Handle):
        return base.element(indices) if indices else base
    if not isinstance(base, Place):
        raise Invalid(f"%{inst.operands[0]} must be a pointer")
    type, path = base.type, list(base.path)
    for index in indices:
        if not type.parts or type.ir is None:
            raise Invalid(f"'{type.ir}' has no parts")
        if isinstance(type.ir, Struct):
            if not isinstance(index, Const) or not 0 <= index.data < type.ir.count:
                raise Invalid(f"an index into '{type.ir}' must be the constant number of a member")
            type = type.parts[index.data]
        else:
            count, type = child_count(type.ir), type.parts[0]
            if count is None and inst.name == "OpInBoundsAccessChain" and base.variable.storage == "StorageBuffer":
                cx.liberties.take(IN_BOUNDS, inst.span, bears_on_safety=True)
            if isinstance(index, Const) and not 0 <= index.data < (count or 1 << 31):
                index = cx.builder.inst(ops.LET, index.type, index)  # Undefined if it runs, and no error.
        path.append(cx.terms.u32(index.data) if isinstance(index, Const) else index)
    place = Place(base.variable, tuple(path), type)
    check_pointer(cx, inst.type, place)
    return place


def _is_array_of_buffers(place: Place) -> bool:
    is_buffer = place.variable.storage in ("Uniform", "StorageBuffer")
    return is_buffer and not place.path and place.type.inst.name != "OpTypeStruct"


def check_pointer(cx: Context, type: int, place: Place) -> None:
    declared = cx.declared(type)
    storage = storage_class(declared)
    is_buffer_block = (storage, place.variable.storage) == ("Uniform", "StorageBuffer")
    if declared.parts[0].ir is not place.type.ir or (storage != place.variable.storage and not is_buffer_block):
        raise Invalid(f"%{type} is not the type of a pointer to '{place.type.ir}' in {place.variable.storage}")


@handles("OpCopyObject")
def _copy_object(cx: Context, inst: Instruction) -> Defined:
    copied = cx.get(inst.operands[0])
    if isinstance(copied, Place):
        check_pointer(cx, inst.type, copied)
    return cx.value(inst.operands[0]) if isinstance(copied, Value) else copied


def view(cx: Context, place: Place) -> View:
    found = place.variable.view(cx.builder)
    for index in place.path:
        found = found.child(index)
    return found


def _whole(cx: Context, place: Place) -> View:
    """A view that is about to be copied."""
    type = cx.type(place.type.inst.result)
    found = view(cx, place)
    if not isinstance(found, (Direct, Held)):
        cx.budget.spend(type.leaves)
    return found


def _steps(place: Place) -> list[tuple[Declared, int | None]]:
    """Each composite on its path, and the number of the member that is taken, if that is a struct."""
    steps: list[tuple[Declared, int | None]] = []
    type = place.variable.type
    for index in place.path:
        member = index.data if isinstance(type.ir, Struct) and isinstance(index, Const) else None
        steps.append((type, member))
        type = type.parts[member or 0]
    return steps


def _note_access(cx: Context, place: Place, writes: bool, operands: Collection[str], is_atomic: bool = False) -> None:
    variable = place.variable
    if variable.storage not in KINDS:
        return
    marks = {*operands, *cx.decorations(variable.id)}
    for type, member in _steps(place):
        if member is not None:
            marks.update(cx.decorations(type.inst.result, member))
    cx.liberties.access(variable.id, variable.storage, writes, marks, cx.builder.span, is_atomic)


def load(cx: Context, id: int, operands: Collection[str] = ()) -> Value:
    place = cx.place(id)
    _note_access(cx, place, False, operands)
    value = _whole(cx, place).load()
    may_be_short = place.variable.type.ir and runtime_tail(place.variable.type.ir)
    if isinstance(value, Term) and (may_be_short or not all(isinstance(index, Const) for index in place.path)):
        cx.builder.inst(ops.DEFINE, VOID, value)  # A term has no place, but an index must be in range here.
    return value


def store(cx: Context, id: int, value: Value, operands: Collection[str] = ()) -> None:
    place = cx.place(id)
    _note_access(cx, place, True, operands)
    if value.type is not place.type.ir:
        raise Invalid(f"%{id} points to '{place.type.ir}', and not to '{value.type}'")
    if place.variable.storage in ("Input", "Uniform", "PushConstant"):
        raise Invalid(f"memory in {place.variable.storage} cannot be written")
    try:
        _whole(cx, place).store(value)
    except ReadOnly:
        cx.facts.add(("written", place.variable.id))


def atomic_pointer(cx: Context, id: int, writes: bool) -> Value:
    """A pointer to an atomic of the IR."""
    place = cx.place(id)
    number = place.type.ir
    if not isinstance(number, Scalar) or number not in ATOMIC_SCALARS:
        raise Invalid("retint has atomic operations only on integers and f32")
    if number.is_float:
        cx.enable("float32_atomic")
    if place.variable.storage not in ("StorageBuffer", "Workgroup"):
        raise Invalid(f"memory in {place.variable.storage} cannot be used atomically")
    _note_access(cx, place, writes, (), is_atomic=True)
    found = view(cx, place).pointer()
    if isinstance(found.type.store, Atomic):
        return found
    cx.facts.add(("atomic", place.variable.id, tuple([member for _, member in _steps(place)])))
    assert found.type.space
    return Value(pointer(found.type.space, atomic(number)))  # Until the second reading.


def checked_operands(cx: Context, words: Sequence[int]) -> list[str]:
    """The names of those that reach the whole workgroup."""
    position, names = 0, []
    while position < len(words):
        for name in flags(MEMORY_OPERANDS, words[position]):
            position += _WORDS_OF_OPERANDS.get(name, 0)
            if position >= len(words):
                raise Invalid(f"the memory operand {name} lacks its word")
            if name not in _WORDS_OF_OPERANDS or (name.startswith("Make") and cx.integer(words[position]) not in _NEAR):
                raise Invalid(f"retint cannot keep the meaning of the memory operand {name}")
            if not name.startswith("Make") or cx.integer(words[position]) == SCOPES["Workgroup"]:
                names.append(name)
        position += 1
    return names


@handles("OpLoad")
def _load(cx: Context, inst: Instruction) -> Defined:
    operands, source = checked_operands(cx, inst.operands[1:]), cx.get(inst.operands[0])
    return source if isinstance(source, Handle) else load(cx, inst.operands[0], operands)


@handles("OpStore")
def _store(cx: Context, inst: Instruction) -> None:
    operands = checked_operands(cx, inst.operands[2:])
    target, stored = inst.operands[:2]
    if not isinstance(held := cx.locals.get(target), Handle):
        store(cx, target, cx.value(stored), operands)
    elif isinstance(handle := cx.get(stored), Handle) and held in (_UNSET, handle):
        cx.locals[target] = handle
    else:
        raise Invalid("retint can read a variable for an image or a sampler only if it always holds the same one")


@handles("OpCopyMemory")
def _copy_memory(cx: Context, inst: Instruction) -> None:
    checked_operands(cx, inst.operands[2:])
    store(cx, inst.operands[0], load(cx, inst.operands[1]))


@handles("OpCopyLogical")
def _copy_logical(cx: Context, inst: Instruction) -> Value:
    type = cx.type(inst.type)
    cx.budget.spend(type.leaves)
    return _as(Held(cx.builder, cx.value(inst.operands[0])), type).load()


def _as(source: View, type: Type) -> View:
    """The same parts, in structs of other declarations."""
    if source.type is type:
        return source
    if source.type.__class__ is not type.__class__ or type.scalar or source.type.count != type.count:
        raise Invalid(f"'{source.type}' does not have the parts of '{type}'")

    def child_at(index: Value) -> View:
        return _as(source.child(index), type.child(index.data if isinstance(index, Const) else 0))

    return Parts(source.builder, type, child_at, is_indexed=True)


@handles("OpArrayLength")
def _array_length(cx: Context, inst: Instruction) -> Value:
    place, member = cx.place(inst.operands[0]), inst.operands[1]
    block = place.type.ir
    if not isinstance(block, Struct) or place.type.is_value or member != block.count - 1:
        raise Invalid("only the run-time array at the end of a struct has a length")
    return cx.builder.op(ops.ARRAY_LENGTH, U32, view(cx, place).child(cx.terms.u32(member)).pointer())
