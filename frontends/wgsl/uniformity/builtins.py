"""What the built-in functions and values need and give, as far as uniformity goes."""

from __future__ import annotations

from typing import NamedTuple

from retint.engine.ir import Function, Op, Param, ops
from retint.engine.ir.types import IO, Struct

from .graph import EVERY_SCOPE, SUBGROUP, WORKGROUP


class Collective(NamedTuple):
    """A built-in function that invocations must call together."""

    scope: int
    rule: str | None
    """The triggering rule by which a `diagnostic` filter knows it."""
    result: int
    """The scopes in which its result may differ, even when its arguments do not."""
    uniform_argument: int | None = None


_SAME_IN_SUBGROUP = {
    f"subgroup{name}"
    for name in ("Add", "All", "And", "Any", "Ballot", "Broadcast", "BroadcastFirst", "Max", "Min", "Mul", "Or", "Xor")
}
_UNIFORM_ARGUMENT = {
    "workgroupUniformLoad": 0,
    "subgroupShuffleUp": 1,
    "subgroupShuffleDown": 1,
    "subgroupShuffleXor": 1,
}


def _collective(op: Op) -> Collective:
    argument = _UNIFORM_ARGUMENT.get(op.name)
    if op.effects & ops.SYNCHRONISES:
        return Collective(WORKGROUP, None, 0, argument)
    if op.name.startswith(("subgroup", "quad")):
        result = WORKGROUP if op.name in _SAME_IN_SUBGROUP else EVERY_SCOPE
        return Collective(SUBGROUP, "subgroup_uniformity", result, argument)
    return Collective(WORKGROUP, "derivative_uniformity", EVERY_SCOPE)


COLLECTIVES = {op: _collective(op) for op in ops.BUILTINS.values() if op.effects & ops.CONVERGENT}

_COMPUTE_INPUTS = {
    "workgroup_id": 0,
    "workgroup_index": 0,
    "num_workgroups": 0,
    "num_subgroups": 0,
    "subgroup_size": 0,
    "subgroup_id": WORKGROUP,
}


def input_scopes(entry_point: Function, param: Param) -> int:
    """The scopes in which an input may differ. A struct counts as a whole."""
    if entry_point.stage != "compute":
        return EVERY_SCOPE
    parts = [member.io for member in param.type.members] if isinstance(param.type, Struct) else [param.io]
    scopes = 0
    for io in parts:
        scopes |= _COMPUTE_INPUTS.get((io or IO()).builtin or "", EVERY_SCOPE)
    return scopes
