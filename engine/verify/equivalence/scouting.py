"""Picks the trials that are worth a whole dispatch, by running one invocation of each side on many.

A scout proves nothing: where other invocations would have left values, it finds noise. Inputs that take it into new
blocks are varied further, which leads through one test after another.
"""

from __future__ import annotations

from collections.abc import Iterator
from random import Random

from ...interpreter.invocation import Invocation
from ...interpreter.memory import Place, RunError, Undefined, locate
from .behaviour import Behaviour, Manner
from .leeway import is_beyond
from .partings import partings
from .problem import Problem, Side
from .trials import Demands, Trial

_STEPS = 100_000
"""The most that one scout may take."""
_SPARE_STEPS = 5000
_SCALES = (4, 40, 4, 300, 16, 2000)
_FIRST_WORKGROUP = 33
"""A trial whose seed is a multiple of this has no other."""
_SHOWN_DIGITS = 3


class _Scout(Behaviour):
    def __init__(self, problem: Problem, side: Side, trial: Trial) -> None:
        self.stored: set[tuple[int, str]] = set()
        """The offset and rough value of each scalar but zero that it has stored in workgroup memory."""
        super().__init__(problem, side, trial, Manner(alone=True))

    def _run(self) -> list[Invocation]:
        self.machine.at_barrier = self._stir
        return super()._run()

    def _stir(self) -> None:
        machine = self.machine
        variables = [v for v in self.side.workgroup_variables if v in self.side.usage.read]
        nobody = Invocation(self.world, machine.variable, 0)
        memories = [machine.variable(nobody, variable).memory for variable in variables]
        for memory in memories:
            for start, (size, _) in memory.writes.items():
                for _, type, at in (locate(memory.type, offset) for offset in range(start, start + size, 4)):
                    if value := Place(memory, at, 0).load(type):
                        self.stored.add((at, f"{value:.{_SHOWN_DIGITS}}" if isinstance(value, float) else str(value)))
            memory.writes.clear()
        # A barrier after zeroing is on one side alone.
        for memory in memories if self.stored else ():
            memory.data[:] = self.trial.noise(memory.type, len(memory.data))


class Scouts:
    def __init__(self, problem: Problem, demands: Demands) -> None:
        self.problem = problem
        self.demands = demands
        self.deepest: list[Trial] = []
        """The trials that entered a block which none before them had."""
        self._visited: set[int] = set()
        self._count = 0
        self._work = 0
        self._longest = 0

    def suspects(self, count: int, work: int) -> Iterator[Trial]:
        """Those on which the scouts part, of the next `count` trials or as many as take `work` steps."""
        self._work = 0
        for _ in range(count):
            trial = self._next()
            is_suspect = self._parts(trial)
            if trial.reach and not is_suspect:
                trial = trial.lengthened(spare=2)
                is_suspect = self._parts(trial)
            if is_suspect:
                yield trial
            if self._work > work:
                return

    def _next(self) -> Trial:
        number, self._count = self._count, self._count + 1
        seed = number if number % 4 == 3 else number * _FIRST_WORKGROUP
        steps = min(30 * self._longest + 4 * _SPARE_STEPS, _STEPS) if self._longest else _STEPS
        trial = Trial(seed, self.demands, steps, scale=_SCALES[number // 2 % len(_SCALES)])
        if number % 2 and self.deepest:
            return Random(seed).choice(self.deepest[-3:]).varied(trial)
        return trial

    def _parts(self, trial: Trial) -> bool:
        problem, runs, most = self.problem, [], trial.max_steps
        try:
            for side in problem.sides:
                runs.append(_Scout(problem, side, trial))
                trial.note(runs[-1].machine, runs[-1].steps)
                # A second side that runs on and on shows nothing.
                trial.max_steps = 3 * runs[-1].steps + _SPARE_STEPS
        except RunError as error:
            return isinstance(error, Undefined) and bool(runs)
        finally:
            self._work += trial.work
            trial.max_steps = most
        first, second = runs
        if not self._visited >= (visited := first.world.visited | second.world.visited):
            self._visited |= visited
            self._longest = max(self._longest, trial.longest_run)
            self.deepest.append(trial)
        if first.algebra.open:
            return False
        differences = (not one.values or is_beyond(one.values) for one in partings(first, second))
        return first.stored != second.stored or any(differences)
