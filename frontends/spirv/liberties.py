"""Notes where a module is read as doing more than it says. That suits compiling, but must not pass for a proof."""

from __future__ import annotations

from collections.abc import Collection

from retint.engine.diagnostics import Span
from retint.engine.ir import Liberty, Module
from retint.engine.spirv.grammar import MEMORY_MODELS

from .sections import Sections

KINDS = {"Workgroup": "WorkgroupMemory", "StorageBuffer": "UniformMemory", "UniformConstant": "ImageMemory"}
"""What a barrier calls the memory of each storage class that invocations share."""

IN_BOUNDS = "each pointer into a buffer that is declared in bounds is so"
"""The promise of `OpInBoundsAccessChain`. Vulkan does not say that robust access holds where it is broken."""

_PRECISE = "RelaxedPrecision changes no value"
_VISIBLE = "a barrier shows each store to other invocations, though the module does not ask for that"
_PROMISES = {
    **dict.fromkeys(("NoSignedWrap", "NoUnsignedWrap"), "no integer wraps round that is declared not to"),
    **dict.fromkeys(("Uniform", "UniformId"), "each value that is declared uniform is so"),
}


class Liberties:
    def __init__(self, module: Module, sections: Sections) -> None:
        self._module = module
        self._sections = sections
        self._has_vulkan_model = sections.memory_model == MEMORY_MODELS["Vulkan"]
        self.coarse: set[int] = set()
        """The storage images whose format holds no more than relaxed precision does."""
        self._fences: dict[str, bool] = {}
        """For each kind of memory that a barrier orders: whether they all make stores available and visible."""
        self._written: set[int] = set()
        self._unordered: dict[tuple[int, str, bool], Span | None] = {}
        """The first access to a variable of a kind that no barrier orders, or with True, only one that does that."""

    def take(self, assumption: str, span: Span | None, bears_on_safety: bool = False) -> None:
        taken = self._module.liberties
        if all((one.assumption, one.bears_on_safety) != (assumption, bears_on_safety) for one in taken):
            taken.append(Liberty(assumption, span, bears_on_safety))

    def assume(self, assumption: str) -> None:
        """For what stands in the way of no verdict."""
        if assumption not in self._module.assumptions:
            self._module.assumptions.append(assumption)

    def fence(self, kind: str, semantics: Collection[str]) -> None:
        self._fences[kind] = self._fences.get(kind, True) and {"MakeAvailable", "MakeVisible"}.issubset(semantics)

    def access(
        self,
        variable: int,
        storage: str,
        writes: bool,
        marks: Collection[str],
        span: Span | None,
        is_atomic: bool = False,
    ) -> None:
        """`marks` are the decorations of the memory and the operands of the access. WGSL's barriers need none."""
        if (forbidden := "NonWritable" if writes else "NonReadable") in marks:
            self.take(f"{forbidden} has no effect", span, bears_on_safety=True)
        if writes:
            self._written.add(variable)
        if is_atomic:
            return
        if not self._has_vulkan_model:
            if storage != "Workgroup" and "Coherent" not in marks:
                self._unordered.setdefault((variable, KINDS[storage], False), span)
        elif "NonPrivatePointer" not in marks:
            self._unordered.setdefault((variable, KINDS[storage], False), span)
        elif ("MakePointerAvailable" if writes else "MakePointerVisible") not in marks:
            self._unordered.setdefault((variable, KINDS[storage], True), span)

    def finish(self) -> None:
        for (variable, kind, is_left_to_fences), span in self._unordered.items():
            if variable not in self._written or kind not in self._fences or (is_left_to_fences and self._fences[kind]):
                continue
            # Direct3D's barriers need no mark within a workgroup, and DXC adds none.
            if self._sections.is_from_hlsl and not self._has_vulkan_model:
                self.assume(_VISIBLE)
            else:
                self.take(_VISIBLE, span, bears_on_safety=kind == "WorkgroupMemory")
        for name, promise in _PROMISES.items():
            for inst in self._sections.hints[name].values():
                self.take(promise, inst.span, bears_on_safety=True)
        for inst in self._sections.promises:
            self.take("each loop and function keeps what its controls promise", inst.span, bears_on_safety=True)
        for target, inst in self._sections.hints["RelaxedPrecision"].items():
            if target not in self.coarse:
                self.take(_PRECISE, inst.span)
                self.assume(_PRECISE)
