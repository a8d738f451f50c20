"""Zeroes workgroup memory, which only WGSL promises to start as zero."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce

from ..analysis.uses import globals_by_function
from ..ir import Builder, Const, Function, Global, Module, Override, Type, Value, ops
from ..ir.types import (
    F16,
    FEW_LEAVES,
    U32,
    VOID,
    Array,
    Atomic,
    Buffer,
    Space,
    Struct,
    array,
    atomic,
    nested_types,
    outgrows,
    pointer,
)
from ..verify.contract import Contract
from .byte_access import VIEW
from .device_checks import Check, LeftToDevice
from .editing import builtin_input, count_of
from .manager import DataMap, Transform
from .pointer_parameters import DirectVariableAccess
from .retried_atomics import has_float_atomics
from .words import decompose_to_words

WORKGROUP: tuple[Space, ...] = ("workgroup",)
_FEW_ROUNDS = 16
"""Up to this many stores by each invocation are cheaper unrolled than in a loop."""


@dataclass
class WrittenBeforeRead:
    """Input: the workgroup variables whose first value no invocation can see, and which so need no zeroing."""

    variables: set[Global] = field(default_factory=set)


@dataclass(frozen=True)
class _Cells:
    """Memory that one store for each index zeroes. A step of `path` is a member's number, or an array's length."""

    root: Value
    path: tuple[int | Value, ...]


class ZeroInitWorkgroupMemory(Transform):
    """Starts each compute entry point with stores of zero, shared out among its invocations, and a barrier.

    If that is done `by_device`, it only records which variables need it. With `floats_in_words`, a variable that has a
    float atomic is to be held as words, in which a store of an f16 reads the other half. So it is retyped first.
    """

    def __init__(self, by_device: bool = False, floats_in_words: bool = False) -> None:
        self.by_device = by_device
        self.floats_in_words = floats_in_words
        self.contract = Contract("results", guards=set() if by_device else {"zeros"})

    def apply(self, module: Module, data: DataMap) -> None:
        exempt = (data.get(WrittenBeforeRead) or WrittenBeforeRead()).variables

        def unwritten() -> list[Global]:
            return [each for each in module.globals if each.space == "workgroup" and each not in exempt]

        if self.by_device:
            used = globals_by_function(module)
            if left := [each for each in unwritten() if any(each in used[entry] for entry in module.entry_points)]:
                data.ensure(LeftToDevice)[Check.workgroup_zero] = [*left]
            return
        shared = [each for each in module.globals if self.floats_in_words and each.space == "workgroup"]
        mixed = [each for each in shared if has_float_atomics(module, each) and F16 in nested_types(each.store)]
        if words := [*_sprawling(unwritten()), *mixed]:
            flatten(module, data, dict.fromkeys(words, U32))
        variables = unwritten()
        if not variables:
            return
        used = globals_by_function(module)
        for entry in module.entry_points:
            if mine := [variable for variable in variables if variable in used[entry]]:
                builder = Builder(module.terms, span=entry.span)
                _zero(builder, entry, mine)
                entry.body[:0] = builder.block


def flatten(module: Module, data: DataMap, units: Mapping[Global, Type]) -> None:
    """Makes workgroup variables into arrays of their units, before they are zeroed."""
    DirectVariableAccess(WORKGROUP).apply(module, data)
    before, exempt = module.globals, data.ensure(WrittenBeforeRead).variables
    decompose_to_words(module, data, units)
    # A store of half a word reads the other half.
    pairs = zip(before, module.globals, strict=True)
    exempt |= {new for old, new in pairs if old in exempt and atomic(U32) not in nested_types(new.store)}


def _sprawling(variables: list[Global]) -> list[Global]:
    """Those that had better be words, since there are too many paths through their members to give each a store."""
    sized = [each for each in variables if not isinstance(each.store.count, Override)]
    large = [each for each in sized if each.store.leaves > FEW_LEAVES]
    types = [each.store for each in large]
    return large if outgrows(sum(type.leaves for type in types), *types) else []


def _zero(builder: Builder, entry: Function, variables: list[Global]) -> None:
    by_count: dict[Value, list[_Cells]] = {}
    for variable in variables:
        for root in _typed_views(builder, variable):
            for cells in _cells(builder, root):
                count = _product(builder, [step for step in cells.path if isinstance(step, Value)])
                by_count.setdefault(count, []).append(cells)

    invocation = builtin_input(builder, entry, "local_invocation_index", U32)
    invocations = _product(builder, entry.workgroup_size)
    for count, group in by_count.items():
        if count is invocations:
            _store_zeros(builder, group, invocation)
        elif (
            isinstance(count, Const) and isinstance(invocations, Const) and count.data <= _FEW_ROUNDS * invocations.data
        ):
            _in_fixed_rounds(builder, group, invocation, count.data, invocations.data)
        else:
            with builder.counting(invocation, count, invocations) as index:
                _store_zeros(builder, group, index)
    builder.builtin("workgroupBarrier", VOID)


def _in_fixed_rounds(builder: Builder, group: list[_Cells], invocation: Value, count: int, invocations: int) -> None:
    """Every invocation takes the same rounds, so that a driver can unroll them. Some then take one more cell."""
    rounds, rest = divmod(count, invocations)
    if rounds == 1:
        _store_zeros(builder, group, invocation)
    elif rounds:
        with builder.counting(builder.terms.u32(0), count - rest, invocations) as start:
            _store_zeros(builder, group, builder.binary(ops.ADD, start, invocation))
    if rest:
        with builder.inside(builder.if_(builder.binary(ops.LT, invocation, rest)).then):
            _store_zeros(builder, group, builder.binary(ops.ADD, invocation, count - rest) if rounds else invocation)


def _product(builder: Builder, factors: Sequence[Value]) -> Value:
    """A count, in one form for each value: whether two are the same decides between a store, a test and a loop."""
    known = math.prod(factor.data for factor in factors if isinstance(factor, Const))
    overrides = [builder.convert(factor, U32) for factor in factors if not isinstance(factor, Const)]
    constant = [builder.terms.u32(known & U32.mask)] * (known != 1 or not overrides)
    return reduce(partial(builder.binary, ops.MUL), [*overrides, *constant])


def _typed_views(builder: Builder, variable: Global) -> list[Value]:
    """Pointers that cover the variable. An untyped buffer is seen as words, and perhaps half a word."""
    if not isinstance(variable.store, Buffer):
        return [variable]

    def view(type: Type, offset: int) -> Value:
        return builder.op(VIEW, pointer("workgroup", type), variable, builder.terms.u32(offset))

    size = variable.store.count
    if not isinstance(size, int):
        return [view(array(U32), 0)]
    return [view(array(U32, size // 4), 0)] * (size >= 4) + ([view(F16, size - 2)] if size % 4 else [])


def _cells(builder: Builder, root: Value) -> Iterator[_Cells]:
    def split(type: Type, path: tuple[int | Value, ...]) -> Iterator[_Cells]:
        if isinstance(type, Array):
            # Only the outermost array can lack a constant length.
            length = builder.terms.u32(type.count) if isinstance(type.count, int) else count_of(builder, root)
            yield from split(type.element, (*path, length))
        elif type in mixed and isinstance(type, Struct):
            for number, member in enumerate(type.members):
                yield from split(member.type, (*path, number))
        else:
            yield _Cells(root, path)

    mixed: set[Type] = set()  # The types that are, or hold, an array or atomic
    for inner in nested_types(root.type.store):
        members = inner.members if isinstance(inner, Struct) else ()
        if isinstance(inner, Array | Atomic) or any(member.type in mixed for member in members):
            mixed.add(inner)
    return split(root.type.store, ())


def _store_zeros(builder: Builder, group: list[_Cells], index: Value) -> None:
    """Zeroes cell number `index` of each, counting through nested arrays with the innermost fastest."""
    for cells in group:
        lengths = [step for step in cells.path if isinstance(step, Value)]
        place, depth = cells.root, 0
        for step in cells.path:
            if isinstance(step, int):
                place = builder.index(place, step)
                continue
            position = builder.binary(ops.DIV, index, _product(builder, lengths[depth + 1 :]))
            place = builder.index(place, builder.binary(ops.REM, position, step) if depth else position)
            depth += 1
        if isinstance(place.type.store, Atomic):
            builder.builtin("atomicStore", VOID, place, builder.terms.zero(place.type.store.element))
        else:
            builder.store(place, builder.terms.zero(place.type.store))
