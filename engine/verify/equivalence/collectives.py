"""Gives a derivative, sample or subgroup operation of the second side the result of one of the first side's.

A result depends on other invocations, so it is no function of this one's operands. Two calls agree if the same
invocations take part in both, and each of them passes the same operands. Otherwise nothing is known of either, and a
call whose result goes unused may come, go or move.
"""

from __future__ import annotations

from itertools import filterfalse

from ...semantics.algebra import Datum
from .cuts import likeness
from .inputs import Inputs
from .state import Collective, Path

_CANDIDATES = 3
"""How many calls of the first side the solver is asked about, for one of the second."""


class Collectives:
    """The first side's calls in one round of a loop, or outside every loop. Who takes part in others is not known."""

    def __init__(self) -> None:
        self._results: dict[Collective, Datum] = {}
        self._paths: dict[Collective, Path] = {}
        """Where each call was first made, with the conditions that all invocations share."""

    def record(self, inputs: Inputs, call: Collective) -> Datum:
        key = _key(inputs, call)
        if key not in self._results:
            self._results[key], self._paths[key] = inputs.values.fresh(call.type), call.path
        return self._results[key]

    def find(self, inputs: Inputs, call: Collective) -> Datum:
        oracle, key = inputs.oracle, _key(inputs, call)
        if key in self._results:
            return self._results[key]

        def closeness(other: Collective) -> float:
            return (other.path is key.path) + sum(map(likeness, other.operands, key.operands))

        candidates = [other for other in self._results if (other.name, other.type) == (call.name, call.type)]
        for other in sorted(candidates, key=closeness, reverse=True)[:_CANDIDATES]:
            together = oracle.same_paths(other.path, key.path) or oracle.same_paths(self._paths[other], call.path)
            if together and oracle.adopt(other.operands, call.operands, call.path) == other.operands:
                return self._results[other]
        return inputs.values.fresh(call.type)


def _key(inputs: Inputs, call: Collective) -> Collective:
    """A condition that holds for all invocations or for none does not change who takes part."""
    return call._replace(path=inputs.start.under_all(filterfalse(inputs.is_uniform, call.path.conditions())))
