"""Tells whatever compiles the module's WGSL not to check uniformity."""

from __future__ import annotations

from ..ir import Module
from ..ir.module import DISABLE_UNIFORMITY_ANALYSIS
from .manager import DataMap, Transform


class DisableUniformityAnalysis(Transform):
    """Makes WGSL output start with `enable chromium_disable_uniformity_analysis;`. Other targets print nothing."""

    def apply(self, module: Module, data: DataMap) -> None:
        if DISABLE_UNIFORMITY_ANALYSIS not in module.enables:
            module.enables.append(DISABLE_UNIFORMITY_ANALYSIS)
