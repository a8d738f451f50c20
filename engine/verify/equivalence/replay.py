"""Runs both sides on one trial, and finds a difference that the specification's freedoms do not excuse."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...interpreter.memory import RunError, Undefined
from ...ir import Const, ops
from ...ir.positions import Positions
from ...semantics.algebra import Datum
from .behaviour import Behaviour, Manner
from .leeway import Nudge, is_beyond, is_far
from .partings import Parting, partings
from .problem import Problem, Side
from .races import DataRace, race_in
from .rounding import differ_as_reals
from .trials import Trial

_NEW_RACE = "only after is there a data race"
_OTHER_FILLERS = (0, 0xC3)
_INTERLEAVINGS = (2, 3, 4, 5)
_OPEN = "gives a value that the specification leaves open"
LONG_RUN = 100_000
"""In steps. It is not repeated just to make a finding easier to read."""
_LARGEST_UNSCREENED = 16
"""A larger workgroup is run only once one of its invocations alone has shown a difference, if that can tell."""


class Finding(NamedTuple):
    parting: Parting
    invocation: dict[str, Datum]
    out_of_range: bool
    """Whether either side had an index that was."""
    race: DataRace | None = None
    is_seen: bool = True
    """Whether a value differs. A race need not change one."""


def racing(problem: Problem, trial: Trial, second: bool = False) -> Finding | None:
    """As `replay`, but it looks for a race of one side alone."""
    run = Behaviour(problem, problem.sides[second], trial, Manner(out_of_range="apart", for_races=True))
    trial.note(run.machine, run.steps)
    race = race_in(run)
    message = f"{_NEW_RACE if second else 'a data race'}: {race}"
    return race and Finding(Parting("race", message), run.where, run.world.out_of_range, race)


def replay(problem: Problem, trial: Trial) -> Finding | None:
    """Raises a `RunError` if the trial says nothing, as when the first side's behaviour is undefined."""
    if problem.transformed:
        bounds = Manner(out_of_range="undefined" if problem.guarded else "apart")
        return _compared(problem, trial, bounds._replace(alone=not problem.is_collective))
    if size := _screened_size(problem):
        if not _compared(problem, trial, Manner(alone=True)):
            return None
        # A long run is worth its cost now, once the buffers fit.
        steps = 2 * trial.longest_run * size * math.prod(trial.workgroups()[1])
        if trial.max_steps < steps <= trial.steps_to_confirm:
            if trial.reach:
                raise RunError("the buffers are too short")
            trial.max_steps = steps
    schedule = trial.schedule if problem.before.function.stage == "compute" else 0
    # A compiler splits and joins accesses, so a race of the source would interleave differently in its output.
    return _compared(problem, trial, Manner(schedule % 2 if problem.is_compiled else schedule))


def _screened_size(problem: Problem) -> int:
    """How many invocations a workgroup has, or 0 if one is not to be run alone first."""
    extents = problem.before.function.workgroup_size
    size = math.prod(extent.data if isinstance(extent, Const) else _LARGEST_UNSCREENED for extent in extents)
    atomics = any(side.has(ops.SYNCHRONISES) for side in problem.sides)
    return size if size > _LARGEST_UNSCREENED and not (problem.is_collective or atomics) else 0


def _compared(problem: Problem, trial: Trial, manner: Manner) -> Finding | None:
    first = Behaviour(problem, problem.before, trial, manner)
    trial.note(first.machine, first.steps)
    # Whatever value WGSL leaves open, compiled code must stay defined.
    if first.algebra.open or (first.world.indeterminate and not problem.is_compiled):
        raise Undefined(_OPEN)
    try:
        second = Behaviour(problem, problem.after, trial, manner._replace(perverse=True))
    except Undefined as error:
        return _undefined(first, error)
    trial.note(second.machine, second.steps)
    if first.world.indeterminate:
        raise Undefined(_OPEN)
    found = list(partings(first, second))
    if (mine := first.algebra.errors) and (theirs := second.algebra.errors):
        if mine.is_unsure or theirs.is_unsure:
            raise Undefined("depends on how floats round, or on one that is not finite")
        found = [parting for parting in found if not parting.values or differ_as_reals(parting.values, mine, theirs)]
    has_leeway = problem.is_compiled or problem.over_reals
    if has_leeway:
        found = [parting for parting in found if not parting.values or is_beyond(parting.values)]
        found = _defined_before(first, found)
    out_of_range = first.world.out_of_range or second.world.out_of_range
    # Wherever a guard sends an index that is out of range, it may meet another.
    may_meet = problem.is_compiled and first.world.out_of_range
    if not may_meet and (race := race_in(second)) and not race_in(first):
        message = f"{_NEW_RACE}: {race}"
        return Finding(Parting("race", message), first.where, out_of_range, race, is_seen=bool(found))
    if not (found := (_beyond_leeway if has_leeway else _unexcused)(first, second, found)):
        return None
    return _cause(first, second) or Finding(found[0], first.where, out_of_range)


