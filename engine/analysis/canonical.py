"""One form for each value, so that a condition speaks of the same terms as the code that it guards.

A load of a variable is replaced by what was stored, and a lane of a vector by the scalar that defines it. These
forms are only reasoned about. They never reach the output.
"""

from __future__ import annotations

from collections.abc import Mapping

from ..ir import Const, Term, Terms, Value, ops
from ..ir.types import child_count, is_whole
from ..recursion import SHALLOW, deeper
from .flow import part_of


class Canonical:
    def __init__(self, terms: Terms, same: Mapping[Value, Value], splits_floats: bool = False) -> None:
        self._splits_floats = splits_floats
        self.terms = terms
        self._same = same
        self._forms: dict[Value, Value] = {}
        self._parts: dict[tuple[Value, int], Value] = {}

    def of(self, value: Value) -> Value:
        form = self._forms.get(value)
        if form is None:
            if isinstance(value, Term):
                args = tuple(self.of(arg) if arg.depth < SHALLOW else deeper(self.of, arg) for arg in value.args)
                if value.op is ops.INDEX and isinstance(index := args[1], Const):
                    form = self.part(args[0], index.data)
                else:
                    form = value if args == value.args else self.terms.term(value.op, value.type, args)
            else:
                form = self.of(self._same[value]) if value in self._same else value
            self._forms[value] = form
        return form

    def lanes(self, value: Value) -> list[Value]:
        return [self.part(value, lane) for lane in range(value.type.lanes)] if value.type.lanes > 1 else [value]

    def part(self, whole: Value, index: int) -> Value:
        """A lane, member or element of a canonical value."""
        found = self._parts.get((whole, index))
        if found is None:
            if isinstance(whole, Term) and 0 <= index < (child_count(whole.type) or 0):
                found = self._defined(whole, index) if whole.depth < SHALLOW else deeper(self._defined, whole, index)
            found = self._parts[whole, index] = found or part_of(self.terms, whole, index)
        return found

    def _defined(self, whole: Term, index: int) -> Value | None:
        op, args, lanes = whole.op, whole.args, whole.type.lanes
        if op is ops.SPLAT:
            return args[0]
        if isinstance(op, ops.Swizzle):
            return self.part(args[0], op.lanes[index])
        if op is ops.CONSTRUCT:
            return [lane for arg in args for lane in self.lanes(arg)][index] if lanes else args[index]
        # Float arithmetic, which is most of a shader, stays whole unless bounds speak of it.
        is_wanted = is_whole(whole.type) or not (op.traits & ops.INEXACT or op in ops.BINARY.values())
        leading = args[-1] if self._splits_floats and op in ops.BINARY.values() and args[0].type.lanes == 1 else args[0]
        if (
            op.traits & ops.LANEWISE
            and (is_wanted or self._splits_floats)
            and leading.type.lanes == lanes > 1
            and all(arg.type.lanes for arg in args)
        ):
            scalars = tuple(self.part(arg, index) if arg.type.lanes > 1 else arg for arg in args)
            return self.terms.term(op, whole.type.child(), scalars)
        return None
