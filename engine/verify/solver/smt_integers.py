"""A query in SMT-LIB, with integers as mathematical integers. This is what proves facts about products and quotients.

Floats and most bit operations are left uninterpreted, so only a proof counts.
"""

from __future__ import annotations

from ...ir.types import SCALARS
from ...semantics.algebra import FLOAT_KINDS, INTEGER_KINDS, UNBOUNDED, WIDEST
from ...semantics.symbolic import CONSTANT, INPUT
from .query import Query, Step
from .smt import LOGIC, Script
from .smt_numbers import integer, integer_range

_EXACT = {
    **{name: LOGIC[name] for name in ("eq", "same")},
    "lt": "(< {0} {1})",
    "le": "(<= {0} {1})",
    "to_integer": "{0}",
}
_WRAPPING = {
    "add": "(+ {0} {1})",
    "sub": "(- {0} {1})",
    "mul": "(* {0} {1})",
    "neg": "(- {0})",
    "not_": "(- (- {0}) 1)",
    **{f"to_{kind}": "{0}" for kind in INTEGER_KINDS},
}
_SUMS = frozenset({"add", "sub", "neg"})
_LINEAR = frozenset({CONSTANT, INPUT, "select", *_EXACT, *_WRAPPING}) - {"mul"}


def is_linear(query: Query) -> bool:
    """Whether it only adds and compares integers. A circuit is slow to see how their carries go."""
    steps = [step for step in query if step.domain != "bool"]
    names = {step.name for step in steps}
    return names <= _LINEAR and bool(names & _SUMS) and FLOAT_KINDS.isdisjoint(step.kind for step in steps)


def _wrapped(value: str, kind: str) -> str:
    if kind == UNBOUNDED:
        return value
    low, high = integer_range(kind)
    # The test is redundant, but lets the solver deal with the usual case without the modulus.
    return f"(let ((v {value})) (ite (<= {low} v {high}) v (+ {low} (mod (- v {low}) {2 ** SCALARS[kind].width}))))"


def _by_cases(count: str, template: str, kind: str) -> str:
    widest = WIDEST if kind == UNBOUNDED else SCALARS[kind].width
    result = template.format(2**widest)
    for places in reversed(range(widest)):
        result = f"(ite (= {count} {places}) {template.format(2**places)} {result})"
    return result


class Integers(Script):
    def sort(self, kind: str) -> str:
        return "Bool" if kind == "bool" else "Int"

    def constrain(self, name: str, step: Step) -> None:
        if step.kind in INTEGER_KINDS:
            low, high = integer_range(step.kind)
            self.lines.append(f"(assert (<= {low} {name} {high}))")

    def expression(self, position: int, step: Step, args: list[str]) -> str:
        name, kind = step.name, step.kind
        if name == CONSTANT:
            return integer(step.number)
        if step.domain == "bool" or name == "select":
            return LOGIC[name].format(*args)
        if step.domain in (*INTEGER_KINDS, UNBOUNDED):
            last = self.query[step.args[-1]]
            if name in _EXACT:
                return _EXACT[name].format(*args)
            if name in _WRAPPING:
                return _wrapped(_WRAPPING[name].format(*args), kind)
            if name in ("div", "rem"):
                return self._division(step, *args)
            if name == "shl":
                return _wrapped(_by_cases(args[1], f"(* {args[0]} {{}})", kind), kind)
            if name == "shr" and kind != UNBOUNDED:
                return _by_cases(args[1], f"(div {args[0]} {{}})", kind)
            if name == "and_" and last.name == CONSTANT and last.number >= 0 and (last.number + 1).bit_count() == 1:
                return f"(mod {args[0]} {last.number + 1})"
        return self.uninterpreted(f"{name}_{kind}", step, args)

    def _division(self, step: Step, a: str, b: str) -> str:
        """By the facts that define it: the remainder is smaller than the divisor, and has the dividend's sign."""
        quotient, remainder = (
            f"({self.function(name, [UNBOUNDED, UNBOUNDED], UNBOUNDED)} {a} {b})" for name in ("quotient", "remainder")
        )
        small = f"(ite (>= {a} 0) (< (- 1) {remainder} (abs {b})) (< (- (abs {b})) {remainder} 1))"
        by_zero = f"(= {quotient} (ite (< {a} 0) 1 (- 1)))"
        self.lines.append(f"(assert (= {a} (+ (* {quotient} {b}) {remainder})))")
        self.lines.append(f"(assert (ite (= {b} 0) {by_zero} {small}))")
        return _wrapped(quotient, step.kind) if step.name == "div" else remainder
