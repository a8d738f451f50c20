"""Prints Metal's types, values and memory accesses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar, Final

from ...ir import Const, Data, Global, Inst, Module, Node, Op, Term, Value, ops
from ...ir.subgroup_matrices import EXTENSION, SubgroupMatrix, matrices_in
from ...ir.types import (
    BOOL,
    F16,
    F32,
    I32,
    I64,
    U32,
    U64,
    VOID,
    Array,
    Atomic,
    Matrix,
    Pointer,
    Struct,
    Texture,
    Type,
    Vector,
    nested_types,
)
from ...ir.walk import root_of
from ..text import POSTFIX_OPERAND, PRIMARY, CPrinter, Expr, Spelling, bracket, struct_text
from ..text.expressions import Speller
from ..text.templates import Template
from .layout import StructLayout, is_packable, struct_layouts
from .names import RESERVED
from .spellings import SPELLINGS
from .subgroup_matrices import filled, matrix_call, matrix_type
from .textures import TEXTURE_OPS, texture_call, texture_type
from .versions import PACKED_LANE_NAMES

_SCALARS: dict[Type, str] = {VOID: "void", BOOL: "bool", I32: "int", U32: "uint", F32: "float", F16: "half"}
_SCALARS |= {I64: "long", U64: "ulong"}
_AS_IT_STANDS: Final = StructLayout(frozenset(), {}, 1)
_FIXED_ARRAY: Final = """template <typename Element, size_t count>
struct fixed_array {
    Element at[count];
};"""
"""A C array cannot be assigned, passed or returned, but a struct around it can."""


class ValuePrinter(CPrinter):
    target = "msl"
    reserved = RESERVED
    suffixes: ClassVar[Mapping[Type, str]] = {**CPrinter.suffixes, I64: "l", U64: "ul"}
    scalar_operands = frozenset([*"+-*/%&|^", "<<", ">>"])
    discard = "discard_fragment();"
    constant_qualifier = "constant"
    has_array_suffixes = False
    spellings = {**SPELLINGS, "construct": lambda printer, node: printer.construct(node)}  # noqa: RUF012

    def __init__(self, module: Module, version: str) -> None:
        super().__init__(module)
        self.version = version
        self.spelled: dict[Op, str] = {}
        """The template of each operation that has been printed by one, other than those on textures."""
        self.built_at_run_time: set[Type] = set()
        """No constant at program scope may hold one of these."""
        self._layouts = struct_layouts(module)

    def spelling(self, node: Node) -> Template | Speller | None:
        if node.op.traits & ops.SUBGROUP_MATRIX:
            return matrix_call(node) if node.args else lambda printer, node: printer.zero(node.type)
        return texture_call(node) if node.op in TEXTURE_OPS else super().spelling(node)

    def choose_spelling(self, op: Op, types: Sequence[Type]) -> Spelling:
        spelling = super().choose_spelling(op, types)
        if op.traits & ops.ATOMIC and types[-1] is U64 and isinstance(spelling, str):
            spelling = spelling.replace("_fetch", "")
        if isinstance(spelling, str):
            self.spelled[op] = spelling
        return spelling

    # Types

    def spell_type(self, type: Type) -> str:
        if isinstance(type, Vector):
            return f"{_SCALARS[type.element]}{type.count}"
        if isinstance(type, Matrix):
            return f"{_SCALARS[type.element.element]}{type.count}x{type.rows}"
        if isinstance(type, Array):
            if _FIXED_ARRAY not in self.type_declarations:
                self.type_declarations.insert(0, _FIXED_ARRAY)
            return f"fixed_array<{self.type_name(type.element)}, {type.count}>"
        if isinstance(type, Atomic):
            return f"atomic_{_SCALARS[type.element]}"
        if isinstance(type, SubgroupMatrix):
            return matrix_type(type)
        if isinstance(type, Texture):
            return texture_type(type, _SCALARS[type.sampled])
        return _SCALARS.get(type, "sampler")

    def struct_declaration(self, struct: Struct, name: str, members: Sequence[str]) -> str:
        layout, fields = self._layout(struct), []
        for index, member in enumerate(members):
            fields.append("packed_" * (index in layout.packed) + self.member_declarator(struct, index, member))
            if index in layout.padding:
                fields.append(f"char _padding{index}[{layout.padding[index]}]")
        return struct_text(name, fields)

    def member_declarator(self, struct: Struct, index: int, name: str) -> str:
        type = struct.child(index)
        if isinstance(type, Array) and type.count is None:
            return self.declarator(type.element, f"{name}[1]")
        return self.declarator(type, name)

    def parameter(self, type: Type, name: str) -> str:
        return (
            f"thread {self.type_name(type.store)}& {name}" if isinstance(type, Pointer) else self.declarator(type, name)
        )

    def _layout(self, type: Type) -> StructLayout:
        return self._layouts.get(type, _AS_IT_STANDS)

    # Values

    def construct(self, node: Node) -> Expr:
        parts = [self.text(arg) for arg in node.args]
        return (
            self.composite_literal(node.type, ", ".join(parts))
            if node.type.scalar
            else self.aggregate(node.type, parts)
        )

    def literal(self, type: Type, data: Data) -> Expr:
        if type.scalar or data is None:
            return super().literal(type, data)
        return self.aggregate(type, [self.literal(type.child(index), part)[0] for index, part in enumerate(data)])

    def aggregate(self, type: Type, parts: list[str]) -> Expr:
        """An array or struct."""
        padding = self._layout(type).padding
        listed = ", ".join([f"{part}, {{}}" if index in padding else part for index, part in enumerate(parts)])
        return self.type_name(type) + (f"{{{{{listed}}}}}" if isinstance(type, Array) else f"{{{listed}}}"), PRIMARY

    def _has_subgroup_matrix(self, type: Type) -> bool:
        return EXTENSION in self.module.enables and bool(matrices_in(type))

    def zero(self, type: Type) -> Expr:
        # `{}` would leave a SIMD-group matrix undefined.
        if self._has_subgroup_matrix(type):
            return (filled(type, "0"), PRIMARY) if isinstance(type, SubgroupMatrix) else self.zero_in_full(type)
        return f"{self.type_name(type)}{{}}", PRIMARY

    def initialiser(self, value: Value) -> str:
        is_zero = isinstance(value, Const) and value.data is None
        return "{}" if is_zero and not self._has_subgroup_matrix(value.type) else self.text(value)

    def constant(self, const: Const) -> Expr:
        # Matrices and packed vectors are classes, and a Metal library cannot run constructors at module scope.
        if not const.type.scalar and any(
            isinstance(part, (Matrix, SubgroupMatrix)) or self._layout(part).packed or part in self.built_at_run_time
            for part in nested_types(const.type)
        ):
            return self.built_constant(const)
        return super().constant(const)

    # Parts of values and of memory

    def part(self, whole: Expr, type: Type, index: Value) -> Expr:
        if isinstance(type, Array) and isinstance(type.count, int):
            whole = f"{bracket(whole, POSTFIX_OPERAND)}.at", PRIMARY
        return super().part(whole, type, index)

    def place(self, pointer: Value) -> Expr:
        if self.version < PACKED_LANE_NAMES and isinstance(pointer, Term) and pointer.op is ops.ACCESS:
            whole, lane = pointer.args
            if self.is_packed(whole):
                return f"{bracket(self.place(whole), POSTFIX_OPERAND)}[{self.text(lane)}]", PRIMARY
        return super().place(pointer)

    def index(self, node: Node) -> Expr:
        part = super().index(node)
        return self._unpacked(node.type, part) if node.type.lanes == 3 and self.is_packed(node) else part

    def load(self, node: Node) -> Expr:
        place = self.place(node.args[0])
        return self._unpacked(node.type, place) if node.type.lanes == 3 and self.is_packed(node.args[0]) else place

    def _unpacked(self, type: Type, packed: Expr) -> Expr:
        return self.composite_literal(type, packed[0])

    def store(self, inst: Inst) -> str:
        pointer, value = inst.args
        if is_packable(value.type):
            packed = f"packed_{self.type_name(value.type)}"
            if self.is_packed(pointer):
                return f"{self.place(pointer)[0]} = {packed}({self.text(value)})"
            if pointer.type.space == "storage":
                # A plain store may write the fourth lane, which is padding that belongs to the host.
                is_coherent = isinstance(root := root_of(pointer), Global) and bool(root.qualifiers)
                type = f"{'coherent(device) ' * is_coherent}device {packed}&"
                return f"reinterpret_cast<{type}>({self.place(pointer)[0]}) = {packed}({self.text(value)})"
        return super().store(inst)

    def is_packed(self, value: Value) -> bool:
        """Whether a variable, or a part of a value or of memory, is declared as a packed vector."""
        if isinstance(value, Global):
            # A buffer that holds one `vec3` need have no room for a fourth lane.
            return value.space not in ("private", "workgroup") and is_packable(value.store)
        if not isinstance(value, Term) or value.op not in (ops.ACCESS, ops.INDEX):
            return False
        whole, index = value.args
        type = whole.type.store
        return isinstance(index, Const) and index.data in self._layout(type).packed
