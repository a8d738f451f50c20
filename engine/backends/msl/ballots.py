"""The bits of a ballot that stand for no invocation, which Metal leaves undefined and WGSL makes zero."""

from __future__ import annotations

from ...analysis.uses import running
from ...ir import Builder, Function, Global, Inst, Module, Value, ops
from ...ir.types import U32, VOID, vector
from ...ir.walk import Substitution
from ...transforms.editing import builtin_input, set_on_entry
from ..text import Spelled

_BALLOT = ops.BUILTINS["subgroupBallot"]
_WORDS = vector(U32, 2)
_VOTES = Spelled("msl.votes", "as_type<uint2>(simd_vote::vote_t(simd_ballot({0})))", ops.CONVERGENT)
_LOW_BITS = Spelled("msl.low_bits", "as_type<uint2>(~0ul >> (64u - {0}))")
"""`(count)`: that many ones, from 1 to 64, as two words."""


def mask_ballots(module: Module) -> None:
    """Makes each `subgroupBallot` Metal's vote, under a mask that the entry point works out.

    It runs after the rules, which may write ballots of their own.
    """
    voting = running(module, _BALLOT)
    if not voting:
        return
    lanes = Global("subgroup_lanes", "private", _WORDS)

    def masked(builder: Builder, inst: Inst) -> Value | None:
        if inst.op is not _BALLOT:
            return None
        votes = builder.binary(ops.AND, builder.inst(_VOTES, _WORDS, *inst.args), builder.load(lanes))
        ballot = builder.construct(inst.type, votes, module.terms.zero(_WORDS))
        builder.inst(ops.DEFINE, VOID, ballot).name = inst.name or "ballot"
        return ballot

    for function in voting:
        Substitution(module.terms).apply(function.body, masked)
    set_on_entry(module, lanes, _mask)


def _mask(builder: Builder, entry: Function) -> Value:
    return builder.op(_LOW_BITS, _WORDS, builtin_input(builder, entry, "subgroup_size", U32))
