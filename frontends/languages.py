"""Chooses the front end for a shader."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, TypeAlias, Unpack, cast

from retint.engine.diagnostics import CompileError, LineMap
from retint.engine.ir import Module
from retint.engine.library_call import library_call
from retint.engine.options import COMPILING, READING, Reading, SourceKeywords

from . import wgsl
from .files.inputs import is_spirv, read_source
from .wgsl.features import select_features

Shader: TypeAlias = str | bytes | Module
Overrides: TypeAlias = Mapping[str | int, float]


def is_wesl(filename: str, keywords: Mapping[str, object]) -> bool:
    """Whether text is read as WESL. That must be asked for, so that WGSL gets the verdict of a browser."""
    return os.fspath(filename).endswith(".wesl") or any(
        keywords.get(key) is not None for key in ("packages", "defines")
    )


def check_reading(keywords: Mapping[str, object]) -> None:
    """Raises what `parse_module` would for those of the keywords that it takes, whatever the source."""
    select_features(READING.checked(READING.among(keywords)).get("features"))


@library_call
def parse_module(
    source: str | bytes,
    overrides: Mapping[Any, float] | None = None,
    /,
    *,
    filename: str = "<source>",
    line_map: LineMap | None = None,
    **keywords: Unpack[Reading],
) -> Module:
    """Checks WGSL, WESL or SPIR-V. `overrides` are those that it will be given, which may size SPIR-V's types."""
    if isinstance(source, str) or not is_spirv(source):
        try:
            if is_wesl(filename, keywords):
                from .wesl.reading import parse_wesl

                return parse_wesl(read_source(source, filename, line_map), keywords)
            return wgsl.parse_module(source, filename=filename, line_map=line_map, **keywords)
        except CompileError as error:
            from .files.mistaken import with_likely_cause

            raise with_likely_cause(error, source, filename) from None
    from .spirv.reading import read_module

    reading = READING.with_defaults(READING.checked(keywords))
    module = read_module(bytes(source), os.fspath(filename), overrides or {})
    module.is_from_spirv, module.checks_uniformity_later = True, reading["uniformity_analysis"]
    return module


def module_of(shader: Shader, overrides: Mapping[Any, float] | None, reading: SourceKeywords) -> Module:
    """A module needs no `reading`, but that is where a call's misspelt keyword ends up, so it is still checked."""
    COMPILING.checked(COMPILING.among({"overrides": overrides}))
    if not isinstance(shader, Module):
        return parse_module(shader, overrides, **reading)
    READING.checked(cast(Reading, {key: it for key, it in reading.items() if key not in ("filename", "line_map")}))
    return shader
