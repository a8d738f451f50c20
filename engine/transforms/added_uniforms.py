"""Values and resources that the host must supply because a transform needs them."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..ir import Builder, Global, Module, Type, Value
from ..ir.module import UNIFORMS_BUFFER
from ..ir.types import Member, Struct
from ..ir.walk import rewrite
from ..verify.contract import Contract, Interface, InterfaceData
from .manager import DataMap, Transform

SIZES_BUFFER = "retint_buffer_sizes"
VERTEX_BUFFER_PREFIX = "retint_vertex_buffer_"
OPAQUE_BUFFER = "retint_opaque"
"""It has the `zero` of opaque values, which rules ask for only after the other uniforms are gathered."""
DRAW_PARAMETERS = ("first_vertex", "first_instance")
"""Built-in inputs that SPIR-V has and WGSL lacks. A target without them takes them from the host, by these names."""


@dataclass(frozen=True)
class Field:
    """A value that the host must put in a buffer that the compiler added."""

    name: str
    type: str
    offset: int
    resource: tuple[int, int] | None = None
    """The group and binding of the resource that it tells about, if any."""


@dataclass
class AddedLayouts(InterfaceData):
    """Output: what the host must put in each uniform that the compiler added."""

    of: dict[Global, tuple[Field, ...]] = field(default_factory=dict)

    def describe(self, interface: Interface) -> None:
        interface.supplied |= {variable: {one.name: one.offset for one in self.of[variable]} for variable in self.of}


@dataclass
class AddedUniforms:
    """The values asked for so far, by name. Each is a variable of its own until `GatherAddedUniforms` runs."""

    named: dict[str, Global] = field(default_factory=dict)


def layout_of(struct: Struct, resources: list[tuple[int, int] | None]) -> tuple[Field, ...]:
    pairs = zip(struct.members, resources, strict=True)
    return tuple(Field(member.name, member.type.name, member.offset, resource) for member, resource in pairs)


def added_uniform(
    module: Module, data: DataMap, name: str, type: Type, resource: tuple[int, int] | None = None
) -> Value:
    """A value that the host supplies. `resource` is the group and binding of what it tells about, if anything."""
    named = data.ensure(AddedUniforms).named
    if name not in named:
        variable = named[name] = Global(name, "uniform", type, "read")
        module.globals.append(variable)
        data.ensure(AddedLayouts).of[variable] = (Field(name, type.name, 0, resource),)
    return Builder(module.terms).load(named[name])


class GatherAddedUniforms(Transform):
    """Puts all the values from `added_uniform` in one uniform buffer called `buffer_name`, which has no binding yet."""

    contract = Contract("results")

    def __init__(self, name: str = UNIFORMS_BUFFER) -> None:
        self.buffer_name = name

    def apply(self, module: Module, data: DataMap) -> None:
        named = data.ensure(AddedUniforms).named
        if not named:
            return
        # With the most aligned first, the targets' packing rules all agree with WGSL's.
        variables = sorted(named.values(), key=lambda variable: -variable.store.align)
        layouts = data[AddedLayouts].of
        struct = Struct("RetintUniforms", [Member(each.name or "", each.store) for each in variables])
        buffer = Global(self.buffer_name, "uniform", struct, "read")
        layouts[buffer] = layout_of(struct, [layouts.pop(variable)[0].resource for variable in variables])
        builder = Builder(module.terms)
        members: dict[Value, Value] = {each: builder.index(buffer, index) for index, each in enumerate(variables)}
        rewrite(module, members)
        module.globals = [*(variable for variable in module.globals if variable not in members), buffer]
        named.clear()
