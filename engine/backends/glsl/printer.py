"""Prints a module with one entry point as GLSL."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar, Final, NoReturn

from ...ir import Const, Data, Global, Inst, Module, Node, Op, Type, Value, ops
from ...ir.positions import Positions
from ...ir.terms import zero_data
from ...ir.types import (
    F16,
    F32,
    F64,
    I32,
    I64,
    IO,
    U32,
    U64,
    Array,
    Atomic,
    Matrix,
    Struct,
    Texture,
    Vector,
    nested_types,
    runtime_tail,
)
from ...recursion import recursive
from ..text import POSTFIX_OPERAND, PRIMARY, Expr, Namer, Spelled, braced, bracket, struct_text
from ..text.expressions import Speller, Spelling
from ..text.templates import Template, template
from .interface import INPUTS, OUTPUTS
from .layout import Padding
from .numbers import extensions_for_numbers
from .resources import Resources
from .spellings import LAYOUT_WORDS, PLAIN_DERIVATIVES, RESERVED, SPELLINGS, SUBGROUP_OPERATIONS
from .survey import compares
from .textures import TEXTURE_OPERATIONS, TextureCall, image_format, missing_from_es, texture_type
from .versions import ABILITIES, EXTENSIONS, advice, versions_with
from .zeros import ZeroFillingPrinter, needs_code

_SCALARS = {"bool": "bool", "i32": "int", "u32": "uint", "f32": "float", "f16": "float16_t", "void": "void"}
_SCALARS |= {"i64": "int64_t", "u64": "uint64_t", "f64": "double"}
_PREFIXES = {
    "bool": "b",
    "i32": "i",
    "u32": "u",
    "f32": "",
    "f16": "f16",
    "i64": "i64",
    "u64": "u64",
    "f64": "d",
}
_ACCESS: Final = {"read": "readonly ", "write": "writeonly ", "read_write": "", "atomic": ""}
_INTERPOLATION: Final = {"flat": "flat ", "linear": "noperspective ", "centroid": "centroid ", "sample": "sample "}
_ES_INTERPOLATION: Final = {
    "linear": "GL_NV_shader_noperspective_interpolation",
    "sample": "GL_OES_shader_multisample_interpolation",
}
_VERTEX_NAME: Final = re.compile(r".*_vs(_\d*|_block)*")
"""What a vertex shader may call a resource or its block, and a fragment shader therefore may not."""
_LONGEST_STEM: Final = 160
"""Leaves room for the suffixes within the length at which names are cut."""


def _construct(printer: GlslPrinter, node: Node) -> Expr:
    return printer.constructor(node.type, [printer.text(arg) for arg in node.args])


class GlslPrinter(ZeroFillingPrinter):
    target = "glsl"
    reserved = RESERVED
    spellings: ClassVar[Mapping[str, Spelling]] = {**SPELLINGS, "construct": _construct}
    suffixes: ClassVar[Mapping[Type, str]] = {I32: "", U32: "u", F32: "", F16: "hf", I64: "l", U64: "ul", F64: "lf"}
    scalar_operands = frozenset(["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"])

    def __init__(self, module: Module, resources: Resources, version: str) -> None:
        super().__init__(module)
        self.resources = resources
        self.version = version
        self.is_es = version.endswith("es")
        self.abilities = ABILITIES[version]
        [self.entry] = module.entry_points
        self.extensions: dict[str, None] = {}
        self.varyings: list[Global] = []
        """What passes between the stages."""
        self.hidden_constants: set[Type] = set()
        """The arrays whose constant indices go through a function, so that they are not constant expressions."""
        self._padding = Padding(module)
        self._operations = {value.op.name for value in resources.values if isinstance(value, Node)}
        self._block_names: dict[Global, str] = {}
        self._texture_calls: dict[Node, Template | None] = {}
        self._first_steps: list[Inst] = []

    def print(self) -> str:
        if self.entry.stage == "compute":
            self._need("compute_shaders")
        self._name_module()
        variables = [self._variable(variable) for variable in self.module.globals]
        variables += [self._combined(uniform, compares(pair[1])) for pair, uniform in self.resources.combined.items()]
        if self.entry.stage == "compute":
            sizes = [size.data for size in self.entry.workgroup_size if isinstance(size, Const)]
            axes = [f"local_size_{axis} = {size}" for axis, size in zip("xyz", sizes, strict=True)]
            variables.append(f"layout({', '.join(axes)}) in;")
        if self.entry.early_depth_test == "force":
            self._need("early_depth_tests")
            variables.append("layout(early_fragment_tests) in;")
        self.entry.body[:0] = self._first_steps
        if "f16" in self.module.enables and any(value.type.scalar is F16 for value in self.resources.values):
            self.type_name(F16)
        for extension in extensions_for_numbers(self.module, self.resources.values):
            self.require(extension)
        code = self.program("", "\n".join(filter(None, variables)))
        lines = [f"#version {self.version}", *(f"#extension {name} : require" for name in self.extensions)]
        lines += ["precision highp float;", "precision highp int;"] * self.is_es
        return "\n".join([*lines, "", code])

    def require(self, name: str | None, user: Value | Type | None = None) -> None:
        """Asks for an extension, unless the version has it in its core."""
        if name and self.version not in (extension := EXTENSIONS[name]).core_in:
            if self.version not in extension.usable_in:
                self.refuse(extension.gives, [*extension.core_in, *extension.usable_in], user)
            self.extensions[name] = None

    def _need(self, ability: str, user: Value | None = None) -> None:
        if ability not in self.abilities:
            self.refuse(ability.replace("_", " "), versions_with(ability), user)

    def refuse(self, what: str, having: Sequence[str], user: Value | Type | None) -> NoReturn:
        """A type is refused at its declaration, or else at the first value that holds one."""
        users: Iterable[Value] = [user] if isinstance(user, Value) else []
        if isinstance(user, Type):
            users = (each for each in self.resources.values if user in nested_types(each.type.store))
        first = next(filter(None, map(Positions(self.module).of, users)), self.entry.span)
        message = f"GLSL {self.version} has no {what}: {advice(self.version, having)}"
        raise self.module.source.error(message, (isinstance(user, Struct) and user.span) or first)

    def host_name(self, variable: Global) -> str:
        """What OpenGL knows a resource as."""
        return self._block_names.get(variable) or self.name_of(variable)

    def _name_module(self) -> None:
        by_name = {} if "varying_locations" in self.abilities else self._varying_names()
        for function in self.module.functions:
            self.function_names[function] = "main" if function.stage else self.namer.claim(function.name)
        for variable in (*self.resources.combined.values(), *self.module.globals):
            name = variable.name or "value"
            if variable in by_name:
                name = by_name[variable]
            elif variable in self.resources.slots or variable in self.resources.plain_uniforms:
                name = self._linked_name(name)
            elif variable.space != "handle" and not (variable.io and variable.io.builtin):
                name = self.namer.claim(name)
            self.known[variable] = name, PRIMARY

    def _is_varying(self, variable: Global) -> bool:
        return (self.entry.stage == "vertex") == (variable.space == "output")

    def _varying_names(self) -> dict[Global, str]:
        """For stages that link by name. WebGL also refuses an attribute that is named like the other's uniform."""
        located = {each: each.io.location for each in self.module.globals if each.io and not each.io.builtin}
        names = {each: self.namer.claim(f"location{located[each]}") for each in located if self._is_varying(each)}
        attributes = [each for each in located if each not in names and each.space == "input"]
        return names | {each: self._linked_name(each.name or "value") for each in attributes}

    def _linked_name(self, hint: str) -> str:
        """The stages of a program share one scope, and two that are compiled apart may declare one buffer differently.

        So no such name in a vertex shader is ever one in a fragment shader, whichever modules they come from.
        """
        stem = self.reserved.legal_stem(hint)[:_LONGEST_STEM]
        if self.entry.stage == "vertex":
            return self.namer.claim(f"{stem}_vs")
        return self.namer.claim(
            f"{stem}_fs" if self.entry.stage == "fragment" and _VERTEX_NAME.fullmatch(stem) else stem
        )

    # Types and constants

    def struct_hint(self, struct: Struct) -> str:
        return f"{struct.name}_t" if LAYOUT_WORDS.fullmatch(struct.name) else struct.name

    def spell_type(self, type: Type) -> str:
        if type.scalar is F16:
            self.require("GL_AMD_gpu_shader_half_float", type)
        if isinstance(type, Vector):
            return f"{_PREFIXES[type.element.name]}vec{type.count}"
        if isinstance(type, Matrix):
            shape = type.count if type.count == type.rows else f"{type.count}x{type.rows}"
            return f"{_PREFIXES[type.element.element.name]}mat{shape}"
        if isinstance(type, Array):
            return self.declarator(type, "").replace(" ", "")
        return self.type_name(type.element) if isinstance(type, Atomic) else _SCALARS[type.name]

    def struct_declaration(self, struct: Struct, name: str, members: Sequence[str]) -> str:
        """A struct with a run-time array can only be the body of a block."""
        return "" if runtime_tail(struct) else struct_text(name, self._fields(struct, members))

    def _fields(self, struct: Struct, members: Sequence[str]) -> list[str]:
        namer = Namer(self.reserved, members)
        fields: list[tuple[Type, str]] = []
        for index, fillers in enumerate(self._padding.of(struct)):
            fields += [(filler, namer.claim("padding")) for filler in fillers]
            if index < struct.count:
                fields.append((struct.child(index), members[index]))
        return [self.declarator(*field) for field in fields]

    def constructor(self, type: Type, parts: list[str]) -> Expr:
        if isinstance(type, Struct):
            given, parts = parts, []
            for index, fillers in enumerate(self._padding.of(type)):
                parts += [self._written_out_zero(filler) for filler in fillers] + given[index : index + 1]
        return f"{self.type_name(type)}({', '.join(parts)})", PRIMARY

    def _written_out_zero(self, filler: Type) -> str:
        """Never a call, since a padded struct may be a constant."""
        return (self.zero_in_full(filler) if isinstance(filler, Array) else self.literal(filler, zero_data(filler)))[0]

    @recursive
    def literal(self, type: Type, data: Data) -> Expr:
        if isinstance(type, Struct) and data is not None:
            return self.constructor(type, [self.literal(type.child(n), part)[0] for n, part in enumerate(data)])
        return super().literal(type, data)

    # Variables

    def _variable(self, variable: Global) -> str | None:
        if variable.io:
            return self._builtin(variable, variable.io) if variable.io.builtin else self._varying(variable, variable.io)
        if variable.space == "handle":
            return self._image(variable) if variable in self.resources.slots else None
        if variable in self.resources.slots:
            return self._block(variable)
        declarator = self.declarator(variable.store, self.name_of(variable))
        if variable.space != "private":
            return f"{'shared' if variable.space == 'workgroup' else 'uniform'} {declarator};"
        value = variable.initializer or self.module.terms.zero(variable.store)
        if isinstance(value, Const) and not needs_code(value.type, value.data):
            return f"{declarator} = {self.text(value)};"
        self._first_steps.append(Inst(ops.STORE, args=(variable, value)))
        return f"{declarator};"

    def _layout(self, variable: Global, *others: str) -> str:
        binding = [f"binding = {self.resources.slots[variable][1]}"] * ("bindings" in self.abilities)
        return f"layout({', '.join([*binding, *others])}) " if binding or others else ""

    def _memory_qualifiers(self, variable: Global, barrier: str) -> str:
        """Without `coherent`, a barrier need not show one invocation's writes to another."""
        is_fenced = variable.type.is_writable and not self._operations.isdisjoint((barrier, "subgroupBarrier"))
        words = dict.fromkeys([*["coherent"] * is_fenced, *variable.qualifiers])
        return "".join([f"{word} " for word in words]) + _ACCESS[variable.type.access or "read"]

    def _block(self, variable: Global) -> str:
        name, store = self.name_of(variable), variable.store
        block = self._block_names[variable] = self.namer.claim(f"{name}_block")
        if variable.space == "storage":
            self._need("storage_buffers", variable)
            qualifiers = self._memory_qualifiers(variable, "storageBarrier")
            header = f"{self._layout(variable, 'std430')}{qualifiers}buffer {block}"
        else:
            header = f"{self._layout(variable, 'std140')}uniform {block}"
        if isinstance(store, Struct) and runtime_tail(store):
            return f"{header} {braced(self._fields(store, self.member_names(store)))} {name};"
        return f"{header} {{ {self.declarator(store, name)}; }};"

    def _image(self, variable: Global) -> str:
        texture = variable.type
        assert isinstance(texture, Texture) and texture.format
        if self.is_es and (missing := missing_from_es(texture)):
            self.refuse(missing, ["430"], variable)
        self._need("storage_textures", variable)
        layout = self._layout(variable, image_format(texture.format))
        qualifiers = self._memory_qualifiers(variable, "textureBarrier") + "highp " * self.is_es
        return f"{layout}uniform {qualifiers}{texture_type(texture)} {self.name_of(variable)};"

    def _combined(self, uniform: Global, is_shadow: bool) -> str:
        texture = uniform.type
        assert isinstance(texture, Texture)
        if texture.arrayed and texture.dimension == "cube":
            self.require("GL_EXT_texture_cube_map_array", uniform)
        if texture.multisampled:
            self._need("multisampled_textures", uniform)
        type = "highp " * self.is_es + texture_type(texture, is_shadow)
        return f"{self._layout(uniform)}uniform {type} {self.name_of(uniform)};"

    def _varying(self, variable: Global, io: IO) -> str:
        layout, qualifiers = f"layout(location = {io.location}) ", ""
        if io.blend_src is not None:
            self.require("GL_EXT_blend_func_extended", variable)
            layout = f"layout(location = {io.location}, index = {io.blend_src}) "
        if self._is_varying(variable):
            self.varyings.append(variable)
            layout *= "varying_locations" in self.abilities
            for word in filter(None, (io.interpolation, io.sampling)):
                self.require(_ES_INTERPOLATION.get(word), variable)
                qualifiers += _INTERPOLATION.get(word, "")
        direction = variable.space.removesuffix("put")
        return f"{layout}{qualifiers}{direction} {self.declarator(variable.store, self.name_of(variable))};"

    def _builtin(self, variable: Global, io: IO) -> str | None:
        builtin = (INPUTS if variable.space == "input" else OUTPUTS)[io.builtin or ""]
        self.require(builtin.extension, variable)
        if "Subgroup" in builtin.name:
            self.require("GL_KHR_shader_subgroup_basic", variable)
        if builtin.is_narrow:
            # The copy also mentions `gl_SampleID` where the source ignores it, which keeps shading by sample.
            self.known[variable] = self.namer.claim(variable.name or ""), PRIMARY
            self._first_steps.append(Inst(Spelled("copy", f"{{0}} = {builtin.name}", ops.CONTROL), args=(variable,)))
            return f"{self.declarator(variable.store, self.name_of(variable))};"
        self.known[variable] = builtin.name, PRIMARY
        if io.builtin == "clip_distances":
            return f"out {self.declarator(variable.store, builtin.name)};"
        if io.depth_mode and "depth_modes" in self.abilities:
            return f"layout(depth_{io.depth_mode}) out float {builtin.name};"
        return f"invariant {builtin.name};" if io.invariant and variable.space == "output" else None

    # Operations

    def part(self, whole: Expr, type: Type, index: Value) -> Expr:
        if type in self.hidden_constants and isinstance(index, Const):
            same = self.helper("index", "index", I32, [I32], lambda params: [f"return {self.text(params[0])};"])
            return f"{bracket(whole, POSTFIX_OPERAND)}[{same}({index.data})]", PRIMARY
        return super().part(whole, type, index)

    def spelling(self, node: Node) -> Template | Speller | None:
        if node.op.name in SUBGROUP_OPERATIONS:
            self.require(f"GL_KHR_shader_subgroup_{SUBGROUP_OPERATIONS[node.op.name][0]}", node)
        if node.op not in TEXTURE_OPERATIONS and node not in self.resources.uniform_for:
            return super().spelling(node)
        if node not in self._texture_calls:
            text = self._texture_call(node)
            self._texture_calls[node] = template(text) if text else None
        return self._texture_calls[node]

    def _texture_call(self, node: Node) -> str | None:
        """The uniform of the texture and its sampler stands for the texture."""
        name = self.name_of(self.resources.uniform_for.get(node, node.args[0]))
        if node.op in TEXTURE_OPERATIONS:
            call = TextureCall(node, name, self.entry.stage == "fragment")
            self.require(call.extension, node)
            if node.op.traits & ops.GATHERS:
                self._need("gathers", node)
            return call.template()
        spelled = super().spelling(node)
        hole = next(index for index, arg in enumerate(node.args) if isinstance(arg.type, Texture))
        return spelled.text.replace(f"{{{hole}}}", name) if isinstance(spelled, Template) else None

    def choose_spelling(self, op: Op, types: Sequence[Type]) -> Spelling:
        if op is ops.SELECT:
            return "mix" if types[-1].lanes > 1 else "{2} ? {1} : {0}"
        if op.name in PLAIN_DERIVATIVES and "fine_derivatives" not in self.abilities:
            return PLAIN_DERIVATIVES[op.name]
        return super().choose_spelling(op, types)
