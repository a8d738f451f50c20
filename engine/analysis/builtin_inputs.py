"""The ranges of the built-in inputs that the workgroup size bounds."""

from __future__ import annotations

from collections.abc import Iterable
from math import prod

from ..ir import Const, Function, Global, Param, Term, Value, ops
from ..ir.types import IO, Struct
from .range import Range, tightened


def _interface(value: Value) -> tuple[IO | None, Value]:
    """The attributes of `value` if it is an input, and the parameter or global that it comes from."""
    if isinstance(value, Param):
        return value.io, value
    if isinstance(value, Term):
        whole = value.args[0]
        if value.op is ops.LOAD and isinstance(whole, Global) and whole.space == "input":
            return whole.io, whole
        if value.op is ops.INDEX and isinstance(whole.type, Struct) and isinstance(value.args[1], Const):
            return whole.type.members[value.args[1].data].io, whole
    return None, value


def builtin_range(value: Value, entry_of: dict[Value, Function], entries: Iterable[Function]) -> Range | None:
    """`entry_of` gives the entry point of a parameter. A global input may belong to any of `entries`."""
    io, source = _interface(value)
    lane = None
    if not io and isinstance(value, Term) and value.op is ops.INDEX and isinstance(value.args[1], Const):
        (io, source), lane = _interface(value.args[0]), value.args[1].data
    if not io or io.builtin != ("local_invocation_index" if lane is None else "local_invocation_id"):
        return None
    if isinstance(source, Global):
        owners = [entry for entry in entries if entry.stage == "compute"]
    else:
        owners = [entry_of[source]] if source in entry_of else []
    sizes = [owner.workgroup_size if lane is None else owner.workgroup_size[lane : lane + 1] for owner in owners]
    counts = [[one.data for one in size if isinstance(one, Const)] for size in sizes]
    if not all(sizes) or not sizes or any(len(known) != len(size) for known, size in zip(counts, sizes, strict=True)):
        return None
    return tightened(0, min(max(map(prod, counts)), 2**32) - 1)
