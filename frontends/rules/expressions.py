"""WGSL's expression checker, with what the rule language adds to expressions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial, reduce
from itertools import combinations, count
from typing import TYPE_CHECKING

from retint.engine.ir import Const, Inst, Op, Param, Term, Terms, Type, Value, ops, types
from retint.engine.ir.types import Matrix, Struct, Vector
from retint.engine.semantics.conversions import conversion_rank
from retint.engine.semantics.overloads import resolve

from ..wgsl import calls
from ..wgsl.constructors import composite, splat
from ..wgsl.expressions import ExpressionChecker
from ..wgsl.predeclared import PREDECLARED
from ..wgsl.problems import Problem, Spanned, plural, suggestion
from ..wgsl.symbols import CustomCall, Generator, Meaning
from ..wgsl.syntax import ast
from . import tree
from .type_sets import COUNTS, EXTREMES, SET_NAMES, TYPE_FUNCTIONS, made_type

if TYPE_CHECKING:
    from .files import RuleFile

SPLAT_RANK = 1000
"""Worse than any conversion of WGSL's own."""
MAX_CALL_DEPTH = 24
MAX_CALLS = 2000
MAX_DEPTH = 200

_EXTENSIONS = {*types.SCALAR_EXTENSIONS, "float32_atomic", "texture_atomic", "subgroups"}


class _Fault(Problem):
    """An error of constant evaluation."""


