"""Runs both sides in the interpreter on one trial, and finds the first place where they part."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from ...diagnostics import Span
from ...ir import ops
from ...ir.types import U32, Buffer, Texture, array
from ...semantics.algebra import Value
from ...semantics.concrete import Concrete, from_bits
from ..interface import Port, global_port, results
from ..interpreter import Launch, Machine
from ..interpreter.invocation import Event, Invocation
from ..interpreter.memory import Memory, Place, Undefined, locate
from .proof import Problem, Side
from .trials import Trial

_STEPS = 60_000


class Parting(NamedTuple):
    """What differs, and where each side did it."""

    message: str
    before: Span | None = None
    after: Span | None = None


class _Choosing(Concrete):
    """Takes the other allowed result of the operations in `others`, and tells when any result at all is allowed."""

    def __init__(self, others: Container[str], perverse: bool) -> None:
        super().__init__()
        self.others = others
        self.perverse = perverse
        self.free: dict[str, None] = {}
        """The operations that have had a real choice."""
        self.open = False

    def either(self, name: str, operands: Sequence[Value], usual: Value, other: Callable[[], Value]) -> Value:
        second = other()
        if repr(second) != repr(usual):
            self.free[name] = None
        return second if name in self.others else usual

    def unspecified(self, name: str, operands: Sequence[Value], usual: Value, when: Callable[[], Value]) -> Value:
        if not when():
            return usual
        self.open = True
        return type(usual)(not usual) if self.perverse else usual

    def require(self, name: str, condition: Callable[[], Value]) -> None:
        if not condition():
            raise Undefined(f"uses '{name}' outside its precondition")


@dataclass
class _Snapshot:
    name: str
    type: Value
    data: bytes
    writes: dict[int, tuple[int, Span | None]] = field(default_factory=dict)

    @staticmethod
    def of(memory: Memory) -> _Snapshot:
        type = array(U32) if isinstance(memory.type, Buffer) else memory.type
        return _Snapshot(memory.name, type, bytes(memory.data), dict(memory.writes))

    def last_write(self, offset: int) -> Span | None:
        return next((span for at, (size, span) in reversed(self.writes.items()) if at <= offset < at + size), None)


class Behaviour:
    """All that one side did."""

    def __init__(self, problem: Problem, side: Side, trial: Trial, algebra: _Choosing) -> None:
        self.problem, self.side, self.trial = problem, side, trial
        steps = _STEPS * (8 if problem.is_collective else 1)
        bounds = "undefined" if problem.guarded else "apart"
        launch = Launch(trial.resource, self._input, trial.override, steps, 4, bounds, algebra, problem.transformed)  # type: ignore[arg-type]
        self.machine = Machine(side.function, launch)
        self.memory: list[dict[str, _Snapshot]] = []
        """At each barrier, and then at the end."""
        self.machine.at_barrier = lambda: self.memory.append(self._snapshot(at_barrier=True))
        self.where: dict[str, Value] = {}
        try:
            self.invocations = self._run()
        finally:
            trial.steps += launch.max_steps - self.machine.world.steps_left + 20
        self.memory.append(self._snapshot(at_barrier=False))

    def _input(self, port: Port, number: int) -> Value | None:
        return self.trial.input(port, number if self.side.function.stage == "fragment" else 0)

    def _triple(self, builtin: str) -> list[int | None]:
        return [self.trial.hinted(f"@builtin({builtin})", 4 * axis) for axis in range(3)]

    def _run(self) -> list[Invocation]:
        machine, stage, random = self.machine, self.side.function.stage, Random(self.trial.seed)
        together = self.problem.is_collective
        if stage == "fragment":
            x, y = (self.trial.hinted("@builtin(position)", offset) for offset in (0, 4))
            x, y = (int(at) if at is not None and 0 <= at < 16384 else random.randrange(4) for at in (x, y))
            lane = x % 2 + y % 2 * 2
            self.where = {"position": (x + 0.5, y + 0.5)}
            quad = machine.run_quad(x & ~1, y & ~1, [k ^ lane for k in range(4)], [k == lane for k in range(4)])
            return [quad[lane]]
        if stage != "compute":
            return [machine.run_alone(0)]
        size = machine.workgroup_size()
        local = [
            random.randrange(n) if at is None else at
            for at, n in zip(self._triple("local_invocation_id"), size, strict=True)
        ]
        group = [min(at or 0, 65534) for at in self._triple("workgroup_id")]
        group[0] += self.trial.seed % 3 if not self.trial.hints else 0
        count = [max(at + 1, min(n or 0, 65535)) for at, n in zip(group, self._triple("num_workgroups"), strict=True)]
        only = (local[0] % size[0], local[1] % size[1], local[2] % size[2])
        self.where = {"workgroup_id": tuple(group), "num_workgroups": tuple(count)}
        self.where |= {} if together else {"local_invocation_id": only}
        return machine.run_workgroup(
            (group[0], group[1], group[2]), (count[0], count[1], count[2]), None if together else only
        )

    def _snapshot(self, at_barrier: bool) -> dict[str, _Snapshot]:
        machine, found = self.machine, {}
        places = {key: place for key, (_, place) in machine.resources.items()}
        if at_barrier or not self.side.function.stage:
            unseen = self.problem.private_workgroup_memory
            places |= {key: place for key, (_, place) in machine.workgroup.items() if key not in unseen}
        if not at_barrier:
            first, seen = self.invocations[0], "output" if self.side.function.stage else "private"
            if not first.discarded:
                places |= {global_port(v).key: place for v, place in first.globals.items() if v.space == seen}
        for key, place in places.items():
            if isinstance(place, Place) and place.memory.writes:
                found[key] = _Snapshot.of(place.memory)
        return found

    def initial(self, key: str, like: _Snapshot) -> _Snapshot:
        """A variable that this side has not written."""
        if key in self.trial.data:
            return _Snapshot(like.name, like.type, self.trial.data[key][1])
        variable = next((v for v in self.side.module.globals if global_port(v).key == key and v.initializer), None)
        if variable:
            return _Snapshot.of(self.machine.variable(self.invocations[0], variable).memory)
        return _Snapshot(like.name, like.type, bytes(len(like.data)))


def _shown(value: Value) -> str:
    """Every NaN is one value, and the two zeros are two."""
    return repr(value)


def _memory(first: Behaviour, second: Behaviour, moment: int, when: str) -> Iterator[Parting]:
    mine, theirs = first.memory[moment], second.memory[moment]
    for key, like in (mine | theirs).items():
        a, b = mine.get(key) or first.initial(key, like), theirs.get(key) or second.initial(key, like)
        if a.data == b.data:
            continue
        for offset in (at for at, (x, y) in enumerate(zip(a.data, b.data, strict=False)) if x != y):
            path, type, start = locate(a.type, offset)
            x, y = (from_bits(type.name, int.from_bytes(s.data[start : start + type.size], "little")) for s in (a, b))
            if _shown(x) != _shown(y):
                message = f"{a.name}{path} is {x} before and {y} after{when}"
                yield Parting(message, a.last_write(offset), b.last_write(offset))


def _event(event: Event | None) -> str:
    shown = (
        [arg[0] if isinstance(arg, tuple) and isinstance(arg[0], str) else arg for arg in event.args] if event else []
    )
    return f"{event.op}({', '.join(map(str, shown))})" if event else "nothing more"


def _events(first: Invocation, second: Invocation, may_drop: bool) -> Iterator[Parting]:
    remaining = [*second.events, None][::-1]
    for event in [*first.events, None]:
        other = remaining[-1]
        if _shown(event and event[:2]) == _shown(other and other[:2]):
            remaining.pop()
        elif not (may_drop and event and event.op.effects == ops.CONVERGENT):
            message = f"the shader does {_event(event)} before, where it does {_event(other)} after"
            yield Parting(message, event and event.span, other and other.span)
            return


def _partings(first: Behaviour, second: Behaviour) -> Iterator[Parting]:
    pairs = list(zip(first.invocations, second.invocations, strict=False))
    for moment in range(min(len(first.memory), len(second.memory)) - 1):
        yield from _memory(first, second, moment, f", at barrier {moment + 1}")
    for a, b in pairs:
        yield from _events(a, b, first.problem.transformed)
        if bool(a.discarded) != bool(b.discarded):
            spans = [at if isinstance(at, tuple) else None for at in (a.discarded, b.discarded)]
            yield Parting(f"the fragment is discarded only {'before' if a.discarded else 'after'}", *spans)
    yield from _memory(first, second, -1, "")
    for a, b in pairs:
        if not a.discarded:
            mine, theirs = (
                {port.key: (port.name, value) for port, value in results(side.side.function, one.result)}
                for side, one in ((first, a), (second, b))
            )
            for key, (name, _) in (mine | theirs).items():
                x, y = (_shown(side[key][1]) if key in side else "missing" for side in (mine, theirs))
                if x != y:
                    yield Parting(f"{name} is {x} before and {y} after", a.returned, b.returned)
    for port, _ in (first.machine.resources | second.machine.resources).values():
        if isinstance(port.type, Texture) and port.type.access != "read":
            a_image, b_image = (side.machine.resource(port)[0] for side in (first, second))
            for at, (x, y) in enumerate(zip(a_image.texels, b_image.texels, strict=True)):
                if _shown(x) != _shown(y):
                    width, height, _ = a_image.size
                    coords = (at % width, at // width % height, at // width // height)
                    yield Parting(f"the texel {coords} of {port.name} is {x} before and {y} after")
    strays = first.machine.world.stray, second.machine.world.stray
    if (stray := strays[0] or strays[1]) and not all(strays):
        message = f"a store to {stray[0]} is out of range only {'before' if strays[0] else 'after'}"
        yield Parting(message, *[one and one[1] for one in strays])


def replay(problem: Problem, trial: Trial) -> tuple[Parting, dict[str, Value]] | None:
    """A difference that the specification's freedoms do not excuse, and which invocation shows it.

    Raises a `RunError` if the trial says nothing, as when the first side's behaviour is undefined.
    """
    usual = _Choosing((), perverse=False)
    first = Behaviour(problem, problem.before, trial, usual)
    if usual.open or first.machine.world.indeterminate:
        raise Undefined("gives a value that the specification leaves open")
    try:
        second = Behaviour(problem, problem.after, trial, _Choosing((), perverse=True))
    except Undefined as error:
        return Parting(f"only after does the shader do something undefined: it {error}", None, error.span), first.where
    parting = next(_partings(first, second), None)
    if parting is None:
        return None
    free = list(usual.free)
    for others in [free, *([name] for name in free[:8] if len(free) > 1)] if free else []:
        if not any(_partings(Behaviour(problem, problem.before, trial, _Choosing(others, False)), second)):
            return None
    return parting, first.where
