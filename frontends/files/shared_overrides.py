"""The overrides that a project's file gives, and which of them a module takes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from retint.engine.ir import Override


class SharedOverride(str):
    """The name or id of an override in a project's file. Unlike a flag's, it is for those shaders that declare it."""

    depth = 0
    """How many layers, a target's table and the flags, lie over the one that gave its value."""

    def __repr__(self) -> str:
        """So that a cache's key tells it from a flag's."""
        return f"SharedOverride({str(self)!r}, {self.depth})"


def laid_over(upper: Mapping[Any, float], lower: Mapping[SharedOverride, float]) -> dict[Any, float]:
    """Only a module can tell that a name and an id are of one override, so each key says how deep it lies."""
    below = {}
    for key, value in lower.items():
        lowered = SharedOverride(key)
        lowered.depth = 0 if key in upper else key.depth + 1
        below[lowered] = value
    return {**below, **upper}


def overrides_for(declared: Iterable[Override], overrides: Mapping[Any, float]) -> dict[str | int, float]:
    """Without the project's that are for other shaders, or that a layer above gives under their other key."""
    depths = {str(key): key.depth if isinstance(key, SharedOverride) else 0 for key in overrides}
    taken: set[str] = set()
    for override in declared if overrides else ():
        keys = [str(key) for key in (override.name, override.id) if key is not None and str(key) in depths]
        if override.settable:
            taken.update(key for key in keys if all(depths[key] <= depths[other] for other in keys))
    return {key: value for key, value in overrides.items() if key in taken or not isinstance(key, SharedOverride)}
