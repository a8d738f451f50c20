"""The choices of types that a generic declaration stands for."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from retint.engine.ir import Param, Type

from ..wgsl.predeclared import PREDECLARED
from ..wgsl.problems import Problem
from ..wgsl.syntax import ast
from . import tree
from .expressions import Expressions
from .type_sets import type_set

if TYPE_CHECKING:
    from .files import RuleFile

_Made = TypeVar("_Made")


class Choice(NamedTuple):
    chosen: tuple[Type, ...]
    """One for each type parameter that ranges over a set."""
    label: str
    types: Mapping[str, Type]
    """Those and the derived ones, by name."""
    parameters: tuple[Type, ...]


class Template:
    """The type parameters and the parameters of one declaration."""

    def __init__(self, declaration: tree.Generic, file: RuleFile) -> None:
        self.declaration = declaration
        self.file = file
        self.names = [parameter.name.text for parameter in declaration.type_parameters if not parameter.derived]
        self._choices: dict[tuple[Type, ...], Choice] = {}
        self._members: dict[tuple[Type, ...], Iterable[Type]] = {}
        """What the next type parameter ranges over, by the types of those before it."""

    def choices(self, allowed: Mapping[str, Container[Type]], refused: list[Problem] | None = None) -> Iterator[Choice]:
        """Those that keep within `allowed`. Why a combination makes no choice is added to `refused`."""
        return self._extend({}, allowed, [] if refused is None else refused)

    def at_every_choice(self, make: Callable[[Choice], _Made | Problem]) -> list[_Made]:
        """What `make` gives where it does not refuse. If it refuses all, the first reason is raised."""
        refused: list[Problem] = []
        outcomes = [make(choice) for choice in self.choices({}, refused)]
        made = [outcome for outcome in outcomes if not isinstance(outcome, Problem)]
        if not made:
            reasons = [*(outcome for outcome in outcomes if isinstance(outcome, Problem)), *refused]
            raise reasons[0] if reasons else Problem("a set of types is empty", self.declaration.name)
        return made

    def _extend(
        self, types: dict[str, Type], allowed: Mapping[str, Container[Type]], refused: list[Problem]
    ) -> Iterator[Choice]:
        type_of = partial(self._type, types)
        remaining = self.declaration.type_parameters[len(types) :]
        try:
            if not remaining:
                chosen = tuple([types[name] for name in self.names])
                if chosen not in self._choices:
                    parameters = tuple([type_of(parameter.type) for parameter in self.declaration.parameters])
                    label = ", ".join(f"{name} = {types[name]}" for name in self.names)
                    self._choices[chosen] = Choice(chosen, label, types, parameters)
                yield self._choices[chosen]
                return
            name, derived, value = remaining[0]
            if (before := tuple(types.values())) not in self._members:
                self._members[before] = [type_of(value)] if derived else type_set(value, type_of)
        except Problem as problem:
            refused.append(problem)
            return
        wanted = allowed.get(name.text)
        for member in self._members[before]:
            if wanted is None or member in wanted:
                yield from self._extend({**types, name.text: member}, allowed, refused)

    def _type(self, types: Mapping[str, Type], written: ast.Expression) -> Type:
        # Most are a plain name, which needs no checker.
        if isinstance(written, ast.Name) and written.template is None:
            found = types.get(written.text) or PREDECLARED.get(written.text)
            if isinstance(found, Type):
                return found
        return Expressions(self.file, types).type(written)

    def open(self, choice: Choice) -> tuple[Expressions, tuple[Param, ...]]:
        """A scope that holds the types of `choice`, and a new `Param` for each parameter."""
        pairs = zip(self.declaration.parameters, choice.parameters, strict=True)
        params = {p.name.text: Param(type, p.name.text, (p.name.start, p.name.end)) for p, type in pairs}
        return Expressions(self.file, {**choice.types, **params}), tuple(params.values())


@contextmanager
def noting(choice: Choice) -> Iterator[None]:
    """Adds the choice to any problem that is found inside."""
    try:
        yield
    except Problem as problem:
        if choice.label:
            problem.notes = (*problem.notes, (f"with {choice.label}", None))
        raise


def split_lets(lets: Sequence[tree.Let], needed_by: Iterable[str]) -> tuple[list[tree.Let], list[tree.Let]]:
    """The lets that those names depend on, and the others."""
    needed = set(needed_by)
    for let in reversed(lets):
        if let.name.text in needed:
            needed.update(name.text for name in tree.names_in(let.value))
    return [let for let in lets if let.name.text in needed], [let for let in lets if let.name.text not in needed]
