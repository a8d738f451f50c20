"""Keeps stores from touching the padding in storage buffers, where the host may keep data of its own."""

from __future__ import annotations

from collections import Counter

from ..analysis.uses import instructions_of
from ..ir import Builder, Const, Function, Global, Inst, Module, Param, Term, Type, Value, ops
from ..ir.types import Array, Matrix, Struct, is_large, nested_types, outgrows
from ..ir.walk import rewrite, root_of
from ..recursion import recursive
from .editing import for_each_part, part
from .manager import DataMap, Transform
from .pointer_parameters import specialise


class PreservePadding(Transform):
    """Splits each store of a padded struct, array or matrix to a storage buffer into stores of its parts.

    A large struct is stored by a function, of which each path through the buffer's members gets a copy.
    """

    def apply(self, module: Module, data: DataMap) -> None:
        padded = _padded_types(module)
        if not padded or not _split_stores(module, padded):
            return
        helpers: dict[Type, Function] = {}

        def store_parts(builder: Builder, place: Value, value: Value) -> None:
            for_each_part(
                builder,
                value.type,
                lambda index: store(builder, builder.index(place, index), part(builder, value, index)),
            )

        @recursive
        def store(builder: Builder, place: Value, value: Value) -> None:
            if value.type not in padded:
                builder.store(place, value)
            elif is_large(value.type):
                if place.type not in helpers:
                    params = [Param(place.type, "place"), Param(value.type, "value")]
                    helper = Function(f"store_{value.type}", params, span=builder.span)
                    store_parts(Builder(module.terms, helper.body, builder.span), *params)
                    helpers[place.type] = helper
                builder.call(helpers[place.type], place, value)
            else:
                store_parts(builder, place, value)

        def split(builder: Builder, inst: Inst) -> Value | None:
            if not _is_split(inst, padded):
                return None
            store(builder, *inst.args)
            return inst

        rewrite(module, expand=split)
        if helpers:
            module.functions[:0] = helpers.values()
            specialise(module, helpers.__contains__)


def _padded_types(module: Module) -> set[Type]:
    """Those that have padding at any depth, of the types in writable storage buffers."""
    written = [each.store for each in module.globals if each.space == "storage" and each.type.is_writable]
    padded: set[Type] = set()
    for type in nested_types(*written):
        if isinstance(type, Struct):
            parts = [member.type for member in type.members]
            if sum(each.size for each in parts) < type.size or not padded.isdisjoint(parts):
                padded.add(type)
        elif isinstance(type, Array | Matrix) and (type.element.size < type.stride or type.element in padded):
            padded.add(type)
    return padded


def _is_split(inst: Inst, padded: set[Type]) -> bool:
    return inst.op is ops.STORE and inst.args[1].type in padded and inst.args[0].type.space == "storage"


def _split_stores(module: Module, padded: set[Type]) -> list[Inst]:
    return [inst for inst in instructions_of(*module.functions) if _is_split(inst, padded)]


def too_costly_to_split(module: Module) -> set[Global]:
    """The buffers whose split stores would outgrow the source, since each path to a leaf needs code of its own."""
    if not any(each.space == "storage" and outgrows(each.store.leaves, each.store) for each in module.globals):
        return set()
    stores = _split_stores(module, _padded_types(module))
    leaves: Counter[Value] = Counter()
    for root, _, type in {(root_of(inst.args[0]), _members(inst.args[0]), inst.args[1].type) for inst in stores}:
        leaves[root] += type.leaves
    return {root for root, count in leaves.items() if isinstance(root, Global) and outgrows(count, root.store)}


def _members(place: Value) -> tuple[int, ...]:
    """The members that lead to a place, innermost first."""
    found = []
    while isinstance(place, Term):
        index = place.args[-1]
        place = place.args[0]
        if isinstance(index, Const) and isinstance(place.type.store, Struct):
            found.append(index.data)
    return tuple(found)
