"""Writes out `workgroupUniformLoad`, which no target has."""

from __future__ import annotations

from ..analysis.uses import running
from ..ir import Builder, Inst, Module, Value, ops
from ..ir.types import VOID, Atomic
from ..ir.walk import rewrite
from ..verify.contract import Contract
from .manager import DataMap, Transform

_UNIFORM_LOAD = ops.BUILTINS["workgroupUniformLoad"]


class DecomposeUniformLoads(Transform):
    """Replaces each `workgroupUniformLoad` with a load between two barriers."""

    contract = Contract("results")

    def apply(self, module: Module, data: DataMap) -> None:
        if running(module, _UNIFORM_LOAD):
            rewrite(module, expand=_between_barriers)


def _between_barriers(builder: Builder, inst: Inst) -> Value | None:
    if inst.op is not _UNIFORM_LOAD:
        return None
    [place] = inst.args
    builder.builtin("workgroupBarrier", VOID)
    value = (
        builder.builtin("atomicLoad", inst.type, place) if isinstance(place.type.store, Atomic) else builder.load(place)
    )
    builder.builtin("workgroupBarrier", VOID)
    return value
