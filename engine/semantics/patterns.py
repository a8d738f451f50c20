"""The two things that are done with a side of a declaration outside the e-graph: fitting it, and filling it in."""

from __future__ import annotations

from typing import Final

from ..ir import Const, Node, Term, Terms, Value, ops
from ..ir.types import Matrix
from ..recursion import SHALLOW, deeper
from .folding import fold

Binding = dict[Value, Value]
"""The value of each parameter."""

_NONE: Final[frozenset[Value]] = frozenset()


def commutes(node: Node) -> bool:
    if not node.op.traits & ops.COMMUTATIVE:
        return False
    return not isinstance(node.args[0].type, Matrix) and node.args[0].type is node.args[1].type


def shape_of(term: Term) -> object:
    """A key that terms share if the same patterns pass `could_fit` on them."""
    if len(term.args) == 2:  # Most have two, and this takes half the time.
        left, right = term.args
        return term.op, term.type, left.type, _kind(left), right.type, _kind(right)
    shape: list[object] = [term.op, term.type]
    for arg in term.args:
        shape.append(arg.type)
        shape.append(_kind(arg))
    return tuple(shape)


def _kind(operand: Value) -> object:
    return operand.op if isinstance(operand, Term) else isinstance(operand, Const)


def could_fit(pattern: Term, term: Term) -> bool:
    """Whether the operands have the operations that `pattern` looks for, and are constants where it has one."""

    def is_like(part: Value, arg: Value) -> bool:
        if isinstance(part, Term):
            return isinstance(arg, Term) and arg.op is part.op
        return not isinstance(part, Const) or isinstance(arg, Const)

    orders = (term.args, term.args[::-1]) if commutes(term) else (term.args,)
    return any(all(map(is_like, pattern.args, args)) for args in orders)


def fits(
    pattern: Term, value: Value, constants: frozenset[Value] = _NONE, given: Binding | None = None
) -> list[Binding]:
    """Each way in which `value` is `pattern` as it stands. A parameter among `constants` takes only a constant."""
    if not isinstance(value, Node) or value.op is not pattern.op or value.type is not pattern.type:
        return []
    if len(value.args) != len(pattern.args):
        return []
    found = _operands_fit(pattern.args, value.args, constants, given)
    if commutes(pattern):
        found += _operands_fit(pattern.args, (value.args[1], value.args[0]), constants, given)
    return found


def _operands_fit(
    parts: tuple[Value, ...], args: tuple[Value, ...], constants: frozenset[Value], given: Binding | None
) -> list[Binding]:
    for at, part in enumerate(parts):
        arg = args[at]
        if part.type is not arg.type:
            return []
        if isinstance(part, Term):
            if not isinstance(arg, Node) or arg.op is not part.op:
                return []
        elif isinstance(part, Const):
            if not isinstance(arg, Const) or arg.data != part.data:
                return []
            if not isinstance(part.data, int) and repr(arg.data) != repr(part.data):  # 0.0 is not -0.0
                return []
        elif not isinstance(arg, Const) and part in constants and arg not in constants:
            return []
    binding = given.copy() if given else {}
    for at, part in enumerate(parts):
        if not isinstance(part, (Term, Const)) and binding.setdefault(part, args[at]) is not args[at]:
            return []
    ways = [binding]
    for at, part in enumerate(parts):
        if isinstance(part, Term):
            ways = [way for earlier in ways for way in fits(part, args[at], constants, earlier)]
    return ways


def filled_in(terms: Terms, pattern: Value, binding: Binding) -> Value:
    """`pattern` as a term of a module, with its constants folded."""
    return _filled_in(terms, pattern, binding.copy())


def _filled_in(terms: Terms, pattern: Value, built: Binding) -> Value:
    if isinstance(pattern, Const):
        return terms.const(pattern.type, pattern.data)
    found = built.get(pattern)
    if found is None:
        assert isinstance(pattern, Term)
        args = tuple(
            _filled_in(terms, arg, built) if arg.depth < SHALLOW else deeper(_filled_in, terms, arg, built)
            for arg in pattern.args
        )
        term = None if pattern.op is ops.KEEP else terms.term(pattern.op, pattern.type, args)
        found = built[pattern] = fold(terms, term) or term if term else args[0]
    return found
