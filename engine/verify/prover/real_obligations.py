"""What must be shown of a rule over the real numbers: where its left side is defined, its right is the same."""

from __future__ import annotations

from functools import partial

from ...ir import Value
from ...ir.builder import is_pure
from ...rules import Inference, Instance
from ...semantics.algebra import FLOAT_KINDS, Datum, scalars_of
from ...semantics.concrete import from_bits, scalar_text
from ...semantics.meanings import NoMeaning, meaning, prepare_patterns
from ...semantics.symbolic import INPUT, Sym, subterms
from ...semantics.uninterpreted import unknown_value
from ..solver.query import flatten
from ..solver.reals import OVER_REALS, Interval, real_values
from .obligations import Claim, Obligation
from .real_terms import NoRealMeaning, RealTerms
from .refinement import choices_in, every_way, may_differ


def may_be_fast_math(instance: Instance | Inference) -> bool:
    if not isinstance(instance, Instance) or not is_pure(instance.left.op, instance.left.args):
        return False
    scalars = [param.type.scalar for param in instance.params]
    return all(scalars) and any(scalar and scalar.is_float for scalar in (*scalars, instance.left.type.scalar))


def real_claim_of(instance: Instance | Inference) -> Claim:
    assert isinstance(instance, Instance)
    algebra = RealTerms()
    claim = Claim(instance, algebra, real_text=partial(_text, algebra))
    try:
        _state(claim, algebra, instance)
    except (NoRealMeaning, NoMeaning) as missing:
        return Claim(instance, obstacle=f"over the real numbers, no meaning is given to {missing}")
    return claim


def _state(claim: Claim, algebra: RealTerms, instance: Instance) -> None:
    def marked(*conditions: Sym) -> Sym:
        """What has no float is left to the exact solver."""
        condition = algebra.all(conditions)
        has_floats = any(term.kind in FLOAT_KINDS for term in subterms([condition]))
        return algebra.apply(OVER_REALS, "bool", (condition,)) if has_floats else condition

    roots: list[Value] = [instance.left, instance.right, *filter(None, [instance.condition])]
    arguments = [unknown_value(algebra.variable, str(param.name), param.type) for param in instance.params]
    claim.patterns = prepare_patterns(algebra, partial(meaning, algebra), instance.params, roots)(*arguments)
    left, right, *conditions = (claim.patterns[root] for root in roots)
    claim.results = {"left side": left, "right side": right}
    # Where a condition is undefined, a compile may yet find that it holds.
    tests = map(algebra.partial, scalars_of(tuple(conditions)))
    given = algebra.all(algebra.any([algebra.not_(is_defined), value]) for value, is_defined in tests)
    for lanes in zip(scalars_of(left), scalars_of(right), strict=True):
        old, new = map(algebra.partial, lanes)
        if choices_in(old.value) and not every_way(old.value):
            raise NoRealMeaning("so many allowed results")
        applies = algebra.all([given, old.is_defined])
        differ = may_differ(algebra, old.value, new.value, algebra.of(old.value.kind).eq)
        claim.occasions.append(marked(applies))
        claim.obligations += [
            Obligation("the sides differ", marked(applies, new.is_defined, differ)),
            Obligation("the right side is undefined", marked(applies, algebra.not_(new.is_defined))),
        ]


def _text(algebra: RealTerms, found: dict[Sym, Datum], scalar: Sym) -> str:
    try:
        value, is_defined = algebra.partial(scalar)
    except NoRealMeaning:
        return "?"
    terms = subterms([value, is_defined])
    inputs = {at: found.get(one, from_bits(one.kind, 0)) for at, one in enumerate(terms) if one.name == INPUT}
    values = dict(zip(terms, real_values(flatten(terms), inputs), strict=True))
    number = values[value]
    if values[is_defined] is False:
        return "undefined"
    if not isinstance(number, Interval):
        return "?" if number is None else scalar_text(scalar.kind, number)
    if max(-number.low, number.high) > 1e300:
        return "beyond any float"
    return repr(0.0 if number.low <= 0 <= number.high else float(f"{float(number.low):.11g}"))
