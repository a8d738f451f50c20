"""What the prover and the equivalence checker share about the values and calls that they know little of."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..ir import Op, Type
from ..ir.types import VOID, Texture, child_count
from .algebra import Datum, map_scalars
from .meanings.numeric import maximum
from .overloads import by_role
from .symbolic import Sym, Symbolic


def unknown_value(make: Callable[[str, str], Sym], label: str, type: Type) -> Datum:
    """A value of the type with `make(label, kind)` for each scalar. A pointer, texture or sampler is just a number."""
    if type is VOID:
        return ()
    count = child_count(type)
    if count is None:
        return make(label, type.name if type.scalar else "u32")
    return tuple(unknown_value(make, f"{label}[{k}]", type.child(k)) for k in range(count))


def texture_arguments(
    algebra: Symbolic, op: Op, arg_types: tuple[Type, ...], args: Sequence[Datum]
) -> dict[str, Datum]:
    """The arguments by role, in one form for all calls that differ only in how they spell them."""
    named = by_role(op, arg_types, args)
    texture = next(type for type in arg_types if isinstance(type, Texture))
    i32 = algebra.of("i32")
    if op.name == "textureDimensions":
        named.setdefault("level", i32.const(0))
    if "sampler" in named:
        if texture.dimension in ("2d", "3d"):
            named.setdefault("offset", (i32.const(0),) * len(named["coords"]))
        # Sampling clamps a layer or level, so a negative one is not the same as its bits.
        for role in ("array_index", "level"):
            if role in named and named[role].kind == "i32":
                named[role] = maximum(i32, named[role], i32.const(0))
    return {
        role: arg if role in ("texture", "sampler", "value") else map_scalars(algebra.unsigned, arg)
        for role, arg in named.items()
    }
