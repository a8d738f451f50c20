"""SPIR-V for Vulkan 1.1 and later, written directly as a binary."""

from __future__ import annotations

from ...ir import Global, Module, Value
from ...ir.types import Member
from ...options import Options
from ...spirv.grammar import VERSIONS
from ...transforms.added_uniforms import OPAQUE_BUFFER, GatherAddedUniforms
from ...transforms.device_checks import Check, LeftToDevice
from ...transforms.entry_point_io import (
    FROM_HOST,
    CanonicalizeEntryPointIO,
    Stage,
    StageVariables,
    depth_range_from_host,
)
from ...transforms.external_textures import MultiplanarExternalTexture
from ...transforms.manager import DataMap, Transform
from ...transforms.pointer_parameters import MODULE_SPACES, DirectVariableAccess
from ...transforms.preserve_padding import PreservePadding
from ...transforms.sampling_ranges import ClampSamplingArguments
from ...transforms.uniform_loads import DecomposeUniformLoads
from ...transforms.zero_init_workgroup import WrittenBeforeRead
from ..bindings import assign_slots, report_bindings, values_to_supply
from ..guarantees import relied_on
from ..overrides import Kept
from ..refusals import RefuseNumbers
from ..target import Output, Target
from ..traits import Trait
from ..workarounds import MATRIX_ARGUMENTS
from .fitting_loops import CopyFittingLoops
from .guarantees import GUARANTEES
from .requirements import Std140NotingGrowth, requirements
from .shuffles import GuardShuffles
from .subgroup_matrices import MatrixArraysAsWords
from .uniform_vectors import GroupUniformScalars
from .writer import ModuleWriter


class VulkanEntryPointIO(CanonicalizeEntryPointIO):
    """Also writes the point size, which WebGPU fixes at 1 and Vulkan needs for drawing points.

    f16 passes as f32, since many devices with f16 lack `storageInputOutput16`.
    """

    def __init__(self, clamps_depth: bool) -> None:
        super().__init__("globals", widen_f16=True, depth_range=depth_range_from_host if clamps_depth else None)

    def read(self, stage: Stage, member: Member) -> Value:
        return stage.input(member) if member.io and member.io.builtin in FROM_HOST else super().read(stage, member)

    def finish(self, stage: Stage) -> None:
        stage.give_point_size()


def _lowering(options: Options) -> list[Transform]:
    return [
        RefuseNumbers("SPIR-V"),
        MultiplanarExternalTexture(),
        # wgpu and several drivers fail on a texture or sampler that is a parameter.
        DirectVariableAccess((*MODULE_SPACES, "function"), handles=True),
        ClampSamplingArguments(layers=False),
        *([GuardShuffles()] if options["robustness"] else []),
        DecomposeUniformLoads(),
        MatrixArraysAsWords(),
        Std140NotingGrowth(),
        *([GroupUniformScalars()] if options["optimise"] else []),
        *([CopyFittingLoops()] if options["optimise"] else []),
        PreservePadding(),
        VulkanEntryPointIO(options["depth_clamping"]),
        GatherAddedUniforms(),
    ]


def _namespace(variable: Global) -> str | None:
    return "descriptor" if variable.space in ("uniform", "storage", "handle") else None


def _emit(module: Module, options: Options, data: DataMap) -> Output[bytes]:
    slots = assign_slots(module, data, options["bindings"], _namespace)
    kept = data.ensure(Kept)
    writer = ModuleWriter(
        module, VERSIONS[options["spirv_version"]], slots, kept, discard_terminates=bool(options["demote_to_helper"])
    )
    writer.layouts.passes_matrices_by_pointer = MATRIX_ARGUMENTS.is_on("spirv", options)
    writer.requirements |= dict.fromkeys(relied_on(GUARANTEES, options, data))
    if Check.workgroup_zero in data.ensure(LeftToDevice):
        # By exclusion, since a later transform may have replaced a variable.
        exempt = data.ensure(WrittenBeforeRead).variables
        writer.interface.zeroed = {each for each in module.globals if each.space == "workgroup"} - exempt
    stage_variables = data.ensure(StageVariables).of
    code = writer.write(stage_variables, options["debug_info"])
    names = {function.name: function.name for function in module.entry_points}
    bindings = report_bindings(module, data, slots, lambda variable: variable.name or "", spaces=True)
    needs = [*requirements(writer, data, slots, stage_variables), *values_to_supply(bindings)]
    return Output(code, names, bindings, requirements=needs, overrides=kept.overrides)


_TRAITS = {
    Trait.partial_operations,
    Trait.partial_bit_fields,
    Trait.other_packing_ties,
    Trait.matrix_operators,
    Trait.no_base_clamp_to_edge,
    Trait.no_byte_packing,
    Trait.no_integer_dot,
    Trait.no_packed_dot,
    Trait.no_saturate,
    Trait.no_scalar_all_any,
    Trait.no_unsigned_abs,
    Trait.reaches_mesa,
    Trait.reaches_vulkan,
}


def _defaults(options: Options) -> Options:
    """Demotion is a required feature of Vulkan 1.3, which SPIR-V 1.6 needs."""
    return {"demote_to_helper": VERSIONS[options["spirv_version"]] < VERSIONS["1.6"]}


TARGET = Target(
    "spirv",
    _lowering,
    _emit,
    _TRAITS,
    _defaults,
    can_specialise=True,
    guarantees=GUARANTEES,
    gathering=(GatherAddedUniforms(OPAQUE_BUFFER),),
)