def _undefined(first: Behaviour, error: Undefined) -> Finding:
    message = f"only after does the shader do something undefined: it {error}"
    span = Positions(first.problem.after.module).of(error.at) if error.at else None
    return Finding(Parting("undefined", message, None, span), first.where, False)


def _may_be_undefined(side: Side) -> bool:
    return side.has_undefined or any(variable.starts_undefined for variable in side.usage.globals)


def _defined_before(first: Behaviour, found: list[Parting]) -> list[Parting]:
    """Without what depends on an undefined value of the first side, for which the second may give anything."""
    for filler in _OTHER_FILLERS if _may_be_undefined(first.side) else ():
        if found:
            again = Behaviour(first.problem, first.side, first.trial, first.manner._replace(filler=filler))
            moved = {parting.subject for parting in partings(first, again)}
            found = [parting for parting in found if parting.subject not in moved]
    return found


def _cause(first: Behaviour, second: Behaviour) -> Finding | None:
    """An undefined value does no harm until it shows, and is then the better thing to report."""
    side = second.side
    if second.machine.launch.filler and _may_be_undefined(side) and second.steps < LONG_RUN:
        try:
            Behaviour(second.problem, side, second.trial, second.manner._replace(watchful=True))
        except Undefined as error:
            return _undefined(first, error)
    return None


def _unexcused(first: Behaviour, second: Behaviour, found: list[Parting]) -> list[Parting]:
    """Those of the partings that no other allowed run of the first side accounts for."""
    problem, manner = first.problem, first.manner

    def against(other: Manner) -> Iterator[Parting]:
        return partings(Behaviour(problem, problem.before, first.trial, other), second)

    # Of orders and of stray indices only a few are tried, so a value must be the same in them all to count as fixed.
    for other in _other_machines(problem, first):
        fixed = {parting.message for parting in against(other)} if found else ()
        found = [parting for parting in found if parting.message in fixed]
    free = list(first.algebra.free)
    for others in [free, *([name] for name in free[:8] if len(free) > 1)] if free else []:
        apart = {parting.subject for parting in against(manner._replace(others=others))} if found else ()
        found = [parting for parting in found if parting.subject in apart]
    return found


def _beyond_leeway(first: Behaviour, second: Behaviour, found: list[Parting]) -> list[Parting]:
    """The same for compiled code, whose runs are long: each differs from the usual one in several ways at once."""
    problem, manner = first.problem, first.manner
    moved: dict[str, list[Datum]] = defaultdict(list)

    def run(other: Manner) -> Behaviour:
        behaviour = Behaviour(problem, problem.before, first.trial, other)
        for parting in partings(first, behaviour):
            moved[parting.subject] += parting.values[1:]
        found[:] = [
            one
            for one in found
            if (is_beyond(one.values, moved[one.subject]) if one.values else one.subject not in moved)
        ]
        return behaviour

    schedules = [other.schedule for other in _other_machines(problem, first) if other.schedule != manner.schedule]
    reverse, *interleavings = schedules or [manner.schedule]
    unusual = manner._replace(schedule=reverse, out_of_range="apart", others=first.algebra.free, nudge=Nudge.DOWN)
    is_inexact = bool(found) and run(unusual).algebra.has_nudged
    others = [manner._replace(out_of_range="first", nudge=Nudge.UP)] * (is_inexact or first.world.out_of_range)
    others += [manner._replace(nudge=Nudge.AT_RANDOM)] * is_inexact
    for other in [*others, *(manner._replace(schedule=schedule) for schedule in interleavings)]:
        if found:
            run(other)
    if found and second.algebra.has_floats and not is_far(found[0].values):
        # Reassociation may round what the source does not.
        again = Behaviour(problem, problem.after, first.trial, second.manner._replace(nudge=Nudge.AT_RANDOM))
        shaky = {parting.subject: parting.values[1:] for parting in partings(second, again)}
        return [one for one in found if not shaky.get(one.subject) or is_beyond(one.values[::-1], shaky[one.subject])]
    return found


def _other_machines(problem: Problem, first: Behaviour) -> Iterator[Manner]:
    manner = first.manner
    if problem.transformed:
        return
    if first.world.out_of_range:
        yield manner._replace(out_of_range="apart")
    if problem.before.function.stage == "compute" and not manner.alone:
        is_alone = math.prod((*first.machine.workgroup_size(), *first.where["num_workgroups"])) == 1
        # Atomics may interleave in a right program. Plain accesses are, only if the second side's were.
        interleaved = manner.schedule > 1 or problem.before.has(ops.SYNCHRONISES)
        for schedule in () if is_alone else (0, 1, *(_INTERLEAVINGS if interleaved else ())):
            if schedule != manner.schedule:
                yield manner._replace(schedule=schedule)
