"""Prints a module as WGSL."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping, Sequence
from typing import ClassVar, Final

from mypy_extensions import mypyc_attr

from ...analysis.uses import instructions_of
from ...analysis.wgpu_features import native_features
from ...diagnostics import Diagnostic
from ...ir import Const, Function, Global, Inst, Loop, Module, Node, Override, Switch, Type, Value, ops
from ...ir.module import UNNAMED_IN_WGPU
from ...ir.reserved import RESERVED_WORDS
from ...ir.types import (
    CONCRETE_SCALARS,
    IO,
    VOID,
    WIDE_SCALARS,
    Array,
    Buffer,
    Matrix,
    Pointer,
    Struct,
    Vector,
    is_wide,
)
from ..bindings import Slots
from ..text import OPERATORS, PRIMARY, Expr, LoopParts, Namer, Printer, ReservedWords, Spelling

_KEYWORDS: Final = """
    alias break case const const_assert continue continuing default diagnostic discard else enable false fn for if let
    loop override requires return struct switch true var while"""

_PREDECLARED: Final = re.compile(
    "|".join(scalar.name for scalar in CONCRETE_SCALARS if not is_wide(scalar))
    + rf"|(vec[234]|mat[234]x[234])({'|'.join(scalar.suffix for scalar in CONCRETE_SCALARS if not is_wide(scalar))})"
    r"|(binding_)?array|atomic|buffer|ptr|sampler(_comparison)?"
    r"|texture_(external|(depth_|storage_)?(multisampled_)?([123]d|cube)(_array)?)"
    r"|function|private|workgroup|uniform|storage|immediate|read|write|read_write"
    r"|(r|rg|rgba?|bgra)\d\w*(norm|int|float)"
)
"""The types and enumerants, which a declaration would hide."""

_SEVERITIES: Final = ("off", "info", "warning", "error")


class _Hidden:
    """The predeclared names that the output may need. Any other built-in function's name is free to take."""

    def __init__(self, operations: Container[str], may_be_wide: bool) -> None:
        self.operations = operations
        self.wide = [scalar.name for scalar in WIDE_SCALARS if may_be_wide]

    def __contains__(self, name: object) -> bool:
        is_used = name in self.wide or (name in ops.BUILTINS and name in self.operations)
        return is_used or bool(_PREDECLARED.fullmatch(str(name)))


def _view(printer: WgslPrinter, node: Node) -> Expr:
    return f"{node.op.name}<{printer.type_name(node.type.store)}>({printer.arguments(node.args)})", PRIMARY


def _attributes(io: IO | None) -> str:
    if io is None:
        return ""
    arguments = {
        "location": (None if io.location is None else _number(io.location),),
        "blend_src": (io.blend_src,),
        "builtin": (io.builtin, io.depth_mode),
        "interpolate": (io.interpolation, io.sampling),
    }
    attributes = [
        f"@{name}({', '.join(str(each) for each in given if each is not None)}) "
        for name, given in arguments.items()
        if given[0] is not None
    ]
    return "".join(attributes) + "@invariant " * io.invariant


def _number(number: int) -> str:
    """For an attribute, where a bare number is an i32."""
    return f"{number}u" if number >= 2**31 else str(number)


