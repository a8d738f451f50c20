"""`retint.equivalent`: whether two shaders mean the same."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias, Unpack, cast

from retint.engine.backends.target import Binding
from retint.engine.deadline import time_limit
from retint.engine.ir import Function, Module, Terms, Value
from retint.engine.library_call import library_call
from retint.engine.options import COMPILING, Chosen, Options, SourceKeywords
from retint.engine.options.device import names_in
from retint.engine.transforms.manager import Manager
from retint.engine.transforms.overrides import SubstituteOverrides
from retint.engine.transforms.single_entry_point import SingleEntryPoint
from retint.engine.verify.equivalence import Counterexample, Equivalence, Hosting, Problem, Side, compare_hosted, roots

from ..languages import Overrides, Shader, module_of
from .subjects import find_function, on_device, with_overrides

__all__ = ["Counterexample", "Equivalence", "equivalent"]

Bindings: TypeAlias = Chosen | Mapping[str, Sequence[Binding]]
Supplied: TypeAlias = Mapping[str, tuple[tuple[int, int] | str, int]]


@library_call
def equivalent(
    before: Shader,
    after: Shader,
    *,
    entry_point: str | None = None,
    after_entry_point: str | None = None,
    function: str | None = None,
    overrides: Overrides | None = None,
    bindings: Bindings | None = None,
    supplied: Supplied | None = None,
    device: str | Collection[str] = (),
    fast_math: bool = False,
    timeout: float | None = None,
    **reading: Unpack[SourceKeywords],
) -> Equivalence:
    """Whether `after` does only what `before` may do, for every input. Each is WGSL, SPIR-V or a module.

    Without a name it compares every entry point, or every function if there are none. An override that is given no
    value stands for every value. `reading` is for both sides: to give each its own `filename`, pass parsed modules.
    `bindings` is what a compile was given or reported, and `supplied` has the buffer and offset of each value that the
    host supplies to the compiled side. `device` is what the compile was given. With `fast_math`, floats are taken for
    real numbers. What has no verdict after `timeout` seconds is `unknown`.
    """
    if isinstance(features := reading.get("features"), Iterator):
        reading["features"] = tuple(features)
    first = _module(before, overrides, {"filename": "<before>", **reading})
    second = _module(after, overrides, {"filename": "<after>", **reading})
    names = frozenset(names_in(COMPILING.checked({"device": device, "fast_math": fast_math}).get("device", ())))
    first, second = on_device(first, names), on_device(second, names)
    results = {}
    with time_limit(timeout):
        for mine, theirs in _pairs(first, second, entry_point, after_entry_point, function):
            source = theirs if first.is_partial and not second.is_partial else mine
            hosting = _hosting(source.name, bindings or {}, supplied or {})
            results[mine.name] = _compared(Side(first, mine), Side(second, theirs), hosting, names, bool(fast_math))
    return Equivalence.of(results)


def _module(shader: Shader, overrides: Overrides | None, reading: SourceKeywords) -> Module:
    """A binary without overrides was compiled with their values."""
    module = module_of(shader, overrides, reading)
    return module if module.is_partial and not module.overrides else with_overrides(module, overrides, reading)


def _pairs(
    first: Module, second: Module, entry_point: str | None, after_entry_point: str | None, function: str | None
) -> list[tuple[Function, Function]]:
    if after_entry_point is not None:
        return [(find_function(first, entry_point, function), find_function(second, after_entry_point, function))]
    modules, names = (first, second), [{entry.name for entry in module.entry_points} for module in (first, second)]
    if entry_point is None and function is None:
        # A binary is mostly of one entry point, whatever its source has.
        single = [
            min(found) for module, found in zip(modules, names, strict=True) if module.is_partial and len(found) == 1
        ]
        entry_point = min(names[0]) if len(names[0]) == len(names[1]) == 1 else next(iter(single), None)
    if entry_point is not None or function is not None:
        is_known = entry_point in names[0] | names[1]
        mine, theirs = (
            find_function(module, min(found) if is_known and len(found) == 1 else entry_point, function)
            for module, found in zip(modules, names, strict=True)
        )
        return [(mine, theirs)]
    for added in second.entry_points:
        find_function(first, added.name, None)
    return [
        (root, find_function(second, *((root.name, None) if root.stage else (None, root.name))))
        for root in roots(first)
    ]


def _hosting(entry_point: str, bindings: Bindings, supplied: Supplied) -> Hosting:
    if not isinstance(supplied, Mapping) or not all(map(_is_place, supplied.values())):
        raise TypeError(f"supplied must be a mapping from a name to (buffer, offset), not {supplied!r}")
    if bindings and isinstance(bindings, Mapping) and all(isinstance(found, list) for found in bindings.values()):
        if entry_point not in bindings:
            raise ValueError(f"'bindings' has nothing for the entry point '{entry_point}'")
        hosting = Hosting.reported(cast(Mapping[str, Sequence[Binding]], bindings)[entry_point])
        return replace(hosting, supplied={**hosting.supplied, **supplied})
    slots = COMPILING.checked(cast(Options, {"bindings": bindings}))["bindings"]
    return Hosting(list(slots.items()), supplied)


def _is_place(place: object) -> bool:
    if not isinstance(place, tuple) or len(place) != 2:
        return False
    return isinstance(place[0], str | tuple) and isinstance(place[1], int) and place[1] >= 0


def _compared(before: Side, after: Side, hosting: Hosting, device: frozenset[str], over_reals: bool) -> Equivalence:
    sides, assumed = [before, after], list(dict.fromkeys([*before.module.assumptions, *after.module.assumptions]))
    for at, (side, other) in enumerate([(before, after), (after, before)]):
        if side.function.stage and side.module.overrides and other.module.is_partial and not other.module.overrides:
            used = [
                value.name for value in side.module.overrides if value.settable and value in side.function.static_uses
            ]
            assumed += [f"the override '{name}' has its default value" for name in used]
            module = Manager([SingleEntryPoint(side.function.name), SubstituteOverrides()]).run(side.module).module
            sides[at] = Side(module, module.entry_points[0])
    result = compare_hosted(Problem(sides[0], sides[1], device=device, over_reals=over_reals), hosting, _equal_by_rules)
    return result if result.verdict == "unknown" else replace(result, assumptions=(*result.assumptions, *assumed))


def _equal_by_rules(terms: Terms, pairs: list[tuple[Value, Value]]) -> list[bool]:
    from retint.engine.egraph.equality import equal_terms

    from ..rules.library import rule_set

    return equal_terms(terms, pairs, rule_set(Options(), "wgsl"))
