"""Gives each resource its slot in a target, and reports where it is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count

from ..analysis.uses import globals_by_function
from ..ir import Global, Module
from ..ir.module import UNIFORMS_BUFFER
from ..ir.types import Handle, Sampler, Texture
from ..options import Chosen
from ..transforms.added_uniforms import (
    OPAQUE_BUFFER,
    SIZES_BUFFER,
    VERTEX_BUFFER_PREFIX,
    AddedLayouts,
    Field,
)
from ..transforms.external_textures import without_externals
from ..transforms.manager import DataMap
from ..transforms.remap_bindings import chosen_slot
from ..transforms.single_entry_point import Declared
from .target import Binding, Requirement

Slots = dict[Global, tuple[int, int]]
"""The space and the number of each resource."""

_ADDED_BUFFERS = (UNIFORMS_BUFFER, SIZES_BUFFER, OPAQUE_BUFFER)
_MEANINGS = {
    "min_depth": "the lesser end of the viewport's depth range",
    "max_depth": "the greater end of the viewport's depth range",
    "first_vertex": "the draw's first or base vertex",
    "first_instance": "the draw's first instance",
    "draw_index": "the number of the draw, which must then be issued by itself",
    "zero": "always 0",
    "num_workgroups": "the size of the dispatch",
}
_OF_RESOURCES = {"count": "how many elements are bound, at least 1", "size": "how many bytes are bound"}


def resource_kind(variable: Global) -> str | None:
    """The `kind` of its `Binding`; None for a variable that the host does not bind."""
    if isinstance(variable.type, Handle):
        return variable.type.resource
    return variable.space if variable.space in ("uniform", "storage", "immediate") else None


def identity(variable: Global) -> tuple[object, ...]:
    """What a resource has in common with its declaration, and with any variable that a transform puts in its place."""
    return variable.name, variable.binding or variable.space


def assign_slots(
    module: Module,
    data: DataMap,
    chosen: Chosen,
    namespace: Callable[[Global], str | None],
    preferred: Callable[[Global], tuple[int, int] | None] = lambda variable: variable.binding,
) -> Slots:
    """The user's choice for each resource, or else the `preferred` slot, or else the lowest free number in space 0.

    Slots clash only within a `namespace`, and a resource in none takes no slot. Resources that went with other entry
    points keep their slots free, so that stages compiled apart agree.
    """
    if chosen:
        _warn_of_unknown_keys(module, [*Declared.of(module, data).globals, *module.globals], chosen)
    present = {
        variable: kind for variable in module.globals if resource_kind(variable) and (kind := namespace(variable))
    }
    if not present:
        return {}
    # The module's own come first and in its order, and then what the compiler added for this entry point alone.
    still_here = {identity(variable): variable for variable in present}
    declared = [still_here.get(identity(each), each) for each in without_externals(Declared.of(module, data).globals)]
    kinds = {variable: kind for variable in declared if resource_kind(variable) and (kind := namespace(variable))}
    kinds |= present

    slots = {variable: slot for variable in kinds if (slot := chosen_slot(chosen, variable, preferred(variable)))}
    taken = {(kinds[variable], slot) for variable, slot in slots.items()}
    if module.is_from_spirv and len(taken) < len(slots):
        _part_registers(module, slots, kinds, taken, chosen)
    free = {kind: count() for kind in kinds.values()}
    shared: dict[object, tuple[int, int]] = {}
    for variable in sorted(kinds, key=lambda each: (each.binding is None, each.binding or (0, 0))):
        if variable not in slots:
            # Variables of different entry points may have one binding, and then have one slot.
            kind = kinds[variable]
            key = (kind, variable.binding or variable)
            if key not in shared:
                shared[key] = next((0, number) for number in free[kind] if (kind, (0, number)) not in taken)
            slots[variable] = shared[key]
    slots = {variable: slots[variable] for variable in present}
    if len({(kinds[variable], slot) for variable, slot in slots.items()}) < len(slots):
        _refuse_clashes(module, slots, kinds)
    return slots


def _part_registers(
    module: Module,
    slots: Slots,
    kinds: Mapping[Global, str],
    taken: set[tuple[str, tuple[int, int]]],
    chosen: Chosen,
) -> None:
    """DXC gives `b0` and `u0` one binding. A uniform buffer that shares its slot so moves to the next free one."""
    used = globals_by_function(module)
    for entry in module.entry_points:
        placed = [variable for variable in used[entry] if variable in slots]
        others = {(kinds[each], slots[each]): each for each in placed if each.space != "uniform"}
        for variable in placed:
            kind, (group, first) = kinds[variable], slots[variable]
            other = others.get((kind, (group, first)))
            if other and variable.space == "uniform" and variable.name not in chosen:
                slot = slots[variable] = next((group, n) for n in count(first) if (kind, (group, n)) not in taken)
                taken.add((kind, slot))
                message = f"'{variable.name}' has the binding of '{other.name}', so it is given binding {slot[1]}"
                module.warnings.append(module.source.diagnostic("warning", message, variable.span))


def _warn_of_unknown_keys(module: Module, variables: list[Global], keys: Iterable[tuple[int, int] | str]) -> None:
    """A key for another entry point or target is no mistake, since one table may serve them all."""
    resources = [variable for variable in variables if resource_kind(variable)]
    names = [*_ADDED_BUFFERS, *(variable.name or "" for variable in resources)]
    samplers = [variable.name for variable in resources if isinstance(variable.type, Sampler)]
    for variable in resources:
        if isinstance(variable.type, Texture):
            suffixes = [*samplers, *(("plane1", "params") if variable.type.external else ())]
            names += [f"{variable.name}_{suffix}" for suffix in suffixes]
    known = {*names, *(variable.binding for variable in resources)}
    for key in keys:
        if key in known or str(key).startswith(VERTEX_BUFFER_PREFIX):
            continue
        if isinstance(key, str):
            from difflib import get_close_matches

            what = repr(key) + "".join(f" (did you mean {near!r}?)" for near in get_close_matches(key, names, 1))
        else:
            what = "@group({}) @binding({})".format(*key)
        message = f"a slot is given for {what}, but the module has no such resource"
        module.warnings.append(module.source.diagnostic("warning", message, None))


def _refuse_clashes(module: Module, slots: Slots, kinds: Mapping[Global, str]) -> None:
    used = globals_by_function(module)
    for entry in module.entry_points:
        holders: dict[object, Global] = {}
        for variable, slot in slots.items():
            if (
                variable in used[entry]
                and (other := holders.setdefault((kinds[variable], slot), variable)) is not variable
            ):
                message = (
                    f"'{other.name}' and '{variable.name}' are both given slot {slot[1]}, and '{entry.name}' uses both"
                )
                raise module.source.error(message, variable.span)


def report_bindings(
    module: Module, data: DataMap, slots: Slots, emitted_name: Callable[[Global], str], spaces: bool
) -> dict[str, list[Binding]]:
    """The resources that each entry point uses. `spaces` says whether the target has register spaces or sets."""
    layouts = data.ensure(AddedLayouts).of
    bindings = {}
    for variable in module.globals:
        if kind := resource_kind(variable):
            space, slot = slots.get(variable, (None, None))
            sized = variable.binding is None and variable.space != "handle"
            bindings[variable] = Binding(
                variable.name or "",
                emitted_name(variable),
                kind,
                slot,
                space if spaces else None,
                variable.binding,
                size=variable.store.size if sized else None,
                layout=layouts.get(variable, ()),
                count=variable.elements,
            )
    used = globals_by_function(module) if bindings else {}
    return {
        entry.name: [binding for variable, binding in bindings.items() if variable in used[entry]]
        for entry in module.entry_points
    }


def values_to_supply(bindings: Mapping[str, Sequence[Binding]]) -> list[Requirement]:
    """A requirement for each uniform that the compiler added, from the bindings of each entry point."""

    def describe(field: Field) -> str:
        meaning = _OF_RESOURCES.get(field.name.rpartition("_")[2]) if field.resource else _MEANINGS.get(field.name)
        return f"{field.name} ({meaning})" if meaning else field.name

    return [
        Requirement(
            "state",
            binding.name,
            f"the host supplies {', '.join(map(describe, binding.layout))}, as its binding lays out",
            entry_point=entry_point,
        )
        for entry_point, used in bindings.items()
        for binding in used
        if binding.layout
    ]
