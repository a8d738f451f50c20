"""Clamps the arguments of texture sampling that WGSL clamps and a target may not."""

from __future__ import annotations

from ..analysis.uses import running
from ..ir import Builder, Module, Node, Term, Value, ops
from ..ir.types import F32, I32, U32, Sampler
from ..ir.walk import rewrite
from ..semantics.overloads import by_role
from ..verify.contract import Contract
from .editing import TermBuilder
from .manager import DataMap, Transform
from .usage import textures_of

_SAMPLING = ops.builtins_with(ops.SAMPLES | ops.GATHERS)
_BIASED = ops.BUILTINS["textureSampleBias"]
_BIAS_RANGE = (-16.0, 15.989999771118164)
"""The upper end is the f32 nearest to 15.99."""


class ClampSamplingArguments(Transform):
    """Clamps the bias of each sampling call, and with `layers` its array index, which becomes a u32."""

    contract = Contract("results", guards={"bias"})

    def __init__(self, layers: bool = True) -> None:
        self.layers = layers

    def apply(self, module: Module, data: DataMap) -> None:
        if not any(isinstance(variable.type, Sampler) for variable in module.globals):
            return
        if not (running(module, _BIASED) or (self.layers and any(texture.arrayed for texture in textures_of(module)))):
            return

        def change(term: Term) -> Value | None:
            if term.op not in _SAMPLING:
                return None
            builder = TermBuilder(module.terms, origin=term)
            return builder.op(term.op, term.type, *self._clamped(builder, term))

        def expand(builder: Builder, inst: Node) -> None:
            if inst.op in _SAMPLING:
                inst.args = self._clamped(TermBuilder(module.terms, span=builder.span), inst)

        rewrite(module, change=change, expand=expand)

    def _clamped(self, builder: Builder, call: Node) -> tuple[Value, ...]:
        args = by_role(call.op, call.argument_types(), call.args)
        if bias := args.get("bias"):
            args["bias"] = builder.builtin("clamp", F32, bias, *(builder.terms.const(F32, end) for end in _BIAS_RANGE))
        if self.layers and (layer := args.get("array_index")):
            args["array_index"] = _existing_layer(builder, args["texture"], layer)
        return tuple(args.values())


def _existing_layer(builder: Builder, texture: Value, layer: Value) -> Value:
    if layer.type is I32:
        layer = builder.binary(ops.MAX, layer, 0)
    last = builder.binary(ops.SUB, builder.builtin("textureNumLayers", U32, texture), 1)
    return builder.binary(ops.MIN, builder.convert(layer, U32), last)
