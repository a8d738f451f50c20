"""A query in SMT-LIB, with numbers as bit-vectors.

Costly primitives may be left uninterpreted: what cannot be true of any function cannot be true of the real one.
"""

from __future__ import annotations

from collections.abc import Container

from ...ir.types import CONCRETE_SCALARS, FLOATS, INTEGERS
from ...semantics.algebra import FLOAT_KINDS, TRANSCENDENTAL, UNBOUNDED, WIDEST
from ...semantics.symbolic import CONSTANT, INPUT
from .query import Query, Step
from .smt_floats import of_float, of_integer
from .smt_numbers import bit_vector, resized

_WIDTHS = {scalar.name: scalar.width for scalar in CONCRETE_SCALARS}
_FLOATS = [scalar.name for scalar in FLOATS]
_UNSIGNED_KINDS = {scalar.name for scalar in INTEGERS if not scalar.is_signed}
_AS_UNSIGNED = {a.name: b.name for a in INTEGERS for b in INTEGERS if a.width == b.width and not b.is_signed}

LOGIC = {
    "select": "(ite {0} {1} {2})",
    "and_": "(and {0} {1})",
    "or_": "(or {0} {1})",
    "xor": "(xor {0} {1})",
    "not_": "(not {0})",
    "eq": "(= {0} {1})",
    "same": "(= {0} {1})",
}
_UNSIGNED = {
    **LOGIC,
    **{name: f"(bv{name.rstrip('_')} {{0}} {{1}})" for name in ("add", "sub", "mul", "and_", "or_", "xor", "shl")},
    "neg": "(bvneg {0})",
    "not_": "(bvnot {0})",
    "div": "(bvudiv {0} {1})",
    "rem": "(bvurem {0} {1})",
    "shr": "(bvlshr {0} {1})",
    "lt": "(bvult {0} {1})",
    "le": "(bvule {0} {1})",
}
_SIGNED = {
    **_UNSIGNED,
    "div": "(bvsdiv {0} {1})",
    "rem": "(bvsrem {0} {1})",
    "shr": "(bvashr {0} {1})",
    "lt": "(bvslt {0} {1})",
    "le": "(bvsle {0} {1})",
}

_INTEGER_LEMMAS = {
    ("mul", "uint"): (
        "(= ({mul} {a} {b}) ({mul} {b} {a}))",
        "(=> (or (= {a} {zero}) (= {b} {zero})) (= ({mul} {a} {b}) {zero}))",
        "(=> (= {a} {one}) (= ({mul} {a} {b}) {b}))",
        "(=> (= {b} {one}) (= ({mul} {a} {b}) {a}))",
    ),
    ("div", "uint"): (
        "(=> (= {b} {one}) (= ({div} {a} {b}) {a}))",
        "(=> (bvult {a} {b}) (= ({div} {a} {b}) {zero}))",
        "(=> (distinct {b} {zero}) (bvule ({div} {a} {b}) {a}))",
    ),
    ("rem", "uint"): (
        "(= ({rem} {a} {b}) (bvsub {a} ({mul} ({div} {a} {b}) {b})))",
        "(=> (bvult {a} {b}) (= ({rem} {a} {b}) {a}))",
        "(=> (distinct {b} {zero}) (bvult ({rem} {a} {b}) {b}))",
    ),
    ("div", "int"): (
        "(=> (= {b} {one}) (= ({div} {a} {b}) {a}))",
        "(=> (and (bvsge {a} {zero}) (bvsgt {b} {zero})) (= ({div} {a} {b}) ({udiv} {a} {b})))",
    ),
    ("rem", "int"): (
        "(= ({rem} {a} {b}) (bvsub {a} ({mul} ({div} {a} {b}) {b})))",
        "(=> (= {b} {one}) (= ({rem} {a} {b}) {zero}))",
        "(=> (= {b} (bvneg {one})) (= ({rem} {a} {b}) {zero}))",
        "(=> (and (bvsge {a} {zero}) (bvsgt {b} {zero})) (= ({rem} {a} {b}) ({urem} {a} {b})))",
    ),
}
LEMMAS = {
    **{
        (name, scalar.name): lemmas
        for (name, kind), lemmas in _INTEGER_LEMMAS.items()
        for scalar in INTEGERS
        if scalar.kind == kind
    },
    **{
        (name, kind): (f"(= ({{{name}}} {{a}} {{b}}) ({{{name}}} {{b}} {{a}}))",)
        for name in ("add", "mul")
        for kind in _FLOATS
    },
    **{("sub", kind): ("(= ({sub} {a} {b}) ({add} {a} {minus_b}))",) for kind in _FLOATS},
}
"""What is asserted of each use of a primitive that is left uninterpreted. The tests prove each of the real one."""


def is_product(query: Query, step: Step) -> bool:
    """Whether it multiplies or divides in a way that is costly as a circuit."""
    if step.name not in ("mul", "div", "rem", "fma", "sqrt") or step.domain == UNBOUNDED:
        return False
    last = query[step.args[-1]]
    if step.domain in FLOAT_KINDS or last.name != CONSTANT:
        return True
    return step.name != "mul" and abs(last.number).bit_count() != 1


