"""Symbolic values: a term for a scalar, a function of the index for an array, and a tuple for the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from ...diagnostics import Span
from ...interpreter.ports import shape
from ...ir import Inst
from ...ir.terms import child_data, zero_data
from ...ir.types import Array, Atomic, Struct, Type, child_count, child_offset
from ...recursion import recursive
from ...semantics.algebra import Datum, scalars_of
from ...semantics.symbolic import INPUT, Sym, Symbolic, subterms
from .polynomials import OPERATIONS, Polynomials

Form = Literal["listed", "zeros", "unknown", "updated", "merged", "derived"]
Step = int | Sym
"""A member's number, or a u32 index."""


_SIGNLESS = frozenset({"add", "sub", "mul", "neg", "shl"})
FRESH = "fresh "
"""Starts the label of what `Values.fresh` makes, before its number."""


class Unproved(Exception):
    """The proof cannot go on. The message says why, for the user."""

    def __init__(self, message: str = "", at: Span | Inst | None = None, first_side: bool = False) -> None:
        super().__init__(message)
        self.at = at
        self.first_side = first_side

    @staticmethod
    def about(name: str, at: Span | None = None, gave_up: bool = False) -> Unproved:
        """That a variable or an output is the same. A `name` of several words describes it."""
        why = "the solver gave up on" if gave_up else "no proof was found for"
        return Unproved(f"{why} {name if ' ' in name else repr(name)}", at)


class Address(NamedTuple):
    """Where an unknown value lies in the input called `key`: at `offset`, plus a stride for each index on the way."""

    key: str
    offset: int = 0
    strides: tuple[int, ...] = ()


class Elements:
    """An array. Like terms they are hash-consed, and `parts` depends on `form`.

    listed: the elements. zeros: nothing. unknown: an address and the indices that lead here.
    updated: an array, an index and an element. merged: a condition and two arrays.
    derived: a function that gives an element, and what it takes between the type and the index.
    """

    __slots__ = ("form", "has_ends", "parts", "read", "shape", "type")

    def __init__(self, form: Form, type: Array, shape: str, parts: tuple[Datum, ...]) -> None:
        self.shape = shape
        self.form = form
        self.type = type
        self.parts = parts
        sources = parts[:1] if form == "updated" else parts[1:] if form == "merged" else ()
        self.has_ends: bool = form in ("listed", "zeros") or any(source.has_ends for source in sources)
        """An unknown array has none: it has an element of its own at any index."""
        self.read: dict[tuple[Sym, Datum], Datum] = {}


