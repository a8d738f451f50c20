"""One term for the several ways to spell a comparison, a clamp or an exact float operation. The tests prove each."""

from __future__ import annotations

import math

from ...ir.types import SCALARS
from ...semantics.algebra import FLOAT_KINDS, INTEGER_KINDS
from ...semantics.symbolic import CONSTANT, Sym
from .cuts import extreme_of
from .symbolic_values import Values


class NormalValues(Values):
    def __init__(self, strict: bool) -> None:
        super().__init__(strict)
        self._remainders: dict[Sym, Sym] = {}
        """By the bits of `a - a / b * b`: those of the signed `a % b`, of which more is plain to see."""

    def apply(self, name: str, domain: str, args: tuple[Sym, ...]) -> Sym:
        normal = None
        if name == "select":
            normal = self._choice(domain, *args)
        elif domain in FLOAT_KINDS:
            normal = self._float(name, domain, args)
        elif name == "le" and domain in INTEGER_KINDS:
            normal = self.not_(self.apply("lt", domain, args[::-1]))
        term = super().apply(name, domain, args) if normal is None else normal
        if (name, domain) == ("rem", "i32") and term.name == name:
            i32 = self.of(domain)
            spelled = self.unsigned(i32.sub(args[0], i32.mul(i32.div(*args), args[1])))
            self._remainders.setdefault(spelled, self.unsigned(term))
        return self._remainders.get(term, term)

    def _choice(self, kind: str, test: Sym, yes: Sym, no: Sym) -> Sym | None:
        if test.name == "not_":
            return self.apply("select", kind, (test.args[0], no, yes))
        if yes.name == "select" and yes.args[0] is test:
            return self.apply("select", kind, (test, yes.args[1], no))
        if no.name == "select" and no.args[0] is test:
            return self.apply("select", kind, (test, yes, no.args[2]))
        if kind == "bool":
            return self._logic(test, yes, no)
        if kind in FLOAT_KINDS:
            return None
        if test.name == "lt" and test.args in ((yes, no), (no, yes)):
            return self._extreme("min" if test.args[0] is yes else "max", yes, no)
        is_one = kind == "u32" and yes.name == CONSTANT and yes.payload == 1
        if is_one and test.name == "eq" and test.args == (no, self.u32.const(0)):
            return self._extreme("max", no, yes)
        return None

    def _logic(self, test: Sym, yes: Sym, no: Sym) -> Sym | None:
        if yes is test or yes is self.true:
            return self.any([test, no])
        if no is test or no is self.false:
            return self.all([test, yes])
        if yes is self.false:
            return self.all([self.not_(test), no])
        return self.implies(test, yes) if no is self.true else None

    def _extreme(self, name: str, a: Sym, b: Sym) -> Sym:
        for whole, part in ((a, b), (b, a)):
            if extreme_of(whole) == name and part in whole.args:
                return whole
        a, b = self.in_order(a, b)
        if name == "min" and b is self.constant("u32", 0):
            return b
        return super().apply("select", a.kind, (self.apply("lt", a.kind, (b, a) if name == "min" else (a, b)), b, a))

    def _float(self, name: str, kind: str, args: tuple[Sym, ...]) -> Sym | None:
        first, last = self.in_order(*args) if name == "mul" else (args[0], args[-1])
        if name == "sub":
            return self.apply("add", kind, (first, self.apply("neg", kind, (last,))))
        if name == "to_f16" and first.name == "to_f32" and first.domain in INTEGER_KINDS:
            return self.apply(name, first.domain, first.args)
        if name == "neg" and first.name == "neg":
            return first.args[0]
        if name == "mul" and "neg" in (first.name, last.name):
            operands = (first.args[0], last) if first.name == "neg" else (first, last.args[0])
            return self.apply("neg", kind, (self.apply(name, kind, operands),))
        if name == "mul" and last.name == CONSTANT and last.payload < 0 and first.name != CONSTANT:
            return self.apply("neg", kind, (self.apply(name, kind, (first, self.constant(kind, -last.payload))),))
        if name == "mul":
            return first if last.name == CONSTANT and last.payload == 1 else None
        if name == "div" and last.name == CONSTANT and math.frexp(last.payload)[0] == 0.5:
            least = SCALARS[kind].least_normal
            if least <= last.payload <= 1 / least:
                return self.apply("mul", kind, (first, self.constant(kind, 1 / last.payload)))
        return None


class NormalFloats(NormalValues):
    """Only the forms of float arithmetic, in which a polyfill may move a sign."""

    def apply(self, name: str, domain: str, args: tuple[Sym, ...]) -> Sym:
        is_arithmetic = domain in FLOAT_KINDS and name != "select"
        return (NormalValues if is_arithmetic else Values).apply(self, name, domain, args)
