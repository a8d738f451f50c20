"""Prints HLSL."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar, Final, TypeGuard

from ...analysis.invariance import Invariance
from ...ir import Const, Function, Global, Inst, Loop, Module, Node, Op, Param, ShortCircuit, Term, Value, ops
from ...ir.types import (
    BOOL,
    F16,
    F32,
    F64,
    FLOATS,
    I32,
    I64,
    INTEGERS,
    IO,
    U32,
    U64,
    VOID,
    Array,
    Atomic,
    Matrix,
    Pointer,
    Sampler,
    Struct,
    Texture,
    Type,
    Vector,
    is_wide,
    with_scalar,
)
from ...ir.walk import root_of
from ...transforms.added_uniforms import AddedLayouts
from ...transforms.words import UNIFORM_SPACES
from ..bindings import Slots
from ..text import PRIMARY, UNARY, Expr, Spelling, Template, braced, struct_text
from ..text.expressions import Speller
from ..text.templates import template
from .memory import ATOMIC_AT, BUFFER_SIZE
from .registers import register_class
from .semantics import modifiers, semantic
from .spellings import ATOMICS, RESERVED, SCALARS, SPELLINGS
from .textures import TexturePrinter, texel_atomic, texture_type

_REINTERPRETATIONS: Final[dict[Type | None, str]] = {I32: "asint", U32: "asuint", F32: "asfloat"}
_RETYPING: Final = (ops.BITCAST, ops.CONSTRUCT, ops.INDEX)
_SCALAR_CONVERSION: Final = "{type}({0})"
_NUM_WORKGROUPS: Final = 24
"""SPIR-V's number for that built-in value."""


def _conversion(shape: Type) -> str:
    """For SPIR-V, DXC flattens nested constructors and loses what the inner ones convert. It keeps casts."""
    return _SCALAR_CONVERSION if shape.lanes == 1 else "({type}){0}"


def _is_aggregate(type: Type) -> bool:
    return isinstance(type, (Array, Struct))


def _is_buffer_read(value: Value) -> bool:
    """Whether it only reads words of a buffer, and gives them a type."""
    if not isinstance(value, Node) or not value.args:
        return False
    if value.op in _RETYPING or isinstance(value.op, ops.Swizzle):
        parts = value.args if value.op is ops.CONSTRUCT else value.args[:1]
        return not _is_aggregate(value.type) and all(map(_is_buffer_read, parts))
    space = value.args[0].type.space
    return space in ("uniform", "immediate", "storage") and value.op.effects == ops.READS


