"""HLSL 2021 for DXC, and shader model 5.1 for FXC."""

from __future__ import annotations

from ...ir import Module
from ...options import Options
from ...transforms.added_uniforms import OPAQUE_BUFFER, AddedLayouts, GatherAddedUniforms
from ...transforms.external_textures import MultiplanarExternalTexture
from ...transforms.manager import DataMap, Transform
from ...transforms.pointer_parameters import MODULE_SPACES, DirectVariableAccess, specialise
from ...transforms.qualifiers import DropQualifiers
from ...transforms.sampling_ranges import ClampSamplingArguments
from ...transforms.uniform_loads import DecomposeUniformLoads
from ...transforms.words import DecomposeToWords
from ..bindings import identity, report_bindings
from ..guarantees import relied_on
from ..target import Output, Target
from ..text import with_line_directives
from ..traits import Trait
from .foldable import guard_foldable_operands
from .guarantees import GUARANTEES
from .interface import Direct3DEntryPointIO
from .memory import CalculateArrayLength, DecomposeMemoryAccess
from .numbers import refuse_numbers
from .printer import HlslPrinter
from .registers import assign_registers, move_past_colour_targets
from .requirements import requirements
from .shader_models import RequireShaderModel, parse_shader_model

__all__ = ["TARGET", "CalculateArrayLength", "DecomposeMemoryAccess"]


class DirectElementAccess(Transform):
    """Passes an index in place of an element of a binding array, since `NonUniformResourceIndex` belongs at the use."""

    def apply(self, module: Module, data: DataMap) -> None:
        if any(variable.elements is not None and variable.type.is_handle for variable in module.globals):
            specialise(module, lambda type: type.is_handle)


def _lowering(options: Options) -> list[Transform]:
    model = parse_shader_model(options["shader_model"])
    is_fxc = model < (6, 0)
    return [
        RequireShaderModel(model),
        DropQualifiers(lambda module, variable, name: "HLSL has no volatile buffers" if name == "volatile" else None),
        refuse_numbers(model),
        MultiplanarExternalTexture(),
        # FXC cannot write an `inout` argument back through a run-time index, so it gets whole variables.
        DirectVariableAccess((*MODULE_SPACES, "function") if is_fxc else MODULE_SPACES),
        DirectElementAccess(),
        # Direct3D clamps the layer itself.
        ClampSamplingArguments(layers=False),
        Direct3DEntryPointIO(),
        GatherAddedUniforms(),
        DecomposeMemoryAccess(),
        DecomposeUniformLoads(),
    ]


def _emit(module: Module, options: Options, data: DataMap) -> Output[str]:
    slots = assign_registers(module, data, options["bindings"])
    is_fxc = parse_shader_model(options["shader_model"]) < (6, 0)
    if is_fxc:
        move_past_colour_targets(module, slots, options["bindings"])
    guard_foldable_operands(module)
    printer = HlslPrinter(module, slots, is_fxc, data.ensure(AddedLayouts))
    code = with_line_directives(printer, printer.print) if options["debug_info"] else printer.print()
    bindings = report_bindings(module, data, slots, printer.resource_name, spaces=True)
    needs = [*requirements(printer, slots, bindings), *relied_on(GUARANTEES, options, data)]
    return Output(code, printer.entry_point_names(), bindings, requirements=needs)


_TRAITS = {
    Trait.partial_operations,
    Trait.undefined_overflow,
    Trait.other_float_remainder,
    Trait.other_packing_ties,
    Trait.no_atomic_load_store,
    Trait.no_atomic_sub,
    Trait.no_base_clamp_to_edge,
    Trait.no_bit_fields,
    Trait.no_byte_packing,
    Trait.no_unsigned_abs,
    Trait.no_workgroup_float_atomics,
    Trait.no_wide_bitcast,
    Trait.no_double_bitcast,
    Trait.reaches_mesa,
    Trait.reaches_vulkan,
}

_GATHERING = (
    GatherAddedUniforms(OPAQUE_BUFFER),
    DecomposeToWords(lambda variable: identity(variable) == (OPAQUE_BUFFER, "uniform")),
)

TARGET = Target("hlsl", _lowering, _emit, _TRAITS, guarantees=GUARANTEES, gathering=_GATHERING)