class Values(Symbolic):
    """The symbolic algebra, with arrays. With `strict`, each index is proved in range, so only those matter."""

    def __init__(self, strict: bool) -> None:
        super().__init__(choices=True)
        self.strict = strict
        self.u32 = self.of("u32")
        self.polynomials = Polynomials(self, super().apply)
        self.addresses: dict[str, Address] = {}
        """By the label of each unknown."""
        self._arrays: dict[tuple[object, ...], Elements] = {}
        self._shapes: dict[Type, str] = {}
        self.unknowns = 0

    def apply(self, name: str, domain: str, args: tuple[Sym, ...]) -> Sym:
        # Some targets do signed arithmetic on unsigned bits. Doing so on both sides lets their terms line up.
        if domain == "i32" and name in _SIGNLESS:
            bits = self.apply(name, "u32", tuple([self.unsigned(arg) for arg in args]))
            return self.apply("to_i32", "u32", (bits,))
        if domain == "u32" and name in OPERATIONS:
            return self.polynomials.apply(name, args)
        # A float that is only moved keeps its bits.
        if (name, domain, args[0].name) == ("to_bits", "f32", "from_bits"):
            return args[0].args[0]
        return super().apply(name, domain, args)

    def _array(self, form: Form, type: Array, *parts: Datum) -> Elements:
        # Two modules have two types for one struct.
        if type not in self._shapes:
            self._shapes[type] = shape(type)
        key = (form, self._shapes[type], parts)
        return self._arrays.get(key) or self._arrays.setdefault(key, Elements(form, type, key[1], parts))

    def listed(self, type: Array, elements: Sequence[Datum]) -> Elements:
        return self._array("listed", type, *elements)

    def derived(self, type: Array, element: Callable[..., Datum], *args: Datum) -> Elements:
        return self._array("derived", type, element, *args)

    @recursive
    def lift(self, type: Type, data: Datum) -> Datum:
        if isinstance(type, Atomic):
            type = type.element
        if type.lanes == 1:
            return self.constant(type.name, zero_data(type) if data is None else data)
        if isinstance(type, Array) and data is None:
            return self._array("zeros", type)
        parts = [self.lift(type.child(k), child_data(type, data, k)) for k in range(child_count(type) or 0)]
        return self.listed(type, parts) if isinstance(type, Array) else tuple(parts)

    @recursive
    def unknown(self, type: Type, address: Address, args: tuple[Sym, ...] = ()) -> Datum:
        """A value of which nothing is known, but that it is a function of `args`."""
        if isinstance(type, Atomic):
            type = type.element
        if type.lanes == 1:
            label = f"{address.key} {address.offset} {address.strides}"
            self.addresses[label] = address
            return self.uninterpreted(label, args, type.name)
        if isinstance(type, Array):
            return self._array("unknown", type, address, args)
        offsets = [address.offset + child_offset(type, k) for k in range(child_count(type) or 0)]
        return tuple(self.unknown(type.child(k), address._replace(offset=at), args) for k, at in enumerate(offsets))

    def fresh(self, type: Type, args: tuple[Sym, ...] = ()) -> Datum:
        self.unknowns += 1
        return self.unknown(type, Address(f"{FRESH}{self.unknowns}"), args)

    def depends_on_fresh(self, term: Sym, since: int) -> bool:
        """Whether it mentions a value that `fresh` made after the first `since`."""
        return any(is_fresh(part) and int(part.payload.split()[1]) > since for part in subterms([term]))

    def implies(self, premise: Sym, conclusion: Sym) -> Sym:
        return self.any([self.not_(premise), conclusion])

    def plus(self, term: Sym, number: int) -> Sym:
        """Of a u32."""
        return self.apply("add", "u32", (term, self.u32.const(number)))

    @recursive
    def merge(self, condition: Sym, yes: Datum, no: Datum) -> Datum:
        if yes is no:
            return yes
        if condition.is_constant:
            return yes if condition.payload else no
        if condition.name == "not_":
            return self.merge(condition.args[0], no, yes)
        if isinstance(yes, tuple):
            return tuple([self.merge(condition, a, b) for a, b in zip(yes, no, strict=True)])
        if isinstance(yes, Elements):
            return self._array("merged", yes.type, condition, yes, no)
        if yes.kind == "bool" and yes.is_constant and no.is_constant:
            return condition if yes.payload else self.not_(condition)
        return self.apply("select", yes.kind, (condition, yes, no))

    def assumed(self, conditions: Iterable[Sym]) -> dict[Sym, Sym]:
        """Replacements that the conditions justify."""
        known, pending = {}, [(condition, True) for condition in conditions]
        while pending:
            condition, holds = pending.pop()
            if condition.name == "not_":
                pending.append((condition.args[0], not holds))
            elif not condition.is_constant and condition not in known:
                known[condition] = self.constant("bool", holds)
                pending += [(arg, holds) for arg in condition.args if condition.name == ("and_" if holds else "or_")]
        return known

    @recursive
    def made_from(self, term: Sym, is_source: Callable[[Sym], bool | None], known: dict[Sym, Sym]) -> Sym:
        """The condition under which it is made from a source. For None, the term's operands decide."""
        if term not in known:
            if (verdict := is_source(term)) is not None:
                return known.setdefault(term, self.constant("bool", verdict))
            parts = [self.made_from(arg, is_source, known) for arg in term.args]
            if term.name == "select":
                parts[1:] = [self.merge(term.args[0], *parts[1:])]
            known[term] = self.any(parts)
        return known[term]

    def _hits(self, index: Sym, other: Sym) -> Sym:
        return self.apply("eq", "u32", (index, other))

    def _stray(self, type: Type, whole: Datum, index: Sym) -> Datum | None:
        """What is read if the index is out of range, unless that cannot matter.

        WGSL does not say, but a clamp gives the last element. So two arrays agree there only if they end alike.
        """
        count = None if self.strict or (isinstance(whole, Elements) and not whole.has_ends) else child_count(type)
        if count is None or self.u32.lt(index, self.u32.const(count)) is self.true:
            return None
        last = self.part(type, whole, self.u32.const(count - 1))
        return self.unknown(type.child(), Address(f"stray {shape(type.child())}"), (index, *self.probe(last)))

    def _or_stray(self, type: Type, index: Sym, value: Datum, stray: Datum | None) -> Datum:
        if stray is None:
            return value
        return self.merge(self.u32.lt(index, self.u32.const(child_count(type))), value, stray)

    def _pick(self, type: Type, parts: Sequence[Datum], index: Sym, stray: Datum | None) -> Datum:
        if index.is_constant and index.payload < len(parts):
            return parts[index.payload]
        value = parts[-1]
        for k in reversed(range(len(parts) - 1)):
            value = self.merge(self._hits(index, self.u32.const(k)), parts[k], value)
        return self._or_stray(type, index, value, stray)

    def part(self, type: Type, whole: Datum, step: Step) -> Datum:
        if isinstance(step, int):
            return whole[step]
        stray = self._stray(type, whole, step)
        return self._read(whole, step, stray) if isinstance(whole, Elements) else self._pick(type, whole, step, stray)

    @recursive
    def _read(self, array: Elements, index: Sym, stray: Datum | None) -> Datum:
        if (index, stray) not in array.read:
            array.read[index, stray] = self._element(array, index, stray)
        return array.read[index, stray]

    def _element(self, array: Elements, index: Sym, stray: Datum | None) -> Datum:
        type, parts = array.type, array.parts
        if array.form == "listed":
            return self._pick(type, parts, index, stray)
        if array.form == "zeros":
            return self._or_stray(type, index, self.lift(type.element, None), stray)
        if array.form == "unknown":
            address, args = parts
            return self.unknown(type.element, address._replace(strides=(*address.strides, type.stride)), (*args, index))
        if array.form == "derived":
            return parts[0](type, *parts[1:], index)
        if array.form == "merged":
            return self.merge(parts[0], self._read(parts[1], index, stray), self._read(parts[2], index, stray))
        hit = self._hits(index, parts[1])
        return parts[2] if hit is self.true else self.merge(hit, parts[2], self._read(parts[0], index, stray))

    def read(self, type: Type, whole: Datum, steps: Sequence[Step]) -> Datum:
        for step in steps:
            whole, type = self.part(type, whole, step), child_type(type, step)
        return whole

    @recursive
    def written(self, type: Type, whole: Datum, steps: Sequence[Step], value: Datum) -> Datum:
        """`whole` with one part replaced."""
        if not steps:
            return value
        step, rest = steps[0], steps[1:]
        if rest:
            value = self.written(child_type(type, step), self.part(type, whole, step), rest, value)
        if isinstance(whole, Elements):
            return self._array("updated", whole.type, whole, step, value)
        if isinstance(step, int):
            return (*whole[:step], value, *whole[step + 1 :])
        return tuple([self.merge(self._hits(step, self.u32.const(k)), value, old) for k, old in enumerate(whole)])

    @recursive
    def probe(self, value: Datum, depth: int = 0) -> list[Sym]:
        """Its scalars, taking each array at an index of which nothing is known. Equal probes mean equal values."""
        if isinstance(value, tuple):
            return [scalar for part in value for scalar in self.probe(part, depth)]
        if not isinstance(value, Elements):
            return [value]
        return self.probe(self.part(value.type, value, self.any_index(value.type, depth)), depth + 1)

    def any_index(self, type: Array, depth: int) -> Sym:
        index, count = self.variable(f"probe {depth}", "u32"), child_count(type)
        return self.merge(self.u32.lt(index, self.u32.const(count)), index, self.u32.const(0)) if count else index


def child_type(type: Type, step: Step) -> Type:
    return type.child(step if isinstance(type, Struct) and isinstance(step, int) else 0)


@recursive
def form_of(value: Datum) -> object:
    """Equal for values that can be compared part by part, and for pointers whose steps can."""
    if isinstance(value, Sym):
        return value.kind
    if isinstance(value, tuple):
        return tuple(map(form_of, value))
    if isinstance(value, Elements):
        return value.shape
    return value if isinstance(value, int) else ("pointer", form_of(value.steps))


def scalars(value: Datum) -> list[Sym]:
    """Every scalar of a value that holds no array."""
    found = scalars_of(value)
    if any(isinstance(part, Elements) for part in found):
        raise Unproved("proofs do not cover a whole array as the argument of an unknown operation")
    return found


def is_fresh(term: Sym) -> bool:
    """Whether `Values.fresh` made it."""
    return term.name == INPUT and term.payload.startswith(FRESH)