class Expressions(ExpressionChecker):
    """Checks the expressions of one declaration at one choice of types. Every operation becomes a term.

    One that is made `within` another adds to the same terms.
    """

    def __init__(self, file: RuleFile, names: Mapping[str, Type | Value], within: Expressions | None = None) -> None:
        super().__init__(within.terms if within else Terms())
        self.file = file
        self.names = dict(names)
        self.enabled = _EXTENSIONS
        self.result_type: Type | None = within.result_type if within else None
        """What `result(...)` builds."""
        self._depth: int = within._depth if within else 0
        self._calls: count[int] = within._calls if within else count()

    def enter(self, name: ast.Name, caller: Expressions | None = None) -> None:
        """Counts this as the body of a call, so that recursion ends in an error."""
        self._depth = (caller or self)._depth + 1
        if self._depth > MAX_CALL_DEPTH:
            raise Problem(f"'{name.text}' calls itself, or calls nest more than {MAX_CALL_DEPTH} deep", name)
        if next(self._calls) > MAX_CALLS:
            raise Problem(f"writing out '{name.text}' takes more than {MAX_CALLS} calls", name)

    def define(self, lets: Iterable[tree.Let]) -> None:
        for name, type, written in lets:
            value = self.value(written)
            value = self.fit(value, self.type(type), written) if type else self.concrete(value, written)
            if isinstance(value, Term) and value.name is None:
                value.name = name.text  # For counterexamples.
            self.names[name.text] = value

    def condition(self, node: ast.Expression | None) -> Value | None:
        return None if node is None else self._truth(self.value(node), "a condition", node)

    def fit(self, value: Value, type: Type, at: Spanned) -> Value:
        """`value` as `type`, by WGSL's automatic conversions and by filling the lanes of a vector."""
        if value.type.lanes == 1 and isinstance(type, Vector):
            return splat(self, self.expect(value, type.element, "this value", at), type, at)
        return self.expect(value, type, "this value", at)

    def meaning(self, name: ast.Name) -> Meaning:
        text = name.text
        if text not in self.names and text not in RESERVED and self.file.declaring(text):
            return CustomCall(self._call_declared)
        return self.names.get(text) or super().meaning(name)

    def undeclared(self, name: ast.Name) -> Meaning:
        text = name.text
        if text in FORMS:
            return CustomCall(partial(self._form, text))
        if text in TYPE_FUNCTIONS:
            arity = TYPE_FUNCTIONS[text][0]
            return Generator(lambda cx, node, arguments: made_type(node, [*map(cx.type, arguments)]), arity, arity)
        if text == ops.SUBGROUP_INVOCATION_ID.name:
            return CustomCall(self._invocation_id)
        if text in SET_NAMES:
            raise Problem(f"'{text}' is a set of types: name one with a type parameter, as in '<T: {text}>'", name)
        known = [*self.names, *FORMS, *TYPE_FUNCTIONS, *SET_NAMES, *self.file.callable_names(text), *PREDECLARED]
        raise Problem(f"'{text}' is not declared{suggestion(text, known)}", name)

    def value(self, node: ast.Expression) -> Value:
        # Unlike in WGSL, a call that gives nothing is an expression: it may be a side of a rule.
        if isinstance(node, ast.Call) and isinstance(op := self.meaning(node.callee), Op):
            return calls.call_builtin(self, op, node, False)
        value = super().value(node)
        if isinstance(value, Inst):
            raise Problem("a rule cannot read through a pointer", node)
        return value

    def op(self, op: Op, type: Type, args: tuple[Value, ...], at: Spanned) -> Value:
        if op is ops.INDEX and types.child_count(args[0].type) is None:
            raise Problem(f"no value has the type '{args[0].type}', so there is none to index", at)
        # A term has no span, since it would be taken for one in the shader.
        term = self.terms.term(op, type, args)
        if term.depth > MAX_DEPTH:
            raise Problem(f"operations nest more than {MAX_DEPTH} deep here", at)
        return term

    def counts_as_constant(self, argument: Value) -> bool:
        # A parameter matches what a valid shader passes, which is a constant.
        return True

    def fault(self, message: str, at: Spanned) -> None:
        raise _Fault(message, at)

    def apply(
        self, op: Op, args: tuple[Value, ...], written: Sequence[Spanned], at: Spanned, template: Type | None = None
    ) -> Value:
        found = tuple([arg.type for arg in args])
        if template is None and (wanted := _with_splats(op, found)) != found:
            args = tuple(map(self.fit, args, wanted, written))
        try:
            return calls.apply(self, op, args, written, at, template)
        except _Fault:
            # As in WGSL, what a `let` or a parameter holds is a run-time value, for which the operation is total.
            named = list(map(self._is_named_constant, args, written))
            if not any(named):
                raise
        stand_ins = tuple(Param(arg.type, "") if hide else arg for arg, hide in zip(args, named, strict=True))
        term = calls.apply(self, op, stand_ins, written, at, template)
        assert isinstance(term, Term)
        pairs = zip(args, term.args, written, strict=True)
        return self.op(op, term.type, tuple(self.fit(arg, like.type, node) for arg, like, node in pairs), at)

    def _is_named_constant(self, value: Value, node: Spanned) -> bool:
        names = tree.names_in(node) if isinstance(value, Const) and isinstance(node, ast.Expression) else []
        return any(isinstance(self.names.get(name.text), Value) for name in names)

    def _short_circuit(self, left: Value, node: ast.Binary) -> Value:
        what = f"an operand of '{node.operator}'"
        operands = self._truth(left, what, node.left), self._truth(self.value(node.right), what, node.right)
        return self.apply(ops.AND if node.operator == "&&" else ops.OR, operands, (node.left, node.right), node)

    def _truth(self, value: Value, what: str, at: Spanned) -> Value:
        if value.type.scalar is not types.BOOL:
            raise Problem(f"{what} must be a bool or a vector of them, not '{value.type}'", at)
        return value

    def _call_declared(self, node: ast.Call) -> Value:
        given = tuple([self.type(argument) for argument in node.callee.template or ()])
        arguments = [self.value(argument) for argument in node.arguments]
        return self.file.call(node, given, arguments, self)

    def _form(self, name: str, node: ast.Call) -> Value:
        if node.callee.template:
            raise Problem(f"'{name}' takes no template arguments", node.callee)
        if not node.arguments or (len(node.arguments) > 1 and name not in ("result", "each")):
            raise Problem(f"'{name}' takes one argument", node)
        return FORMS[name](self, node)

    def _invocation_id(self, node: ast.Call) -> Value:
        if node.arguments or node.callee.template:
            raise Problem(f"'{node.callee.text}' takes no arguments", node)
        return self.op(ops.SUBGROUP_INVOCATION_ID, types.U32, (), node)

    def _keep(self, node: ast.Call) -> Value:
        value = self.value(node.arguments[0])
        return self.op(ops.KEEP, value.type, (value,), node) if isinstance(value, Term) else value

    def _opaque(self, node: ast.Call) -> Value:
        value = self.concrete(self.value(node.arguments[0]), node)
        if value.type.scalar not in types.WORD_INTEGERS:
            raise Problem(f"'opaque' takes i32, u32 or a vector of them, not '{value.type}'", node.arguments[0])
        return self.op(ops.OPAQUE, value.type, (value,), node)

    def _part(self, whole: Value, position: int, at: Spanned) -> Value:
        if isinstance(whole, Const):
            return self.constant(whole.type.child(), whole.data[position])
        return self.op(ops.INDEX, whole.type.child(), (whole, self.terms.u32(position)), at)

    def _each(self, node: ast.Call) -> Value:
        written, *listed = node.arguments
        for item in listed:
            if not isinstance(item, ast.Name) or not isinstance(self.names.get(item.text), Value):
                raise Problem("expected the name of a vector or a matrix to take apart", item)
        named = {name.text: self.names.get(name.text) for part in listed or [written] for name in tree.names_in(part)}
        wholes = _matrices_in(named) or _vectors_in(named)
        if not wholes:
            return self.value(written)
        if len(set(wholes.values())) > 1:
            raise Problem(f"{' and '.join(map(repr, wholes))} do not have the same number of parts", node)
        parts = []
        for position in range(max(wholes.values())):
            inner = Expressions(self.file, self.names, self)
            for name in wholes:
                whole = self.names[name]
                inner.names[name] = whole.child() if isinstance(whole, Type) else self._part(whole, position, node)
            parts.append(self.concrete(inner.value(written), written))
        return composite(self, _made_of(parts[0].type, len(parts), written), parts, node)

    def _sum(self, node: ast.Call) -> Value:
        whole = self.value(node.arguments[0])
        if not whole.type.lanes:
            raise Problem(f"'sum' takes a vector, not '{whole.type}'", node.arguments[0])
        lanes = [self._part(whole, lane, node) for lane in range(whole.type.lanes)] if whole.type.lanes > 1 else [whole]
        return reduce(lambda total, lane: self.apply(ops.ADD, (total, lane), (node, node), node), lanes)

    def _result(self, node: ast.Call) -> Value:
        struct = self.result_type
        if not isinstance(struct, Struct):
            raise Problem("'result' needs a left side that gives a struct, or several named results", node.callee)
        if len(node.arguments) != struct.count:
            members = ", ".join(member.name for member in struct.members)
            raise Problem(f"'result' takes {plural(struct.count, 'argument')} here: {members}", node)
        pairs = zip(node.arguments, struct.members, strict=True)
        return composite(self, struct, [self.fit(self.value(it), member.type, it) for it, member in pairs], node)

    def _of_type(self, node: ast.Call) -> Value:
        name, type = node.callee.text, self.type(node.arguments[0])
        if not type.lanes or not type.scalar:
            raise Problem(f"'{name}' takes a scalar or vector type, not '{type}'", node.arguments[0])
        if name in COUNTS:
            return self.constant(types.ABSTRACT_INT, COUNTS[name](type.scalar, type.lanes))
        return self.terms.filled(type, EXTREMES[name](type.scalar))


