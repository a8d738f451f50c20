"""What Metal has of 64-bit numbers, and of the atomics of extensions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeGuard

from ...analysis.uses import values_of
from ...diagnostics import Span
from ...ir import Global, Inst, Module, Node, Value, ops
from ...ir.types import F32, F64, I64, U64, WIDE_FORMAT, atomic, is_wide, nested_types
from ...transforms.manager import DataMap
from ...transforms.retried_atomics import has_float_atomics
from ...transforms.words import DecomposeToWords
from ..refusals import RefuseNumbers, Use

_WIDE_ATOMICS = "64-bit atomics but 'atomicMin' and 'atomicMax' of a u64 in a storage buffer, with no result"


class RefuseForMetal(RefuseNumbers):
    def __init__(self) -> None:
        super().__init__("Metal", _fault, interfaces=False)

    def apply(self, module: Module, data: DataMap) -> None:
        super().apply(module, data)
        for node in values_of(*module.functions) if "int64" in module.enables else ():
            for arg in node.args if isinstance(node, Node) else ():
                if _is_wide_atomic(arg):
                    raise module.source.error(f"Metal has no {_WIDE_ATOMICS}", arg.span)


def _is_wide_atomic(value: Value) -> TypeGuard[Inst]:
    return isinstance(value, Inst) and is_wide(value.type) and bool(value.op.effects & ops.WRITES)


def _fault(use: Use) -> str | None:
    node = use.value
    if F64 in use.parts:
        return "f64"
    if atomic(I64) in use.parts or (atomic(U64) in use.parts and node.type.space == "workgroup"):
        return _WIDE_ATOMICS
    if not isinstance(node, Node) or not node.args:
        return None
    if node.args[0].type.store is atomic(U64) and node.op.effects and node.op.name not in ("atomicMin", "atomicMax"):
        return _WIDE_ATOMICS
    return "subgroup or quad call on 64-bit numbers" if node.op.traits & ops.SUBGROUP and is_wide(node.type) else None


class WorkgroupFloatsAsWords(DecomposeToWords):
    """Only device memory has float atomics. Untyped buffers become words too."""

    def wanted_in(self, module: Module) -> Callable[[Global], bool]:
        return lambda each: each.space == "workgroup" and has_float_atomics(module, each)


class Need(NamedTuple):
    version: str
    """The first of the language that has it."""
    family: int
    """The first Apple family that has it."""
    what: str
    span: Span | None


def atomics_in_use(module: Module) -> Iterator[Need]:
    """Each kind that a variable has, beyond those of 32-bit integers in buffers."""
    for variable in module.globals if module.enables else ():
        type, parts = variable.type, nested_types(variable.type)
        if atomic(U64) in parts:
            yield Need("2.4", 9, "64-bit atomics", variable.span)
        if atomic(F32) in parts:
            yield Need("3.0", 7, "float atomics", variable.span)
        if type.access == "atomic":
            yield Need("3.1", 6, "texture atomics", variable.span)
        if type.format == WIDE_FORMAT:
            yield Need("3.1", 9, "r64uint textures, which are bound as RG32Uint", variable.span)
