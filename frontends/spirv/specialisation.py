"""Specialisation constants as overrides, and the sizes that they give."""

from __future__ import annotations

import math
import struct
from dataclasses import replace
from functools import partial

from retint.engine.ir import Const, Data, Override, Term, Type, Value, ops
from retint.engine.ir.types import F16, F32, F64, I32, I64, U32, U64
from retint.engine.ir.walk import Substitution, values_in
from retint.engine.rules import Native
from retint.engine.semantics.evaluate import evaluator
from retint.engine.spirv.grammar import ALL_STORAGE_CLASSES
from retint.engine.spirv.spellings import IN_RANGE
from retint.engine.transforms.overrides import OverrideValues

from ..files.shared_overrides import overrides_for
from .binary import Instruction, Invalid, decode
from .context import Context
from .sections import Sections

FORMATS: dict[Type, str] = {I32: "<i", U32: "<I", F32: "<f", F16: "<e", I64: "<q", U64: "<Q", F64: "<d"}
_PORTABLE = {name: op for op, name in IN_RANGE.items()}
_DEFINED = "each division and shift that gives a size is defined for the overrides' values"
_MOST_ID = 65535


def _name(sections: Sections, result: int, id: int) -> str:
    return sections.names.get(result) or f"constant_{id}"


def declared_keys(data: bytes) -> set[str]:
    """The names and ids of a binary's overrides, without reading its functions. A damaged one has none."""
    instructions: list[Instruction] = []
    try:
        decode(data, instructions)
        sections = Sections(instructions)
    except Invalid:
        return set()
    return {
        key
        for result, marks in sections.decorations.items()
        if isinstance(result, int)
        for id in marks.get("SpecId", ())
        for key in (_name(sections, result, id), str(id))
    }


def override_for(cx: Context, inst: Instruction, default: Const, id: int) -> Value:
    if id > _MOST_ID:
        raise Invalid(f"the id of a specialisation constant may be at most {_MOST_ID}")
    override = cx.overrides.get(id)
    if override is None:
        name = cx.unique("override", _name(cx.sections, inst.result, id))
        override = cx.overrides[id] = Override(default.type, name, inst.span, default, id)
        # One that has a value is kept, or the caller would be told that there is no such override.
        if ("fixed", id) not in cx.facts or _given(cx, override):
            cx.module.overrides.append(override)
        else:
            message = f"'{name}' sets a size that must be known now, so it is fixed at {default.data}"
            cx.warn(f"{message}; give it in 'overrides' for another value", inst)
            cx.module.assumptions.append(f"the override '{name}' has its default value")
    value: Value = override
    if (first := override.default) is not default:  # glslang declares a workgroup's size apart, and unsigned.
        assert isinstance(first, Const)
        if first.type is not default.type and {first.type, default.type} != {I32, U32}:
            raise Invalid(f"another specialisation constant has the id {id}, and another type")
        if first.data != default.data:
            value = _twin(cx, override, default)
        if first.type is not default.type:
            value = cx.builder.op(ops.BITCAST, default.type, value)
    return _known(cx, value) if ("fixed", id) in cx.facts else value


def _twin(cx: Context, first: Override, default: Const) -> Override:
    """One value sets both, but each has its own default."""
    if first.type is not default.type:
        default = cx.terms.const(
            first.type, struct.unpack(FORMATS[first.type], struct.pack(FORMATS[default.type], default.data))[0]
        )
    twin = Override(first.type, first.name or "", first.span, default, first.id)
    if ("fixed", first.id) not in cx.facts or _given(cx, first):
        cx.module.overrides.append(twin)
    return twin


def _given(cx: Context, override: Override) -> dict[str | int, Data]:
    keys = (override.name, str(override.id))
    return overrides_for([override], {key: value for key, value in cx.given.items() if str(key) in keys})


def _setting(cx: Context, override: Override) -> Value:
    return OverrideValues(replace(cx.module, overrides=[override]), _given(cx, override)).value(override)


def _known(cx: Context, value: Value) -> Const:
    """Fixes the overrides that it depends on."""
    data: dict[Value, Data] = {}
    for part in values_in([value]):
        cx.budget.spend(1)
        if isinstance(part, Term):
            function = evaluator(part.op, tuple([arg.type for arg in part.args]), part.type)
            if function is None or any(data[arg] is None for arg in part.args):
                raise Invalid("retint cannot work out this specialisation constant")
            data[part] = function(*[data[arg] for arg in part.args])
            continue
        constant = part
        if isinstance(part, Override):
            cx.facts.add(("fixed", part.id))
            constant = _setting(cx, part)
        assert isinstance(constant, Const)
        data[part] = constant.data
    return cx.terms.const(value.type, data[value])


def _portable(cx: Context, term: Term) -> Value | None:
    op = _PORTABLE.get(term.op.name)
    if op is None or term.type.lanes > 1:
        return None
    right = term.args[1]
    least, most = (0, 31) if op in (ops.SHL, ops.SHR) else (1, math.inf)
    is_defined = isinstance(right, Const) and least <= right.data <= most and (op, term.type) != (ops.REM, I32)
    if not is_defined:
        cx.liberties.assume(_DEFINED)
    return cx.terms.term(op, term.type, term.args, term)


def size(cx: Context, value: Value, what: str) -> Value:
    """A positive constant, or an override-expression. That cannot hold native operations."""
    if value.type not in (I32, U32):
        raise Invalid(f"{what} must be an integer")
    cx.budget.spend(len(parts := values_in([value])))
    if any(isinstance(part, Override) for part in parts):
        value = Substitution(cx.terms, change=partial(_portable, cx))(value)
        parts = values_in([value])
    has_natives = any(isinstance(part, Term) and isinstance(part.op, Native) for part in parts)
    if has_natives or not any(isinstance(part, Override) for part in parts):
        value = _known(cx, value)
    if isinstance(value, Const) and value.data < 1:
        raise Invalid(f"{what} must be at least 1, not {value.data}")
    return value


def fixed_length(cx: Context, inst: Instruction) -> int:
    """That of an array which has been declared, and is no workgroup variable."""
    return int(_known(cx, cx.value(inst.operands[1])).data)


def array_length(cx: Context, inst: Instruction) -> int | Override:
    value = cx.value(inst.operands[1])
    if not isinstance(value, Const) and inst.result in _types_of_fixed_size(cx):
        value = _known(cx, value)
    length = size(cx, value, "the length of an array")
    if isinstance(length, Const):
        return int(length.data)
    if isinstance(length, Override):
        return length
    name = cx.unique("override", cx.name(inst.operands[1]) or "length")
    cx.module.overrides.append(Override(length.type, name, inst.span, length, settable=False))
    return cx.module.overrides[-1]


def _types_of_fixed_size(cx: Context) -> set[int]:
    """Only a workgroup variable as a whole can have an override for its length."""
    found = cx.types_of_fixed_size
    if not found:
        for inst in cx.sections.instructions:
            found.add(inst.type)
            if inst.name == "OpTypePointer":
                found.add(0 if inst.operands[0] == ALL_STORAGE_CLASSES["Workgroup"] else inst.operands[1])
            elif inst.name in ("OpTypeArray", "OpTypeRuntimeArray", "OpTypeStruct", "OpTypeFunction"):
                found.update(inst.operands)
    return found