class HlslPrinter(TexturePrinter):
    target = "hlsl"
    reserved = RESERVED
    spellings = SPELLINGS
    suffixes: ClassVar[Mapping[Type, str]] = {**TexturePrinter.suffixes, I64: "ll", U64: "ull", F64: "L"}
    scalar_operands = frozenset(["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "<", "<=", ">", ">=", "==", "!="])
    constant_qualifier = "static const"

    def __init__(self, module: Module, slots: Slots, is_fxc: bool, added: AddedLayouts) -> None:
        super().__init__(module)
        self._slots = slots
        self._added = added
        self._invariant = Invariance()
        self.is_fxc = is_fxc
        # FXC lets the variable of a `for` outlive its loop, and evaluates both operands of `&&`.
        self.reuses_names = self.short_circuits = not is_fxc
        # What has been printed, of which the requirements follow.
        self.spelled: set[str] = set()
        self.has_f16 = self.skips_operands = False
        self.measured_buffers: set[Value] = set()
        self._block_names: dict[Global, str] = {}
        self._interfaces: dict[Type, bool] = {}
        """The structs that entry points take and give, and whether each holds the outputs of a fragment shader."""
        for entry in module.entry_points:
            self._interfaces.update({param.type: False for param in entry.params})
            self._interfaces[entry.result] = entry.stage == "fragment"

    def print(self) -> str:
        self.name_module()
        return self.program("", "\n".join([self._global(variable) for variable in self.module.globals]))

    def resource_name(self, variable: Global) -> str:
        """The name that Direct3D's reflection gives."""
        return self._block_names.get(variable) or self.name_of(variable)

    # Declarations

    def _global(self, variable: Global) -> str:
        name, store = self.name_of(variable), variable.store
        if variable.space == "private":
            return f"static {self.declaration(name, store, variable.initializer, variable=True)};"
        if variable.space == "workgroup":
            return f"groupshared {self.declarator(store, name)};"
        space, slot = self._slots[variable]
        # Without a space, the same text also serves shader model 5.0.
        in_space = "" if self.is_fxc and not space else f", space{space}"
        register = f"register({register_class(variable)}{slot}{in_space})"
        coherent = "globallycoherent " * ("coherent" in variable.qualifiers and variable.type.is_writable)
        if variable.elements is not None:
            return f"{coherent}{self._element_type(variable)} {name}[{variable.elements or ''}] : {register};"
        if variable.space in UNIFORM_SPACES:
            block = self._block_names[variable] = self.namer.claim(f"{name}_block")
            buffer = f"cbuffer {block} : {register} {braced([self.declarator(store, name)])};"
            return self._unless_built_in(variable, buffer)
        return f"{coherent}{self.type_name(variable.type)} {name} : {register};"

    def _element_type(self, array: Global) -> str:
        if array.space != "uniform":
            return self.type_name(array.type)
        block = self.namer.claim(f"{self.name_of(array)}_block")
        self.type_declarations.append(struct_text(block, [self.declarator(array.store, "words")]))
        return f"ConstantBuffer<{block}>"

    def element_of(self, node: Node) -> Expr:
        array, index = node.args
        position, is_uniform = self.text(index), array.type.space == "uniform"
        if not self._invariant[index]:
            # DXC crashes if it finds such an index of a constant buffer to be constant. It folds `max` only later.
            position = f"max(uint({position}), 0u)" if is_uniform else position
            position = f"NonUniformResourceIndex({position})"
        return f"{self.name_of(array)}[{position}]" + ".words" * is_uniform, PRIMARY

    def _unless_built_in(self, variable: Global, buffer: str) -> str:
        """In DXC's SPIR-V `b0` and `u0` are one binding, which no host can fill. Its own count needs none."""
        is_count = [field.name for field in self._added.of.get(variable, ())] == ["num_workgroups"]
        if self.is_fxc or not is_count or list(self._slots.values()).count(self._slots[variable]) == 1:
            return buffer
        count, words = self.namer.claim("num_workgroups"), self.declarator(variable.store, self.name_of(variable))
        built_in = f"[[vk::ext_builtin_input({_NUM_WORKGROUPS})]] static const uint3 {count};"
        return f"#ifdef __spirv__\n{built_in}\nstatic const {words} = {{uint4({count}, 0u)}};\n#else\n{buffer}\n#endif"

    def spell_type(self, type: Type) -> str:
        self.has_f16 |= type.scalar is F16
        if isinstance(type, Vector):
            return f"{SCALARS[type.element]}{type.count}"
        if isinstance(type, Matrix):
            return f"{SCALARS[type.element.element]}{type.count}x{type.rows}"
        if isinstance(type, Atomic):
            return SCALARS[type.element]
        if isinstance(type, Array):
            # Only a function's result needs the type by itself.
            name = self.namer.claim(f"{self.type_name(type.element)}_array{type.count}")
            self.type_declarations.append(f"typedef {self.declarator(type, name)};")
            return name
        if isinstance(type, Texture):
            return texture_type(self, type)
        if isinstance(type, Sampler):
            return "SamplerComparisonState" if type.comparison else "SamplerState"
        if isinstance(type, Pointer):
            return "ByteAddressBuffer" if type.access == "read" else "RWByteAddressBuffer"
        return SCALARS[type]

    def struct_declaration(self, struct: Struct, name: str, members: Sequence[str]) -> str:
        if struct not in self._interfaces:
            return super().struct_declaration(struct, name, members)
        fields = [
            self._with_semantic(member.type, emitted, member.io, self._interfaces[struct])
            for member, emitted in zip(struct.members, members, strict=True)
        ]
        return struct_text(name, fields)

    def _with_semantic(self, type: Type, name: str, io: IO | None, is_colour: bool = False) -> str:
        declarator = self.declarator(type, name)
        return f"{modifiers(io)}{declarator} : {semantic(io, is_colour)}" if io else declarator

    def parameter(self, type: Type, name: str) -> str:
        is_buffer = type.space == "storage"
        return self.declarator(type, name) if is_buffer else super().parameter(type, name)

    def function_header(self, function: Function) -> str:
        if not function.stage:
            return super().function_header(function)
        attributes = ""
        if function.stage == "compute":
            attributes = f"[numthreads({', '.join(map(_number, function.workgroup_size))})]\n"
        if function.early_depth_test == "force":
            attributes = "[earlydepthstencil]\n"
        if function.subgroup_size:
            attributes += f"[WaveSize({_number(function.subgroup_size)})]\n"
        params = [self._with_semantic(param.type, self.name_of(param), param.io) for param in function.params]
        return f"{attributes}{self.type_name(function.result)} {self.function_names[function]}({', '.join(params)})"

    def function(self, function: Function) -> str:
        # FXC does not see that a loop without a `break` never reaches the end of the function.
        if self.is_fxc and function.result is not VOID and function.body[-1].op not in ops.TERMINATORS:
            function.body.append(Inst(ops.UNREACHABLE))
        return super().function(function)

    def loop_attribute(self, loop: Loop) -> str:
        """FXC insists on unrolling a loop that takes derivatives, and fails if it cannot, unless told not to."""
        return "[loop] " if self.is_fxc and self.plan.is_convergent(loop) else ""

    # Reads of buffers, whose offsets tell a reader nothing

    def expr(self, value: Value) -> Expr:
        text, form = super().expr(value)
        if value.name and value not in self.known and _is_buffer_read(value):
            return self._label(value.name) + text, form
        return text, form

    def _label(self, name: str) -> str:
        return f"/*{self.reserved.legal_stem(name)}*/ "

    def declaration(self, name: str, type: Type, value: Value | None, variable: bool) -> str:
        text = super().declaration(name, type, value, variable)
        if value and value.name and name.startswith(value.name) and _is_buffer_read(value):
            return text.replace(self._label(value.name), "", 1)
        return text

    # Arrays and structs, which HLSL can build only in a declaration

    def _is_built_here(self, value: Value) -> TypeGuard[Term]:
        """Whether an initialiser list will do.

        For SPIR-V, DXC gives a list that holds a load the buffer's layout, and then mistypes its aggregates and bools.
        """
        if not isinstance(value, Term) or value.op is not ops.CONSTRUCT or value in self.known:
            return False
        return _is_aggregate(value.type) and all(arg.type.scalar not in (None, BOOL) for arg in value.args)

    def initialiser(self, value: Value) -> str:
        if isinstance(value, Const) and (value.data is None or isinstance(value.type, Struct)):
            return self.literal(value.type, value.data)[0]
        if self._is_built_here(value):
            return f"{{{self.arguments(value.args)}}}"
        return self.text(value)

    def return_(self, values: Sequence[Value]) -> None:
        if values and self._is_built_here(values[0]):
            result = self.namer.local("result")
            self.line(self.declaration(result, values[0].type, values[0], variable=False) + ";")
            self.line(f"return {result};")
        else:
            super().return_(values)

    def constant(self, const: Const) -> Expr:
        """Even a zero gets a name, since DXC cannot take a member of `(S)0`."""
        if _is_aggregate(const.type):
            return self.module_constant(const, self.literal(const.type, const.data)[0])
        return super().constant(const)

    def composite_literal(self, type: Type, parts: str) -> Expr:
        return (f"{{{parts}}}", PRIMARY) if _is_aggregate(type) else super().composite_literal(type, parts)

    def splat_literal(self, type: Vector, lane: Expr) -> Expr:
        return self.composite_literal(type, ", ".join([lane[0]] * type.count))

    def zero(self, type: Type) -> Expr:
        return f"({self.declarator(type, '').replace(' ', '')})0", UNARY

    def _construct(self, node: Node) -> Expr:
        type = node.type
        name = self.type_name(type)
        if _is_aggregate(type):

            def body(params: list[Param]) -> list[str]:
                result = self.namer.local("result")
                return [f"{self.declarator(type, result)} = {{{self.arguments(params)}}};", f"return {result};"]

            hints = [member.name for member in type.members] if isinstance(type, Struct) else []
            name = self.helper(type, f"make_{name}", type, node.argument_types(), body, hints)
        return f"{name}({self.arguments(node.args)})", PRIMARY

    # Operations whose spelling depends on more than a table's key

    def spelling(self, node: Node) -> Template | Speller | None:
        return template(texel_atomic(node)) if node.op in ops.TEXEL_ATOMICS else super().spelling(node)

    def choose_spelling(self, op: Op, types: Sequence[Type]) -> Spelling:
        spelling = self._spelling_for(op, types)
        if isinstance(spelling, str):
            self.spelled.add(spelling)
        self.has_f16 |= any(type.scalar is F16 for type in types)
        return spelling

    def short_circuit(self, inst: ShortCircuit) -> Expr:
        self.skips_operands = True
        return super().short_circuit(inst)

    def call_of_statement(self, term: Term, statement: Template) -> Expr:
        if term.op is BUFFER_SIZE:
            self.measured_buffers.add(root_of(term.args[0]))
        return super().call_of_statement(term, statement)

    def _spelling_for(self, op: Op, types: Sequence[Type]) -> Spelling:
        if op is ops.SELECT:
            return "{2} ? {1} : {0}" if types[2] is BOOL else "select({2}, {1}, {0})"
        if op is ops.MUL and any(isinstance(type, Matrix) for type in types):
            return "{0} * {1}" if any(type.lanes == 1 for type in types) else None
        spelling = _OWN_SPELLERS.get(op) or super().choose_spelling(op, types)
        return _conversion(types[0]) if spelling == _SCALAR_CONVERSION else spelling

    def _bitcast(self, node: Node) -> Expr:
        operand = node.args[0]
        if operand.type is node.type:
            return self.expr(operand)
        if operand.type.lanes != node.type.lanes or F64 in (operand.type.scalar, node.type.scalar):
            raise self.inexpressible(node)
        if is_wide(node.type):
            return self.render(_conversion(node.type), node.type, node.args)
        return self.render(_REINTERPRETATIONS[node.type.scalar], node.type, node.args)

    def _convert(self, node: Node) -> Expr:
        source, result = node.args[0].type.scalar, node.type.scalar
        if source in FLOATS and result in INTEGERS:
            raise self.inexpressible(node)
        # For SPIR-V, DXC would first cut an integer to 16 bits.
        if (source in INTEGERS or source is F64) and result is F16:
            exact = self.module.terms.term(ops.CONVERT, with_scalar(node.type, F32), node.args)
            return self.render(_conversion(node.type), node.type, [exact])
        return self.render_as_written(_conversion(node.type), node)

    def render(self, spelling: Template | str, type: Type, args: Sequence[Value], results: Sequence[str] = ()) -> Expr:
        """A bare integer has no type of its own in DXC, so one gets a cast where no other operand settles it."""
        signed = [arg for arg in args if arg.type.scalar is I32]
        if signed and all(arg.type is I32 and isinstance(arg, Const) for arg in signed):
            typed = self.module.terms.term(ops.CONVERT, I32, (signed[0],))
            args = [typed if arg is signed[0] else arg for arg in args]
        return super().render(spelling, type, args, results)

    def statement_template(self, inst: Inst, spelling: Template) -> None:
        if inst.op.name not in ATOMICS and inst.op not in ops.TEXEL_ATOMICS:
            super().statement_template(inst, spelling)
            return
        place, text = inst.args[0], spelling.text
        args = inst.args
        if isinstance(place, Term) and place.op is ATOMIC_AT:
            text = f"{{{len(args)}}}.{text.replace('(', '64(', 1) if is_wide(args[-1].type) else text}"
            args = (place.args[1], *args[1:], place.args[0])
        if "Exchange" not in text and not self.plan.is_used(inst):
            self.line(self.render(text.replace(", {r0}", ""), VOID, args)[0] + ";")
        else:
            self.assign_by_template(inst, text, args)


_OWN_SPELLERS: Final[dict[Op, Spelling]] = {
    ops.CONSTRUCT: HlslPrinter._construct,
    ops.BITCAST: HlslPrinter._bitcast,
    ops.CONVERT: HlslPrinter._convert,
}


def _number(value: Value) -> str:
    assert isinstance(value, Const)
    return str(value.data)
