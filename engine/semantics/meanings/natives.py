"""Native operations, whose meanings are written in WGSL beside their target's rules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import count

from ...ir import Const, Node, Op, Type, Value
from ...rules import Definition, Native
from ..algebra import Algebra, Datum, map_scalars, scalars_of
from .numeric import Meaning
from .structure import lift

Lookup = Callable[[Op, tuple[Type, ...], Type], Meaning]
"""Gives the meaning of an operation from its argument types and result type."""


def prepare_patterns(
    algebra: Algebra, lookup: Lookup, params: Sequence[Value], roots: Sequence[Value]
) -> Callable[..., dict[Value, Datum]]:
    """A function from the parameters' values to the value of everything under the roots, operands first."""
    constants: dict[Value, Datum] = {}
    steps: dict[Node, Meaning] = {}

    def visit(pattern: Value) -> None:
        if isinstance(pattern, Const):
            constants[pattern] = lift(algebra, pattern.type, pattern.data)
        elif isinstance(pattern, Node) and pattern not in steps and pattern not in params:
            for arg in pattern.args:
                visit(arg)
            steps[pattern] = lookup(pattern.op, pattern.argument_types(), pattern.type)

    for root in roots:
        visit(root)

    def run(*args: Datum) -> dict[Value, Datum]:
        values = dict(constants)
        values.update(zip(params, args, strict=True))
        for node, compute in steps.items():
            values[node] = compute(*[values[arg] for arg in node.args])
        return values

    return run


def defined_meaning(algebra: Algebra, lookup: Lookup, definition: Definition) -> Meaning:
    """The usual result of a definition, with no regard to its precondition."""
    run = prepare_patterns(algebra, lookup, definition.params, definition.results)
    return lambda *args: run(*args)[definition.results[0]]


def native_meaning(algebra: Algebra, lookup: Lookup, op: Native, arg_types: tuple[Type, ...], result: Type) -> Meaning:
    definition = op.definition(result, arg_types)
    precondition = definition.precondition
    roots = [*definition.results, *([precondition] if precondition else [])]
    run = prepare_patterns(algebra, lookup, definition.params, roots)
    logic = algebra.of("bool")
    by_lane = precondition is not None and precondition.type.lanes == result.lanes > 1

    def compute(*args: Datum) -> Datum:
        values = run(*args)
        value = values[definition.results[0]]
        for number, other in enumerate(definition.results[1:], 2):
            value = map_scalars(partial(either, f"{op} result {number}"), value, values[other])
        if precondition is None:
            return value
        holds = values[precondition]
        if definition.outside == "undefined" or algebra.demands_preconditions:
            algebra.require(op.name, lambda: everywhere(holds))
            return value
        if by_lane:
            typed = list(zip(args, arg_types, strict=True))
            lanes = [[a[k] if t.lanes == len(value) else a for a, t in typed] for k in range(len(value))]
            return tuple(map(partial(unless, op.name), lanes, value, holds))
        position = count()
        return map_scalars(lambda scalar: unless(f"{op} {next(position)}", args, scalar, holds), value)

    def everywhere(holds: Datum) -> Datum:
        return reduce(logic.and_, scalars_of(holds))

    def either(name: str, usual: Datum, other: Datum) -> Datum:
        return algebra.either(name, (usual, other), usual, lambda: other)

    def unless(name: str, operands: Sequence[Datum], usual: Datum, holds: Datum) -> Datum:
        return algebra.unspecified(name, scalars_of((*operands, usual)), usual, lambda: logic.not_(everywhere(holds)))

    return compute
