"""GLSL ES from 3.00, and desktop GLSL from 3.30."""

from __future__ import annotations

from ...ir import Module
from ...options import Options
from ...transforms.device_checks import Check, LeftToDevice
from ...transforms.external_textures import MultiplanarExternalTexture
from ...transforms.manager import DataMap, Transform
from ...transforms.pointer_parameters import DirectVariableAccess
from ...transforms.preserve_padding import PreservePadding
from ...transforms.sampling_ranges import ClampSamplingArguments
from ...transforms.single_entry_point import Declared
from ...transforms.uniform_loads import DecomposeUniformLoads
from ...transforms.usage import RemoveUnused
from ..guarantees import relied_on
from ..target import Output, Target
from ..text import with_line_directives
from ..traits import Trait
from .binding_arrays import RefuseBindingArrays, SplitBindingArrays
from .guarantees import GUARANTEES
from .indices import arrays_to_hide_constants_from, replace_negative_indices
from .interface import OpenGLEntryPointIO, RequireOneEntryPoint
from .layout import FitUniformBlocks
from .numbers import refuse_numbers
from .old_versions import printer_for
from .requirements import requirements
from .resources import Resources
from .survey import Survey, SurveyModule
from .texture_counts import TextureCountsFromUniforms
from .versions import WEBGL


def _lowering(options: Options) -> list[Transform]:
    version = options["glsl_version"]
    counts = TextureCountsFromUniforms(version)
    return [
        RequireOneEntryPoint(),
        RefuseBindingArrays(),
        refuse_numbers(version),
        MultiplanarExternalTexture(),
        DirectVariableAccess(handles=True),
        FitUniformBlocks(version == WEBGL),
        DecomposeUniformLoads(),
        PreservePadding(),
        # OpenGL clamps the layer itself.
        ClampSamplingArguments(layers=False),
        *([counts] if counts.missing else []),
        OpenGLEntryPointIO(version),
    ]


def _emit(module: Module, options: Options, data: DataMap) -> Output[str]:
    SurveyModule().apply(module, data)  # A user's own pipeline may not have.
    RemoveUnused().apply(module, data)
    if is_unguarded := Check.runtime_index in data.ensure(LeftToDevice):
        replace_negative_indices(module)
    resources = Resources(module, data, options["bindings"])
    [entry] = module.entry_points
    version = data[Survey].version_for(entry.stage, options["glsl_version"])
    printer = printer_for(version)(module, resources, version)
    if is_unguarded:
        printer.hidden_constants = arrays_to_hide_constants_from(resources.values)
    code = with_line_directives(printer, printer.print, by_number=True) if options["debug_info"] else printer.print()
    bindings = resources.report(printer.host_name)
    needed = [*requirements(printer, bindings, data[Declared]), *relied_on(GUARANTEES, options, data)]
    return Output(code, {entry.name: "main"}, {entry.name: bindings}, requirements=needed)


_TRAITS = {
    Trait.partial_operations,
    Trait.partial_bit_fields,
    Trait.other_float_remainder,
    Trait.other_packing_ties,
    Trait.matrix_operators,
    Trait.no_atomic_load_store,
    Trait.no_atomic_sub,
    Trait.no_base_clamp_to_edge,
    Trait.no_byte_packing,
    Trait.no_integer_dot,
    Trait.no_packed_dot,
    Trait.no_saturate,
    Trait.no_scalar_all_any,
    Trait.no_unsigned_abs,
    Trait.no_workgroup_float_atomics,
    Trait.no_wide_bitcast,
    Trait.no_double_bitcast,
    Trait.reaches_mesa,
}

TARGET = Target("glsl", _lowering, _emit, _TRAITS, survey=(SplitBindingArrays(), SurveyModule()), guarantees=GUARANTEES)