@mypyc_attr(allow_interpreted_subclasses=True)
class WgslPrinter(Printer):
    """`operations` are the names of those in the module."""

    target = "wgsl"
    reserved = ReservedWords(" ".join([_KEYWORDS, *RESERVED_WORDS]), any_script=True)
    spellings: ClassVar[Mapping[str, Spelling]] = {
        **{name: name for name in ops.BUILTINS},
        **OPERATORS,
        "bitcast": "bitcast<{type}>({0})",
        "bufferView": _view,
        "bufferArrayView": _view,
    }
    suffixes: ClassVar[Mapping[Type, str]] = {scalar: scalar.suffix for scalar in CONCRETE_SCALARS if scalar.suffix}
    has_pointers = True
    has_template_lists = True
    implied_access: ClassVar[str | None] = None
    """The access mode of storage that is left unsaid."""

    def __init__(self, module: Module, slots: Slots, operations: Container[str]) -> None:
        super().__init__(module)
        self.hidden = _Hidden(operations, module.may_be_wide)
        self.namer = Namer(self.reserved, self.hidden)
        self.slots = slots
        self._unnamed = {*UNNAMED_IN_WGPU, *["subgroups"] * any(native_features(module))}
        """Only wgpu takes such a module, and it knows no directive for these."""
        self.warnings: list[Diagnostic] = []

    def program(self) -> str:
        module = self.module
        self.name_module()
        directives = [f"enable {name};" for name in module.enables if name not in self._unnamed]
        directives += [f"requires {name};" for name in module.requires]
        directives += [f"diagnostic({severity}, {rule});" for rule, severity in module.filters.items()]
        overrides = [self._placed(text, each) for each in module.overrides if (text := self._override(each))]
        variables = [self._placed(self._variable(variable), variable) for variable in module.globals]
        functions = [self.function(function) for function in module.functions]
        groups = ["\n".join(lines) for lines in (self.constant_declarations, overrides, variables)]
        return self.join(["\n".join(directives), *self.type_declarations, *groups, *functions])

    def finish(self, code: str) -> list[str]:
        """The text that each line of `program` has in the file."""
        *lines, last = code.split("\n")
        return [*(f"{line}\n" for line in lines), last]

    def _placed(self, text: str, declared: Global | Override) -> str:
        return self.places.marked(text, declared) if self.places else text

    # Types and constants

    def _access(self, type: Pointer) -> str:
        return f", {type.access}" if type.space == "storage" and type.access != self.implied_access else ""

    def spell_type(self, type: Type) -> str:
        if isinstance(type, (Vector, Matrix)) and type.scalar and type.scalar.suffix and not is_wide(type):
            return type.name.partition("<")[0] + self.suffixes[type.scalar]
        if isinstance(type, Pointer):
            return f"ptr<{type.space}, {self.type_name(type.store)}{self._access(type)}>"
        if not isinstance(type, (Array, Buffer)):
            return type.name
        arguments = [self.type_name(type.element)] if isinstance(type, Array) else []
        if isinstance(type.count, Override):
            arguments.append(self.text(type.count, PRIMARY))
        elif type.count is not None:
            arguments.append(str(type.count))
        generator = "array" if isinstance(type, Array) else "buffer"
        text = f"{generator}<{', '.join(arguments)}>" if arguments else generator
        if isinstance(type.count, Override) and not type.count.settable:
            # Each mention of an expression as the size would be a type of its own.
            alias = self.namer.claim(f"Sized{generator.title()}")
            self.type_declarations.append(f"alias {alias} = {text};")
            return alias
        return text

    def struct_declaration(self, struct: Struct, name: str, members: Sequence[str]) -> str:
        lines = []
        for member, label in zip(struct.members, members, strict=True):
            layout = {"align": member.explicit_align, "size": member.explicit_size}
            attributes = "".join(f"@{key}({value}) " for key, value in layout.items() if value)
            lines.append(f"    {attributes}{_attributes(member.io)}{label}: {self.type_name(member.type)},\n")
        return f"struct {name} {{\n{''.join(lines)}}}"

    def member_names(self, struct: Struct) -> list[str]:
        """Reading a member of what `frexp` gives must not declare that struct."""
        return [member.name for member in struct.members] if struct.predeclared else super().member_names(struct)

    def zero(self, type: Type) -> Expr:
        return self.composite_literal(type, "")

    def constant(self, const: Const) -> Expr:
        literal = super().constant(const)
        if not self.is_table(const, literal):
            return literal
        name = self.namer.claim(const.name or "table")
        self.constant_declarations.append(f"const {name} = {literal[0]};")
        return name, PRIMARY

    # Declarations

    def _override(self, override: Override) -> str | None:
        """One that only names an expression is printed as that expression."""
        if not override.settable:
            assert override.default
            self.known[override] = self.expr(override.default)
            return None
        name = self.name_of(override)
        if name != override.name and override.id is None:
            message = f"the override '{override.name}' is named '{name}' in the output, which needs its name for WGSL's"
            self.warnings.append(self.module.source.diagnostic("warning", message, override.span))
        id = "" if override.id is None else f"@id({override.id}) "
        default = f" = {self.text(override.default)}" if override.default else ""
        return f"{id}override {name}: {override.type}{default};"

    def _variable(self, variable: Global) -> str:
        slot = "@group({}) @binding({}) ".format(*map(_number, self.slots[variable])) if variable in self.slots else ""
        space = ""
        if isinstance(variable.type, Pointer):
            space = f"<{variable.space}{self._access(variable.type)}>"
        slot += "".join([f"@{qualifier} " for qualifier in variable.qualifiers])
        declared = f"{slot}var{space} {self.name_of(variable)}"
        if variable.initializer:
            return f"{declared} = {self.text(variable.initializer)};"
        type = self.type_name(variable.store)
        if variable.elements is not None:
            type = f"binding_array<{type}, {variable.elements}>" if variable.elements else f"binding_array<{type}>"
        return f"{declared}: {type};"

    def function_header(self, function: Function) -> str:
        attributes = [f"@diagnostic({severity}, {rule})" for rule, severity in self._filters(function).items()]
        if function.stage:
            attributes.append(f"@{function.stage}")
        if function.workgroup_size:
            sizes = [
                _number(each.data) if isinstance(each, Const) else self.text(each) for each in function.workgroup_size
            ]
            while len(sizes) > 1 and sizes[-1] == "1":
                sizes.pop()
            attributes.append(f"@workgroup_size({', '.join(sizes)})")
        if function.early_depth_test:
            attributes.append(f"@early_depth_test({function.early_depth_test})")
        if function.subgroup_size:
            attributes.append(f"@subgroup_size({self.text(function.subgroup_size)})")
        params = [
            f"{_attributes(each.io)}{self.name_of(each)}: {self.type_name(each.type)}" for each in function.params
        ]
        header = f"fn {self.function_names[function]}({', '.join(params)})"
        if function.result is not VOID:
            header += f" -> {_attributes(function.result_io)}{self.type_name(function.result)}"
        return f"{' '.join(attributes)}\n{header}" if attributes else header

    def _filters(self, function: Function) -> dict[str, str]:
        """Statements have moved, so the mildest filter on any of them goes on the whole function.

        If uniformity was not checked, all that a filter can turn off is off.
        """
        filters: dict[str, str] = {}
        for inst in instructions_of(function):
            severity = inst.severity if self.module.uniformity_checked else "off"
            if severity and (rule := inst.op.uniformity_rule):
                current = filters.get(rule) or self.module.filters.get(rule, "error")
                if _SEVERITIES.index(severity) < _SEVERITIES.index(current):
                    filters[rule] = severity
        return filters

    def declaration(self, name: str, type: Type, value: Value | None, variable: bool) -> str:
        keyword = "var" if variable else "let"
        return f"{keyword} {name} = {self.text(value)}" if value else f"var {name}: {self.type_name(type)}"

    # Control flow

    def switch(self, switch: Switch) -> None:
        selector = switch.args[0]
        scope = self.open(f"switch {self.text(selector)}")
        for selectors, block in zip(switch.cases, switch.blocks, strict=True):
            labels = [self.label(selector.type, value) for value in selectors.values]
            header = f"case {', '.join(labels + ['default'] * selectors.default)}" if labels else "default"
            self.nested(header, self.present(block))
        self.close(scope)

    def label(self, type: Type, value: int) -> str:
        return self.literal(type, value)[0]

    def break_if(self, inst: Inst) -> None:
        self.line(f"break if {self.text(inst.args[0])};")

    def general_loop(self, loop: Loop, parts: LoopParts) -> None:
        scope = self.open("loop")
        self.statements(parts.body)
        if parts.continuing:
            inner = self.open("continuing")
            self.continuing(loop, parts)
            self.close(inner)
        self.close(scope)
