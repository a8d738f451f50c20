"""Tells a host what a shader needs: its entry points, bindings and memory layouts."""

from __future__ import annotations

from typing import Unpack

from retint.engine.library_call import library_call
from retint.engine.options import SourceKeywords

from ..files.shared_overrides import overrides_for
from ..languages import Overrides, Shader, module_of
from .describing import describe
from .result import Reflection

__all__ = ["Reflection", "reflect"]


@library_call
def reflect(
    source: Shader,
    *,
    overrides: Overrides | None = None,
    **reading: Unpack[SourceKeywords],
) -> Reflection:
    """The interface of a shader, with its sizes under `overrides`. Raises `CompileError` if it is invalid."""
    module = module_of(source, overrides, reading)
    return describe(module, overrides_for(module.overrides, overrides or {}))
