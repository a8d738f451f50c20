"""What each operation costs, in units of an addition. A native operation declares its own."""

from __future__ import annotations

from ..ir import Op, ops
from ..rules import Native

_COSTS = {
    0: "splat construct index bitcast pin",
    2: "mul clamp dot fma mix",
    4: "sqrt inverseSqrt exp exp2 log log2 sin cos length distance normalize cross smoothstep",
    8: "div rem pow tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh determinant reflect refract",
}
_COST_BY_NAME = {name: cost for cost, names in _COSTS.items() for name in names.split()}


def cost(op: Op) -> int:
    if isinstance(op, Native):
        return op.cost
    return 0 if isinstance(op, ops.Swizzle) else _COST_BY_NAME.get(op.name, 1)
