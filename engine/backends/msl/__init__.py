"""The Metal Shading Language, version 2.0 and later."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ...diagnostics import Diagnostic
from ...ir import Global, Module
from ...ir.types import F16
from ...options import AtLeast, Options
from ...options.vertex_buffers import layouts
from ...transforms.added_uniforms import OPAQUE_BUFFER, SIZES_BUFFER, GatherAddedUniforms
from ...transforms.entry_point_io import CanonicalizeEntryPointIO, depth_range_from_host
from ...transforms.external_textures import MultiplanarExternalTexture
from ...transforms.manager import DataMap, Transform
from ...transforms.pointer_parameters import DirectVariableAccess
from ...transforms.preserve_padding import PreservePadding
from ...transforms.qualifiers import DropQualifiers
from ...transforms.sampling_ranges import ClampSamplingArguments
from ...transforms.subgroup_matrices import refuse_matrices
from ...transforms.uniform_loads import DecomposeUniformLoads
from ..guarantees import relied_on
from ..overrides import Kept
from ..target import Output, Target
from ..text import with_line_directives
from ..traits import Trait
from ..workarounds import HALF_TABLES
from . import slots
from .ballots import mask_ballots
from .buffer_sizes import ArrayLengthForMetal
from .early_tests import DropIgnoredDepth
from .entry_points import MetalPrinter
from .guarantees import GUARANTEES
from .numbers import RefuseForMetal, WorkgroupFloatsAsWords
from .points import EntryPointIOForPoints
from .requirements import requirements
from .subgroup_matrices import EXPRESSIBLE
from .switches import hide_returns_in_cases
from .versions import COHERENT
from .vertex_pulling import PullVertices


class ReferenceParameters(DirectVariableAccess):
    """Leaves only pointers into the `function` space, which are printed as references.

    A `float3&` cannot refer to a packed member, so if a callee takes a pointer to a `vec3`, it gets whole variables.
    """

    def apply(self, module: Module, data: DataMap) -> None:
        types = (param.type for function in module.functions for param in function.params)
        takes_vec3 = any(type.space == "function" and type.store.lanes == 3 for type in types)
        DirectVariableAccess((*self.spaces, "function") if takes_vec3 else self.spaces).apply(module, data)


def _lacks(version: str, module: Module, variable: Global, qualifier: str) -> str | None:
    if qualifier == "volatile" or variable.type.is_handle:
        return f"retint's MSL has no {qualifier} {'textures' if variable.type.is_handle else 'buffers'}"
    rises = isinstance(version, AtLeast) and not module.is_from_spirv
    return None if rises or version >= COHERENT else f"coherent buffers need msl_version {COHERENT}"


def _lowering(options: Options) -> list[Transform]:
    vertex_buffers = options["vertex_buffers"]
    interface = EntryPointIOForPoints if options["point_size"] else CanonicalizeEntryPointIO
    return [
        DropQualifiers(partial(_lacks, options["msl_version"])),
        MultiplanarExternalTexture(),
        ClampSamplingArguments(),
        ReferenceParameters(),
        WorkgroupFloatsAsWords(),
        DecomposeUniformLoads(),
        PreservePadding(),
        ArrayLengthForMetal(),
        *([] if vertex_buffers is None else [PullVertices(layouts(vertex_buffers))]),
        GatherAddedUniforms(SIZES_BUFFER),
        interface("structs", depth_range=depth_range_from_host if options["depth_clamping"] else None),
        DropIgnoredDepth(),
        GatherAddedUniforms(),
    ]


def _emit(module: Module, options: Options, data: DataMap) -> Output[str]:
    refuse_matrices(module, "Metal has only subgroup matrices of 8 by 8, in f32 and f16", EXPRESSIBLE)
    mask_ballots(module)
    hide_returns_in_cases(module)
    plain, grouped = slots.assign(module, options, data)
    kept = data.ensure(Kept)
    printer = MetalPrinter(module, options["msl_version"], plain, grouped, kept)
    if HALF_TABLES.is_on("msl", options):
        printer.built_at_run_time.add(F16)
    code = with_line_directives(printer, printer.file) if options["debug_info"] else printer.file()
    bindings = slots.report(module, data, plain, grouped, printer.name_of)
    for name, buffers in printer.argument_buffers.items():
        bindings[name] += buffers
    for name, allocations in printer.workgroup_bindings.items():
        bindings[name] += allocations
    warnings = list(_subgroup_size_warnings(module, kept))
    needs = [*requirements(printer, plain, bindings), *relied_on(GUARANTEES, options, data)]
    return Output(code, printer.entry_point_names(), bindings, warnings, needs, overrides=kept.overrides)


def _subgroup_size_warnings(module: Module, kept: Kept) -> Iterator[Diagnostic]:
    for entry in module.entry_points:
        if entry.subgroup_size:
            advice = f"check that the pipeline's threadExecutionWidth is {kept.subgroup_size(entry)}"
            yield module.source.diagnostic("warning", f"Metal cannot choose the subgroup size: {advice}", entry.span)


_TRAITS = {
    Trait.partial_operations,
    Trait.partial_bit_fields,
    Trait.undefined_overflow,
    Trait.other_float_remainder,
    Trait.other_packing_ties,
    Trait.matrix_operators,
    Trait.no_base_clamp_to_edge,
    Trait.no_byte_packing,
    Trait.no_integer_dot,
    Trait.no_packed_dot,
    Trait.no_workgroup_float_atomics,
}

TARGET = Target(
    "msl",
    _lowering,
    _emit,
    _TRAITS,
    can_specialise=True,
    guarantees=GUARANTEES,
    gathering=(GatherAddedUniforms(OPAQUE_BUFFER),),
    preparation=(RefuseForMetal(),),
)