FORMS: dict[str, Callable[[Expressions, ast.Call], Value]] = {
    "keep": Expressions._keep,
    "opaque": Expressions._opaque,
    "each": Expressions._each,
    "sum": Expressions._sum,
    "result": Expressions._result,
    **dict.fromkeys([*EXTREMES, *COUNTS], Expressions._of_type),
}
_HIDEABLE = {
    *("width", "as_signed", "as_unsigned", "opaque"),
    *("i64", "u64", "f64", "r64uint", "binding_array", "subgroupBarrier"),
    *(name for name in PREDECLARED if name.startswith("textureAtomic")),
}
"""The built-in names that a function of the file hides. Each new name joins them, since stored files may use it."""
RESERVED = {*PREDECLARED, *FORMS, *TYPE_FUNCTIONS} - _HIDEABLE


def fit_rank(found: Type, wanted: Type) -> int | None:
    """How far `Expressions.fit` must convert a value, if it can."""
    if found.lanes == 1 and isinstance(wanted, Vector):
        rank = conversion_rank(found, wanted.element)
        return None if rank is None else rank + SPLAT_RANK
    return conversion_rank(found, wanted)


@lru_cache(maxsize=2048)
def _with_splats(op: Op, found: tuple[Type, ...]) -> tuple[Type, ...]:
    """The argument types, with as few scalars made vectors as it takes for an overload to fit."""
    lanes = max((type.lanes for type in found), default=0)
    if lanes > 1 and all(type.lanes for type in found):
        scalars = {at: type for at, type in enumerate(found) if isinstance(type, types.Scalar)}
        for size in range(min(len(scalars), 3) + 1):
            for filled in combinations(scalars, size):
                tried = tuple(types.vector(scalars[at], lanes) if at in filled else it for at, it in enumerate(found))
                if resolve(op, tried, True):
                    return tried
    return found


def _matrices_in(named: Mapping[str, Type | Value | None]) -> dict[str, int]:
    """The number of columns of each that is a value of a matrix type."""
    return {name: it.type.count for name, it in named.items() if isinstance(it, Value) and isinstance(it.type, Matrix)}


def _vectors_in(named: Mapping[str, Type | Value | None]) -> dict[str, int]:
    """The number of lanes of each that is a vector type, or a value of one."""
    shapes = {name: it.type if isinstance(it, Value) else it for name, it in named.items()}
    return {name: shape.count for name, shape in shapes.items() if isinstance(shape, Vector)}


def _made_of(part: Type, parts: int, at: Spanned) -> Type:
    if isinstance(part, types.Scalar):
        return types.vector(part, parts)
    if isinstance(part, Vector) and part.element.is_float:
        return types.matrix(part.element, parts, part.count)
    raise Problem(f"no vector or matrix is made of '{part}'", at)
