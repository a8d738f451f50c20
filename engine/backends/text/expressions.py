"""Prints types, constants and expressions."""

from __future__ import annotations

import math
import struct
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Final, TypeAlias

from mypy_extensions import mypyc_attr

from ...diagnostics import CompileError
from ...ir import Call, Const, Data, Function, Global, Inst, Module, Node, Op, ShortCircuit, Term, Value, ops
from ...ir.positions import Positions
from ...ir.terms import child_data
from ...ir.types import F16, F32, I32, U32, Array, Matrix, Pointer, Scalar, Struct, Type, Vector, child_count, innermost
from ...recursion import deeper, recursive
from ...rules import Native
from .literals import float_text
from .names import Namer, ReservedWords
from .templates import (
    ANY,
    COMPARISON,
    NUMBER,
    POSTFIX_OPERAND,
    PRIMARY,
    SUM,
    UNARY,
    UNARY_OPERAND,
    Expr,
    Spelled,
    Template,
    bracket,
    template,
)

Speller: TypeAlias = Callable[[Any, Any], Expr]
"""Takes the printer and a node. It must print each argument once, where that is always evaluated."""
Spelling: TypeAlias = str | Speller | None
"""A `Template`, a function, or None for what the target cannot express."""

OPERATORS: Mapping[str, Spelling] = {
    **{op.name: f"{symbol}{{0}}" for symbol, op in ops.UNARY.items()},
    **{op.name: f"{{0}} {symbol} {{1}}" for symbol, op in ops.BINARY.items()},
    "and bool scalar": "{0} && {1}",
    "or bool scalar": "{0} || {1}",
    "construct": "{type}({args})",
    "splat": "{type}({0})",
    "convert": "{type}({0})",
}
"""WGSL's spelling of the operators and constructors, for a target's table to start from."""

LONGEST_INLINE: Final = 512
"""Characters of a constant that may be repeated."""

_FEW_LEVELS: Final = 8
"""A term or load of less depth is printed without asking for room."""

_METHODS = {ops.LOAD: "load", ops.ACCESS: "access", ops.INDEX: "index", ops.CALL: "call", ops.KEEP: "keep"}
_METHODS[ops.ELEMENT] = "element"
_METHODS |= dict.fromkeys((ops.AND_THEN, ops.OR_ELSE), "short_circuit")


