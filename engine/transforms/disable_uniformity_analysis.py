"""Tells whatever compiles the module's WGSL not to check uniformity."""

from __future__ import annotations

from ..ir import Module
from .manager import DataMap, Transform

DIRECTIVE = "chromium_disable_uniformity_analysis"


class DisableUniformityAnalysis(Transform):
    """Makes WGSL output start with `enable chromium_disable_uniformity_analysis;`. Other targets print nothing."""

    def apply(self, module: Module, data: DataMap) -> None:
        if DIRECTIVE not in module.enables:
            module.enables.append(DIRECTIVE)
