"""Compares a shader with a compiled one, which the host binds in its own way and gives values that it asks for."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, TypeAlias

from ...interpreter.ports import input_ports, part_bindings
from ...ir import Global, Type
from ...ir.module import UNIFORMS_BUFFER
from ...ir.types import Handle, Sampler, Struct, Texture
from ...options import Slot
from ...spirv import SAMPLER_OFFSET
from . import direct3d
from .boundary import interface_differences
from .check import Equivalence, TermTest
from .liberties import compare_as_written
from .problem import Problem, Side
from .stages import with_stage_conversions
from .supplied import DRAW_OFFSETS, Supplies, is_value, with_supplies

Resource: TypeAlias = tuple[int, int] | str
"""A group and a binding, or a name."""

_BGRA = "bgra8unorm"
_BLOCK = "_block"
"""What our HLSL and GLSL add to the name of a uniform buffer."""


class _Field(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def offset(self) -> int: ...


class Reported(Protocol):
    """One of a compile's `bindings`."""

    @property
    def name(self) -> str: ...
    @property
    def slot(self) -> int | None: ...
    @property
    def space(self) -> int | None: ...
    @property
    def source(self) -> tuple[int, int] | None: ...
    @property
    def sampler(self) -> tuple[int, int] | None: ...
    @property
    def layout(self) -> Sequence[_Field]: ...


@dataclass(frozen=True)
class Hosting:
    slots: Sequence[tuple[Resource, Slot]] = ()
    """Where the compiled side has a resource of the source. It may have one in several places."""
    supplied: Mapping[str, tuple[Resource, int]] = field(default_factory=dict)
    """By the name of a value: the compiled side's buffer that holds it, and its offset in bytes."""
    is_complete: bool = False
    """Whether the compiled side is wrong to use anything else."""
    counted: Container[str] = frozenset(DRAW_OFFSETS)
    """The built-in inputs that start at 0 in each draw, if it is supplied with where that starts."""

    @staticmethod
    def reported(bindings: Iterable[Reported], as_they_are: Container[str] = ()) -> Hosting:
        """`as_they_are` names the added buffers that the source has too."""
        slots: list[tuple[Resource, Slot]] = []
        supplied: dict[str, tuple[Resource, int]] = {}
        for binding in bindings:
            if binding.slot is not None:
                slot = (binding.space or 0, binding.slot)
                layout = () if binding.name in as_they_are else binding.layout
                supplied |= {value.name: (slot, value.offset) for value in layout}
                slots += [] if layout else [(binding.source or binding.name, slot)]
                slots += [(binding.sampler, slot)] if binding.sampler else []
        return Hosting(slots, supplied, is_complete=True)


def compare_hosted(problem: Problem, hosting: Hosting, equal_terms: TermTest | None = None) -> Equivalence:
    """Raises a `ValueError` if `hosting` names what the sides lack."""
    is_compiled = [side.module.is_partial for side in problem.sides]
    if not (any(is_compiled) or hosting.slots or hosting.supplied) or not problem.before.function.stage:
        return compare_as_written(problem, equal_terms)
    order = -1 if is_compiled == [True, False] else 1
    source, hosted = (side.copy() for side in problem.sides[::order])
    if external := next((v for v in source.usage.globals if v.type.external and hosted.module.is_partial), None):
        return Equivalence("unknown", f"the planes of the external texture '{external.name}' cannot be mapped")

    supplies = _supplies(source, hosted, hosting)
    doubts = _bind(source, hosted, hosting, supplies)
    is_hlsl = hosted.module.is_from_hlsl
    assumed = direct3d.restore(source, hosted) if is_hlsl and not source.module.is_partial else []
    # A side remembers what it has found in its module, which has changed.
    source, hosted = replace(source), replace(hosted)
    hosted, more = with_supplies(source, hosted, supplies, hosting.counted)
    assumed += more
    if is_compiled == [False, True]:
        if source.function.subgroup_size and not hosted.function.subgroup_size:
            source.function.subgroup_size = None
            assumed.append("the pipeline asks for the source's subgroup size")
        source, more = with_stage_conversions(source, hosted, supplies)
        assumed += more

    before, after = (source, hosted)[::order]
    problem = replace(problem, before=before, after=after, is_folded=is_hlsl)
    if is_hlsl and is_compiled == [False, True]:
        problem = replace(problem, device=problem.device | direct3d.DEVICE)
        if difference := next(interface_differences(problem), None):
            return Equivalence("unknown", f"{difference}, but DXC's SPIR-V need not have Direct3D's interface")
    result = compare_as_written(problem, equal_terms)
    if result.verdict != "equivalent" and doubts and not hosting.is_complete:
        return Equivalence("unknown", "; ".join(doubts))
    return replace(result, assumptions=(*result.assumptions, *assumed)) if result.verdict != "unknown" else result


