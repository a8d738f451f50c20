"""A proof is of a module as it was read. Where that is more than its text says, it proves less."""

from __future__ import annotations

from dataclasses import replace

from ...interpreter.ports import output_ports
from ...ir import Liberty
from ...ir.module import DEPTH_PROMISES
from .check import Equivalence, TermTest, compare
from .problem import Problem, Side


def liberties_of(side: Side) -> list[Liberty]:
    """Those that were taken to read it, or in WGSL, the promises of its own that come to the same."""
    if side.module.is_partial:
        return side.module.liberties
    modes = [port.manner for port in output_ports(side.function) if port.builtin == "frag_depth"]
    modes.append(DEPTH_PROMISES.get(side.function.early_depth_test or "", ""))
    return [Liberty.of_depth(mode, side.function.span) for mode in modes if mode]


def compare_as_written(problem: Problem, equal_terms: TermTest | None) -> Equivalence:
    """To read more into the first side only leaves it fewer results, but the second must need no liberty of its own."""
    result = compare(problem, equal_terms)
    if result.verdict != "equivalent":
        return result
    shared, taken = {liberty.assumption for liberty in liberties_of(problem.before)}, liberties_of(problem.after)
    for assumption, span, _ in taken:
        if assumption not in shared:
            return Equivalence("unknown", f"it was proved only if {assumption}{problem.after.see(span)}")
    return replace(result, assumptions=tuple(dict.fromkeys([*result.assumptions, *(one.assumption for one in taken)])))