@mypyc_attr(allow_interpreted_subclasses=True)
class ExpressionPrinter:
    target: ClassVar[str]
    reserved: ClassVar[ReservedWords]
    spellings: ClassVar[Mapping[str, Spelling]]
    """By an operation's name, which the first operand's kind (`bool`, `int`, `uint`, `float`) and then a shape
    (`scalar`, `vector`, or `matrix` if the first or last operand is one) may follow. The closest key wins, and kind
    counts for more than shape. A native operation that is not here has its own spelling.
    """
    suffixes: ClassVar[Mapping[Type, str]] = {I32: "", U32: "u", F32: "f", F16: "h"}
    scalar_operands: ClassVar[frozenset[str]] = frozenset("+-*/%")
    """The operators that take a scalar beside a vector. A shift takes one only on its right."""
    has_pointers: ClassVar[bool] = False
    """Whether pointers are values, with `&` and `*`. Otherwise a pointer is printed as the place that it leads to."""
    has_template_lists: ClassVar[bool] = False
    """Whether `f(a < b, c > d)` would be read as a template list."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.namer = Namer(self.reserved)
        self.known: dict[Value, Expr] = {}
        """What has a name now, and the constants printed so far. A variable's name stands for its contents."""
        self.function_names: dict[Function, str] = {}
        self.type_declarations: list[str] = []
        """Those of the types printed so far, each after its parts."""
        self.constant_declarations: list[str] = []
        self.unprinted: set[Inst] = set()
        self._type_names: dict[Type, str] = {}
        self._struct_names: set[str] = set()
        self._member_names: dict[Type, list[str]] = {}
        self._spellings: dict[object, Template | Speller | None] = {}

    # Types

    @abstractmethod
    def spell_type(self, type: Type) -> str:
        """For anything but a struct. Asked once for each type."""

    @abstractmethod
    def struct_declaration(self, struct: Struct, name: str, members: Sequence[str]) -> str:
        """Asked when the struct is first mentioned. `members` are the names of its members."""

    def type_name(self, type: Type) -> str:
        name = self._type_names.get(type)
        if name is None:
            name = self._type_names[type] = self._declare(type) if isinstance(type, Struct) else self.spell_type(type)
        return name

    def member_names(self, struct: Struct) -> list[str]:
        self.type_name(struct)
        return self._member_names[struct]

    def struct_hint(self, struct: Struct) -> str:
        """The name that it should get, if that is free."""
        return struct.name

    def name_members(self, struct: Struct) -> list[str]:
        # In C++ a member hides a type of its name from the members after it.
        namer = Namer(self.reserved, self._struct_names)
        return [namer.claim(member.name) for member in struct.members]

    @recursive
    def _declare(self, struct: Struct) -> str:
        name = self.namer.claim(self.struct_hint(struct))
        self._struct_names.add(name)
        for member in struct.members:
            part = innermost(member.type)
            if isinstance(part, Struct):
                self.type_name(part)
        members = self._member_names[struct] = self.name_members(struct)
        self.type_declarations.append(self.struct_declaration(struct, name, members))
        return name

    # Constants

    def constant(self, const: Const) -> Expr:
        """Asked once for each constant."""
        return self.literal(const.type, const.data)

    @staticmethod
    def is_table(const: Const, literal: Expr) -> bool:
        """Whether a constant is to be declared once at module scope, and not written out at each use."""
        return const.data is not None and (isinstance(const.type, Array) or len(literal[0]) > LONGEST_INLINE)

    def literal(self, type: Type, data: Data) -> Expr:
        if isinstance(type, Scalar):
            return self.scalar_literal(type, data)
        if data is None:
            return self.zero(type)
        parts = self._literals(type, data) if type.scalar else deeper(self._literals, type, data)
        if isinstance(type, Vector) and parts.count(parts[0]) == len(parts):
            return self.splat_literal(type, parts[0])
        return self.composite_literal(type, ", ".join([text for text, _ in parts]))

    def _literals(self, whole: Type, data: Data) -> list[Expr]:
        return [self.literal(whole.child(index), part) for index, part in enumerate(data)]

    def composite_literal(self, type: Type, parts: str) -> Expr:
        return f"{self.type_name(type)}({parts})", PRIMARY

    def splat_literal(self, type: Vector, lane: Expr) -> Expr:
        return self.composite_literal(type, lane[0])

    def zero(self, type: Type) -> Expr:
        """An array or struct of zeros."""
        return self.zero_in_full(type)

    def zero_in_full(self, type: Type) -> Expr:
        count = child_count(type) or 0
        return self.literal(type, tuple([child_data(type, None, index) for index in range(count)]))

    def scalar_literal(self, type: Scalar, data: Data) -> Expr:
        if type.kind == "bool":
            return ("true" if data else "false"), PRIMARY
        if type.is_float and not math.isfinite(data):
            terms = self.module.terms
            single = terms.term(ops.BITCAST, F32, (terms.u32(struct.unpack("I", struct.pack("f", data))[0]),))
            return self.expr(single if type is F32 else terms.term(ops.CONVERT, type, (single,)))
        suffix = self.suffixes[type]
        if type.kind == "int" and data == type.lowest:
            # The minus sign is an operator, and the number after it would not fit.
            return f"-{type.highest}{suffix} - 1{suffix}", SUM
        text = float_text(data, type.size) if type.is_float else _integer_text(data)
        return text + suffix, UNARY if text[0] == "-" else NUMBER

    # Expressions

    def expr(self, value: Value) -> Expr:
        found = self.known.get(value)
        if found is not None:
            return self._address(found) if self.has_pointers and _is_variable(value) else found
        if isinstance(value, Const):
            found = self.known[value] = self.constant(value)
            return found
        assert isinstance(value, Node), f"{value} is not in scope"
        if isinstance(value, Inst) and value.op.effects != ops.READS:
            assert value in self.unprinted, f"{value.op} is out of scope, or printed twice"
            self.unprinted.remove(value)
        levels = value.args[0].depth + 1 if value.op is ops.LOAD else value.depth
        return self.spell(value) if 0 < levels < _FEW_LEVELS else deeper(self.spell, value)

    def text(self, value: Value, accepted: int = ANY) -> str:
        text, form = self.expr(value)
        return text if form & accepted else f"({text})"

    def arguments(self, values: Iterable[Value]) -> str:
        exprs = [self.expr(value) for value in values]
        texts = [text for text, _ in exprs]
        if self.has_template_lists:
            for index, (text, form) in enumerate(exprs[:-1]):
                if form >= COMPARISON and " < " in text and any(">" in later for later in texts[index + 1 :]):
                    texts[index] = f"({text})"
        return ", ".join(texts)

    def place(self, pointer: Value) -> Expr:
        """The memory that `pointer` leads to, as the left side of an assignment."""
        if isinstance(pointer, Term) and pointer.op is ops.ACCESS:
            base, index = pointer.args
            assert isinstance(base.type, Pointer)
            return self.part(self.place(base), base.type.store, index)
        if isinstance(pointer, Term) and pointer.op is ops.ELEMENT:
            return self.element_of(pointer)
        if not self.has_pointers:
            return self.expr(pointer)
        return self.known[pointer] if _is_variable(pointer) else (f"*{self.text(pointer, UNARY_OPERAND)}", UNARY)

    def part(self, whole: Expr, type: Type, index: Value) -> Expr:
        """A component, column, element or member of a place or value of that type."""
        base = bracket(whole, POSTFIX_OPERAND)
        if not isinstance(index, Const):
            return f"{base}[{self.text(index)}]", PRIMARY
        if isinstance(type, Struct):
            return f"{base}.{self.member_names(type)[index.data]}", PRIMARY
        if isinstance(type, Vector) and 0 <= index.data < type.count:
            return f"{base}.{'xyzw'[index.data]}", PRIMARY
        return f"{base}[{index.data if 0 <= index.data < 2**31 else self.text(index)}]", PRIMARY

    @staticmethod
    def _address(place: Expr) -> Expr:
        return f"&{bracket(place, UNARY_OPERAND)}", UNARY

    def load(self, node: Node) -> Expr:
        return self.place(node.args[0])

    def access(self, node: Node) -> Expr:
        return self._address(self.place(node)) if self.has_pointers else self.place(node)

    def element(self, node: Node) -> Expr:
        return self.element_of(node) if node.type.is_handle else self.access(node)

    def element_of(self, node: Node) -> Expr:
        """The handle, or the contents of the buffer, that is one element of a binding array."""
        array, index = node.args
        return f"{self.known[array][0]}[{self.text(index)}]", PRIMARY

    def index(self, node: Node) -> Expr:
        return self.part(self.expr(node.args[0]), node.args[0].type, node.args[1])

    def swizzle(self, node: Node) -> Expr:
        return self.text(node.args[0], POSTFIX_OPERAND) + node.op.name, PRIMARY

    def call(self, node: Call) -> Expr:
        return f"{self.function_names[node.callee]}({self.arguments(node.args)})", PRIMARY

    def short_circuit(self, inst: ShortCircuit) -> Expr:
        return self.render(f"{{0}} {inst.op.symbol} {{1}}", inst.type, (*inst.args, inst.right))

    def keep(self, node: Node) -> Expr:
        return self.expr(node.args[0])

    # Spellings

    def spelling(self, node: Node) -> Template | Speller | None:
        args = node.args
        key = (node.op, args[0].type, args[-1].type) if args else node.op
        chosen = self._spellings.get(key)
        if chosen is None and key not in self._spellings:
            found = self.choose_spelling(node.op, [arg.type for arg in args])
            chosen = self._spellings[key] = template(found) if isinstance(found, str) else found
        return chosen

    def choose_spelling(self, op: Op, types: Sequence[Type]) -> Spelling:
        """Asked once for each operation with the types of its first and last operands."""
        keys = [op.name]
        if types and types[0].scalar:
            is_matrix = isinstance(types[0], Matrix) or isinstance(types[-1], Matrix)
            kind, shape = types[0].scalar.kind, "matrix" if is_matrix else "vector" if types[0].lanes > 1 else "scalar"
            keys[:0] = f"{op.name} {kind} {shape}", f"{op.name} {kind}", f"{op.name} {shape}"
        for key in keys:
            if key in self.spellings:
                return self.spellings[key]
        if isinstance(op, Spelled) or (isinstance(op, Native) and op.target in (self.target, None)):
            return op.spelling
        method = "swizzle" if isinstance(op, ops.Swizzle) else _METHODS.get(op)
        return getattr(type(self), method) if method else None

    def spell(self, node: Node) -> Expr:
        """The operation itself, even if it has a name."""
        spelling = self.spelling(node)
        if spelling is None:
            raise self.inexpressible(node)
        if not isinstance(spelling, Template):
            return spelling(self, node)
        if spelling.is_statement and isinstance(node, Term):
            return self.call_of_statement(node, spelling)
        return self.render(spelling, node.type, node.args)

    def call_of_statement(self, term: Term, statement: Template) -> Expr:
        """An expression for a term whose template is a statement."""
        raise self.inexpressible(term)

    def inexpressible(self, node: Node) -> CompileError:
        types = ", ".join(dict.fromkeys(arg.type.name for arg in node.args))
        operation = f"`{node.op.symbol or node.op.name}`" + (f" on {types}" if types else "")
        message = f"{self.target.upper()} has no way to express {operation}, and no rule rewrites it"
        return self.module.source.error(message, Positions(self.module).of(node))

    def render(self, spelling: Template | str, type: Type, args: Sequence[Value], results: Sequence[str] = ()) -> Expr:
        """Fills in a template, for a result of that type."""
        if isinstance(spelling, str):
            spelling = template(spelling)
        if spelling.operator in self.scalar_operands:
            args = self.without_splats(spelling.operator, args[0], args[1])
        elif not spelling.form and isinstance(spelling.holes[0][1], int):
            return self.expr(args[spelling.holes[0][1]])
        pieces = []
        for before, hole, accepted in spelling.holes:
            if isinstance(hole, int):
                text, form = self.expr(args[hole])
                if not form & accepted:
                    text = f"({text})"
            elif hole == "args":
                text = self.arguments(args)
            elif hole == "type" or hole == "scalar":
                text = self.type_name(type if hole == "type" else type.scalar or type)
            else:
                text = results[int(hole[1:])]
            pieces.append(before + text)
        return "".join(pieces) + spelling.tail, spelling.form or PRIMARY

    def without_splats(self, operator: str | None, left: Value, right: Value) -> tuple[Value, Value]:
        """The operands of an operator, with one that repeats a scalar as that scalar."""
        if left.type.lanes > 1 and right.type.lanes > 1 and operator in self.scalar_operands:
            if lane := self._repeated(right):
                return left, lane
            if operator not in ("<<", ">>") and (lane := self._repeated(left)):
                return lane, right
        return left, right

    def _repeated(self, vector: Value) -> Value | None:
        if isinstance(vector, Const):
            lanes = [self.module.terms.const(vector.type.child(), lane) for lane in vector.data]
            return lanes[0] if lanes.count(lanes[0]) == len(lanes) else None
        is_splat = isinstance(vector, Term) and vector.op is ops.SPLAT and vector not in self.known
        return vector.args[0] if is_splat and isinstance(vector, Term) else None


def _is_variable(value: Value) -> bool:
    """Whether it is a pointer whose name stands for what it points to."""
    return isinstance(value.type, Pointer) and (
        value.op is ops.VAR if isinstance(value, Node) else isinstance(value, Global)
    )


def _integer_text(number: int) -> str:
    """Hexadecimal for a large number that looks like a mask, or like the bits of a float."""
    if number < 0xFFFF:
        return str(number)
    digits = f"{number:x}"
    is_mask = not digits[1:].strip("0f") or digits.endswith("0000") or (len(digits) >= 7 and len(set(digits)) <= 2)
    return f"0x{digits.zfill(8) if len(digits) == 7 else digits}" if is_mask else str(number)
