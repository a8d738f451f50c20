"""The other ways to work out one float operation that the specification's section on accuracy allows.

They are recognised by their form, with no solver. Only the formula of the left side's root is open to change, never
its operands, and no term may be added, cancelled or multiplied out.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from itertools import product

from ...ir import Node, ops
from ...ir.types import F16, F32, FLOATS, with_scalar
from ...rules import Native
from ...semantics.algebra import FLOAT_KINDS, Datum, map_scalars, scalars_of
from ...semantics.evaluate import is_exact
from ...semantics.meanings import meaning
from ...semantics.meanings.structure import TYPED
from ...semantics.symbolic import CHOICE_PREFIX, COMMUTATIVE, Sym, Symbolic, subterms
from .refinement import choices_in, is_between_two, sometimes_unspecified

REORDERED = (
    "the bits may differ: the left side inherits its accuracy from a formula, which WGSL allows to be reassociated "
    "and fused"
)
WIDENED = "the bits may differ: the right side works in f32, and WGSL allows better accuracy than that of f16"
GATHERED = (
    "the value may differ: the host vouches that the sampler filters, and WebGPU leaves it to the implementation how "
    "comparisons are filtered"
)

_MOST_CHOICES = 8
_MOST_PRODUCTS = 64

Form = int
"""Equal for two terms that are the same computation. The form of `-x` is minus that of `x`, if order is ignored."""


class _Forms:
    """Numbers terms by what they compute, whatever the order if `reordered`, and whatever the width if `widened`."""

    def __init__(self, operands: Collection[Sym], reordered: bool, widened: bool, multiplied_out: bool) -> None:
        self._reordered, self._widened, self._multiplied_out = reordered, widened, multiplied_out
        self._numbers: dict[tuple[object, ...], Form] = {}
        self._addends: dict[Form, tuple[Form, ...]] = {}
        self._factors: dict[Form, tuple[list[Form], list[Form]]] = {}
        self._forms = {operand: self._number(operand) for operand in operands if not operand.is_constant}

    def of(self, root: Sym) -> Form:
        for term in subterms([root]):
            if term not in self._forms:
                self._forms[term] = self._form(term, [self._forms[arg] for arg in term.args])
        return self._forms[root]

    def _number(self, *key: object) -> Form:
        return self._numbers.setdefault(key, len(self._numbers) + 1)

    def _form(self, term: Sym, args: list[Form]) -> Form:
        is_float = term.domain in FLOAT_KINDS
        if is_float and term.is_constant:
            return self._constant(term.payload)
        if is_float and self._widened and term.name in ("to_f32", "to_f16"):
            return args[0]
        if is_float and self._reordered and term.name in ("neg", "add", "sub", "mul", "div"):
            return self._arithmetic(term, args[0], args[-1])
        domain = "float" if is_float and self._widened else term.domain
        return self._number(term.name, domain, term.payload, *(sorted(args) if term.name in COMMUTATIVE else args))

    def _constant(self, value: float) -> Form:
        size = self._product([], []) if abs(value) == 1 else self._number(abs(value).hex())
        return size * int(math.copysign(1, value))

    def _arithmetic(self, term: Sym, a: Form, b: Form) -> Form:
        if term.name == "neg":
            return -a
        if term.name == "add" and a == b:
            return self._times(a, self._constant(2.0))
        if term.name in ("add", "sub"):
            return self._sum([*self._addends_of(a), *self._addends_of(b if term.name == "add" else -b)])
        if term.name == "mul":
            return self._times(a, b)
        divisor = term.args[1]
        if divisor.is_constant and abs(math.frexp(divisor.payload)[0]) == 0.5:
            return self._times(a, self._constant(1 / divisor.payload))
        (above, below), (over, under) = self._factors_of(a), self._factors_of(b)
        above, below, half = above + under, below + over, self._constant(0.5)
        if half in above and half in below:  # As in sinh over cosh.
            above.remove(half)
            below.remove(half)
        return self._product(above, below) * _sign(a * b)

    def _times(self, a: Form, b: Form) -> Form:
        if self._multiplied_out:
            pairs = list(product(self._addends_of(a), self._addends_of(b)))
            if 1 < len(pairs) <= _MOST_PRODUCTS:
                return self._sum([self._times(*pair) for pair in pairs])
        (above, below), (over, under) = self._factors_of(a), self._factors_of(b)
        return self._product(above + over, below + under) * _sign(a * b)

    def _addends_of(self, form: Form) -> list[Form]:
        return [addend * _sign(form) for addend in self._addends.get(abs(form), [abs(form)])]

    def _factors_of(self, form: Form) -> tuple[list[Form], list[Form]]:
        """Those above the line and those below it, without signs."""
        return self._factors.get(abs(form), ([abs(form)], []))

    def _sum(self, addends: list[Form]) -> Form:
        ordered, sign = max((tuple(sorted(addend * sign for addend in addends)), sign) for sign in (1, -1))
        form = self._number("sum", ordered)
        self._addends[form] = ordered
        return form * sign

    def _product(self, above: list[Form], below: list[Form]) -> Form:
        if len(above) == 1 and not below:
            return above[0]
        form = self._number("product", *sorted(above), "over", *sorted(below))
        self._factors[form] = above, below
        return form


def _sign(number: int) -> int:
    return 1 if number > 0 else -1


class Latitude:
    """What may take the place of each lane of `root`, whose operands and value are in `values`."""

    def __init__(self, algebra: Symbolic, root: Node, values: dict[Datum, Datum]) -> None:
        self._algebra, self._root = algebra, root
        self._arguments = tuple(values[arg] for arg in root.args)
        self._operands = scalars_of(self._arguments)
        self._given = set(subterms(self._operands))
        self._value = values[root]
        op, scalar = root.op, root.type.scalar
        is_numeric = not (isinstance(op, Native | ops.Swizzle) or op.name in TYPED)
        is_sum_of_products = op is ops.MUL and not is_exact(op, root.argument_types(), root.type)
        has_formula = is_sum_of_products or bool(op.traits & ops.BY_FORMULA)
        self._reorders = is_numeric and has_formula and scalar in FLOATS
        self._widens = is_numeric and scalar is F16 and not op.effects

    def reasons(self, lane: int, replacement: Sym) -> list[str] | None:
        """What allows the replacement, however it makes its choices: nothing if it is exact, None if it is not seen."""
        if not (self._reorders or self._widens):
            return None
        for widened, reordered in product(sorted({False, self._widens}), sorted({False, self._reorders})):
            # A determinant has no limit on its error, and so no one formula.
            forms = _Forms(self._operands, reordered, widened, self._root.op.name == "determinant")
            originals = [scalars_of(value)[lane] for value in (self._value, *([self._in_f32()] if widened else []))]
            allowed = {forms.of(way) for original in originals for way in self._allowed_ways(original, reordered)}
            found = {forms.of(way) for way in self._ways(replacement, reordered)}
            if found and found <= allowed:
                return [REORDERED] * reordered + [WIDENED] * widened
        return None

    def _in_f32(self) -> Datum:
        """The same operation on the operands as f32."""
        root, widen = self._root, self._algebra.of("f16").to_f32
        *arg_types, type = (
            with_scalar(value.type, F32) if value.type.scalar is F16 else value.type for value in (*root.args, root)
        )
        arguments = map_scalars(lambda scalar: widen(scalar) if scalar.kind == "f16" else scalar, self._arguments)
        return meaning(self._algebra, root.op, tuple(arg_types), type)(*arguments)

    def _allowed_ways(self, original: Sym, reordered: bool) -> Iterator[Sym]:
        for way in self._ways(original, reordered):
            yield way
            # Where any value is allowed, so is the formula's.
            plain = {part: part.args[2] for part in sometimes_unspecified(way) if part not in self._given}
            yield self._algebra.substitute(way, plain)

    def _ways(self, term: Sym, reordered: bool) -> list[Sym]:
        """The term for each way to make its choices, but for those inside the operands. Empty if they are too many."""
        algebra = self._algebra
        choices = [choice for choice in choices_in(term) if is_between_two(choice) and choice not in self._given]
        # What may be reordered may be fused, so an `fma` counts as a product and a sum.
        unfused = {choice: algebra.false for choice in choices if reordered and choice.payload == f"{CHOICE_PREFIX}fma"}
        choices = [choice for choice in choices if choice not in unfused]
        if len(choices) > _MOST_CHOICES:
            return []
        ways = product((algebra.false, algebra.true), repeat=len(choices))
        return [algebra.substitute(term, unfused | dict(zip(choices, way, strict=True))) for way in ways]
