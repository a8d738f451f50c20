"""The module and the function that a run, an audit or a comparison is about."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from retint.engine.ir import Function, Module
from retint.engine.options import SourceKeywords
from retint.engine.transforms.overrides import SubstituteOverrides

from ..files.shared_overrides import overrides_for
from ..languages import Overrides, Shader, module_of
from ..wgsl.problems import one_of, suggestion


def with_overrides(shader: Shader, overrides: Overrides | None, reading: SourceKeywords) -> Module:
    """The values are among the module's assumptions, since a verdict holds only for them."""
    module = module_of(shader, overrides, reading)
    if given := overrides_for(module.overrides, overrides or {}):
        module = SubstituteOverrides(given, keep_unset=True).run(module).module
        stated = (f"the override '{name}' is {str(value).lower()}" for name, value in given.items())
        module.assumptions = [*module.assumptions, *stated]
    return module


def on_device(module: Module, device: Collection[str]) -> Module:
    """Where the device checks no index, a verdict shows that each is in bounds, and needs no promise of that."""
    if not module.liberties or "robust_buffer_access" in device:
        return module
    from ..spirv.liberties import IN_BOUNDS

    return replace(module, liberties=[one for one in module.liberties if one.assumption != IN_BOUNDS])


def find_function(module: Module, entry_point: str | None, function: str | None) -> Function:
    """With neither name, the module's only entry point."""
    if entry_point is not None and function is not None:
        raise ValueError("give 'entry_point' or 'function', not both")
    name = function if entry_point is None else entry_point
    candidates = {found.name: found for found in (module.entry_points if function is None else module.functions)}
    if name is None and len(candidates) == 1:
        return module.entry_points[0]
    if name is None:
        choices = f"name one of {one_of(map(repr, candidates))}" if candidates else "name a function"
        raise module.source.error(f"the module has {len(candidates)} entry points: {choices}")
    if name not in candidates:
        kind = "entry point" if function is None else "function"
        raise module.source.error(f"the module has no {kind} '{name}'{suggestion(name, candidates)}")
    return candidates[name]
