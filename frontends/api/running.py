"""`retint.run`: the reference interpreter, on the caller's buffers and inputs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Unpack

from retint.engine.interpreter import Image, Launch, Machine, RunError, Sampler
from retint.engine.interpreter.invocation import Invocation
from retint.engine.interpreter.memory import Place
from retint.engine.interpreter.ports import part_bindings, results
from retint.engine.ir import Function, Global
from retint.engine.ir import types as ir
from retint.engine.ir.clone import clone
from retint.engine.library_call import library_call
from retint.engine.options import SourceKeywords

from ..languages import Overrides, Shader
from .run_inputs import Given, Inputs
from .subjects import find_function, with_overrides

__all__ = ["Image", "Run", "RunError", "Sampler", "run"]


@dataclass(frozen=True)
class Run:
    """What a shader left behind. Everything is by its name in the source."""

    buffers: dict[str, bytes]
    """Each buffer that was given, and what each pointer argument points to."""
    textures: dict[str, Image]
    """Each storage texture that was given and can be written."""
    results: list[Any]
    """For each vertex, fragment or call: what it returned. An entry point's struct is a dict of its members."""
    discarded: list[bool]
    """For each of those: whether it was discarded, which makes its result None."""


@library_call
def run(
    source: Shader,
    resources: Mapping[str | tuple[int, int], Any] | None = None,
    *,
    entry_point: str | None = None,
    function: str | None = None,
    inputs: Inputs | Sequence[Inputs] | None = None,
    workgroups: int | Sequence[int] = 1,
    size: tuple[int, int] = (1, 1),
    overrides: Overrides | None = None,
    subgroup_size: int = 4,
    schedule: int = 0,
    max_steps: int = 50_000_000,
    **reading: Unpack[SourceKeywords],
) -> Run:
    """Runs an entry point or a function in the reference interpreter. What is passed in is never changed.

    `resources` are by name, or by group and binding. A binding array takes a list, or elements by names like `a[2]`.
    `inputs` are by the name of a parameter or of a member of an entry point's struct: one mapping for all invocations,
    or one for each vertex, call, or fragment of `size` row by row. All calls share what a pointer argument points to.
    `schedule` is how invocations take turns: 0 in order, 1 in reverse, and any greater number seeds an interleaving.
    """
    if subgroup_size not in (4, 8, 16, 32, 64, 128):
        raise ValueError("'subgroup_size' must be a power of two from 4 to 128")
    if not isinstance(schedule, int) or schedule < 0:
        raise ValueError("'schedule' must be a whole number, 0 or more")
    if not isinstance(resources, Mapping | None):
        raise TypeError(f"'resources' must be a mapping, by name or binding, not {type(resources).__name__}")
    module = with_overrides(source, overrides, reading)
    module = clone(module) if module.is_partial else module
    chosen = find_function(module, entry_point, function)
    part_bindings([one for one in chosen.static_uses if isinstance(one, Global)] if module.is_partial else ())
    given = Given(module, chosen, resources or {}, inputs or {})
    launch = Launch(given.resource, given.input, lambda _: None, max_steps, subgroup_size, schedule=schedule)
    launch.count = given.elements
    machine = Machine(chosen, launch)
    for port in given.ports:
        machine.resource(port)
    invocations = _dispatch(machine, given.count, workgroups, size)
    held = machine.resources.values()
    return Run(
        {port.name: bytes(value.memory.data) for port, value in held if isinstance(value, Place)},
        {port.name: value[0] for port, value in held if port.type.is_handle and port.type.is_writable},
        [None if invocation.discarded else _result(chosen, invocation) for invocation in invocations],
        [bool(invocation.discarded) for invocation in invocations],
    )


def _dispatch(
    machine: Machine, count: int | None, workgroups: int | Sequence[int], size: tuple[int, int]
) -> list[Invocation]:
    """`count` is the number of sets of inputs, unless one serves all."""
    stage = machine.function.stage
    if stage == "compute":
        extents = list(workgroups) if isinstance(workgroups, Iterable) else [workgroups]
        if not 1 <= len(extents) <= 3 or not all(isinstance(one, Integral) and one >= 0 for one in extents):
            raise ValueError(f"'workgroups' must be one to three whole numbers, not {workgroups!r}")
        x, y, z = map(int, [*extents, 1, 1][:3])
        machine.run_workgroups((x, y, z))
        return []
    if stage != "fragment":
        return [machine.run_alone(number) for number in range(count or 1)]
    width, height = size
    if count not in (None, width * height):
        raise ValueError(f"a 'size' of {width} x {height} needs {width * height} sets of inputs, not {count}")
    fragments: dict[int, Invocation] = {}
    for top in range(0, height, 2):
        for left in range(0, width, 2):
            pixels = [(left + lane % 2, top + lane // 2) for lane in range(4)]
            # A helper beyond the edge takes the inputs of the fragment beside it.
            numbers = [min(y, height - 1) * width + min(x, width - 1) for x, y in pixels]
            quad = machine.run_quad(left, top, numbers, live := [x < width and y < height for x, y in pixels])
            fragments |= {one.number: one for one, inside in zip(quad, live, strict=True) if inside}
    return [fragments[number] for number in sorted(fragments)]


def _result(function: Function, invocation: Invocation) -> Any:
    if function.stage and isinstance(function.result, ir.Struct):
        return {port.name: value for port, value in results(function, invocation.result)}
    return invocation.result
