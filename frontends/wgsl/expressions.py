"""Resolves, checks and lowers expressions, in one walk from the syntax tree to the IR."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Final

from mypy_extensions import mypyc_attr

from retint.engine.ir import Block, Const, Function, Global, Op, ShortCircuit, Term, Terms, Type, Value, ops, types
from retint.engine.ir.subgroup_matrices import EXTENSION as SUBGROUP_MATRIX
from retint.engine.ir.types import Pointer
from retint.engine.recursion import deeper

from . import access, binding_arrays, calls, constructors, limits, subgroup_matrices
from .context import Context
from .features import ALL_FEATURES, Features, refuse_if_for_later
from .literals import read_literal
from .predeclared import EXTENSION_OF_NAME, FOREIGN_NAMES, PREDECLARED
from .problems import Problem, Spanned, plural, suggestion
from .symbols import CustomCall, Enumerant, Generator, Meaning, Operand, Reference, describe
from .syntax import ast

_SHORT: Final = 100
"""An expression of fewer characters cannot nest deeply enough to matter."""


def text_of(node: ast.Node) -> tuple[int, int]:
    """Its position without the parentheses around it, which is the position of its value."""
    node = ast.bare(node) if isinstance(node, ast.Expression) else node
    return node.start, node.end


@mypyc_attr(allow_interpreted_subclasses=True)
class ExpressionChecker(Context):
    """Turns expressions into values and types, or raises a `Problem`.

    A language that builds on WGSL's expressions puts its own types, values and `CustomCall`s in scope with `declare`,
    or overrides `undeclared`. Operations with effects are appended to `builder.block`.
    """

    def __init__(self, terms: Terms, features: Features = ALL_FEATURES) -> None:
        super().__init__(terms, features)
        self._literals: dict[str, Const] = {}

    def apply(
        self, op: Op, args: tuple[Value, ...], written: Sequence[Spanned], at: Spanned, template: Type | None = None
    ) -> Value:
        return calls.apply(self, op, args, written, at, template)

    def value(self, node: ast.Expression) -> Value:
        operand = self.operand(node)
        return access.load(self, operand, node) if isinstance(operand, Reference) else operand

    def operand(self, node: ast.Expression) -> Operand:
        """As `value`, but a reference stays one."""
        lower = _LOWERINGS[node.__class__]
        return lower(self, node) if node.end - node.start < _SHORT else deeper(lower, self, node)

    def type(self, node: ast.Expression) -> Type:
        name = node if isinstance(node, ast.Name) else _bare_name(node, "a type")
        meaning = self._past_open_blocks(name) if self.left_open else self.meaning(name)
        if isinstance(meaning, Type) and name.template is None:
            return meaning
        if not isinstance(meaning, Generator):
            raise self._misused(name, meaning, "a type", isinstance(meaning, Type))
        arguments = name.template or ()
        if not meaning.least <= len(arguments) <= meaning.most:
            least = f"{meaning.least} or " if meaning.least < meaning.most else ""
            raise Problem(f"'{name.text}' takes {least}{plural(meaning.most, 'template argument')}", name)
        return deeper(meaning.make, self, name, arguments)

    def enumerant(self, node: ast.Expression, kind: str) -> str:
        wanted = f"an {kind}" if kind[0] == "a" else f"a {kind}"
        name = _bare_name(node, wanted)
        meaning = self.meaning(name)
        is_right_kind = isinstance(meaning, Enumerant) and meaning.kind == kind
        if not is_right_kind or name.template:
            raise self._misused(name, meaning, wanted, is_right_kind)
        return name.text

    def meaning(self, name: ast.Name) -> Meaning:
        """What a name stands for here, whatever its template list says."""
        symbol = self.scope.get(name.text)
        if self.findings is not None:
            self.findings.names[name] = symbol
        if symbol is None:
            if name.text in EXTENSION_OF_NAME:
                self.require(EXTENSION_OF_NAME[name.text], f"'{name.text}'", name)
            return PREDECLARED.get(name.text) or self.undeclared(name)
        meaning = symbol.meaning or symbol.settle(name)
        if symbol.text:
            self.definitions[name.start, name.end] = symbol.text
        elif symbol.uses:
            if symbol.kind == "var" and not self.in_function:
                raise Problem(f"the variable '{name.text}' can be used only inside a function", name)
            uses = self.facts.uses
            for used in symbol.uses:
                if used not in uses:
                    uses[used] = name
        return meaning

    def _past_open_blocks(self, name: ast.Name) -> Meaning:
        """The `meaning` of a type or a function, which no local in `left_open` hides."""
        scope = self.scope
        symbol = scope.get(name.text)
        if symbol not in self.left_open:
            return self.meaning(name)
        while symbol in self.left_open:
            symbol = self.left_open[symbol]
        self.scope = {name.text: symbol} if symbol else {}
        try:
            return self.meaning(name)
        finally:
            self.scope = scope

    def undeclared(self, name: ast.Name) -> Meaning:
        if name.text in subgroup_matrices.NAMES:
            if SUBGROUP_MATRIX not in self.enabled:
                self.require(SUBGROUP_MATRIX, f"'{name.text}'", name)
            return subgroup_matrices.NAMES[name.text]
        refuse_if_for_later(name.text, name)
        translated = FOREIGN_NAMES.get(name.text)
        hint = f"; WGSL has '{translated}'" if translated else suggestion(name.text, [*self.scope, *PREDECLARED])
        raise Problem(f"'{name.text}' is not declared{hint}", name)

    def call(self, node: ast.Call, is_statement: bool = False) -> Value:
        name = node.callee
        meaning = self._past_open_blocks(name) if self.left_open else self.meaning(name)
        if isinstance(meaning, Op):
            result = calls.call_builtin(self, meaning, node, is_statement)
        elif isinstance(meaning, Function) and name.template is None:
            if not self.in_function:
                raise Problem(f"'{name.text}' can be called only inside a function", node)
            result = calls.call_function(self, meaning, node, is_statement)
        elif isinstance(meaning, (Type, Generator)):
            infers = isinstance(meaning, Generator) and name.text in constructors.INFERRING_GENERATORS
            type = None if infers and name.template is None else self.type(name)
            args = [self.value(argument) for argument in node.arguments]
            result = constructors.construct(self, type or constructors.infer_type(self, args, node), args, node)
            if is_statement:
                raise calls.unused_result(node)
        elif isinstance(meaning, CustomCall):
            return meaning.lower(node)
        else:
            raise self._misused(name, meaning, "a function", isinstance(meaning, Function))
        if result.type is types.VOID and not is_statement:
            raise Problem(f"'{name.text}' does not return a value", node)
        if self.findings is not None:
            self.findings.results[name] = result
        return result

    def _misused(self, name: ast.Name, meaning: Meaning, wanted: str, is_right_kind: bool) -> Problem:
        if is_right_kind:
            message = f"{describe(meaning)} '{name.text}' takes no template arguments"
        else:
            message = f"expected {wanted}, found {describe(meaning)} '{name.text}'"
        symbol = self.scope.get(name.text)
        return Problem(message, name, *[(f"'{name.text}' is declared here", symbol.at)] if symbol and symbol.at else [])

    def binding_array(self, node: ast.Expression) -> Global | None:
        """The one that it names, if any."""
        node = ast.bare(node)
        meaning = self.meaning(node) if isinstance(node, ast.Name) and node.template is None else None
        return meaning if isinstance(meaning, Global) and meaning.elements is not None else None

    def _name(self, node: ast.Name) -> Operand:
        meaning = self.meaning(node)
        if isinstance(meaning, Global) and self.binding_array(node):
            raise Problem(f"the binding array '{node.text}' can only be indexed", node)
        if isinstance(meaning, (Reference, Value)) and node.template is None:
            return meaning
        raise self._misused(node, meaning, "a value", isinstance(meaning, (Reference, Value)))

    def _literal(self, node: ast.Literal) -> Const:
        constant = self._literals.get(node.text)
        if constant is None:
            type, data = read_literal(self, node)
            if type.extension:
                self.require(type.extension, f"the suffix '{type.suffix}'", node)
            constant = self._literals[node.text] = self.constant(type, data)
        return constant

    def _parenthesised(self, node: ast.Parenthesised) -> Operand:
        return self.operand(node.inner)

    def _index(self, node: ast.Index) -> Operand:
        if array := self.binding_array(node.base):
            return binding_arrays.element(self, array, node)
        return access.index(self, self._base(node), node)

    def _member(self, node: ast.Member) -> Operand:
        return access.member(self, self._base(node), node)

    def _base(self, node: ast.Index | ast.Member) -> Operand:
        base = node.base
        if base.end - base.start > limits.POSTFIX_DEPTH:
            _check_postfix_depth(node)
        return self.operand(base)

    def _unary(self, node: ast.Unary) -> Operand:
        if node.operator == "&":
            return access.address_of(self.operand(node.operand), node)
        operand = self.value(node.operand)
        if node.operator != "*":
            return self.apply(ops.UNARY[node.operator], (operand,), (node.operand,), node)
        if not isinstance(operand.type, Pointer):
            raise Problem(f"'*' needs a pointer, not a value of the type '{operand.type}'", node)
        return Reference(operand, operand.type)

    def _binary(self, node: ast.Binary) -> Value:
        # A sum of thousands of terms leans left, so that side is walked by a loop.
        chain = [node]
        while isinstance(node.left, ast.Binary):
            node = node.left
            chain.append(node)
        left = self.value(node.left)
        for node in reversed(chain):
            op = ops.BINARY.get(node.operator)
            if op is None:
                left = self._short_circuit(left, node)
            else:
                left = self.apply(op, (left, self.value(node.right)), (node.left, node.right), node)
        return left

    def _short_circuit(self, left: Value, node: ast.Binary) -> Value:
        is_and = node.operator == "&&"
        what = f"an operand of '{node.operator}'"
        self.expect(left, types.BOOL, what, node.left)
        is_skipped = isinstance(left, Const) and left.data != is_and

        builder = self.builder
        outer, evaluating, faults = builder.block, self.evaluating, self.ignored_faults
        steps: Block = []
        builder.block, self.evaluating = steps, evaluating and not is_skipped
        try:
            right = self.expect(self.value(node.right), types.BOOL, what, node.right)
        finally:
            builder.block, self.evaluating = outer, evaluating

        # A skipped operand stays if it can, because uniformity is analysed without regard to constants.
        if is_skipped and (self.terms_only or self.is_early(right) or self.ignored_faults > faults):
            self.facts.dropped.append(steps)
            return left
        if isinstance(left, Const) and not is_skipped and not steps:
            return right
        if self.terms_only or self.is_early(right) or _is_harmless(steps, right):
            outer += steps
            return self.op(ops.AND if is_and else ops.OR, types.BOOL, (left, right), node)
        outer.append(ShortCircuit(ops.AND_THEN if is_and else ops.OR_ELSE, left, steps, right, (node.start, node.end)))
        return outer[-1]


def _is_harmless(steps: Block, result: Value) -> bool:
    """Whether evaluating these when the source would not can never touch memory that the source guards."""
    pending: list[Value] = [result]
    for step in steps:
        if step.op is not ops.LOAD:
            return False
        pending += step.args
    seen = set()
    while pending:
        term = pending.pop()
        if isinstance(term, Term) and term not in seen:
            seen.add(term)
            if term.op in (ops.ACCESS, ops.INDEX):
                whole, index = term.args
                if not isinstance(index, Const) or (index.data and not isinstance(whole.type.store.count, int)):
                    return False
            if term.op.traits & (ops.TEXTURE | ops.BUFFER) or term.op is ops.ELEMENT:
                return False
            pending += term.args
    return True


def _bare_name(node: ast.Expression, wanted: str) -> ast.Name:
    node = ast.bare(node)
    if not isinstance(node, ast.Name):
        raise Problem(f"expected {wanted}, found an expression", node)
    return node


def _check_postfix_depth(node: ast.Expression) -> None:
    at: Spanned = node
    depth = 0
    while isinstance(node, (ast.Index, ast.Member)):
        node, depth = node.base, depth + 1
    limits.check_limit(depth, limits.POSTFIX_DEPTH, "the number of indices and members in a row", at)


_LOWERINGS: Final[dict[type, Callable[[ExpressionChecker, Any], Operand]]] = {
    ast.Name: ExpressionChecker._name,
    ast.Literal: ExpressionChecker._literal,
    ast.Parenthesised: ExpressionChecker._parenthesised,
    ast.Unary: ExpressionChecker._unary,
    ast.Binary: ExpressionChecker._binary,
    ast.Call: ExpressionChecker.call,
    ast.Index: ExpressionChecker._index,
    ast.Member: ExpressionChecker._member,
}
