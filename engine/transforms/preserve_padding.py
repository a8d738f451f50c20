"""Keeps stores from touching the padding in storage buffers, where the host may keep data of its own."""

from __future__ import annotations

from ..ir import Builder, Inst, Module, Type, Value, ops
from ..ir.types import Array, Matrix, Pointer, Struct
from ..ir.walk import rewrite
from .editing import for_each_part, part
from .manager import DataMap, Transform


class PreservePadding(Transform):
    """Splits each store of a padded struct, array or matrix to a storage buffer into stores of its parts."""

    def apply(self, module: Module, data: DataMap) -> None:
        padded: dict[Type, bool] = {}

        def has_padding(type: Type) -> bool:
            if type not in padded:
                if isinstance(type, Struct):
                    parts = [member.type for member in type.members]
                    padded[type] = sum(each.size for each in parts) < type.size or any(map(has_padding, parts))
                elif isinstance(type, Array | Matrix):
                    padded[type] = type.element.size < type.stride or has_padding(type.element)
                else:
                    padded[type] = False
            return padded[type]

        def store(builder: Builder, place: Value, value: Value) -> None:
            if not has_padding(value.type):
                builder.store(place, value)
                return
            for_each_part(
                builder,
                value.type,
                lambda index: store(builder, builder.index(place, index), part(builder, value, index)),
            )

        def split(builder: Builder, inst: Inst) -> Value | None:
            if inst.op is not ops.STORE or not has_padding(inst.args[1].type):
                return None
            place, value = inst.args
            if not (isinstance(place.type, Pointer) and place.type.space == "storage"):
                return None
            store(builder, place, value)
            return inst

        written = (each.type for each in module.globals if each.space == "storage")
        if any(isinstance(type, Pointer) and type.access != "read" and has_padding(type.store) for type in written):
            rewrite(module, expand=split)
