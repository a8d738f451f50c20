"""Compares two functions statement by statement, for when they differ in their pure terms at most."""

from __future__ import annotations

from functools import lru_cache

from ...analysis.uses import instructions_of
from ...interpreter.ports import global_port, input_ports, launch_sizes, output_ports, override_port, shape
from ...ir import (
    Block,
    Call,
    Const,
    Function,
    Global,
    If,
    Loop,
    Op,
    Override,
    Param,
    Switch,
    Term,
    Terms,
    Type,
    Value,
    ops,
)
from ...ir.types import Pointer, Struct, nested_types
from ...ir.walk import Substitution
from ...recursion import recursive
from ...semantics.algebra import scalars_of
from ...semantics.meanings import NoMeaning, meaning
from ...semantics.symbolic import Symbolic, subterms
from ...semantics.uninterpreted import unknown_value
from .problem import Problem


class _Unlike(Exception):
    pass


def _demand(condition: object) -> None:
    if not condition:
        raise _Unlike


def differing_terms(problem: Problem) -> tuple[Terms, list[tuple[Value, Value]]] | None:
    """The pairs of terms that must be equal for the sides to be, in one table; None if more differs than terms."""
    matcher = _Matcher()
    try:
        matcher.function(problem.before.function, problem.after.function)
    except _Unlike:
        return None
    return matcher.terms, list(matcher.pairs)


def has_equal_arms(function: Function, branch: If) -> bool:
    matcher = _Matcher()
    for value in (*function.params, *instructions_of(function)):
        matcher.bind(value, value)
    try:
        matcher.block(*branch.arms)
    except _Unlike:
        return False
    return not matcher.pairs


def without_choices(terms: Terms, pairs: list[tuple[Value, Value]]) -> list[tuple[Value, Value]]:
    """The pairs, with a leaf in place of each operation that allows several results.

    A rule may narrow such a choice, but an e-graph would take it for an equation, and so widen one too.
    """
    leaves: dict[Term, Value] = {}

    def hidden(term: Term) -> Value | None:
        is_free = _allows_several_results(term.op, term.argument_types(), term.type)
        return leaves.setdefault(term, Param(term.type, "")) if is_free else None

    hide = Substitution(terms, change=hidden)
    return [(hide(first), hide(second)) for first, second in pairs]


@lru_cache(maxsize=1024)
def _allows_several_results(op: Op, arg_types: tuple[Type, ...], type: Type) -> bool:
    if op in (ops.INDEX, ops.CONSTRUCT) or not all(part.scalar for part in arg_types):
        return False
    algebra = Symbolic(choices=True)
    args = [unknown_value(algebra.variable, str(at), part) for at, part in enumerate(arg_types)]
    try:
        result = meaning(algebra, op, arg_types, type)(*args)
    except NoMeaning:
        return False
    return any(term.is_choice for term in subterms(scalars_of(result)))


class _Matcher:
    def __init__(self) -> None:
        self.terms = Terms()
        self.pairs: dict[tuple[Value, Value], None] = {}
        self._functions: dict[Function, Function] = {}
        self._copies: tuple[dict[Value, Value], dict[Value, Value]] = ({}, {})
        self._named: dict[tuple[object, ...], Value] = {}
        self._variables: tuple[dict[str, Global], dict[str, Global]] = ({}, {})
        self._types: dict[Type, Type] = {}
        self._shapes: dict[tuple[object, ...], Type] = {}
        self._layouts: dict[Type, tuple[str, int, int]] = {}

    @recursive
    def type(self, type: Type) -> Type:
        """One type for all that differ only in which declaration of a struct they mention."""
        if type not in self._types:
            local = any(isinstance(part, Struct) for part in nested_types(type)) or isinstance(type.count, Override)
            key = (shape(type), *((type.space, type.access) if isinstance(type, Pointer) else ()))
            self._types[type] = self._shapes.setdefault(key, type) if local else type
        return self._types[type]

    @recursive
    def copy(self, value: Value, side: int) -> Value:
        copies = self._copies[side]
        if value not in copies:
            type = self.type(value.type)
            if isinstance(value, Term):
                if value.op.traits & ops.BUFFER:
                    self._view(value.type.store, type)
                copies[value] = self.terms.term(value.op, type, tuple([self.copy(arg, side) for arg in value.args]))
            elif isinstance(value, Const):
                copies[value] = self.terms.const(type, value.data)
            elif isinstance(value, Override):
                default = value.default and self.copy(value.default, side)
                copies[value] = self._named.setdefault((override_port(value).key, type, default), value)
            else:
                assert isinstance(value, Global)
                key = global_port(value).key
                _demand(self._variables[side].setdefault(key, value) is value)
                parts = (value.initializer, value.store.count)
                more = [self.copy(part, side) if isinstance(part, Value) else part for part in parts]
                copies[value] = self._named.setdefault((key, type, *more), value)
        return copies[value]

    def _view(self, viewed: Type, pointer: Type) -> None:
        """A view shows the layout even of workgroup memory, and where it starts depends on size and alignment."""
        layout = shape(viewed), viewed.size, viewed.align
        _demand(self._layouts.setdefault(pointer, layout) == layout)

    def values(self, first: tuple[Value, ...], second: tuple[Value, ...]) -> None:
        _demand(len(first) == len(second))
        for a, b in zip(first, second, strict=True):
            a, b = self.copy(a, 0), self.copy(b, 1)
            if a is not b:
                _demand(self.type(a.type) is self.type(b.type))
                self.pairs[a, b] = None

    def bind(self, first: Value, second: Value) -> None:
        _demand(self.type(first.type) is self.type(second.type))
        self._copies[0][first] = self._copies[1][second] = first

    def function(self, first: Function, second: Function) -> None:
        if first in self._functions or second in self._functions.values():
            _demand(self._functions.get(first) is second)
            return
        self._functions[first] = second
        _demand(len(first.params) == len(second.params) and _interface(first) == _interface(second))
        for params in zip(first.params, second.params, strict=True):
            self.bind(*params)
        self.values(launch_sizes(first), launch_sizes(second))
        self.block(first.body, second.body)

    @recursive
    def block(self, first: Block, second: Block) -> None:
        _demand(len(first) == len(second))
        for a, b in zip(first, second, strict=True):
            _demand(a.op is b.op)
            _demand(not isinstance(a, Switch) or (isinstance(b, Switch) and a.cases == b.cases))
            _demand(not isinstance(a, Loop) or (isinstance(b, Loop) and a.ends == b.ends))
            self.values(a.args, b.args)
            self.bind(a, b)
            if isinstance(a, Call) and isinstance(b, Call):
                self.function(a.callee, b.callee)
            for blocks in zip(a.blocks, b.blocks, strict=True):
                self.block(*blocks)


def _interface(function: Function) -> list[str]:
    return [port.key for port in (*input_ports(function), *output_ports(function))]
