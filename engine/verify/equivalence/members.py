"""Puts back together a workgroup variable whose members the second side holds apart, as `cells.count[i]`."""

from __future__ import annotations

from dataclasses import replace

from ...ir import Builder, Global, Type, Value
from ...ir.types import Array, Struct
from ...ir.walk import access_path, rewrite
from .problem import Problem, Side

_Route = list[int | None]
"""The numbers of members, with None for each array on the way."""


def with_members_rejoined(problem: Problem) -> Problem:
    """Only names suggest it. It does no harm, since each variable moves to a place of its own that has its type."""
    wholes = {v.name: v.store for v in problem.before.workgroup_variables}
    if not any("." in (v.name or "") for v in problem.after.workgroup_variables):
        return problem
    after = problem.after.copy()
    joined: dict[str, Global] = {}
    homes: dict[Value, tuple[Global, _Route]] = {}
    for part in after.module.globals:
        name, *members = (part.name or "").split(".")
        if part.space != "workgroup" or name not in wholes or not members:
            continue
        route = _route(wholes[name], members, part.store)
        whole = joined.setdefault(name, part.holding(wholes[name]))
        others = [other for home, other in homes.values() if home is whole]
        if route is None or part.starts_undefined != whole.starts_undefined or any(_overlap(route, o) for o in others):
            return problem
        whole.name, homes[part] = name, (whole, route)
    builder = Builder(after.module.terms)

    def place_in_whole(place: Value) -> Value | None:
        part, indices = access_path(place)
        if part not in homes or len(indices) != homes[part][1].count(None):
            return None
        place, route = homes[part]
        for step in route:
            place = builder.index(place, indices.pop(0) if step is None else step)
        return place

    rewrite(after.module, {part: place for part in homes if (place := place_in_whole(part))}, place_in_whole)
    after.module.globals += joined.values()
    after = Side(after.module, after.function)
    names = [v.name for v in after.usage.globals]
    is_clean = homes.keys().isdisjoint(after.values) and all(names.count(name) <= 1 for name in joined)
    return replace(problem, after=after) if is_clean else problem


def _route(whole: Type, members: list[str], part: Type) -> _Route | None:
    """None unless `part` is the type of that member, within the same arrays."""
    route: _Route = []
    for name in members:
        while isinstance(whole, Array) and isinstance(part, Array) and whole.count == part.count:
            route.append(None)
            whole, part = whole.element, part.element
        names = [member.name for member in whole.members] if isinstance(whole, Struct) else []
        if name not in names:
            return None
        route.append(names.index(name))
        whole = whole.child(names.index(name))
    return route if whole is part else None


def _overlap(first: _Route, second: _Route) -> bool:
    return all(a == b for a, b in zip(first, second, strict=False))
