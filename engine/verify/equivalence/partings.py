"""Where the behaviours of the two sides differ."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from ...diagnostics import Span
from ...interpreter.invocation import Event, Invocation
from ...interpreter.memory import locate
from ...interpreter.ports import results
from ...ir import ops
from ...semantics.algebra import Datum
from ...semantics.concrete import from_bits
from .behaviour import Behaviour


class Parting(NamedTuple):
    """What differs, how, and where each side did it."""

    subject: str
    message: str
    before: Span | None = None
    after: Span | None = None
    values: Datum = ()
    """Before and after, if it is a value that differs."""


def partings(first: Behaviour, second: Behaviour) -> Iterator[Parting]:
    """Outputs, buffers and textures count. After a transform, so does each step that other invocations could notice.

    Values are compared by `repr`, for which every NaN is one value and the two zeros are two.
    """
    pairs = list(zip(first.invocations, second.invocations, strict=False))
    if first.problem.transformed:
        for moment in range(min(len(first.memory), len(second.memory)) - 1):
            yield from _memory(first, second, moment, f", at barrier {moment + 1}")
        for a, b in pairs:
            yield from _events(a, b)
    for a, b in pairs:
        if bool(a.discarded) != bool(b.discarded):
            spans = [at if isinstance(at, tuple) else None for at in (a.discarded, b.discarded)]
            yield Parting("discard", f"the fragment is discarded only {'before' if a.discarded else 'after'}", *spans)
    yield from _memory(first, second, -1, "")
    goes_on = not (first.side.function.stage or first.problem.is_compiled)
    for a, b in pairs:
        if goes_on or not (a.discarded or b.discarded):
            theirs = {port.key: value for port, value in results(second.side.function, b.result)}
            for port, value in results(first.side.function, a.result):
                yield from _values(port.name, value, theirs[port.key], a.returned, b.returned)
    yield from _texels(first, second)
    if second.world.parts_at_barrier and not first.world.parts_at_barrier and first.problem.is_compiled:
        yield Parting("barrier", "only after is there a barrier that just some invocations of a workgroup reach")
    if first.problem.transformed and (stray := second.world.stray) and not first.world.stray:
        yield Parting("stray", f"a store to {stray[0]} is out of range only after", None, stray[1])


def _values(subject: str, x: object, y: object, *spans: Span | None, when: str = "") -> Iterator[Parting]:
    if repr(x) != repr(y):
        parting = Parting(subject + when, f"{subject} is {x} before and {y} after{when}", *spans)
        yield parting._replace(values=(x, y))


def _memory(first: Behaviour, second: Behaviour, moment: int, when: str) -> Iterator[Parting]:
    mine, theirs = first.memory[moment], second.memory[moment]
    for key, like in (mine | theirs).items():
        a, b = mine.get(key) or first.initial(key, like), theirs.get(key) or second.initial(key, like)
        if a.data == b.data:
            continue
        end = 0
        for offset in (at for at, (x, y) in enumerate(zip(a.data, b.data, strict=False)) if x != y):
            if offset < end:
                continue
            path, type, start = locate(a.type, offset)
            if offset >= start + type.size:
                path, type, start = locate(b.type, offset)
            end = start + type.size
            x, y = (from_bits(type.name, int.from_bytes(side.data[start:end], "little")) for side in (a, b))
            yield from _values(a.name + path, x, y, a.last_write(offset), b.last_write(offset), when=when)


def _texels(first: Behaviour, second: Behaviour) -> Iterator[Parting]:
    for port, _ in (first.machine.resources | second.machine.resources).values():
        if port.type.is_handle and port.type.is_writable:
            mine, theirs = (side.machine.resource(port)[0] for side in (first, second))
            width, height, _ = mine.size
            for at, (x, y) in enumerate(zip(mine.texels, theirs.texels, strict=True)):
                coords = (at % width, at // width % height, at // width // height)
                yield from _values(f"the texel {coords} of {port.name}", x, y)


def _event(event: Event | None) -> str:
    shown = (
        [arg[0] if isinstance(arg, tuple) and isinstance(arg[0], str) else arg for arg in event.args] if event else []
    )
    return f"{event.op}({', '.join(map(str, shown))})" if event else "nothing more"


def _events(first: Invocation, second: Invocation) -> Iterator[Parting]:
    """Barriers and atomics must keep their order. A derivative or subgroup operation counts only by its result."""
    mine, theirs = ([e for e in one.events if e.op.effects != ops.CONVERGENT] for one in (first, second))
    for event, other in zip_longest(mine, theirs):
        if repr(event and event[:2]) != repr(other and other[:2]):
            message = f"the shader does {_event(event)} before, where it does {_event(other)} after"
            yield Parting("events", message, event and event.span, other and other.span)
            return
