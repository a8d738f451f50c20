"""Prints Metal's functions. It has no variables at module scope, so entry points own them and pass them down."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Final

from ...analysis.uses import globals_by_function
from ...ir import Call, Function, Global, Module, Node, Op, Param, Stage
from ...ir.types import Array, Member, Pointer, Struct, Type, round_up, runtime_tail
from ..bindings import Slots
from ..overrides import Kept
from ..target import Binding
from ..text import PRIMARY, UNARY, Expr, Spelling, struct_text
from .attributes import argument_table, io_attributes
from .buffer_sizes import ELEMENT_SIZE
from .names import NAMESPACE, draws_in_library, undefine_macros
from .printer import ValuePrinter
from .slots import ENTRY_SIZE
from .switches import OPAQUE_TRUE, OPAQUE_ZERO_DECLARATION
from .versions import HOST_NAME, MAX_THREADS, REQUIRED_THREADS

_PREAMBLE: Final = "#include <metal_stdlib>\nusing namespace metal;"
_QUALIFIERS: Final = {"compute": "kernel", "vertex": "vertex", "fragment": "fragment"}
_SPACES: Final = {
    "private": "thread",
    "workgroup": "threadgroup",
    "storage": "device",
    "uniform": "constant",
    "immediate": "constant",
}
_WORKGROUP_MEMORY: Final = "retint_workgroup"
_THREADGROUP_SLOTS: Final = 31
_LONGEST_HEADER: Final = 100


def _space(variable: Global) -> str:
    const = "const " * (variable.space == "storage" and variable.type.access == "read")
    return const + "coherent(device) " * ("coherent" in variable.qualifiers) + _SPACES[variable.space]


def _is_bare(store: Type) -> bool:
    """Whether a variable is reached by a pointer to its first element."""
    return isinstance(store, Array) and not isinstance(store.count, int)


class MetalPrinter(ValuePrinter):
    """`plain` and `grouped` are what `slots.assign` gives."""

    def __init__(self, module: Module, version: str, plain: Slots, grouped: Slots, kept: Kept) -> None:
        super().__init__(module, version)
        self.kept = kept
        self.workgroup_bindings: dict[str, list[Binding]] = {entry.name: [] for entry in module.entry_points}
        """One allocation holds all the workgroup variables, but for each array whose length is a kept override."""
        self.argument_buffers: dict[str, list[Binding]] = {entry.name: [] for entry in module.entry_points}
        self._plain, self._grouped = plain, grouped
        order = {variable: index for index, variable in enumerate(module.globals)}
        self.variables = {
            function: sorted(used, key=order.__getitem__) for function, used in globals_by_function(module).items()
        }
        """Those that each function uses, with its callees."""
        self._prologue: list[str] = []
        self._element_types: dict[Global, str] = {}
        self._interfaces: dict[Type, tuple[Stage, bool]] = {}
        """For each struct of inputs or outputs: its stage, and whether it holds inputs."""
        for entry in module.entry_points:
            assert entry.stage
            self._interfaces |= {param.type: (entry.stage, True) for param in entry.params if not param.io}
            self._interfaces[entry.result] = entry.stage, False

    def file(self) -> str:
        self.name_module()
        code = self.program("\n".join(self._function_constants()), "")
        if OPAQUE_TRUE in self.spelled:
            code = f"{OPAQUE_ZERO_DECLARATION}\n\n{code}"
        return self.join([_PREAMBLE, undefine_macros(code), f"namespace {NAMESPACE} {{", f"{code}\n}}"])

    def _function_constants(self) -> Iterator[str]:
        """One can have no default, so a plain constant takes its value or that."""
        given: dict[str, str] = {}
        for override in (each for each in self.module.overrides if each.settable):
            key, name = override.name or "", self.name_of(override)
            if key not in given:
                given[key] = self.namer.claim(f"{name}_given") if override.default else name
                index = self.kept.overrides[key].id
                yield f"constant {self.declarator(override.type, given[key])} [[function_constant({index})]];"
            if override.default:
                choice = f"is_function_constant_defined({given[key]}) ? {given[key]} : {self.text(override.default)}"
                yield f"constant {self.declarator(override.type, name)} = {choice};"

    def entry_point_names(self) -> dict[str, str]:
        scope = f"{NAMESPACE}::" * (self.version < HOST_NAME)
        return {name: scope + emitted for name, emitted in super().entry_point_names().items()}

    def function(self, function: Function) -> str:
        self._prologue = []
        header, _, body = super().function(function).partition(" {\n")
        return "".join([header, " {\n", *[f"    {line};\n" for line in self._prologue], body])

    def function_header(self, function: Function) -> str:
        if function.stage:
            start, params = self._entry_qualifiers(function), self._entry_parameters(function)
        else:
            start, params = "", [self.parameter(param.type, self.name_of(param)) for param in function.params]
            params += map(self._reference, self.variables[function])
        start += f"{self.type_name(function.result)} {self.function_names[function]}("
        if sum(map(len, params)) > _LONGEST_HEADER:
            return start + ",".join([f"\n    {param}" for param in params]) + ")"
        return f"{start}{', '.join(params)})"

    def call(self, node: Call) -> Expr:
        args = [*node.args, *self.variables[node.callee]]
        scope = f"{NAMESPACE}::" if any(draws_in_library(arg.type) for arg in args) else ""
        return f"{scope}{self.function_names[node.callee]}({self.arguments(args)})", PRIMARY

    def _reference(self, variable: Global) -> str:
        """The declaration of the name by which a function reaches a variable."""
        type, name = variable.store, self.name_of(variable)
        if variable.elements is not None:
            return f"const device {self._element_type(variable)}* {name}"
        if not isinstance(variable.type, Pointer):
            return self.declarator(type, name)
        space = _space(variable)
        if _is_bare(type):
            return f"{space} {self.type_name(type.child())}* {name}"
        return f"{space} {'packed_' * self.is_packed(variable)}{self.type_name(type)}& {name}"

    # Binding arrays

    def _element_type(self, array: Global) -> str:
        """The struct that an argument buffer holds for each element."""
        if array not in self._element_types:
            store = array.store
            if array.type.is_handle:
                members = [self.declarator(store, "at")]
            else:
                members = [f"{_space(array)} {self.type_name(store.child() if _is_bare(store) else store)}* at"]
                members += ["uint size"] * bool(runtime_tail(store))
            name = self._element_types[array] = self.namer.claim(f"{self.name_of(array)}_element")
            self._declare_struct(name, members)
        return self._element_types[array]

    def element_of(self, node: Node) -> Expr:
        resource = f"{super().element_of(node)[0]}.at"
        if node.type.is_handle and node.type.is_writable:  # Only a copy is not const, as `fence` needs.
            resource = f"{self.type_name(node.type)}({resource})"
        return (resource, PRIMARY) if node.type.is_handle or _is_bare(node.type.store) else (f"*{resource}", UNARY)

    def _element_size(self, node: Node) -> Expr:
        [element] = node.args
        assert isinstance(element, Node)
        return f"{super().element_of(element)[0]}.size", PRIMARY

    def choose_spelling(self, op: Op, types: Sequence[Type]) -> Spelling:
        return MetalPrinter._element_size if op is ELEMENT_SIZE else super().choose_spelling(op, types)

    # Entry points

    def _entry_qualifiers(self, entry: Function) -> str:
        assert entry.stage
        size = self.kept.workgroup_size(entry)
        # Metal takes the size from the host at each dispatch.
        note = f"// threadsPerThreadgroup: {', '.join(map(str, size))}\n"
        known = [extent for extent in size if isinstance(extent, int)]
        limit = f"[[max_total_threads_per_threadgroup({math.prod(known)})]]\n" * (self.version >= MAX_THREADS)
        if known != size:
            limit = ""
        elif self.version >= REQUIRED_THREADS:
            limit = f"[[required_threads_per_threadgroup({', '.join(map(str, size))})]]\n"
        # Otherwise the host would have to ask for the name with its namespace.
        name = f'[[host_name("{self.function_names[entry]}")]]\n' * (self.version >= HOST_NAME)
        early = "[[early_fragment_tests]]\n" * (entry.early_depth_test == "force")
        return f"{note + limit if size else early}{name}{_QUALIFIERS[entry.stage]} "

    def _entry_parameters(self, entry: Function) -> list[str]:
        params = [self._input(entry, param) for param in entry.params]
        shared = []
        groups: dict[int, dict[int, Global]] = {}
        for variable in self.variables[entry]:
            if variable.space == "private":
                name = self.name_of(variable)
                self._prologue.append(self.declaration(name, variable.store, variable.initializer, variable=True))
            elif variable.space == "workgroup" and _is_bare(variable.store):
                params.append(self._open_array(entry, variable))
            elif variable.space == "workgroup":
                shared.append(variable)
            elif variable in self._grouped:
                group, id = self._grouped[variable]
                groups.setdefault(group, {})[id] = variable
            else:
                attribute = f"{argument_table(variable)}({self._plain[variable][1]})"
                params.append(f"{self._reference(variable)} [[{attribute}]]")
        params += [self._argument_buffer(entry, group, groups[group]) for group in sorted(groups)]
        return [*params, self._workgroup_parameter(entry, shared)] if shared else params

    def _input(self, entry: Function, param: Param) -> str:
        assert entry.stage
        attributes = io_attributes(param.io, entry.stage, is_input=True) if param.io else "[[stage_in]]"
        return f"{self.declarator(param.type, self.name_of(param))} {attributes}"

    def _argument_buffer(self, entry: Function, group: int, variables: dict[int, Global]) -> str:
        """Gaps are filled, so that an id has one offset in every shader, whichever others that shader uses."""
        name = f"retint_group_{group}"
        struct, param = self.namer.claim(f"{entry.name}_group_{group}"), self.namer.local(name)
        members, next_id = [], 0
        for id, variable in sorted(variables.items()):
            if id > next_id:
                members.append(f"uint2 _unused{next_id} [[id({next_id})]] [{id - next_id}]")
            reference, next_id = self._reference(variable), id + 1
            members.append(f"{reference.replace('& ', '* ')} [[id({id})]]")
            self._prologue.append(f"{reference} = {'*' * ('& ' in reference)}{param}.{self.name_of(variable)}")
        self._declare_struct(struct, members)
        binding = Binding(name, param, "argument_buffer", group, size=next_id * ENTRY_SIZE)
        self.argument_buffers[entry.name].append(binding)
        return f"constant {struct}& {param} [[buffer({group})]]"

    def _declare_struct(self, name: str, members: list[str]) -> None:
        self.type_declarations.append(struct_text(name, members))

    def _open_array(self, entry: Function, variable: Global) -> str:
        """No type can have a function constant for its length, so the host allocates the array."""
        bindings = self.workgroup_bindings[entry.name]
        slot = len(bindings) + 1
        if slot >= _THREADGROUP_SLOTS:
            message = f"Metal has slots for {slot - 1} arrays whose length is a kept override, and this is one more"
            raise self.module.source.error(message, variable.span)
        bindings.append(Binding(variable.name or "", self.name_of(variable), "workgroup", slot))
        return f"{self._reference(variable)} [[threadgroup({slot})]]"

    def _workgroup_parameter(self, entry: Function, variables: list[Global]) -> str:
        """One argument holds them all, since Metal has few slots and cannot declare a matrix in threadgroup memory."""
        members = [
            Member(self.name_of(each), each.store, explicit_size=round_up(each.store.size, each.store.align))
            for each in variables
        ]
        struct, name = Struct(f"{entry.name}_workgroup", members), self.namer.local(_WORKGROUP_MEMORY)
        for variable, member in zip(variables, self.member_names(struct), strict=True):
            self._prologue.append(f"{self._reference(variable)} = {name}.{member}")
        size = round_up(struct.size, 16)  # as `setThreadgroupMemoryLength` demands
        self.workgroup_bindings[entry.name].insert(0, Binding(_WORKGROUP_MEMORY, name, "workgroup", 0, size=size))
        return f"threadgroup {self.type_name(struct)}& {name} [[threadgroup(0)]]"

    # The structs of inputs and outputs

    def member_declarator(self, struct: Struct, index: int, name: str) -> str:
        member = struct.members[index]
        if struct not in self._interfaces or not member.io:
            return super().member_declarator(struct, index, name)
        attributes = io_attributes(member.io, *self._interfaces[struct])
        if isinstance(member.type, Array):
            return f"{self.declarator(member.type.element, name)} {attributes} [{member.type.count}]"
        return f"{self.declarator(member.type, name)} {attributes}"

    def aggregate(self, type: Type, parts: list[str]) -> Expr:
        """Clip distances must be a C array, so a function copies them into the outputs one by one."""
        aggregate = super().aggregate
        types = [type.child(index) for index in range(len(parts))] if type in self._interfaces else []
        if not any(isinstance(part, Array) for part in types):
            return aggregate(type, parts)

        def body(params: list[Param]) -> list[str]:
            return [f"return {aggregate(type, [self._spread(param) for param in params])[0]};"]

        return f"{self.helper(type, 'make_outputs', type, types, body)}({', '.join(parts)})", PRIMARY

    def _spread(self, param: Param) -> str:
        name = self.name_of(param)
        if isinstance(param.type, Array) and isinstance(param.type.count, int):
            return f"{{{', '.join([f'{name}.at[{index}]' for index in range(param.type.count)])}}}"
        return name
