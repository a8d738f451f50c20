"""What the `fact` declarations with one premise conclude from each condition."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final, NamedTuple

from ..ir import Const, Term, Value
from ..ir.types import BOOL, is_whole
from ..recursion import recursive
from ..rules import Inference
from ..semantics.patterns import Binding, filled_in, fits
from .bounds import Bounds
from .canonical import Canonical
from .flow import Context

MAX_CONCLUSIONS: Final = 64
"""From one condition."""


class Deduced(NamedTuple):
    """What follows from the condition of one context. All values are canonical."""

    truths: dict[Value, None]
    about: dict[Value, list[Term]]
    """Those truths, by each operand that is no constant."""
    limits: dict[Value, list[tuple[Inference, Binding]]]
    """The facts that limit each value."""


class Deductions:
    def __init__(self, bounds: Bounds, canonical: Canonical) -> None:
        self._bounds = bounds
        self._canonical = canonical
        self._deduced: dict[Context, Deduced] = {}
        self._approximate: dict[Value, bool] = {}

    def of(self, context: Context) -> Deduced:
        return self._deduced.get(context) or self._deduce(context)

    def _deduce(self, context: Context) -> Deduced:
        assert context.condition
        own = self._deduced[context] = Deduced({}, {}, {})
        pending = [self._canonical.of(context.condition)]
        for truth in pending:
            # The test may get the exact value and a use below it the approximate one, or the other way round.
            if self._bounds.rules.approximated and self._compares_approximations(truth):
                continue
            if len(own.truths) < MAX_CONCLUSIONS and truth not in own.truths:
                own.truths[truth] = None
                pending += self._conclusions(truth, own) if isinstance(truth, Term) else ()
        return own

    def _conclusions(self, truth: Term, own: Deduced) -> Iterator[Value]:
        """Also files `truth`, and the limits that it gives."""
        for operand in truth.args:
            if not isinstance(operand, Const):
                own.about.setdefault(operand, []).append(truth)
        for fact in self._bounds.declared(truth).facts:
            for binding in fits(fact.left, truth):
                for limit in fact.limits:
                    if limit.subject not in binding:
                        binding[limit.subject] = self._canonical.of(
                            filled_in(self._canonical.terms, limit.subject, binding)
                        )
                for subject in dict.fromkeys(binding[limit.subject] for limit in fact.limits):
                    own.limits.setdefault(subject, []).append((fact, binding))
                for conclusion in fact.conclusions:
                    built = filled_in(self._canonical.terms, conclusion, binding)
                    yield from self._canonical.lanes(self._canonical.of(built))

    def _compares_approximations(self, truth: Value) -> bool:
        operands = truth.args if isinstance(truth, Term) else ()
        return any(arg.type.scalar is not BOOL and self._is_approximate(arg) for arg in operands)

    @recursive
    def _is_approximate(self, value: Value) -> bool:
        """Whether an approximate rule may change it or a part of it."""
        if value not in self._approximate and isinstance(value, Term):
            is_root = value.op.name in self._bounds.rules.approximated and not is_whole(value.type)
            self._approximate[value] = is_root or any(map(self._is_approximate, value.args))
        return self._approximate.get(value, False)
