"""Searches for inputs on which the two sides part, and makes them small."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from ...diagnostics import Diagnostic
from ...interpreter import RunError
from ...interpreter.memory import locate
from ...interpreter.ports import input_ports
from ...interpreter.world import least_size
from ...ir import ops
from ...ir.types import U32, Buffer, Type, array
from ...semantics.algebra import Datum
from ...semantics.concrete import CONCRETE, to_bits
from . import assumptions
from .problem import Problem
from .races import DataRace
from .replay import LONG_RUN, Finding, replay
from .scouting import Scouts
from .trials import Demands, Hints, Trial, neighbour_key, scalars_in, tail_stride, value_of

_TRIALS = 200
_WORK = 400_000
"""Interpreter steps for the thorough search, and half as many for shrinking."""
_QUICK_WORK = 60_000
"""The same before the solver. Most real differences show within it, and it costs less than a proof that fails."""
_STEPS = 60_000
"""For one run of one invocation. Several may take eight times as many."""
_DISPATCH = 5_000_000
"""For one run of a trial that scouts have picked, and for all such runs that find nothing."""
_FEW_SCOUTS = 24
_LENGTHENINGS = 3
_SHOWN = 12


@dataclass(frozen=True)
class Counterexample:
    """Inputs on which the two sides were run and seen to differ, or none if the interfaces do. Print it."""

    message: str
    """The first difference, such as "output[1] is 2 before and 1 after"."""
    before: Diagnostic | None = None
    after: Diagnostic | None = None
    """The statement on each side that made it, if one did."""
    resources: dict[str, Datum] = field(default_factory=dict)
    inputs: dict[str, Datum] = field(default_factory=dict)
    overrides: dict[str, Datum] = field(default_factory=dict)
    """These three are by name, in the forms that `retint.run` takes."""
    invocation: dict[str, Datum] = field(default_factory=dict)
    """The builtins that say what ran, and the `schedule` if it was not the usual one."""
    summary: tuple[str, ...] = field(repr=False, default=())
    quad: list[dict[str, Datum]] = field(repr=False, default_factory=list)
    """The inputs of the four fragments of the quad, row by row, if they bear on each other."""
    assumptions: tuple[str, ...] = field(repr=False, default=())
    race: DataRace | None = None
    """If that is what was seen: its place, and the two invocations with their statements."""

    def __str__(self) -> str:
        statements = [("before", self.before), ("after", self.after)]
        if self.race:
            statements = [(f"{one.local_id} {one.verb}", one.statement) for one in (self.race.first, self.race.second)]
        places = [f"{who}: {at.place}{at.source_line.strip()}" for who, at in statements if at]
        return "\n  ".join([self.message, *places, *(f"with {line}" for line in self.summary)])


class Search:
    def __init__(self, problem: Problem, run: Callable[[Problem, Trial], Finding | None] = replay) -> None:
        self.problem = problem
        self._run = run
        self.tried = 0
        """How many trials ran to the end on both sides."""
        self.obstacle = ""
        """Why the last trial that said nothing did so."""
        self._work = 0
        self._demands = Demands(problem)
        self._max_steps = _STEPS * (1 if problem.transformed and not problem.is_collective else 8)
        self._longest_run = 0
        self._is_exhausted = False
        self._ended: set[int] = set()
        """The seeds of the trials that have said all that they can."""
        self._scouts = Scouts(problem, self._demands) if run is replay and not problem.transformed else None

    def quickly(self, count: int = _TRIALS) -> Counterexample | None:
        trials = (Trial(seed, self._demands, self._limit(4, 1000, _QUICK_WORK)) for seed in range(count))
        found = self._first(trials, _QUICK_WORK)
        return found or (self._scouted(_FEW_SCOUTS, 3 * _QUICK_WORK, 2) if self.problem.is_compiled else None)

    def from_hints(self, hints: Sequence[Hints], seeds: Sequence[int] = (0, 1)) -> Counterexample | None:
        """`hints` come from the solver's models."""
        return self._first((Trial(n, self._demands, self._max_steps, hint) for hint in hints for n in seeds), _WORK)

    def thoroughly(self) -> Counterexample | None:
        """It searches only once."""
        if self._is_exhausted:
            return None
        self._is_exhausted = True
        seeds = [seed for seed in range(_TRIALS) if seed not in self._ended]
        trials = (
            Trial(seed, self._demands, self._limit(20, _STEPS, self._max_steps), steps_to_confirm=10 * _WORK)
            for seed in seeds
        )
        found = self._first(trials, _WORK) or self._scouted(_TRIALS, 5 * _WORK, 8)
        # Scouts miss what one invocation does to another, and long runs have had few trials.
        deepest = self._scouts.deepest[::-1] if self._scouts and self.tried < _FEW_SCOUTS else []
        return found or self._dispatched(deepest)

    def _scouted(self, count: int, work: int, most_suspects: int) -> Counterexample | None:
        return self._dispatched(islice(self._scouts.suspects(count, work) if self._scouts else (), most_suspects))

    def _dispatched(self, trials: Iterable[Trial]) -> Counterexample | None:
        return self._first((replace(trial, max_steps=_DISPATCH, steps=0) for trial in trials), _DISPATCH)

    def _limit(self, factor: int, spare: int, most: int) -> int:
        """Once trials have shown how long a run takes, one with a wild count must not use up the budget."""
        return min(factor * self._longest_run + spare, most) if self.tried else most

    def _first(self, trials: Iterable[Trial], work: int) -> Counterexample | None:
        self._work = 0
        for trial in trials:
            if found := self._fitted(trial):
                return self._described(*self._shrunk(*found))
            if self._work > work:
                break
        return None

    def _fitted(self, trial: Trial) -> tuple[Trial, Finding] | None:
        """Runs it with longer buffers until they fit. A difference with every index in range is the better one."""
        best, tried = None, self.tried
        for _ in range(_LENGTHENINGS):
            found = self._replay(trial)
            best = (trial, found) if found else best
            if not trial.reach or (found and trial.longest_run > LONG_RUN):
                break
            trial = trial.lengthened()
        if self.tried > tried and not (trial.hints or trial.scale):
            self._ended.add(trial.seed)
        return best

    def _replay(self, trial: Trial) -> Finding | None:
        try:
            found = self._run(self.problem, trial)
        except RunError as error:
            self.obstacle = str(error)
            return None
        finally:
            self._work += trial.work
        self.tried += 1
        self._longest_run = max(self._longest_run, trial.longest_run)
        return found

    def _shrunk(self, trial: Trial, found: Finding) -> tuple[Trial, Finding]:
        self._work = trial.steps
        for key in list(trial.data):
            candidates = _simpler(trial, key)
            accepted = None
            while self._work < _WORK // 2:
                try:
                    data = candidates.send(accepted)
                except StopIteration:
                    break
                smaller = replace(trial, data={**trial.data, key: (trial.data[key][0], data)}, steps=0)
                again = self._replay(smaller)
                # A buffer that is cut too short shows a difference of another kind.
                accepted = (
                    again is not None and again.out_of_range <= found.out_of_range and again.is_seen >= found.is_seen
                )
                if again and accepted:
                    trial, found = smaller, again
        return trial, found

    def _described(self, trial: Trial, found: Finding) -> Counterexample:
        problem, (parting, invocation, out_of_range, race, _) = self.problem, found
        before, after = (
            span and side.module.source.note(parting.message, span)
            for side, span in zip(problem.sides, (parting.before, parting.after), strict=True)
        )
        resources = {port.name: handle for port, handle in trial.handles.values()}
        inputs: dict[str, Datum] = {}
        overrides: dict[str, Datum] = {}
        summary = [f"{name} = {value}" for name, value in invocation.items()]
        for key, (port, data) in trial.data.items():
            if key != port.key:
                continue
            if key in trial.buffers:
                resources[port.name] = data
                summary.append(f"{port.name}: {_contents(port.type, data)}")
            else:
                value = value_of(port.type, data)
                (overrides if key.startswith("override ") else inputs)[port.name] = value
                summary.append(f"{port.name} = {value}")
        assumed = [*assumptions.of_runs(problem), *([assumptions.CLAMPED] if out_of_range else [])]
        example = Counterexample(parting.message, before, after, resources, inputs, overrides, invocation, race=race)
        return replace(example, summary=tuple(summary), quad=self._quad(trial, inputs), assumptions=tuple(assumed))

    def _quad(self, trial: Trial, inputs: dict[str, Datum]) -> list[dict[str, Datum]]:
        function = self.problem.before.function
        if function.stage != "fragment" or not any(side.has(ops.CONVERGENT) for side in self.problem.sides):
            return []
        x, y = trial.pixel()
        quad = [dict(inputs) for _ in range(4)]
        for lane, given in enumerate(quad):
            for port in input_ports(function):
                if port.builtin == "position":
                    given[port.name] = (x - x % 2 + lane % 2 + 0.5, y - y % 2 + lane // 2 + 0.5, 0.0, 1.0)
                elif held := trial.data.get(neighbour_key(port, lane ^ (x % 2 + y % 2 * 2))):
                    given[port.name] = value_of(port.type, held[1])
        return quad


def _simpler(trial: Trial, key: str) -> Generator[bytes, bool | None, None]:
    """Simpler contents for one input, each answered by whether it will do: zeros, fewer elements, small numbers."""
    port, data = trial.data[key]
    spans = [(0, len(data))]
    while spans:
        start, end = spans.pop()
        zeroed = data[:start] + bytes(end - start) + data[end:]
        if zeroed != data:
            if (yield zeroed):
                data = zeroed
            elif end - start > 4:
                middle = start + (end - start) // 8 * 4
                spans += [(start, middle), (middle, end)] if middle > start else []
    if stride := tail_stride(port.type):
        for length in (4, 8, 16, 64, 256):
            size = trial.demands.fitting(port.declared_key, least_size(port.type) + (length - 1) * stride)
            if size < len(data) and not any(data[size:]) and (yield data[:size]):
                data = data[:size]
    for at, type in _nonzero(port.type, data):
        for number in (1, 2, 3):
            bits = to_bits(type.name, CONCRETE.of(type.name).const(number)).to_bytes(type.size, "little")
            simple = data[:at] + bits + data[at + type.size :]
            if simple == data or (yield simple):
                data = simple
                break


def _nonzero(type: Type, data: bytes) -> list[tuple[int, Type]]:
    scalars = islice(scalars_in(type, len(data)), 1 << 16)
    return [(at, scalar) for at, scalar in scalars if any(data[at : at + scalar.size])]


def _contents(type: Type, data: bytes) -> str:
    type = array(U32) if isinstance(type, Buffer) else type
    found = _nonzero(type, data)
    shown = [
        f"{locate(type, at)[0]} = {value_of(scalar, data[at : at + scalar.size])}".strip()
        for at, scalar in found[:_SHOWN]
    ]
    more = [f"{len(found) - _SHOWN} more"] if len(found) > _SHOWN else []
    return f"{len(data)} bytes of zeros" + (f", but {', '.join([*shown, *more])}" if found else "")
