"""Overrides as specialisation constants, and the sizes that they give as operations on those."""

from __future__ import annotations

from collections.abc import Mapping

from ...diagnostics import Span
from ...ir import Const, Module, Override, Term, Type, Value, ops
from ...ir.positions import Positions
from ...ir.types import BOOL, I32, U32, vector
from ...recursion import recursive
from ...spirv import spellings
from ...spirv.grammar import OPCODES
from .binary import append
from .declarations import Declarations


class Specialisation:
    """`ids` has the id of each override, by name."""

    def __init__(self, module: Module, declarations: Declarations, ids: Mapping[str, int]) -> None:
        self._module, self._declarations, self._binary = module, declarations, declarations.binary
        self._ids: dict[Value, int] = {}
        declarations.length_of = self._length
        for override in (each for each in module.overrides if each.settable):
            # One that has no default may be a size, which cannot be 0.
            data = override.default.data if isinstance(override.default, Const) else 1
            id = self._ids[override] = declarations.specialisation_constant(override.type, data)
            self._binary.name(id, override.name or "")
            self._binary.decorate(id, "SpecId", ids[override.name or ""])

    @recursive
    def value(self, value: Value, within: Span | None = None) -> int:
        if isinstance(value, Const):
            return self._declarations.constant(value.type, value.data)
        if value not in self._ids:
            if isinstance(value, Override) and value.default:
                self._ids[value] = self.value(value.default, value.span)
            else:
                assert isinstance(value, Term)
                self._ids[value] = self._term(value, within)
        return self._ids[value]

    def unsigned(self, size: Value, within: Span | None) -> int:
        if isinstance(size, Const):
            return self._declarations.u32(size.data)
        id = self.value(size, within)
        return id if size.type is U32 else self._retyped(id, U32)

    def vector(self, parts: list[int]) -> int:
        type, id = self._declarations.type(vector(U32, 3)), self._binary.new_id()
        append(self._binary.declarations, "OpSpecConstantComposite", type, id, *parts)
        return id

    def _length(self, count: Override) -> int:
        id = self.value(count)
        if not isinstance(count.default, Const) or count.default.data > 0:
            return id
        # The module must be valid as it stands, and for the entry points that do not use the array.
        one = self._declarations.constant(count.type, 1)
        is_empty = self._operation("OpSLessThan" if count.type is I32 else "OpULessThan", BOOL, id, one)
        return self._operation("OpSelect", count.type, is_empty, one, id)

    def _operation(self, opcode: str, type: Type, *operands: int) -> int:
        type_id, id = self._declarations.type(type), self._binary.new_id()
        append(self._binary.declarations, "OpSpecConstantOp", type_id, id, OPCODES[opcode], *operands)
        return id

    def _retyped(self, id: int, type: Type) -> int:
        """A shader's specialisation constants have no `OpBitcast`."""
        return self._operation("OpIAdd", type, id, self._declarations.constant(type, 0))

    def _term(self, term: Term, within: Span | None) -> int:
        op, type, source = term.op, term.type, term.args[0].type
        whole, index = term.args[0], term.args[-1]
        is_listed = isinstance(whole, Term) and whole.op is ops.CONSTRUCT and len(whole.args) == source.count
        if op is ops.INDEX and is_listed and isinstance(whole, Term) and isinstance(index, Const):
            return self.value(whole.args[index.data], within)
        is_cast = op in (ops.CONVERT, ops.BITCAST)
        others = [each.type for each in (term, *term.args) if each.type not in (BOOL, I32, U32)]
        if others or not (op.symbol or is_cast or op is ops.SELECT):
            what = f"'{others[0]}'" if others else f"'{op.name}'"
            message = f"SPIR-V cannot work out a size with {what} when a pipeline is made"
            advice = "give its overrides values, or make the size an override with no default"
            span = next(iter(Positions(self._module).find(term, within)), within)
            raise self._module.source.error(f"{message}: {advice}", span)
        args, constant = [self.value(arg, within) for arg in term.args], self._declarations.constant
        if op is ops.SELECT:
            return self._operation("OpSelect", type, *args[::-1])
        if is_cast and source is not type:
            if source is BOOL:
                return self._operation("OpSelect", type, args[0], constant(type, 1), constant(type, 0))
            if type is BOOL:
                return self._operation("OpINotEqual", type, args[0], constant(source, 0))
            return self._retyped(args[0], type)
        if is_cast:
            return args[0]
        if op is ops.REM and type is I32:  # Vulkan has no remainder of a negative number.
            product = self._operation("OpIMul", type, self._operation("OpSDiv", type, *args), args[1])
            return self._operation("OpISub", type, args[0], product)
        assert source.scalar
        spelling = spellings.portable(spellings.IN_RANGE.get(op, op.name), source.scalar.kind)
        assert spelling
        return self._operation(spelling.instruction, type, *args)
