"""What is used, what declarations depend on, and the removal of what nothing uses."""

from __future__ import annotations

from collections.abc import Iterable

from ..analysis.uses import reachable, values_of
from ..ir import Global, Module, Node, Override, Term, Value
from ..ir.types import Texture
from .manager import DataMap, Transform


def with_dependencies(values: Iterable[Value | None]) -> set[Value]:
    """Those declarations and override-expressions, and all that their operands, sizes and first values mention."""
    found: set[Value] = set()
    pending = list(values)
    while pending:
        value = pending.pop()
        if isinstance(value, Value) and value not in found:
            found.add(value)
            if isinstance(count := value.type.store.count, Override):
                pending.append(count)
            if isinstance(value, Term):
                pending += value.args
            elif isinstance(value, Global):
                pending.append(value.initializer)
            elif isinstance(value, Override):
                pending.append(value.default)
    return found


def operands(module: Module) -> set[Value]:
    """The values that some operation takes. The result of any other instruction is not read."""
    return {arg for node in values_of(*module.functions) if isinstance(node, Node) for arg in node.args}


def textures_of(module: Module) -> list[Texture]:
    """The types of the variables and parameters that are textures."""
    handles = [*module.globals, *[param for function in module.functions for param in function.params]]
    return [handle.type for handle in handles if isinstance(handle.type, Texture)]


class RemoveUnused(Transform):
    """Drops the functions that no entry point calls, and the variables that none uses.

    A module without entry points is a library, and stays whole. So does the interface of each stage.
    With `keep_static_uses`, so do the variables that the source mentions to no effect, as in `_ = &x`.
    """

    def __init__(self, keep_static_uses: bool = False) -> None:
        self.keep_static_uses = keep_static_uses

    def apply(self, module: Module, data: DataMap) -> None:
        if not module.entry_points:
            return
        module.functions = reachable(module, module.entry_points)
        if module.globals:
            used = set(values_of(*module.functions))
            if self.keep_static_uses:
                used.update(*(entry.static_uses for entry in module.entry_points))
            module.globals = [variable for variable in module.globals if variable in used or variable.io]
