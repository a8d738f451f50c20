"""One rule file: its declarations, and the names that they can see."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Protocol

from retint.engine.backends import EXTENSIONS
from retint.engine.diagnostics import CompileError, Source
from retint.engine.ir import Type, Value
from retint.engine.rules import Native, Rule, Tier

from ..wgsl.problems import Problem, Spanned, one_of, suggestion
from ..wgsl.reading import to_diagnostic
from ..wgsl.syntax import ast
from . import tree
from .callables import Callee, Helper, NativeCallee, call_overload
from .expressions import Expressions
from .parser import parse
from .rewrites import DeclaredRule
from .scopes import OPTION_NAMES, Switch, switch_choices

_ATTRIBUTES: dict[type, tuple[str, ...]] = {tree.Native: ("spelling", "cost"), tree.Rule: ("tolerance", "fast_math")}
_ATTRIBUTE_VALUES = {
    "spelling": ("a string", re.compile('".+"')),
    "cost": ("a whole number up to 9999", re.compile(r"\d{1,4}")),
    "tolerance": ("a decimal number", re.compile(r"(\d+\.?\d*|\.\d+)([eE]-\d+)?")),
}
_OPTIONAL = ("optimise", "fast_math")
"""The folders whose rules only save work."""


class Folders(Protocol):
    def __call__(self, name: str) -> Sequence[RuleFile]:
        """The built-in files of one folder."""


class RuleFile:
    """Parsed at once, and type-checked only as far as it is used. `folder` is None for a user's file."""

    def __init__(self, source: Source, folders: Folders, folder: str | None = None) -> None:
        self.source = source
        self.folder = folder
        self.target = folder if folder in EXTENSIONS else None
        self.tier: Tier = "user" if folder is None else "optimise" if folder in _OPTIONAL else "target"
        self.folders = folders
        self._declared: dict[str, list[tree.Helper | tree.Native]] = {}
        self._callees: dict[str, Sequence[Callee]] = {}
        self._rules: dict[tuple[tree.Rule, Tier], DeclaredRule] = {}
        self.switches: dict[str, Switch] = {}
        with self.reporting():
            self.declarations = parse(source.text)
            for declaration in self.declarations:
                name = declaration.name.text
                if isinstance(declaration, tree.Helper | tree.Native):
                    self._declared.setdefault(name, []).append(declaration)
                elif isinstance(declaration, tree.Switch):
                    self.switches[name] = Switch(name, switch_choices(declaration.choices), self.doc(declaration))
        self.rule_declarations = [found for found in self.declarations if isinstance(found, tree.Rule)]

    @property
    def rules(self) -> list[Rule]:
        """Its rules, polyfills, bounds and facts."""
        return [self.rule(declaration, self.tier) for declaration in self.rule_declarations]

    @property
    def natives(self) -> list[Native]:
        callees = (callee for name in self._declared for callee in self.callees(name))
        return [callee.op for callee in callees if isinstance(callee, NativeCallee)]

    def rule(self, declaration: tree.Rule, tier: Tier) -> DeclaredRule:
        if (declaration, tier) not in self._rules:
            with self.reporting():
                self._rules.setdefault((declaration, tier), DeclaredRule(declaration, self, tier))
        return self._rules[declaration, tier]

    def tested_switches(self) -> list[str]:
        conditions = (scope.condition for rule in self.rule_declarations for scope in rule.scopes)
        names = (name.text for condition in filter(None, conditions) for name in tree.names_in(condition))
        return [name for name in names if name not in OPTION_NAMES]

    def declarations_of(self, name: str) -> Sequence[tree.Helper | tree.Native]:
        return self._declared.get(name, ())

    def callees(self, name: str) -> Sequence[Callee]:
        """The overloads of a function or native operation that this file declares."""
        if name not in self._callees:
            with self.reporting():
                made = [
                    Helper(found, self) if isinstance(found, tree.Helper) else NativeCallee(found, self)
                    for found in self.declarations_of(name)
                ]
            self._callees.setdefault(name, made)
        return self._callees[name]

    def _visible(self, name: str) -> Iterator[RuleFile]:
        """The files in which this one looks for `name`, nearest first."""
        yield self
        target, dot, _ = name.partition(".")
        for folder in dict.fromkeys([self.folder, "core", target if dot else None]):
            yield from self.folders(folder) if folder else ()

    def declaring(self, name: str) -> RuleFile | None:
        return next((file for file in self._visible(name) if name in file._declared), None)

    def overloads(self, name: str) -> list[Callee]:
        """What a call of `name` may mean here. A function hides others of its name, and native operations add up."""
        found: list[Callee] = []
        for file in dict.fromkeys(self._visible(name)):
            if name in file._declared and ("." in name or not found):
                found += file.callees(name)
        return found

    def call(self, node: ast.Call, given: tuple[Type, ...], arguments: Sequence[Value], caller: Expressions) -> Value:
        return call_overload(self.overloads(node.callee.text), node, given, arguments, caller)

    def callable_names(self, like: str) -> list[str]:
        return [name for file in self._visible(like) for name in file._declared]

    def attributes(self, declaration: tree.Declaration) -> Mapping[str, str]:
        """The text of each attribute's value, which is empty if it takes none."""
        given: dict[str, str] = {}
        known = _ATTRIBUTES.get(type(declaration), ())
        for attribute in declaration.attributes:
            name, arguments = attribute.name, attribute.arguments or ()
            if name not in known:
                hint = suggestion(name, known) or (f": it takes {one_of(f'@{it}' for it in known)}" if known else "")
                raise Problem(f"'@{name}' is no attribute of this declaration{hint}", attribute)
            if name in given:
                raise Problem(f"'@{name}' is given twice", attribute)
            if name not in _ATTRIBUTE_VALUES:
                if arguments:
                    raise Problem(f"'@{name}' takes no value", attribute)
                given[name] = ""
                continue
            wanted, form = _ATTRIBUTE_VALUES[name]
            value = arguments[0] if arguments else None
            if len(arguments) != 1 or not isinstance(value, ast.Literal) or not form.fullmatch(value.text):
                raise Problem(f"'@{name}' takes {wanted}", attribute)
            given[name] = tree.string_in(value) or value.text
        return given

    def doc(self, declaration: tree.Declaration) -> str:
        """The `///` lines just above it, as one line."""
        text, lines = self.source.text, []
        end = text.rfind("\n", 0, declaration.start)
        while end > 0 and (line := text[(start := text.rfind("\n", 0, end)) + 1 : end].strip()).startswith("///"):
            lines.append(line[3:].strip())
            end = start
        return " ".join(reversed(lines))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turns a problem in this file into a `CompileError`."""
        try:
            yield
        except Problem as problem:
            raise CompileError([to_diagnostic(self.source, problem)]) from None

    @contextmanager
    def blamed(self, call: Spanned, caller: RuleFile) -> Iterator[None]:
        """Ties a problem in one of this file's declarations to the call that led to it."""
        try:
            yield
        except Problem as problem:
            if caller is not self:
                found = to_diagnostic(self.source, problem)
                raise Problem(found.message, call, (f"at {found.file}:{found.line}:{found.column}", None)) from None
            notes = problem.notes if len(problem.notes) > 4 else (*problem.notes, ("in this call", call))
            raise Problem(problem.message, problem.at, *notes) from None
