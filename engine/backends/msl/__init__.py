"""The Metal Shading Language, version 2.3 and later."""

from __future__ import annotations

from collections.abc import Iterator

from ...diagnostics import Diagnostic
from ...ir import Const, Global, Module
from ...ir.types import Pointer, Sampler, Texture
from ...options import Options
from ...transforms.added_uniforms import GatherAddedUniforms
from ...transforms.entry_point_io import CanonicalizeEntryPointIO
from ...transforms.external_textures import MultiplanarExternalTexture
from ...transforms.manager import DataMap, Transform
from ...transforms.pointer_parameters import DirectVariableAccess
from ...transforms.preserve_padding import PreservePadding
from ...transforms.sampling_ranges import ClampSamplingArguments
from ...transforms.uniform_loads import DecomposeUniformLoads
from ...transforms.words import DecomposeToWords
from ..bindings import assign_slots, report_bindings
from ..target import Output, Target
from .buffer_sizes import ArrayLengthFromBufferSizes
from .entry_points import MetalPrinter

VERSIONS = ("2.3", "2.4", "3.0", "3.1", "3.2", "4.0")


class ReferenceParameters(DirectVariableAccess):
    """Leaves only pointers into the `function` space, which are printed as references.

    A `float3&` cannot refer to a packed member, so if a callee takes a pointer to a `vec3`, it gets whole variables.
    """

    def apply(self, module: Module, data: DataMap) -> None:
        types = (param.type for function in module.functions for param in function.params)
        takes_vec3 = any(
            isinstance(type, Pointer) and type.space == "function" and type.store.lanes == 3 for type in types
        )
        DirectVariableAccess((*self.spaces, "function") if takes_vec3 else self.spaces).apply(module, data)


def _lowering(options: Options) -> list[Transform]:
    if options.msl_version not in VERSIONS:
        raise ValueError(f"unknown msl_version {options.msl_version!r}: choose from {', '.join(VERSIONS)}")
    return [
        MultiplanarExternalTexture(),
        ClampSamplingArguments(),
        ReferenceParameters(),
        DecomposeToWords(),
        DecomposeUniformLoads(),
        PreservePadding(),
        ArrayLengthFromBufferSizes(),
        GatherAddedUniforms("retint_buffer_sizes"),
        CanonicalizeEntryPointIO("structs"),
    ]


def _argument_table(variable: Global) -> str:
    """Metal numbers each kind of resource apart. The kind is also the attribute that takes the number."""
    return (
        "texture"
        if isinstance(variable.type, Texture)
        else "sampler"
        if isinstance(variable.type, Sampler)
        else "buffer"
    )


def _emit(module: Module, options: Options, data: DataMap) -> Output[str]:
    slots = assign_slots(module, data, options.bindings, _argument_table, preferred=lambda variable: None)
    attributes = {variable: f"{_argument_table(variable)}({number})" for variable, (_, number) in slots.items()}
    printer = MetalPrinter(module, attributes)
    code = printer.file()
    bindings = report_bindings(module, data, slots, printer.name_of, spaces=False)
    for name, binding in printer.workgroup_bindings.items():
        bindings[name].append(binding)
    return Output(code, printer.entry_point_names(), bindings, list(_subgroup_size_warnings(module)))


def _subgroup_size_warnings(module: Module) -> Iterator[Diagnostic]:
    for entry in module.entry_points:
        if isinstance(size := entry.subgroup_size, Const):
            advice = f"check that the pipeline's threadExecutionWidth is {size.data}"
            yield module.source.diagnostic("warning", f"Metal cannot choose the subgroup size: {advice}", entry.span)


TARGET = Target("msl", _lowering, _emit)
