"""The driver bugs that a change of layout or control flow avoids. Those that a rewrite of a value avoids are rules."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Literal, TypeAlias

from ..options import Options
from ..options.device import names_in

if TYPE_CHECKING:
    from ..transforms.manager import Transform

Phase: TypeAlias = Literal["before zeroing", "after lowering", "last"]
"""Workgroup memory is retyped before it is zeroed, so that whole words are. The optimiser comes after lowering."""


@dataclass(frozen=True)
class Workaround:
    name: str
    targets: tuple[str, ...]
    vendors: tuple[str, ...]
    """The names in `device` that turn it on."""
    doc: str
    """The device, what it gets wrong, the bug's number at crbug.com, and what is written instead."""
    transforms: tuple[str, ...] = ()
    """Each as `module.Class`, within `engine`. With none, it is part of the target's own lowering or printing."""
    is_always_on: bool = False
    """For every vendor, and for none."""
    phase: Phase = "after lowering"
    settings: Mapping[str, str] = field(default_factory=dict)
    """The options that it is only for."""

    def is_on(self, target: str, options: Options) -> bool:
        if target not in self.targets or not self.settings.items() <= options.items():
            return False
        return self.is_always_on or any(name in self.vendors for name in names_in(options["device"]))

    def load(self) -> list[Transform]:
        places = (path.rsplit(".", 1) for path in self.transforms)
        return [getattr(import_module(f"..{module}", __package__), name)() for module, name in places]


_FXC = {"shader_model": "5.1"}

HALF_TABLES = Workaround(
    "half_tables",
    ("msl",),
    ("intel",),
    "Intel: a constant array or struct at program scope that holds f16 (419804339). It is built in a function.",
)
MATRIX_ARGUMENTS = Workaround(
    "matrix_arguments",
    ("spirv",),
    ("qualcomm",),
    "Qualcomm on Android: an argument that holds a matrix (tint/2045). A pointer to a copy is passed.",
    ("backends.spirv.matrix_arguments.PassMatricesByPointer",),
    phase="last",
)

WORKAROUNDS = (
    Workaround(
        "handle_parameters",
        ("spirv",),
        ("qualcomm", "arm"),
        "Qualcomm, Arm and SwiftShader: a texture or sampler as a parameter (387000529). The callee is copied for each"
        " variable, and is passed only the index into a binding array.",
        is_always_on=True,
    ),
    MATRIX_ARGUMENTS,
    Workaround(
        "uniform_components",
        ("spirv",),
        ("qualcomm",),
        "Qualcomm: a load of one component of a uniform vector (452350626). The whole vector is loaded.",
        ("transforms.vector_loads.LoadWholeUniformVectors",),
        is_always_on=True,
    ),
    Workaround(
        "wide_switches",
        ("spirv",),
        ("img-tec",),
        "Imagination: a switch whose cases, as u32, span 2^31 - 2 or more (443906252). It becomes a chain of ifs in a"
        " switch that has only a default.",
        ("backends.spirv.wide_switches.ChainWideSwitches",),
        phase="last",
    ),
    Workaround(
        "workgroup_bools",
        ("msl",),
        ("amd", "intel"),
        "AMD and Intel: a bool in workgroup memory (42241269). The variable is held as u32.",
        ("backends.msl.bools.WorkgroupBoolsAsWords",),
        phase="before zeroing",
    ),
    HALF_TABLES,
    Workaround(
        "bool_component_stores",
        ("msl",),
        ("intel",),
        "Intel on macOS: a store to a bool vector at a run-time index (540789158). The whole vector is stored, by a"
        " select.",
        ("backends.msl.bools.SelectBoolComponents",),
    ),
    Workaround(
        "workgroup_layout",
        ("hlsl",),
        ("intel",),
        "Intel Gen12, Xe-LPG, Xe2 and Xe3-LPG on Direct3D 12: the layout of writes to workgroup memory (341991439)."
        " Atomics get variables of their own, and the rest become flat arrays of the smallest unit that is accessed.",
        ("backends.hlsl.workgroups.SeparateWorkgroupAtomics", "backends.hlsl.workgroups.FlattenWorkgroupMemory"),
        phase="before zeroing",
    ),
    Workaround(
        "fxc_struct_arrays",
        ("hlsl",),
        (),
        "FXC: a store at a run-time index to an array in a local struct (tint/1206). The array is copied out, changed"
        " and copied back.",
        ("backends.hlsl.fxc.LocalizeStructArrayAssignment",),
        is_always_on=True,
        settings=_FXC,
    ),
    Workaround(
        "fxc_indexed_stores",
        ("hlsl",),
        (),
        "FXC: a store to a component or column at a run-time index (42250349, 42251617). It becomes a switch of plain"
        " stores.",
        ("backends.hlsl.fxc.ExpandIndexedStores",),
        is_always_on=True,
        settings=_FXC,
    ),
    Workaround(
        "fxc_default_switches",
        ("hlsl",),
        (),
        "FXC: a switch that has only a default (tint/1188). It becomes a loop of one round.",
        ("backends.hlsl.fxc.SimplifySwitches",),
        is_always_on=True,
        settings=_FXC,
    ),
    Workaround(
        "array_lengths",
        ("glsl",),
        ("img-tec", "nvidia"),
        "Imagination and NVIDIA: the length() of a run-time array (379805731, 42240914). It is worked out from the"
        " buffer's size, which the host supplies in a uniform.",
        ("backends.glsl.buffer_sizes.ArrayLengthFromUniforms",),
    ),
    Workaround(
        "inner_continues",
        ("glsl",),
        (),
        "Mesa 22.3's OpenGL: a continue in a switch within a switch, after which the loop has skipped a round. It"
        " becomes a flag, which is tested after the inner switch.",
        ("transforms.switch_continues.ContinueAfterInnerSwitches",),
        is_always_on=True,
    ),
    Workaround(
        "uniform_swizzles",
        ("glsl",),
        ("qualcomm",),
        "Qualcomm: a load of some components of a uniform vector (452350626). The vector is copied to a local first.",
        ("transforms.vector_loads.CopyUniformVectors",),
        is_always_on=True,
        phase="last",
    ),
)


def workaround_transforms(target: str, options: Options, phase: Phase) -> list[Transform]:
    """Only these are imported."""
    chosen = (row for row in WORKAROUNDS if row.phase == phase and row.is_on(target, options))
    return [transform for row in chosen for transform in row.load()]
