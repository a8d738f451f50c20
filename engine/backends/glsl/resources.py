"""Where OpenGL binds each resource. It has no samplers apart from textures, so each pair in use is one uniform."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import count

from ...ir import Global, Module, Node, Value
from ...ir.types import Sampler, Texture
from ...ir.walk import instructions, values_in
from ...options import Slot
from ...transforms.added_uniforms import AddedUniforms
from ...transforms.manager import DataMap
from ...transforms.remap_bindings import as_pair
from ..bindings import assign_slots, report_bindings, resource_kind
from ..target import Binding

FIRST_VERTEX_UNIT = 16
"""The stages of a program share its texture units. Each is sure of 16, and the vertex stage takes the second 16."""

_NAMESPACES = {"uniform": "uniform", "immediate": "uniform", "storage": "storage", "storage_texture": "image"}

Pair = tuple[Global, Global | None]


def _handles(node: Node) -> Pair | None:
    """The sampled texture that a node uses, and its sampler."""
    texture = sampler = None
    for arg in node.args[:3]:
        if isinstance(arg, Global) and isinstance(arg.type, Texture) and not arg.type.format:
            texture = arg
        elif isinstance(arg, Global) and isinstance(arg.type, Sampler):
            sampler = arg
    return (texture, sampler) if texture else None


def compares(sampler: Value | None) -> bool:
    return sampler is not None and isinstance(sampler.type, Sampler) and sampler.type.comparison


class Resources:
    def __init__(self, module: Module, data: DataMap, chosen: Mapping[tuple[int, int] | str, Slot]) -> None:
        self.module = module
        self.data = data
        self.values = values_in(inst for function in module.functions for inst in instructions(function.body))
        self.plain_uniforms = set(data.ensure(AddedUniforms).named.values())
        """Those that the host sets with `glUniform`."""
        self.combined: dict[Pair, Global] = {}
        """The uniform that stands for each pair."""
        self.uniform_for: dict[Value, Global] = {}
        """Which of those each operation on a sampled texture uses."""
        if any(variable.space == "handle" for variable in module.globals):
            self._combine()
        self.slots = assign_slots(module, data, chosen, self._namespace, self._preferred)
        self._assign_units(chosen)

    def _namespace(self, variable: Global) -> str | None:
        return None if variable in self.plain_uniforms else _NAMESPACES.get(resource_kind(variable) or "")

    @staticmethod
    def _preferred(variable: Global) -> tuple[int, int] | None:
        is_first_group = variable.binding and variable.binding[0] == 0
        return variable.binding if is_first_group and variable.space != "handle" else None

    def _combine(self) -> None:
        uses = [(node, pair) for node in self.values if isinstance(node, Node) and (pair := _handles(node))]
        by_texture: dict[Global, list[Pair]] = {}
        # A use without a sampler borrows one if it can, to spare a unit. `texelFetch` takes no shadow sampler.
        for node, pair in sorted(uses, key=lambda use: (use[1][1] is None, use[0].op.name != "textureLoad")):
            texture, sampler = pair
            known = by_texture.setdefault(texture, [])
            if sampler is None:
                usable = (each for each in known if node.op.name != "textureLoad" or not compares(each[1]))
                pair = next(usable, pair)
            if pair not in self.combined:
                name = f"{texture.name}_{sampler.name}" if sampler else texture.name or ""
                self.combined[pair] = Global(name, "handle", texture.type, span=texture.span)
                known.append(pair)
            self.uniform_for[node] = self.combined[pair]
        order = {variable: position for position, variable in enumerate(self.module.globals)}
        self.combined = dict(sorted(self.combined.items(), key=lambda item: order[item[0][0]]))

    def _assign_units(self, chosen: Mapping[tuple[int, int] | str, Slot]) -> None:
        """A choice by a texture's binding or name goes to its first pair, and one by a pair's name to that pair."""
        holders: dict[int, Global] = {}
        seen: set[Global] = set()
        for (texture, _), uniform in self.combined.items():
            keys = [uniform.name] + ([] if texture in seen else [texture.binding, texture.name])
            seen.add(texture)
            slot = next((chosen[key] for key in keys if key and key in chosen), None)
            if slot is not None and (other := holders.setdefault(as_pair(slot)[1], uniform)) is not uniform:
                message = f"'{other.name}' and '{uniform.name}' are both given texture unit {as_pair(slot)[1]}"
                raise self.module.source.error(message, texture.span)
        units = {uniform: unit for unit, uniform in holders.items()}
        first = FIRST_VERTEX_UNIT if self.module.entry_points[0].stage == "vertex" else 0
        free = (unit for unit in count(first) if unit not in holders)
        for uniform in self.combined.values():
            self.slots[uniform] = 0, units[uniform] if uniform in units else next(free)

    def report(self, emitted_name: Callable[[Global], str]) -> list[Binding]:
        [found] = report_bindings(self.module, self.data, self.slots, emitted_name, spaces=False).values()
        bindings = [
            replace(binding, kind="immediate") if binding.slot is None else binding
            for binding in found
            if binding.kind not in ("texture", "sampler")
        ]
        for (texture, sampler), uniform in self.combined.items():
            kind = "combined_sampler" if sampler else "texture"
            binding = Binding(texture.name or "", emitted_name(uniform), kind, self.slots[uniform][1])
            bindings.append(replace(binding, source=texture.binding, sampler=sampler.binding if sampler else None))
        return bindings
