"""Zero values, for which GLSL has no short form: a small one is written out, and a large one is filled in by code."""

from __future__ import annotations

from typing import Final

from ...ir import Const, Data, Inst, Param, Type, ops
from ...ir.types import Array, Struct, child_count, is_large
from ...ir.walk import access_path
from ...recursion import recursive
from ..text import PRIMARY, CPrinter, Expr

_LONGEST_WRITTEN_OUT: Final = 16


@recursive
def _parts(type: Type) -> int:
    """The scalars, vectors and matrices in a value."""
    if isinstance(type, Struct):
        return type.leaves if is_large(type) else sum(_parts(member.type) for member in type.members)
    return (child_count(type) or 1) * _parts(type.element) if isinstance(type, Array) else 1


@recursive
def needs_code(type: Type, data: Data = None) -> bool:
    """Whether a constant holds a zero that is filled in by code, and so is no constant expression."""
    if data is None:
        if isinstance(type, Struct):
            return is_large(type) or any(needs_code(member.type) for member in type.members)
        return isinstance(type, Array) and (_parts(type) > _LONGEST_WRITTEN_OUT or needs_code(type.element))
    parts = () if type.scalar else enumerate(data)
    return any(not type.child(index).scalar and needs_code(type.child(index), part) for index, part in parts)


class ZeroFillingPrinter(CPrinter):
    """Fills a variable in place, since drivers are slow to compile the copy of a whole array."""

    def constant(self, const: Const) -> Expr:
        if needs_code(const.type, const.data):
            return self.built_constant(const)
        return super().constant(const)

    def zero(self, type: Type) -> Expr:
        if not needs_code(type):
            return self.zero_in_full(type)

        def body(_: list[Param]) -> list[str]:
            result = self.namer.local("result")
            return [f"{self.declarator(type, result)};", *self._fill_parts(result, type), f"return {result};"]

        return f"{self.helper(type, 'zeros', type, [], body)}()", PRIMARY

    def assignment(self, inst: Inst) -> None:
        place, values = (inst, inst.args) if inst.op is ops.VAR else (inst.args[0], inst.args[1:])
        type = place.type.store
        is_zero = not type.scalar and all(isinstance(value, Const) and value.data is None for value in values)
        # The place is printed many times, so it must not depend on anything.
        if not (is_zero and needs_code(type) and all(isinstance(index, Const) for index in access_path(place)[1])):
            super().assignment(inst)
            return
        if inst in self.predeclared:
            self.adopt(inst, self.predeclared[inst])
        elif place is inst:
            self.line(f"{self.declarator(type, self.name(inst))};")
        for line in self._fill(self.place(place)[0], type):
            self.line(line)

    def contents(self, element: str, type: Type) -> str:
        """The value that an element of an array of that type holds."""
        return element

    @recursive
    def _fill(self, place: str, type: Type) -> list[str]:
        if needs_code(type) and not is_large(type):
            return self._fill_parts(place, type)
        return [f"{place} = {self.text(self.module.terms.zero(type))};"]

    @recursive
    def _fill_parts(self, place: str, type: Type) -> list[str]:
        if isinstance(type, Struct):
            members = zip(self.member_names(type), type.members, strict=True)
            return [line for name, member in members for line in self._fill(f"{place}.{name}", member.type)]
        scope, i = self.open_scope(), self.namer.local("i")
        body = [f"    {line}" for line in self._fill(self.contents(f"{place}[{i}]", type), type.child())]
        self.close_scope(scope)
        return [f"for (int {i} = 0; {i} < {child_count(type)}; {i}++) {{", *body, "}"]