def _unbounded_width(query: Query) -> int:
    """Enough bits, with the sign, for every unbounded integer."""
    widths: list[int] = []
    for step in query:
        operands = [widths[arg] for arg in step.args]
        if step.kind != UNBOUNDED:
            widths.append(_WIDTHS[step.kind] + 1)
        elif step.name == CONSTANT:
            widths.append(step.number.bit_length() + 1)
        elif step.name in ("mul", "shl"):
            widths.append(operands[0] + (WIDEST if step.name == "shl" else operands[1]))
        else:
            widths.append(max(operands) + (step.name in ("add", "sub", "div", "neg")))
    return max(widths)


class Script:
    """SMT-LIB text in the making. The step at position k is named `sk`."""

    def __init__(self, query: Query) -> None:
        self.query = query
        self.lines: list[str] = []
        self._functions: set[str] = set()

    def sort(self, kind: str) -> str:
        raise NotImplementedError

    def expression(self, position: int, step: Step, args: list[str]) -> str:
        raise NotImplementedError

    def constrain(self, name: str, step: Step) -> None:
        """Assert what is known of a step besides its expression."""

    def function(self, name: str, arg_kinds: list[str], kind: str) -> str:
        name = "_".join((name, *arg_kinds))
        if name not in self._functions:
            self._functions.add(name)
            self.lines.append(f"(declare-fun {name} ({' '.join(map(self.sort, arg_kinds))}) {self.sort(kind)})")
        return name

    def uninterpreted(self, name: str, step: Step, args: list[str]) -> str:
        function = self.function(name, [self.query[arg].kind for arg in step.args], step.kind)
        return f"({function} {' '.join(args)})"

    def text(self) -> str:
        for position, step in enumerate(self.query):
            name, sort, args = f"s{position}", self.sort(step.kind), [f"s{arg}" for arg in step.args]
            if step.name == INPUT:
                self.lines.append(f"(declare-const {name} {sort})")
                if args:
                    self.lines.append(f"(assert (= {name} {self.uninterpreted(f'input{step.number}', step, args)}))")
            elif step.name == CONSTANT and step.kind == "bool":
                self.lines.append(f"(define-fun {name} () Bool {'true' if step.number else 'false'})")
            else:
                self.lines.append(f"(define-fun {name} () {sort} {self.expression(position, step, args)})")
            self.constrain(name, step)
        return "\n".join([*self.lines, f"(assert s{len(self.query) - 1})"])


class BitVectors(Script):
    """Exact, apart from transcendental functions, the exponents of f64, and the steps in `opaque`."""

    def __init__(self, query: Query, opaque: Container[int] = ()) -> None:
        super().__init__(query)
        self.opaque = opaque
        self.widths = {**_WIDTHS, UNBOUNDED: _unbounded_width(query)}

    def sort(self, kind: str) -> str:
        return "Bool" if kind == "bool" else f"(_ BitVec {self.widths[kind]})"

    def number(self, value: int, kind: str) -> str:
        return bit_vector(self.widths[kind], value)

    def expression(self, position: int, step: Step, args: list[str]) -> str:
        name, domain = step.name, step.domain
        if name == CONSTANT:
            return self.number(step.number, step.kind)
        if domain == "bool" or name == "select":
            return LOGIC[name].format(*args)
        if position in self.opaque:
            return self._opaque(step, args)
        if domain in FLOAT_KINDS:
            is_unknown = name in TRANSCENDENTAL or (name in ("scale", "exponent") and self.widths[domain] == 64)
            return self.uninterpreted(name, step, args) if is_unknown else of_float(step, args)
        if step.kind in FLOAT_KINDS:
            return of_integer(step, args[0])
        if name == f"to_{step.kind}":
            return resized(args[0], self.widths[domain], self.widths[step.kind], domain not in _UNSIGNED_KINDS)
        if name in ("shl", "shr"):
            args = [args[0], self._count(args[1], self.query[step.args[1]].kind, self.widths[domain])]
        if name == "log2":
            result = self.number(0, domain)
            for bit in range(1, self.widths[domain] - 1):
                result = f"(ite (bvsge {args[0]} {self.number(2**bit, domain)}) {self.number(bit, domain)} {result})"
            return result
        return (_UNSIGNED if domain in _UNSIGNED_KINDS else _SIGNED)[name].format(*args)

    def _count(self, count: str, kind: str, width: int) -> str:
        """A shift's count, as wide as what it shifts."""
        if width < self.widths[kind]:
            count = f"(ite (bvult {count} {self.number(width, kind)}) {count} {self.number(width, kind)})"
        return resized(count, self.widths[kind], width)

    def _opaque(self, step: Step, args: list[str]) -> str:
        def binary(name: str, kind: str = step.domain) -> str:
            return self.function(name, [kind, kind], kind)

        # A product has the same bits whether it is signed or not.
        unsigned = _AS_UNSIGNED.get(step.domain, step.domain)
        lemmas = LEMMAS.get((step.name, unsigned if step.name == "mul" else step.domain))
        if not lemmas:
            return self.uninterpreted(step.name, step, args)
        names = {name: binary(name) for name in ("add", "sub", "div", "rem")}
        names["minus_b"] = f"(bvxor {args[1]} {self.number(2 ** (self.widths[step.domain] - 1), step.domain)})"
        names |= {"mul": binary("mul", unsigned), "udiv": binary("div", unsigned), "urem": binary("rem", unsigned)}
        names |= {"zero": self.number(0, step.domain), "one": self.number(1, step.domain)}
        self.lines += [f"(assert {lemma.format(a=args[0], b=args[1], **names)})" for lemma in lemmas]
        return f"({names[step.name]} {args[0]} {args[1]})"
