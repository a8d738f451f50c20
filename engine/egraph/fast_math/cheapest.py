"""The form of an expression that takes a GPU the least work, counting lanes and how often each part changes."""

from __future__ import annotations

import heapq
from collections.abc import Container, Mapping, Sequence
from typing import Any, NamedTuple

from ...ir import Const, Op, Terms, Value, ops
from ...ir.types import Matrix, is_whole
from ...semantics.algebra import scalars_of
from ...semantics.evaluate import evaluator
from ..classes import EClass, ENode
from ..symbols import Symbol
from .expressions import UNIFORM

_STEP = 4
"""The work of one multiplication."""
_SLOW = 4 * _STEP
_FUSED = 1
"""That of a sum whose operand is a product, and of what is only a flag on another instruction."""
_WORK = {
    **dict.fromkeys(("neg", "abs"), (_FUSED, 0)),
    **dict.fromkeys(("mul", "fma", "dot"), (_STEP, 0)),
    "transpose": (0, 0),
    "div": (_STEP + _SLOW, 0),
    **dict.fromkeys(("exp", "log", "sin", "cos"), (_STEP + _SLOW, 0)),
    "pow": (_STEP + 2 * _SLOW, 0),
    "length": (_STEP, _SLOW),
    **dict.fromkeys(("distance", "normalize"), (2 * _STEP, _SLOW)),
}
"""For each lane of the first operand, and once. Any other operation takes its `cost` for each lane."""
_WEIGHTS = {UNIFORM: 7, 0: 8, 1: 32, 2: 128}
"""By level. Only some GPUs do uniform work once for a whole draw, so that is little more than a tie-break."""
_NOVELTY = 1
"""So that the source's form stays unless another is better."""
_WEIGHT_OF_WORK = 8


class Form(NamedTuple):
    choice: ENode | Value
    costs: Mapping[EClass, int]
    """Of each operation in it, so that one which is used twice counts once."""
    level: int = UNIFORM
    is_filled: bool = False
    """Whether all its lanes are one value, which a driver works out once."""

    @property
    def work(self) -> int:
        """In multiplications outside any loop."""
        return round(sum(self.costs.values()) / (_WEIGHT_OF_WORK * _WEIGHTS[0] * _STEP))


def given_form(value: Value, level: int) -> Form:
    is_filled = isinstance(value, Const) and value.type.lanes > 1 and len(set(value.data)) == 1
    return Form(value, {}, level, is_filled or getattr(value, "op", None) is ops.SPLAT)


def cheapest(
    terms: Terms,
    root: EClass,
    given: Mapping[EClass, Form],
    written: Container[tuple[Op | None, tuple[EClass | None, ...]]],
    as_written: bool = False,
) -> dict[EClass, Form]:
    """Dijkstra's algorithm, as in `choosing.py`. `written` has the source's nodes, by operation and operands."""
    heap: list[tuple[Any, ...]] = []
    waiting: dict[EClass, list[tuple[ENode, EClass]]] = {}
    order = {eclass: position for position, eclass in enumerate(given)}
    region, seen = [root], {root}
    may_underflow = any(eclass.constant and _has_tiny_lane(eclass.constant) for eclass in given)
    for eclass in region:
        if eclass.constant:
            # A tiny number is mostly there to tell from zero, which its product with another may have become.
            if may_underflow and eclass not in given and not all(scalars_of(eclass.constant.data)):
                continue
            heap.append((0, repr(eclass.constant), [], len(heap), eclass, given_form(eclass.constant, UNIFORM)))
        elif eclass in given:
            heap.append((0, "", [order[eclass]], len(heap), eclass, given[eclass]))
        else:
            for node in eclass.nodes:
                is_usable = (node.symbol.op, node.children) in written if as_written else node.legal
                for child in dict.fromkeys(node.children) if is_usable else ():
                    waiting.setdefault(child, []).append((node, eclass))
                    if child not in seen:
                        seen.add(child)
                        region.append(child)
    heapq.heapify(heap)

    chosen: dict[EClass, Form] = {}
    ranks: dict[EClass, int] = {}
    pushed = len(heap)
    while heap and root not in chosen:
        *_, eclass, form = heapq.heappop(heap)
        if eclass in chosen:
            continue
        chosen[eclass], ranks[eclass] = form, len(ranks)
        for node, parent in waiting.get(eclass, ()):
            if parent not in chosen and all(child in chosen for child in node.children):
                operands = [chosen[child] for child in node.children]
                if made := _form(terms, parent, node, operands, (node.symbol.op, node.children) in written):
                    pushed += 1
                    children = [ranks[child] for child in node.children]
                    heapq.heappush(heap, (sum(made.costs.values()), node.symbol.key, children, pushed, parent, made))
    return chosen


def _has_tiny_lane(constant: Const) -> bool:
    scalar = constant.type.scalar
    least = scalar.least_normal if scalar and scalar.is_float else 0
    return any(number and number * number < least for number in scalars_of(constant.data))


def _form(terms: Terms, eclass: EClass, node: ENode, operands: Sequence[Form], is_written: bool) -> Form | None:
    symbol, op = node.symbol, node.symbol.op
    assert op
    constants = [operand.choice for operand in operands if isinstance(operand.choice, Const)]
    if len(constants) == len(operands) and not is_written:
        folded = _folded(terms, op, symbol, constants)
        return given_form(folded, UNIFORM) if folded else None
    level = max(operand.level for operand in operands)
    is_filled = op is ops.SPLAT or (bool(op.traits & ops.LANEWISE) and all(one.is_filled for one in operands))
    costs = {part: cost for operand in operands for part, cost in operand.costs.items()}
    work = _work(op, symbol, operands, is_filled) * _WEIGHTS[min(level, max(_WEIGHTS))]
    costs[eclass] = _WEIGHT_OF_WORK * work + 1 + _NOVELTY * (not is_written)
    return Form(node, costs, level, is_filled)


def _work(op: Op, symbol: Symbol, operands: Sequence[Form], is_filled: bool) -> int:
    sizes = [type.count * type.element.count if isinstance(type, Matrix) else type.lanes for type in symbol.arguments]
    lanes = 1 if is_filled else max(sizes)
    if op is ops.MUL and isinstance(symbol.type, Matrix) and min(sizes) > 1:
        lanes = sizes[0] * symbol.type.count
    if op is ops.DIV and operands[1].is_filled:
        return lanes * _STEP + _SLOW
    if op in (ops.ADD, ops.SUB) and any(_is_product(operand.choice) for operand in operands):
        return lanes * _FUSED
    each, once = _WORK.get(op.name, (op.cost * _STEP, 0))
    return lanes * each + once


def _is_product(choice: ENode | Value) -> bool:
    return isinstance(choice, ENode) and choice.symbol.op is ops.MUL


def _folded(terms: Terms, op: Op, symbol: Symbol, constants: Sequence[Const]) -> Const | None:
    """Even where a device might round otherwise. None unless each number in the result is an ordinary one."""
    function, scalar = evaluator(op, symbol.arguments, symbol.type), symbol.type.scalar
    if not function or not scalar:
        return None
    data = function(*[constant.data for constant in constants])
    # Any other zero may be a number that has underflowed.
    may_be_zero = op in (ops.ADD, ops.SUB) or not all(scalars_of(tuple(constant.data for constant in constants)))
    is_ordinary = is_whole(symbol.type) or all(
        scalar.least_normal <= abs(number) <= scalar.highest if number else may_be_zero for number in scalars_of(data)
    )
    return terms.const(symbol.type, data) if is_ordinary else None
