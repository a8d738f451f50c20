"""Runs the formulas of the `bound` and `fact` declarations of a rule set."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Final

from ..ir import Const, Param, Term, Type, Value, ops
from ..ir.types import is_whole
from ..ir.walk import values_in
from ..rules import Formula, Inference, Instance, Limit, Native, RuleSet, Signature
from ..semantics.concrete import CONCRETE
from ..semantics.formulas import formula_value
from ..semantics.patterns import could_fit, shape_of
from .ranges import Range, full_range

MAX_REMEMBERED: Final = 16_384

_POSITIONS: Final = {name: position for position, name in enumerate(Range._fields)}


class Plain:
    """The bounds on an operation that take any operands, and what they have given so far."""

    def __init__(self, signature: Signature, bounds: list[Inference]) -> None:
        self.signature = signature
        self.bounds = bounds
        self.results: dict[object, Range] = {}


class Declared:
    """The declarations that may say something of a term."""

    def __init__(self, plain: Plain, fitting: list[Inference], constant: list[Instance]) -> None:
        self.plain = plain
        self.has_whole_operands = all(map(is_whole, plain.signature.arguments))
        self.patterned = [one for one in fitting if not one.premises]
        self.facts = [one for one in fitting if len(one.premises) == 1]
        """Those whose one premise it may be."""
        self.chains = [one for one in fitting if len(one.premises) > 1]
        """The facts with several premises whose conclusion it may be."""
        self.constant = constant
        """The rules whose right side is a constant, which are bounds too."""


def narrowed(known: Range, inference: Inference, limits: Iterable[Limit], range_of: Callable[[Value], Range]) -> Range:
    """`known` within those limits of `inference`, given the range of each of its parameters."""

    def value(formula: Formula) -> int | None:
        needs: list[bool] = []
        number: int = formula_value(CONCRETE, formula, lambda name, param: range_of(param)[_POSITIONS[name]], needs)
        return number if all(needs) else None

    if inference.condition is not None and not value(inference.condition):
        return known
    said = list(known)
    for limit in limits:
        if (number := value(limit.formula)) is not None:
            said[_POSITIONS[limit.field]] = number
    return known.within(Range(*said))


def _is_plain(inference: Inference) -> bool:
    """Whether it is a bound that takes any operands."""
    operands = inference.left.args
    return not inference.premises and len({arg for arg in operands if isinstance(arg, Param)}) == len(operands)


def _is_a_bound(instance: Instance) -> bool:
    """With floats or a native operation, its left side may allow other results than the constant that it picks."""
    parts = values_in([instance.left]) if isinstance(instance.right, Const) else ()
    is_native = any(isinstance(part, Term) and isinstance(part.op, Native) for part in parts)
    return bool(parts) and not is_native and all(is_whole(part.type) for part in parts)


class Bounds:
    """Get it with `RuleSet.kept`, since it remembers results from one module to the next."""

    def __init__(self, rules: RuleSet) -> None:
        self.rules = rules
        self._declared: dict[object, Declared] = {}
        self._plain: dict[Signature, Plain] = {}
        self._of_types: dict[Type, Plain] = {}
        self._remembered = 0

    def _remember(self) -> None:
        """Makes room for one more answer. Some types are a shader's own, and there is no end of ranges."""
        self._remembered += 1
        if self._remembered > MAX_REMEMBERED:
            self._declared, self._plain, self._of_types, self._remembered = {}, {}, {}, 0

    def _plain_at(self, signature: Signature) -> Plain:
        found = self._plain.get(signature)
        if found is None:
            found = self._plain[signature] = Plain(
                signature, list(filter(_is_plain, self.rules.inferences_at(signature)))
            )
        return found

    def declared(self, term: Term) -> Declared:
        shape = shape_of(term)
        found = self._declared.get(shape)
        if found is None:
            self._remember()
            signature = Signature.of(term)
            found = self._declared[shape] = Declared(
                self._plain_at(signature),
                [
                    one
                    for one in self.rules.inferences_at(signature)
                    if not _is_plain(one) and could_fit(one.left, term)
                ],
                [one for one in self.rules.rewrites_at(signature) if _is_a_bound(one) and could_fit(one.left, term)],
            )
        return found

    def result(self, plain: Plain, operands: tuple[Range | None, ...]) -> Range:
        """What those bounds say of a result."""
        known = plain.results.get(operands)
        if known is None:
            self._remember()
            signature = plain.signature
            known = operands[0] if signature.op is ops.KEEP else full_range(signature.type)
            assert known
            for bound in plain.bounds:
                ranges = {param: one for param, one in zip(bound.left.args, operands, strict=True) if one}
                known = narrowed(known, bound, bound.limits, ranges.__getitem__)
            if signature.op is not ops.KEEP:
                known = self.tightened(signature.type, known)
            plain.results[operands] = known
        return known

    def tightened(self, type: Type, known: Range) -> Range:
        """With the bounds that hold for any value of a type."""
        plain = self._of_types.get(type)
        if plain is None:
            plain = self._of_types[type] = self._plain_at(Signature(ops.KEEP, type, (type,)))
        return self.result(plain, (known,))