def as_hosted(source: Side, hosted: Side, hosting: Hosting) -> tuple[Side, list[str]]:
    """A copy of compiled code with its source's bindings and what the host supplies, and what that assumes."""
    source, hosted = source.copy(), hosted.copy()
    supplies = _supplies(source, hosted, hosting)
    _bind(source, hosted, hosting, supplies)
    return with_supplies(replace(source), replace(hosted), supplies, hosting.counted)


def with_counts(side: Side) -> tuple[Side, list[str]]:
    """Compiled code that knows its added uniforms for the counts of binding arrays, and what that assumes."""
    if not side.module.is_partial or all(variable.elements != 0 for variable in side.module.globals):
        return side, []
    side = side.copy()
    supplies: Supplies = {}
    for buffer in side.module.globals:
        if buffer.name == UNIFORMS_BUFFER and buffer.space == "uniform":
            layout = _usual_layout(side, buffer)
            supplies[buffer] = {name: offset for name, offset in layout.items() if name.endswith("_count")}
    return with_supplies(side, side, supplies)


def _bind(source: Side, hosted: Side, hosting: Hosting, supplies: Supplies) -> list[str]:
    """Gives each resource of `hosted` the key of the one that it stands for, and says where that is in doubt."""
    resources = [variable for variable in hosted.usage.globals if _kind(variable)]
    originals = [_original(source, hosted, variable, hosting, variable in supplies) for variable in resources]
    part_bindings(source.usage.globals)
    doubts = []
    for variable, original in zip(resources, originals, strict=True):
        where = " at {}:{}".format(*variable.binding) if variable.binding else ""
        namesake = _namesake(source, variable) if hosted.module.is_partial and not hosting.slots else None
        if namesake and namesake is not original:
            doubts.append(f"'{namesake.name}' may be{where}, which 'bindings' would say")
        elif not original and variable not in supplies:
            doubts.append(f"the {_kind(variable)} resource '{variable.name}'{where} needs 'bindings' or 'supplied'")
        elif original and not hosted.module.is_from_hlsl and _is_left_to_host(variable.type, original.type):
            doubts.append(f"'{original.name}' may be bound as {variable.type}")
        # The key of a resource is its binding, or else its space and name.
        if original:
            variable.binding, variable.space, variable.name = original.binding, original.space, original.name
            if hosted.module.is_partial and _may_widen(variable.type, original.type):
                variable.type = original.type
        else:
            variable.binding, variable.name = None, f"{variable.name}'"
    return doubts


def _is_left_to_host(mine: Type, theirs: Type) -> bool:
    """SPIR-V has no format with blue first, and need not say that an image holds depths."""
    is_depth = [isinstance(type, Texture) and type.depth for type in (mine, theirs)]
    return theirs.format == _BGRA != mine.format or is_depth == [False, True]


def _may_widen(mine: Type, theirs: Type) -> bool:
    """A storage image that was read from SPIR-V has only the access that its uses need."""
    if not (isinstance(mine, Texture) and isinstance(theirs, Texture)):
        return False
    return theirs.access in ("read_write", "atomic") and (mine.family, mine.format) == (theirs.family, theirs.format)


