"""Rules, polyfills, bounds and facts, type-checked one instance at a time."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence
from typing import TYPE_CHECKING

from retint.engine.ir import Param, Term, Type, Value, ops
from retint.engine.ir.types import BOOL, VOID, is_whole
from retint.engine.rules import INFERRING, Inference, Instance, Limit, Rule, Signature, Tier
from retint.engine.semantics.overloads import resolve
from retint.engine.semantics.waivers import unless_nan

from ..wgsl.problems import Problem
from ..wgsl.syntax import ast
from . import tree
from .expressions import Expressions, fit_rank
from .formulas import COMPARISONS, Formulas
from .generics import Choice, Template, noting, split_lets
from .indices import with_indices_clamped
from .scopes import is_demanded, targets_in

if TYPE_CHECKING:
    from .files import RuleFile


class _Pattern:
    """The left side at one choice, and the scope in which the rest is checked when it is first needed."""

    def __init__(self, choice: Choice, body: Expressions, params: tuple[Param, ...], left: Term) -> None:
        self.choice = choice
        self.body = body
        self.params = params
        self.left = left
        self.signature = Signature.of(left)


class _Arguments:
    """The types for which a builtin of one argument gives one of `results`."""

    def __init__(self, op: ops.Op, results: Container[Type | None]) -> None:
        self.op = op
        self.results = results

    def __contains__(self, type: object) -> bool:
        overload = resolve(self.op, (type,))
        return overload is not None and overload.result in self.results


class _Compared:
    """The types whose comparison may give `result`."""

    def __init__(self, result: Type) -> None:
        self.result = result

    def __contains__(self, type: object) -> bool:
        return self.result.scalar is BOOL and isinstance(type, Type) and type.lanes in (1, self.result.lanes)


class DeclaredRule(Rule):
    def __init__(self, declaration: tree.Rule, file: RuleFile, tier: Tier) -> None:
        self.declaration = declaration
        self.file = file
        self._template = Template(declaration, file)
        self._patterns: dict[tuple[Type, ...], _Pattern | Problem] = {}
        self._instances: dict[tuple[Type, ...], Instance | Inference] = {}
        self._at: dict[Signature, list[Instance | Inference]] = {}
        self._left_lets: Sequence[tree.Let] = ()
        self._other_lets = declaration.lets
        if declaration.lets and declaration.kind not in INFERRING:
            left_names = (name.text for name in tree.names_in(declaration.left))
            self._left_lets, self._other_lets = split_lets(declaration.lets, left_names)
        attributes = file.attributes(declaration)
        self._written = self._written_root()
        super().__init__(
            name=declaration.name.text,
            kind=declaration.kind,
            tier=tier,
            source=file.source,
            span=(declaration.name.start, declaration.name.end),
            root=self._written[0] if self._written else self._checked_root(),
            doc=file.doc(declaration),
            assumption=declaration.assumption,
            tolerance=float(attributes["tolerance"]) if "tolerance" in attributes else None,
            is_fast_math="fast_math" in attributes,
        )

    @property
    def targets(self) -> tuple[str, ...]:
        return targets_in(self.declaration.scopes) or ((self.file.target,) if self.file.target else ())

    def needs(self, switch: str) -> bool:
        scopes = self.declaration.scopes
        return bool(scopes) and all(is_demanded(switch, scope.condition) for scope in scopes)

    def __repr__(self) -> str:
        return f"{self.kind} {self.name}"

    def __str__(self) -> str:
        """Its two sides and its condition, as they were written."""
        written = self.source.text[self.declaration.left.start : self.declaration.end - 1]
        return " ".join(re.sub("//.*", "", written).split()).rstrip(";")

    def _written_root(self) -> tuple[str, Sequence[ast.Expression]] | None:
        """The operation at the root and its operands, where the text alone shows them."""
        match left := ast.bare(self.declaration.left):
            case ast.Binary():
                op = ops.BINARY.get(left.operator) or ops.BINARY[left.operator[0]]
                return op.name, (left.left, left.right)
            case ast.Unary() if left.operator in ops.UNARY:
                return ops.UNARY[left.operator].name, (left.operand,)
            case ast.Call(callee=ast.Name(text=name)) if name in ops.BUILTINS or "." in name:
                return name, left.arguments
            case ast.Index():
                return ops.INDEX.name, (left.base, left.index)
            case ast.Name() if self.declaration.kind == "bound":
                return ops.KEEP.name, (left,)
        return None

    def _checked_root(self) -> str:
        patterns = (self._pattern(choice) for choice in self._template.choices({}))
        first = next((pattern for pattern in patterns if isinstance(pattern, _Pattern)), None)
        return (first or self._template.at_every_choice(self._pattern)[0]).left.op.name

    def instances(self) -> Sequence[Instance | Inference]:
        with self.file.reporting():
            return [self._instance(pattern) for pattern in self._template.at_every_choice(self._pattern)]

    def instances_at(self, signature: Signature) -> Sequence[Instance | Inference]:
        found = self._at.get(signature)
        if found is None:
            with self.file.reporting():
                patterns = [self._pattern(choice) for choice in self._candidates(signature)]
                found = [self._instance(p) for p in patterns if isinstance(p, _Pattern) and p.signature == signature]
            # Other types may be a shader's own, which must not be kept alive.
            if found or all(type.scalar for type in signature.arguments):
                self._at[signature] = found
        return found

    def _candidates(self, signature: Signature) -> list[Choice]:
        """The choices that the text does not rule out: by an operand of the root, or by the type that it makes."""
        operands = self._written[1] if self._written else ()
        if operands and len(operands) != len(signature.arguments):
            return []
        possible: dict[str, Container[Type]] = {}
        for operand, type in zip(operands, signature.arguments, strict=False):
            fitting = (type, type.scalar) if type.scalar else (type,)
            match ast.bare(operand):
                case ast.Name(text=name):
                    possible[name] = fitting
                case ast.Binary(operator=operator, left=ast.Name(text=name)) if operator != "*" or is_whole(type):
                    possible.setdefault(name, _Compared(type) if operator in COMPARISONS else fitting)
                case ast.Call(callee=ast.Name(text=name, template=None), arguments=[ast.Name(text=inner)]):
                    if name in ops.BUILTINS:
                        possible.setdefault(inner, _Arguments(ops.BUILTINS[name], fitting))
        parameters = self.declaration.parameters
        allowed = {p.type.text: possible[p.name.text] for p in parameters if p.name.text in possible}
        match ast.bare(self.declaration.left):
            case ast.Call(callee=ast.Name(text="bitcast", template=[ast.Name() as made]) | made):
                allowed[made.text] = (signature.type,)  # It has no effect unless that is a type parameter.
        return [
            choice
            for choice in self._template.choices(allowed)
            if all(
                type in possible.get(parameter.name.text, (type,))
                for parameter, type in zip(parameters, choice.parameters, strict=True)
            )
        ]

    def _pattern(self, choice: Choice) -> _Pattern | Problem:
        """The left side at `choice`, or the reason why that choice is left out."""
        found = self._patterns.get(choice.chosen)
        if found is None:
            body, params = self._template.open(choice)
            try:
                with noting(choice):
                    body.define(self._left_lets)
                    left = body.value(self.declaration.left)
                    if isinstance(left, Param) and self._written and self._written[0] == ops.KEEP.name:
                        left = body.terms.term(ops.KEEP, left.type, (left,))
                    if not isinstance(left, Term):
                        raise Problem("the left side must be an operation on parameters", self.declaration.left)
                found = _Pattern(choice, body, params, left)
            except Problem as problem:
                found = problem.with_traceback(None)  # which would keep the module of every caller alive
            found = self._patterns.setdefault(choice.chosen, found)
        return found

    def _instance(self, pattern: _Pattern) -> Instance | Inference:
        found = self._instances.get(pattern.choice.chosen)
        if found is None:
            with noting(pattern.choice):
                right = self.declaration.right
                made = self._rewrite(pattern, right) if isinstance(right, ast.Expression) else self._inference(pattern)
            found = self._instances.setdefault(pattern.choice.chosen, made)
        return found

    def _rewrite(self, pattern: _Pattern, written: ast.Expression) -> Instance:
        declaration, left = self.declaration, pattern.left
        body = Expressions(self.file, pattern.body.names, pattern.body)
        body.result_type = left.type
        body.define(self._other_lets)
        right: Value = body.value(written)
        if left.type is not VOID:  # Otherwise any result of the right side is dropped.
            if fit_rank(right.type, left.type) is None:
                note = (f"the left side is '{left.type}'", declaration.left)
                raise Problem(f"the right side is '{right.type}', which is not the type of the left", written, note)
            right = body.fit(right, left.type, written)
        right = with_indices_clamped(body.terms, left, right)
        condition = body.condition(declaration.condition)
        pairs = zip(pattern.params, declaration.parameters, strict=True)
        constants = frozenset(param for param, parameter in pairs if parameter.constant)
        is_approximate = self.tolerance is not None or self.is_fast_math
        waiver = unless_nan(body.terms, condition, right) if condition and is_approximate else None
        return Instance(self, pattern.choice.label, pattern.params, left, right, condition, constants, waiver)

    def _inference(self, pattern: _Pattern) -> Inference:
        declaration, body, left = self.declaration, pattern.body, pattern.left
        assert not isinstance(declaration.right, ast.Expression)
        if declaration.kind == "bound" and not left.type.lanes:
            raise Problem(f"only scalars and vectors have bounds, not '{left.type}'", declaration.left)
        formulas = Formulas(body.names, declaration.lets, [left, *pattern.params], body.value)
        condition = None if declaration.condition is None else formulas.condition(declaration.condition)
        premises: list[Term] = []
        for written in declaration.premises:
            if not isinstance(premise := body.condition(written), Term):
                raise Problem("a premise must be an operation on parameters", written)
            premises.append(premise)
        limits: list[Limit] = []
        conclusions: list[Value] = []
        for subject, formula in declaration.right:
            if formula:
                limits.append(formulas.limit(subject, formula, None if premises else left, limits))
            else:
                conclusions += filter(None, [body.condition(subject)])
        parts = tuple(limits), condition, tuple(premises), tuple(conclusions)
        return Inference(self, pattern.choice.label, pattern.params, left, *parts)
