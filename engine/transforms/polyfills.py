"""Transforms that select polyfills. They record switches, and the rules behind those apply in saturation."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Literal, TypeAlias, get_args

from ..ir import Module
from .manager import DataMap, Transform

Level: TypeAlias = Literal["none", "clamp", "full"]
"""`clamp` clamps the arguments and calls the target's builtin. `full` uses only shifts and masks."""


@dataclass(frozen=True, kw_only=True)
class _Switches(Transform):
    """Each field is the switch of that name in `rewrite_rules/core`. One that is off leaves the module's as it is."""

    def __post_init__(self) -> None:
        for field in fields(self):
            choices = (False, True) if isinstance(field.default, bool) else get_args(Level)
            if (value := getattr(self, field.name)) not in choices:
                raise ValueError(f"{field.name} must be one of {', '.join(map(repr, choices))}, not {value!r}")

    def apply(self, module: Module, data: DataMap) -> None:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        module.switches.update({name: value for name, value in values.items() if value not in (False, "none")})


@dataclass(frozen=True, kw_only=True)
class BuiltinPolyfill(_Switches):
    """Bans the chosen built-in functions, so that the output spells them in simpler operations."""

    clamp_int: bool = False
    count_leading_zeros: bool = False
    count_trailing_zeros: bool = False
    extract_bits: Level = "none"
    first_leading_bit: bool = False
    first_trailing_bit: bool = False
    insert_bits: Level = "none"
    saturate: bool = False
    texture_sample_base_clamp_to_edge_2d_f32: bool = False


@dataclass(frozen=True, kw_only=True)
class BinaryPolyfill(_Switches):
    """Bans float `%`, and products with a matrix: those become `mul` in HLSL and dot products elsewhere."""

    float_mod: bool = True
    matrix_multiply: bool = True
