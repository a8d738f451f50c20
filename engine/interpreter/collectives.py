"""What a derivative, quad or subgroup operation gives one lane, from the arguments of the lanes that are active."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import reduce
from typing import TypeAlias

from ..ir import Type, ops
from ..ir.terms import zero_data
from ..ir.types import F16, F32, with_scalar
from ..semantics.algebra import Algebra, Datum, map_scalars
from ..semantics.concrete import CONCRETE
from ..semantics.expansions import COMBINING
from ..semantics.meanings import meaning

Lanes: TypeAlias = Mapping[int, tuple[Datum, ...]]
"""The arguments of each active lane of a subgroup, in order. A quad is four lanes, row by row."""

_SOURCE_LANE: dict[str, Callable[..., int]] = {
    "subgroupBroadcast": lambda lane, id: id,
    "subgroupShuffle": lambda lane, id: id,
    "subgroupShuffleUp": lambda lane, delta: lane - delta,
    "subgroupShuffleDown": lambda lane, delta: lane + delta,
    "subgroupShuffleXor": lambda lane, mask: lane ^ mask,
    "quadBroadcast": lambda lane, id: lane & ~3 | id,
    "quadSwapX": lambda lane: lane ^ 1,
    "quadSwapY": lambda lane: lane ^ 2,
    "quadSwapDiagonal": lambda lane: lane ^ 3,
}


def slope(name: str, type: Type, lanes: Lanes, lane: int, argument: int = 0) -> Datum | None:
    """`dpdx` or `dpdy`, of any precision. The plain ones are fine. None if a lane that it needs is not active."""
    step = 1 if name.startswith("dpdx") else 2
    first = lane & ~3 if name.endswith("Coarse") else lane & ~step
    if first not in lanes or first + step not in lanes:
        return None
    return meaning(CONCRETE, ops.SUB, (type, type), type)(lanes[first + step][argument], lanes[first][argument])


def collective(algebra: Algebra, name: str, type: Type, lanes: Lanes, lane: int) -> Datum | None:
    """None where the specification gives an indeterminate value. Where it allows several, the algebra chooses."""
    if name in ("dpdx", "dpdy"):
        return algebra.either(
            name, (), slope(name, type, lanes, lane), lambda: slope(f"{name}Coarse", type, lanes, lane)
        )
    if name.startswith("dpd"):
        return slope(name, type, lanes, lane)
    if name in _SOURCE_LANE:
        return lanes.get(_SOURCE_LANE[name](lane, *lanes[lane][1:]), (None,))[0]
    if name == ops.SUBGROUP_INVOCATION_ID.name:
        return lane
    kind = name.removeprefix("subgroup")
    if kind == "Elect":
        return lane == min(lanes)
    if kind == "BroadcastFirst":
        return lanes[min(lanes)][0]
    if kind == "Ballot":
        mask = sum(args[0] << other for other, args in lanes.items())
        return tuple(mask >> 32 * word & 0xFFFFFFFF for word in range(4))
    last = lane - 1 if kind.startswith("Exclusive") else lane if kind.startswith("Inclusive") else max(lanes)
    op = COMBINING[kind.removeprefix("Exclusive").removeprefix("Inclusive")]
    values = [args[0] for other, args in lanes.items() if other <= last]
    if values:
        combine = meaning(CONCRETE, op, (type, type), type)
        found = algebra.either(name, (), reduce(combine, values), lambda: reduce(combine, values[::-1]))
        if type.scalar is not F16:
            return found
        # WGSL allows better accuracy, so the result is fixed only where working in f32 changes nothing.
        wide = with_scalar(type, F32)
        precise = reduce(meaning(CONCRETE, op, (wide, wide), wide), values)
        differs = repr(meaning(CONCRETE, ops.CONVERT, (wide,), type)(precise)) != repr(found)
        return map_scalars(lambda scalar: algebra.unspecified(name, (), scalar, lambda: differs), found)
    identity = zero_data(type.scalar or type).__class__(op is ops.MUL)
    return (identity,) * type.lanes if type.lanes > 1 else identity
