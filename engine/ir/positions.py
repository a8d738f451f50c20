"""Where in the source each use of a term is written.

A term may be written in many places, so it has no position, only `origins`. A use is at those of its places that lie
within its user's position, or in the text that a name there stands for. Nothing is worked out until it is asked for.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Final, Generic, NamedTuple, TypeVar

from ..diagnostics import Span
from . import ops
from .module import Function, Module
from .values import Global, Inst, Override, Param, Term, Value
from .walk import instructions

T = TypeVar("T")

MAX_FOLLOWED: Final = 256
"""How many definitions one search looks through. It finds nearly every term in the first."""


class Use(NamedTuple, Generic[T]):
    used: T
    span: Span | None
    is_placed: bool
    """False if nothing says where it is written, so that `span` is only its user's."""


def first_place(term: Term) -> Span | None:
    """A label that a term shares with what it is rewritten to. It may be in any function, so it is never shown."""
    origin: Span | Term = term
    seen = set()
    while isinstance(origin, Term):
        if not origin.origins or origin in seen:
            return None
        seen.add(origin)
        origin = origin.origins[0]
    return origin


class Spans:
    def __init__(self, spans: Iterable[Span]) -> None:
        self.all = set(spans)
        self._sorted = sorted(self.all)

    def inside(self, within: Span) -> list[Span]:
        first, last = (bisect_left(self._sorted, (edge, 0)) for edge in within)
        return [span for span in self._sorted[first:last] if span[1] <= within[1]]

    def last_before(self, offset: int) -> list[Span]:
        end = bisect_left(self._sorted, (offset, 0))
        return self._sorted[max(end - 1, 0) : end]


def _operands(value: Value) -> tuple[Value, Sequence[Value]]:
    return value, value.args if isinstance(value, Term) else ()


class Positions:
    """It remembers its answers, so make a new one after the module has changed."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self._places: dict[Term, Spans] = {}
        self._names: Spans | None = None
        self._first_mentions: dict[Span, Span] | None = None
        self._named: dict[Span, dict[Span, Span]] = {}
        self._is_named_by_source: dict[Term, bool] = {}

    def places(self, term: Term) -> Spans:
        """Everywhere that it is written, or something that it was made for."""
        if term not in self._places:
            seen: set[Span | Term] = {term}
            pending = [term]
            while pending:
                new = set(pending.pop().origins) - seen
                seen |= new
                pending += [origin for origin in new if isinstance(origin, Term)]
            self._places[term] = Spans(origin for origin in seen if not isinstance(origin, Term))
        return self._places[term]

    def named(self, within: Span) -> dict[Span, Span]:
        """The texts that the names in `within` stand for, each with the first such name."""
        if within not in self._named:
            self._names = self._names or Spans(self.module.definitions)
            self._named[within] = {self.module.definitions[name]: name for name in self._names.inside(within)[::-1]}
        return self._named[within]

    def find(self, term: Term, within: Span | None) -> list[Span]:
        """The places of `term` that its user at `within` has it from. In `q + a / b` there may be two."""
        places = self.places(term)
        if not places.all or not within:
            return []
        if not self.module.source.is_nested:
            return places.last_before(within[1])
        found = {*places.inside(within), *(self.named(within).keys() & places.all)}
        level, seen = {within}, {within}
        while level and not found and len(seen) <= MAX_FOLLOWED:
            level = {text for outer in level for text in self.named(outer)} - seen
            seen |= level
            found = {place for text in level for place in places.inside(text)}
        return sorted(found)

    def _first_name(self, written: Span) -> str | None:
        """The name that a text is first mentioned by."""
        if self._first_mentions is None:
            definitions = self.module.definitions
            self._first_mentions = dict(zip(reversed(definitions.values()), reversed(definitions), strict=True))
        mention = self._first_mentions.get(written)
        name = self.module.source.text_at(mention) if mention else ""
        return name if name.isidentifier() else None

    def name(self, term: Term, function: Function) -> str | None:
        """What `function` calls it. `term.name` is the first name that it got anywhere."""
        text = self.module.definitions.get(function.span) if term.name and function.span else None
        if not text:
            return term.name
        places = self.places(term)
        own = [name for place in places.inside(text) if (name := self._first_name(place))]
        if own:
            return term.name if term.name in own else own[0]
        if term not in self._is_named_by_source:
            self._is_named_by_source[term] = term.name in map(self._first_name, places.all)
        return None if self._is_named_by_source[term] else term.name

    def walk(
        self, users: Iterable[tuple[Span | None, Sequence[T]]], opened: Callable[[T], tuple[Value, Sequence[T]]]
    ) -> Iterator[Use[T]]:
        """Each use of a term among the operands of `users`, and within those, once for each position.

        It works on anything that has the shape of terms: `opened` gives the value of one, and its operands.
        """
        seen: set[Use[T]] = set()
        for user in users:
            pending = [user]
            while pending:
                within, operands = pending.pop()
                for operand in operands:
                    term, inner = opened(operand)
                    if isinstance(term, Term):
                        places = self.find(term, within)
                        for use in [Use(operand, place, True) for place in places] or [Use(operand, within, False)]:
                            if use not in seen:
                                seen.add(use)
                                pending.append((use.span, inner))
                                yield use

    def uses(self, insts: Iterable[Inst]) -> Iterator[Use[Value]]:
        """A `DEFINE` only works a term out ahead of its uses."""
        return self.walk(((inst.span, inst.args) for inst in insts if inst.op is not ops.DEFINE), _operands)

    def of_statements(self, function: Function) -> dict[Inst, Span | None]:
        """For a debugger. A `DEFINE` is where its term is written, and what has no position is with what holds it."""
        insts = instructions(function.body)
        written: dict[Value, Span | None] = {}
        spans: dict[Inst, Span | None] = dict.fromkeys(function.body, function.span)
        for use in self.uses(insts):
            if use.is_placed:
                written.setdefault(use.used, use.span)
        for inst in insts:
            spans[inst] = (inst.op is ops.DEFINE and written.get(inst.args[0])) or inst.span or spans[inst]
            spans |= {inner: spans[inst] for block in inst.blocks for inner in block}
        return spans

    def of(self, value: Value, functions: Iterable[Function] | None = None) -> Span | None:
        """A position for a message. That of a term is its first use in `functions`, or in the module."""
        is_definition = isinstance(value, Inst) and value.op is ops.DEFINE
        if not is_definition and not isinstance(value, Term):
            return value.span if isinstance(value, (Inst, Param, Global, Override)) else None
        for function in self.module.functions if functions is None else functions:
            insts, term = instructions(function.body), value
            if isinstance(value, Inst):
                insts, term = insts[insts.index(value) :] if value in insts else [], value.args[0]
            for use in self.uses(insts):
                if use.used is term:
                    return use.span or function.span
        return None