def _kind(variable: Global) -> str | None:
    """Resources of different kinds may share a slot, as Direct3D's do."""
    if isinstance(variable.type, Handle):
        return "sampler" if isinstance(variable.type, Sampler) else "texture"
    return {"storage": "storage", "uniform": "uniform", "immediate": "uniform"}.get(variable.space)


def _namesake(source: Side, variable: Global) -> Global | None:
    """Compilers keep a resource's name, or add to it. That proves nothing, but shows that it may have been moved."""
    if not variable.binding:
        return None
    name = f"{variable.name}_"
    alike = [v for v in source.usage.globals if _kind(v) == _kind(variable) and name.startswith(f"{v.name}_")]
    return max(alike, key=lambda one: len(one.name or ""), default=None)


def _letters(name: str | None) -> str:
    """A target may reserve names with two underscores."""
    return (name or "").replace("_", "")


def _is_called(variable: Global, resource: Resource) -> bool:
    return resource in (variable.binding, variable.name) or resource == variable.space == "immediate"


def _original(source: Side, hosted: Side, variable: Global, hosting: Hosting, is_added: bool) -> Global | None:
    """The resource of the source that the host binds to this one."""
    is_split = _kind(variable) == "sampler" and variable.binding in hosted.module.split_samplers

    def is_there(original: Global) -> bool:
        group = original.binding[0] if original.binding else 0
        moved = [(group, to) if isinstance(to, int) else to for at, to in hosting.slots if _is_called(original, at)]
        if slots := moved or [*filter(None, [original.binding])]:
            apart = [(group, at + SAMPLER_OFFSET) for group, at in slots if is_split]
            return not is_added and variable.binding in (*slots, *apart)
        return variable.space == "immediate" or _letters(variable.name) == _letters(f"{original.name}{_BLOCK}")

    found = [one for one in source.module.globals if _kind(one) == _kind(variable) and is_there(one)]
    # Entry points may use one binding for different variables, and immediate data may take a slot that looks free.
    return max(
        found,
        key=lambda one: (one in source.function.static_uses, not one.binding, one.type.access == variable.type.access),
        default=None,
    )


def _supplies(source: Side, hosted: Side, hosting: Hosting) -> Supplies:
    buffers = [variable for variable in hosted.module.globals if _kind(variable) == "uniform"]
    supplies: Supplies = {}
    for name, (where, offset) in hosting.supplied.items():
        found = [variable for variable in buffers if _is_called(variable, where)]
        if not (found or hosting.is_complete):
            raise ValueError(f"'{name}' is supplied in {where!r}, which is no uniform buffer or immediate data")
        if not is_value(source, name):
            raise ValueError(f"{name!r} is no value that a host supplies")
        for variable in found:
            supplies.setdefault(variable, {})[name] = offset
    for variable in () if hosting.is_complete or source.module.is_partial else buffers:
        is_taken = any(each.name == UNIFORMS_BUFFER for each in source.module.globals)
        is_ours = variable.name in (UNIFORMS_BUFFER, UNIFORMS_BUFFER + _BLOCK) and not is_taken
        if is_ours and variable not in supplies and (layout := _usual_layout(source, variable)):
            supplies[variable] = layout
    return supplies


def _usual_layout(source: Side, buffer: Global) -> dict[str, int]:
    """Of the uniforms that retint adds. Their names say it, but HLSL has only words."""
    type = buffer.store
    while isinstance(type, Struct) and type.count == 1 and isinstance(type.child(), Struct):
        type = type.child()
    members = type.members if isinstance(type, Struct) else ()
    if members and all(is_value(source, member.name) for member in members):
        return {member.name: member.offset for member in members}
    if source.function.stage == "compute":
        return {"num_workgroups": 0}
    if sum(entry.stage != "fragment" for entry in source.module.entry_points) > 1:
        return {}
    names = [DRAW_OFFSETS[port.builtin] for port in input_ports(source.function) if port.builtin in DRAW_OFFSETS]
    return {name: 4 * number for number, name in enumerate(names)}
