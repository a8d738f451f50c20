"""An attempt at a proof in which loops need not run in step."""

from __future__ import annotations

from itertools import product

from ....ir.types import BOOL
from ....semantics.algebra import Datum
from ....semantics.symbolic import Sym
from ..collectives import Collectives
from ..executor import Guide
from ..operations import Operations
from ..problem import Problem, Side
from ..proof import ProofAttempt
from ..state import Path, Slot, State
from ..symbolic_values import Unproved
from .cases import Cases
from .closed_forms import ClosedForms
from .counterparts import Counterparts
from .matching import Matching
from .recurrences import Describer, Run, scalars_together
from .solutions import Solutions, TooHard


class RecurrenceProof(ProofAttempt):
    """Runs each side alone, and only then relates their loops."""

    def __init__(self, problem: Problem, patience: int) -> None:
        super().__init__(problem, False, patience)
        self._hangs = Slot("whether a loop never ends", BOOL, self.values.false, "effects")
        self._collectives = Collectives()
        self._sides: list[Describer] = []
        self._hung: list[Sym] = []
        self._results: list[tuple[str, Sym, Sym, Path]] = []

    def run(self) -> None:
        super().run()
        first, second = self._sides
        solutions = Solutions(self.values, [*first.courses, *second.courses])
        cases = Cases(self.oracle, solutions, self.inputs.start)
        forms = ClosedForms(cases)
        for course in (*first.outermost, *second.outermost):
            forms.solve(course)
        is_shorter = len(self.problem.before.instructions) <= len(self.problem.after.instructions)
        failures = []
        for fills, first_is_plain in product((False, True), (is_shorter, not is_shorter)):
            # An array whose elements are known has no recurrence left to follow, so that is tried last.
            if fills and first_is_plain == is_shorter and not self._fill_arrays(cases, forms):
                break
            known, cases.paces = solutions.definitions, []
            plain, other = (first, second) if first_is_plain else (second, first)
            Matching(cases, first_is_plain).match(other.outermost, [Run(course, ()) for course in plain.outermost])
            try:
                return self._demand_all(cases)
            except TooHard:
                raise
            except Unproved as failure:
                failures.append(failure)
            if len(failures) == 1:
                cases.look_for_runs([*first.outermost, *second.outermost])
            solutions.restore(known)
        raise failures[0]

    def _fill_arrays(self, cases: Cases, forms: ClosedForms) -> bool:
        """Stores to `2 * i` or `n + i` are apart only until they wrap, so a fusion may count on indices in range.

        Nothing else does, or a limit that wraps would pass for right.
        """
        first, second = self._sides
        counts = {cases.solutions.normal(course.last) for course in (*first.courses, *second.courses)}
        if len(counts) == 1 and len(first.courses) != len(second.courses) and not self.values.strict:
            cases.assumed = Counterparts(cases, first).in_range()
            # If a loop starts out of range, as at `a[i - 1]`, that leaves no rounds in which a fusion could be wrong.
            u32 = self.values.u32
            if any(cases.holds(u32.lt(one.last, u32.const(2)), cases.entered(one)) for one in first.outermost):
                cases.assumed = []
        return forms.fill_arrays([*first.courses, *second.courses])

    def has_indexes(self) -> bool:
        return any(need.operands or need.in_bytes for need, _ in self._sides[0].needs)

    def _execute(self, side: Side, operations: Operations, guide: Guide) -> tuple[State | None, dict[str, Datum]]:
        collective = self._collectives.find if self._sides else self._collectives.record
        self._sides.append(Describer(self.values, f"side {len(self._sides)}", self._hangs, collective))
        end, results = super()._execute(side, operations, self._sides[-1])
        if end is None:
            raise Unproved("a side never returns")
        self._hung.append(end[self._hangs])
        return end, results

    def _same(self, name: str, wanted: Datum, found: Datum, path: Path) -> None:
        """It waits until the loops are solved."""
        self._results += [(name, a, b, path) for a, b in scalars_together(self.values, (wanted, found))]

    def _demand_all(self, cases: Cases) -> None:
        values, (first, second) = self.values, self._sides
        if not cases.same(self._hung[0], self._hung[1], [], exactly=True):
            raise Unproved("it was not proved that one side ends whenever the other does")
        for name, wanted, found, path in self._results:
            if not cases.same(wanted, found, path.conditions()):
                raise Unproved.about(name)
        for course in second.courses:
            if course.loop.ends and not cases.holds(values.not_(course.hangs), cases.entered(course)):
                raise Unproved("a loop is marked as one that ends, which was not proved", course.loop.span)
        counterparts = Counterparts(cases, first)
        for need, event in second.needs:
            if need.is_binding(values.strict) and not counterparts.is_met(need, event):
                raise Unproved(f"it was not proved that {need.what}", event.inst)
        self._demand_no_new_race(
            {access: events[0].inst for access, events in second.accesses.items()},
            lambda access: all(counterparts.covers(access, event) for event in second.accesses[access]),
        )
