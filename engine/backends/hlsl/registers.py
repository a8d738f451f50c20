"""The register of each resource."""

from __future__ import annotations

import math
from itertools import count

from ...analysis.uses import globals_by_function
from ...ir import Global, Module
from ...ir.types import Sampler
from ...options import Chosen
from ...transforms.external_textures import without_externals
from ...transforms.manager import DataMap
from ...transforms.remap_bindings import as_pair, chosen_slot
from ...transforms.single_entry_point import Declared
from ...transforms.words import UNIFORM_SPACES
from ..bindings import Slots, assign_slots, identity
from .interface import colour_targets


def register_class(variable: Global) -> str | None:
    type = variable.type
    if type.access and type.space in ("storage", "handle"):
        return "u" if type.is_writable else "t"
    return "s" if isinstance(type, Sampler) else "b" if variable.space in UNIFORM_SPACES else None


def assign_registers(module: Module, data: DataMap, chosen: Chosen) -> Slots:
    """A binding array takes a range of registers. If that would hold another resource, it gets a space of its own."""
    if all(variable.elements is None for variable in module.globals):
        return assign_slots(module, data, chosen, register_class)
    declared = [each for each in without_externals(Declared.of(module, data).globals) if register_class(each)]
    spaces = count(1 + max(as_pair(slot)[0] for slot in (*chosen.values(), *(each.binding or 0 for each in declared))))
    # What the compiler adds takes the lowest free registers of space 0.
    added = {"b", *(register_class(each) for each in declared if not each.binding)}
    moved = {}
    for array in declared:
        if array.elements is not None and array.binding:
            is_crowded = array.binding[0] == 0 and register_class(array) in added
            if is_crowded or any(_is_within(each, each.binding, array, array.binding) for each in declared):
                moved[identity(array)] = next(spaces), array.binding[1]
    slots = assign_slots(module, data, chosen, register_class, lambda each: moved.get(identity(each), each.binding))
    _refuse_overlaps(module, slots)
    return slots


def _is_within(other: Global, slot: tuple[int, int] | None, array: Global, start: tuple[int, int]) -> bool:
    if other is array or not slot or slot[0] != start[0] or register_class(other) != register_class(array):
        return False
    return 0 <= slot[1] - start[1] < (array.elements or math.inf)


def _refuse_overlaps(module: Module, slots: Slots) -> None:
    for array, start in slots.items():
        for other, slot in slots.items() if array.elements is not None else ():
            if _is_within(other, slot, array, start):
                message = f"'{other.name}' is given a register within those of the binding array '{array.name}'"
                raise module.source.error(message, other.span or array.span)


def has_spaces(slots: Slots) -> bool:
    return any(space for space, _ in slots.values())


def under_colour_targets(module: Module, slots: Slots) -> list[Global]:
    """The resources whose `u` register shader model 5.0 gives to a colour output of a shader that uses them."""
    entries = [entry for entry in module.entry_points if colour_targets(entry)]
    used = globals_by_function(module) if entries else {}
    return [
        variable
        for variable, (_, number) in slots.items()
        if register_class(variable) == "u"
        and any(variable in used[entry] and number < colour_targets(entry) for entry in entries)
    ]


def move_past_colour_targets(module: Module, slots: Slots, chosen: Chosen) -> None:
    """Gives each of those the lowest free register after the targets, unless the user chose its slot.

    Code with register spaces is for Direct3D 12 alone, which numbers the two apart.
    """
    if has_spaces(slots) or any(variable.elements is not None for variable in slots):
        return
    taken = {slot for variable, slot in slots.items() if register_class(variable) == "u"}
    numbers = count(max(map(colour_targets, module.entry_points), default=0))
    for variable in sorted(under_colour_targets(module, slots), key=slots.__getitem__):
        if not chosen_slot(chosen, variable, None):
            slots[variable] = next((0, number) for number in numbers if (0, number) not in taken)
