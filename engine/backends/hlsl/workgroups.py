"""Workgroup memory as flat arrays."""

from __future__ import annotations

from ...analysis.uses import instructions_of
from ...ir import Const, Global, Module, Term, Type, Value, ops
from ...ir.types import F16, U32, Buffer, Struct, array, has_atomics, is_wide, nested_types, vector
from ...ir.walk import access_path, rewrite, root_of
from ...transforms.editing import TermBuilder
from ...transforms.manager import DataMap, Transform
from ...transforms.pointer_parameters import DirectVariableAccess
from ...transforms.zero_init_workgroup import WORKGROUP, flatten
from ...verify.contract import Contract

_ACCESSES = (ops.LOAD, ops.STORE, ops.BUILTINS["workgroupUniformLoad"])


def _is_mixed(type: Type) -> bool:
    """Whether an atomic in it is a member of a struct."""
    return any(isinstance(inner, Struct) and has_atomics(inner) for inner in nested_types(type))


class SeparateWorkgroupAtomics(Transform):
    """Makes a variable of each member of a struct that holds an atomic: `cells[i].count` is `cells.count[i]`.

    Such a struct is never loaded or stored whole, so only pointers change.
    """

    contract = Contract("results")

    def apply(self, module: Module, data: DataMap) -> None:
        mixed = {each for each in module.globals if each.space == "workgroup" and _is_mixed(each.store)}
        if not mixed:
            return
        DirectVariableAccess(WORKGROUP).apply(module, data)
        parts: dict[Value, dict[str, Global]] = {each: {} for each in mixed}

        def change(term: Term) -> Value | None:
            root, indices = access_path(term)
            if not isinstance(root, Global) or root not in mixed or _is_mixed(term.type.store):
                return None
            name, type, arrays = root.name or "", root.type.store, []
            for index in indices:
                if isinstance(type, Struct) and isinstance(index, Const):
                    name, type = f"{name}.{type.members[index.data].name}", type.child(index.data)
                else:
                    arrays.append((type.count, index))
                    type = type.child()
            if name not in parts[root]:
                for count, _ in reversed(arrays):
                    type = array(type, count)
                parts[root][name] = root.holding(type)
                parts[root][name].name = name
            place: Value = parts[root][name]
            for _, index in arrays:
                place = TermBuilder(module.terms, origin=term).index(place, index)
            return place

        rewrite(module, change=change)
        module.globals = [new for old in module.globals for new in (parts[old].values() if old in mixed else [old])]


class FlattenWorkgroupMemory(Transform):
    """Makes each variable without atomics an array of f16, `u32`, `vec2u` or `vec4u`, by its smallest access.

    One that mixes f16 with other types is held as words.
    """

    requires = (SeparateWorkgroupAtomics,)
    contract = Contract("results")

    def apply(self, module: Module, data: DataMap) -> None:
        accessed: dict[Global, set[Type]] = {
            each: set()
            for each in module.globals
            if each.space == "workgroup" and not has_atomics(each.store) and not isinstance(each.store, Buffer)
        }
        if not accessed:
            return
        DirectVariableAccess(WORKGROUP).apply(module, data)
        for inst in instructions_of(*module.functions):
            if inst.op in _ACCESSES and isinstance(root := root_of(inst.args[0]), Global):
                accessed.get(root, set()).add(inst.args[0].type.store)
        if units := {variable: _unit_for(types) for variable, types in accessed.items() if types}:
            flatten(module, data, units)


def _unit_for(accessed: set[Type]) -> Type:
    pieces = {piece for type in accessed for piece in _pieces(type)}
    if all(piece.scalar is F16 for piece in pieces):
        return F16
    sizes = {8 if is_wide(piece) else 4 if piece.scalar is F16 else piece.size & -piece.size for piece in pieces}
    return U32 if min(sizes) == 4 else vector(U32, min(sizes) // 4)


def _pieces(type: Type) -> list[Type]:
    """The scalars and vectors in which a value is loaded or stored."""
    if type.lanes:
        return [type]
    wholes = [inner for inner in nested_types(type) if not inner.lanes]
    parts = [whole.child(n) for whole in wholes for n in range(whole.count if isinstance(whole, Struct) else 1)]
    return [part for part in parts if part.lanes]
