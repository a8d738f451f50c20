"""Functions and native operations: their overloads, and what a call of one becomes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from retint.engine.ir import Op, Type, Value, ops, types
from retint.engine.rules import Definition, Native, Signature

from ..wgsl.problems import Problem
from ..wgsl.syntax import ast
from . import tree
from .expressions import SPLAT_RANK, Expressions, fit_rank
from .generics import Choice, Template, noting, split_lets

if TYPE_CHECKING:
    from .files import RuleFile


class Callee(ABC):
    """One declaration of a function or of a native operation."""

    def __init__(self, declaration: tree.Helper | tree.Native, file: RuleFile) -> None:
        self.declaration = declaration
        self.file = file
        self.template = Template(declaration, file)
        self._fits: dict[tuple[tuple[Type, ...], tuple[Type, ...]], list[tuple[int, Choice]]] = {}

    def fits(self, given: tuple[Type, ...], arguments: tuple[Type, ...]) -> list[tuple[int, Choice]]:
        """The choices that start with `given` and take those arguments, by how much they convert: least first."""
        found = self._fits.get((given, arguments))
        if found is None:
            found = self._fits[given, arguments] = sorted(self._ranked(given, arguments), key=lambda fit: fit[0])
        return found

    def _ranked(self, given: tuple[Type, ...], arguments: tuple[Type, ...]) -> list[tuple[int, Choice]]:
        parameters = self.declaration.parameters
        if len(parameters) != len(arguments) or len(given) > len(self.template.names):
            return []
        allowed = {
            parameter.type.text: [type]
            for parameter, type in zip(parameters, arguments, strict=True)
            if type.lanes != 1 and not (type.scalar and type.scalar.abstract)
        }
        allowed |= {name: [type] for name, type in zip(self.template.names, given, strict=False)}
        ranked = []
        for choice in self.template.choices(allowed):
            ranks = [fit_rank(*pair) for pair in zip(arguments, choice.parameters, strict=True)]
            if None not in ranks:
                ranked.append((sum(filter(None, ranks)), choice))
        return ranked

    def describe(self) -> str:
        """Its head, as it was written."""
        declaration = self.declaration
        last = declaration.parameters[-1].type if declaration.parameters else declaration.name
        head = " ".join(self.file.source.text[declaration.name.start : last.end].split())
        return head + (")" if declaration.parameters else "()")

    def takes(self, choice: Choice, caller: Expressions) -> bool:
        return True

    @abstractmethod
    def call(self, choice: Choice, arguments: tuple[Value, ...], caller: Expressions) -> Value:
        """`arguments` have the types of `choice`."""

    @abstractmethod
    def check(self) -> None:
        """Raises the problem that keeps it from being used, if there is one."""


def call_overload(
    overloads: Sequence[Callee],
    call: ast.Call,
    given: tuple[Type, ...],
    arguments: Sequence[Value],
    caller: Expressions,
) -> Value:
    """Calls the first overload that fits without filling a vector from a scalar, or else the first that fits."""
    found = tuple([argument.type for argument in arguments])
    fits = [(callee, rank, choice) for callee in overloads for rank, choice in callee.fits(given, found)]
    fits.sort(key=lambda fit: fit[1] >= SPLAT_RANK)

    def is_usable(callee: Callee, choice: Choice) -> bool:
        with callee.file.blamed(call, caller.file):
            return callee.takes(choice, caller)

    usable = ((callee, choice) for callee, _, choice in fits if is_usable(callee, choice))
    name = call.callee.text
    if (best := next(usable, None)) is None:
        notes = [(f"there is {callee.describe()}", None) for callee in overloads]
        raise Problem(f"no overload of '{name}' takes ({', '.join(map(str, found))})", call, *notes)
    callee, choice = best
    rivals = (rival for other, _, rival in fits if other is callee and rival.chosen != choice.chosen)
    if any(rival.parameters == choice.parameters and is_usable(callee, rival) for rival in rivals):
        message = f"the arguments leave the types of '{name}' open: give them, as in '{name}<{choice.chosen[0]}>(...)'"
        raise Problem(message, call.callee)
    fitted = tuple(map(caller.fit, arguments, choice.parameters, call.arguments))
    with callee.file.blamed(call, caller.file):
        return callee.call(choice, fitted, caller)


class Helper(Callee):
    """A `fn`, whose body takes the place of each call."""

    declaration: tree.Helper

    def call(self, choice: Choice, arguments: tuple[Value, ...], caller: Expressions) -> Value:
        names = [parameter.name.text for parameter in self.declaration.parameters]
        body = Expressions(self.file, {**choice.types, **dict(zip(names, arguments, strict=True))}, caller)
        return self._value(choice, body)

    def _value(self, choice: Choice, body: Expressions) -> Value:
        declaration = self.declaration
        body.enter(declaration.name)
        with noting(choice):
            body.define(declaration.lets)
            value = body.value(declaration.value)
            return body.fit(value, body.type(declaration.result), declaration.value) if declaration.result else value

    def check(self) -> None:
        def checked(choice: Choice) -> Value | Problem:
            try:
                return self._value(choice, self.template.open(choice)[0])
            except Problem as problem:
                return problem.with_traceback(None)

        # What `result` builds is known only at a call.
        if all(name.text != "result" for name in tree.names_in(self.declaration.value)):
            self.template.at_every_choice(checked)


class _Overload(NamedTuple):
    type: Type
    definition: Definition


class NativeCallee(Callee):
    """A `native` declaration. `op` is the operation that it declares."""

    declaration: tree.Native

    def __init__(self, declaration: tree.Native, file: RuleFile) -> None:
        super().__init__(declaration, file)
        self.op = DeclaredNative(self)
        self._overloads: dict[tuple[Type, ...], _Overload | Problem] = {}

    def takes(self, choice: Choice, caller: Expressions) -> bool:
        return not isinstance(self.overload(choice, caller), Problem)

    def call(self, choice: Choice, arguments: tuple[Value, ...], caller: Expressions) -> Value:
        overload = self.overload(choice)
        assert not isinstance(overload, Problem)
        return caller.terms.term(self.op, overload.type, arguments)

    def check(self) -> None:
        self.template.at_every_choice(self.overload)

    def overload(self, choice: Choice, caller: Expressions | None = None) -> _Overload | Problem:
        """The instance at `choice`, or the reason why its meaning leaves that choice out."""
        found = self._overloads.get(choice.chosen)
        return found or self._overloads.setdefault(choice.chosen, self._define(choice, caller))

    def exact_overloads(self, arguments: tuple[Type, ...]) -> Iterator[_Overload]:
        """Those that take the arguments with no conversion."""
        outcomes = (self.overload(choice) for rank, choice in self.fits((), arguments) if not rank)
        return (outcome for outcome in outcomes if isinstance(outcome, _Overload))

    def _define(self, choice: Choice, caller: Expressions | None) -> _Overload | Problem:
        declaration = self.declaration
        body, params = self.template.open(choice)
        body.enter(declaration.name, caller)
        first, *others = declaration.meanings
        early, late = split_lets(declaration.lets, (name.text for name in tree.names_in(first)))
        try:
            with noting(choice):
                body.result_type = self._result_type(body)
                body.define(early)
                meaning = body.value(first)
        except Problem as problem:
            return problem.with_traceback(None)
        with noting(choice):
            body.define(late)
            type = body.result_type or body.concrete(meaning, first).type
            results = (body.fit(meaning, type, first), *(body.fit(body.value(other), type, other) for other in others))
            precondition = body.condition(declaration.precondition)
        return _Overload(
            type, Definition(params, results, precondition, "arbitrary" if declaration.arbitrary else "undefined")
        )

    def _result_type(self, body: Expressions) -> Type | None:
        result = self.declaration.result
        if result is None or isinstance(result, ast.Name):
            return None if result is None else body.type(result)
        members = [(member.name.text, body.type(member.type)) for member in result]
        words = [self.op.name.replace(".", "_"), *(type.name.replace("<", "_").rstrip(">") for _, type in members)]
        return types.predeclared_struct(f"__{'_'.join(words)}", *members)


class DeclaredNative(Native):
    __slots__ = ("_callee",)

    def __init__(self, callee: NativeCallee) -> None:
        declaration = callee.declaration
        super().__init__(declaration.name.text)
        for op in _calls(declaration, callee.file, set()):
            self.effects |= op.effects
            self.traits |= op.traits & ops.INHERITED
        self._callee = callee
        target, _, short_name = self.name.rpartition(".")
        self.target = target or None
        arguments = ", ".join(f"{{{index}}}" for index in range(len(declaration.parameters)))
        given = callee.file.attributes(declaration)
        self.spelling = str(given.get("spelling", f"{short_name}({arguments})"))
        self.cost = int(given.get("cost", 1))

    def definition(self, type: Type, arguments: tuple[Type, ...]) -> Definition:
        with self._callee.file.reporting():
            for overload in self._callee.exact_overloads(arguments):
                if overload.type is type:
                    return overload.definition
        raise ValueError(f"no overload of {self.name} takes {arguments} and gives {type}")

    def signatures(self) -> Sequence[Signature]:
        with self._callee.file.reporting():
            overloads = self._callee.template.at_every_choice(self._callee.overload)
        found = (Signature(self, type, tuple(param.type for param in meaning.params)) for type, meaning in overloads)
        return list(dict.fromkeys(found))


def _calls(declaration: tree.Helper | tree.Native, file: RuleFile, seen: set[tree.Generic]) -> Iterator[Op]:
    """Every builtin that the declaration may come to call."""
    seen.add(declaration)
    values = declaration.meanings if isinstance(declaration, tree.Native) else [declaration.value]
    for value in (*values, *(let.value for let in declaration.lets)):
        for name in tree.callees_in(value):
            if name in ops.BUILTINS:
                yield ops.BUILTINS[name]
            elif declaring := file.declaring(name):
                for inner in declaring.declarations_of(name):
                    yield from () if inner in seen else _calls(inner, declaring, seen)
            elif name == ops.SUBGROUP_INVOCATION_ID.name:
                yield ops.SUBGROUP_INVOCATION_ID
