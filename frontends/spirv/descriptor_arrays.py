"""Arrays of resources. WGSL has none, so where that will do each element is a resource of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from retint.engine.ir import Block, Const, Selectors, Switch, Terms, Value
from retint.engine.ir.types import array
from retint.engine.spirv.grammar import FORMS
from retint.engine.spirv.spellings import BINDING_ARRAY_NAME

from . import handles, limits
from .binary import Instruction, Invalid
from .context import Context, Handler
from .places import Declared, Defined, Handle
from .specialisation import fixed_length
from .types import is_storage_buffer
from .views import checked_index

STEP = 25
"""Between the bindings of two elements. With a combined sampler's, the last is still below WebGPU's 1,000."""


def binding_array_count(cx: Context, storage: str, type: Declared) -> int | None:
    """As a `Global`'s `elements`, if the array is not to be split."""
    if type.inst.name == "OpTypeRuntimeArray":
        return 0
    count = fixed_length(cx, type.inst)
    is_storage = is_storage_buffer(cx, storage, type.parts[0])
    is_marked = cx.name(type.inst.result) == BINDING_ARRAY_NAME or ("passes an element",) in cx.facts
    return count if is_storage or is_marked or count > limits.DESCRIPTORS else None


def _only(indices: Sequence[Value]) -> Value:
    if len(indices) > 1:
        raise Invalid("an image or a sampler has no parts")
    return indices[0]


@dataclass(frozen=True, slots=True)
class HandleArray(Handle):
    """A binding array."""

    array: handles.Image | handles.Sampler | handles.SampledImage
    terms: Terms

    def element(self, indices: Sequence[Value]) -> Handle:
        return self.array.at(self.terms, _only(indices))


def elements_of(cx: Context, inst: Instruction, type: Declared) -> list[Instruction]:
    """A stand-in for each element's `OpVariable`, with an id that no module can have."""
    count = fixed_length(cx, type.inst)
    if not cx.module.has_split_arrays:
        cx.intercept([FORMS[opcode].name for opcode in cx.handlers if "Image" in FORMS[opcode].name], _for_each_choice)
    cx.module.has_split_arrays = True
    group, binding = cx.binding(inst)
    if (binding + STEP * count) >> 32:
        raise Invalid("this binding leaves no numbers for the elements")
    elements = []
    for index in range(count):
        id = inst.result | (index + 1) << 32
        cx.sections.names[id] = f"{cx.name(inst.result) or 'resource'}_{index}"
        place = {"DescriptorSet": [group], "Binding": [binding + STEP * index]}
        cx.sections.decorations[id] = {**cx.decorations(inst.result), **place}
        elements.append(Instruction(inst.opcode, inst.name, inst.type, id, inst.operands, inst.span))
    cx.budget.spend(len(cx.sampler_bindings))
    cx.sampler_bindings.clear()  # They are worked out again, with these.
    return elements


@dataclass(frozen=True, slots=True)
class Handles(Handle):
    elements: tuple[Handle, ...]

    def element(self, indices: Sequence[Value]) -> Handle:
        index = _only(indices)
        if isinstance(index, Const) and 0 <= index.data < len(self.elements):
            return self.elements[index.data]
        return _OneOf(self.elements, index)


@dataclass(frozen=True, slots=True)
class _OneOf(Handle):
    choices: tuple[Handle, ...]
    index: Value
    is_known = False

    def stand_in(self) -> Handle:
        return self.choices[0].stand_in()


def _for_each_choice(plain: Handler, cx: Context, inst: Instruction) -> Defined | None:
    for id in inst.operands[: 2 if inst.name == "OpSampledImage" else 1]:
        if isinstance(found := cx.locals.get(id), _OneOf):
            cx.get(id)  # Checks that it is in scope.
            cx.budget.spend(len(found.choices))
            result = _choose(cx, inst, partial(_for_each_choice, plain), id, found)
            cx.locals[id] = found
            return result
    return plain(cx, inst)


def _choose(cx: Context, inst: Instruction, read: Handler, id: int, among: _OneOf) -> Defined | None:
    def with_choice(choice: Handle) -> Defined | None:
        cx.locals[id] = choice
        return read(cx, inst)

    if inst.name in ("OpSampledImage", "OpImage"):
        return _OneOf(
            tuple([each for each in map(with_choice, among.choices) if isinstance(each, Handle)]), among.index
        )
    builder, count = cx.builder, len(among.choices)
    index = checked_index(builder, among.index, count)
    type = cx.type(inst.type) if inst.type else None

    def value_with(choice: Handle) -> Value:
        value = with_choice(choice)
        if not isinstance(value, Value) or value.type is not type:
            raise Invalid(f"the result does not have the type '{type}'")
        return value

    if type and "Implicit" in inst.name:
        # Neighbouring fragments may choose differently, and a branch would spoil their derivatives.
        return builder.index(builder.construct(array(type, count), *map(value_with, among.choices)), index)
    result = builder.var(None, type) if type else None
    cases: list[tuple[Selectors, Block]] = []
    for number, choice in enumerate(among.choices):
        cases.append((Selectors((number,), default=number == count - 1), []))
        with builder.inside(cases[-1][1]):
            builder.store(result, value_with(choice)) if result else with_choice(choice)
    builder.block.append(Switch(index, cases, inst.span))
    return builder.load(result) if result else None
